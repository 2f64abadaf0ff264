import json
import re

import pytest


async def test_status_gives_the_effect_the_size_and_the_saving(world, run):
    chat = world.chat(session="session-1")
    await chat.say("My favourite colour is green. " * 50)
    assert re.fullmatch(r"ctxedit: live \| ~?[\d,]+ tokens\n", (await run("status")).stdout)

    await run("clear")
    await world.chat(session="session-2").say("Hello")
    line = (await run("status", input=json.dumps({"session_id": "session-1"}))).stdout
    assert line.endswith(" saved\n")


@pytest.mark.parametrize("given", ['{"session_id": "unseen"}', "[]", "{", ""])
async def test_a_chat_that_was_never_seen_is_not_live(run, given):
    assert (await run("status", input=given)).stdout == "ctxedit: not live\n"


async def test_a_session_that_has_left_the_gateway_is_not_live(world, run, monkeypatch):
    await world.chat(session="session-1").say("Hello")
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.delenv("ANTHROPIC_BASE_URL", raising=False)
    given = json.dumps({"session_id": "session-1"})
    assert (await run("status", input=given)).stdout == "ctxedit: not live\n"
