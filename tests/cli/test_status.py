import json
import re

import pytest

from ctxedit import models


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


async def test_the_hosts_own_window_counts_and_spares_the_list_of_models(world, run, monkeypatch):
    await world.chat(session="session-1").say("word " * 1000)
    monkeypatch.delattr(models, "_look_up")
    given = {"session_id": "session-1", "context_window": {"context_window_size": 4000}}
    line = (await run("status", input=json.dumps(given))).stdout
    used = int(re.search(r"([\d,]+) tokens", line)[1].replace(",", ""))
    assert f"({used / 4000:.0%})" in line
