"""A summary goes with its source, however the host asked for it and wherever it keeps it."""

import json

import pytest

from tests.stories.wires import Entry

ASK = "Summarize this conversation so far."
SUMMARY = "So far: the vault opens with QUARTZ-7731, and we went through two European rivers."


async def goes_with_a_clear(app):
    assert "QUARTZ" in await app.say("And through Vienna?")
    await app.clear()
    assert "QUARTZ" not in app.world.sent.text
    assert "QUARTZ" not in await app.say("Name a fish.")


async def test_in_the_system_prompt_with_no_message_left(app, ask):
    await app.copy(app.session).say(ASK, SUMMARY)
    app.history, app.system = [], f"{app.system}\n{SUMMARY}"
    await goes_with_a_clear(app)
    assert len(await ask("list")) == 1


async def test_in_tags_around_the_newest_prompt(app):
    await app.copy(app.session).say(ASK, SUMMARY)
    del app.history[:2]
    app.wrap = lambda words: f"<memory>{SUMMARY}</memory>\n\n{words}"
    await goes_with_a_clear(app)
    assert "Name a fish." in app.world.sent.text


async def test_in_a_system_message_amid_the_chat(app):
    app.dialect = "openai-chat"
    await app.copy(app.session).say(ASK, SUMMARY)
    app.history[:] = [*app.history[2:], Entry("system", [f"Memory: {SUMMARY}"])]
    await app.say("And through Prague?")
    await app.clear()
    app.history.append(app.history.pop(4))
    assert "QUARTZ" not in await app.say("Name a fish.")


async def test_asked_for_under_another_system_prompt(app):
    side = app.copy(app.session)
    side.system = "You write summaries."
    await side.say("Go.", SUMMARY)
    del app.history[:2]
    app.system += f"\n{SUMMARY}"
    await goes_with_a_clear(app)


@pytest.mark.parametrize(
    "reply",
    [f"<think>Be brief.</think><summary>{SUMMARY}</summary>", json.dumps({"summary": SUMMARY})],
)
async def test_taken_out_of_a_longer_reply(app, reply):
    await app.copy(app.session).say(ASK, reply)
    del app.history[:2]
    app.system += f"\n{SUMMARY}"
    await goes_with_a_clear(app)
