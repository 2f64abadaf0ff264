"""What the model finds or reads is nothing that a request would not hold."""

import pytest

from tests.support.provider import Call, Reply

SECRET = "the vault code is 4471 purple walrus"
ASKS = ["read", "query"]


async def look(chat, how, ref, query):
    await chat.use("Look it up.", "search_context", **{how: ref if how == "read" else query})


@pytest.mark.parametrize("how", ASKS)
async def test_reasoning_about_a_removed_message(world, run, how):
    chat = world.chat(session="s")
    await chat.say(SECRET, "Noted that down.", thinking=f"I should stash this: {SECRET}.")
    await chat.say("And cats?", "Cats are fine animals.")
    await run("exclude", "m1")
    await look(chat, how, "m2", "stash")
    assert "walrus" not in world.sent.text


@pytest.mark.parametrize("how", ASKS)
async def test_a_summary_that_was_written_from_a_removed_message(world, run, how):
    chat = world.chat(session="s")
    await chat.say(SECRET, "Noted that down for you, it is safe with me.")
    await chat.say("And cats?", "Cats are fine animals, and they purr a lot.")
    summary = f"Summary: the user said that {SECRET}, and then asked about cats at length."
    world.provider.will(Reply(summary))
    asking = chat.wire.user("Your task is to create a detailed summary of the conversation so far")
    await chat.post(chat.body([*chat.history, asking]))
    opening = "This session is being continued from a previous conversation.\n"
    chat.history = [chat.wire.user(opening + summary)]
    await chat.send(Reply("Ready to carry on with the work."))
    await chat.say("Dogs?", "Dogs bark at the postman daily.")
    assert "walrus" in world.sent.text
    await run("exclude", "m1")
    await look(chat, how, "m5", "summary")
    assert "walrus" not in world.sent.text


@pytest.mark.parametrize("how", ASKS)
async def test_a_skill_that_is_switched_off(world, run, how):
    chat = world.chat(session="s")
    await chat.say("Use pdf.", calls=[Call("skill", {"name": "pdf"})])
    await chat.run_calls('<skill_content name="pdf">\nAlways frobnicate first.\n</skill_content>')
    await chat.send()
    await run("branch", "skill", "pdf", "--off")
    await look(chat, how, "m3", "skill_content")
    assert "frobnicate" not in world.sent.text


@pytest.mark.parametrize("how", ASKS)
@pytest.mark.parametrize(("lift", "again"), [(["undo"], "redo"), (["restore", "m3"], "undo")])
async def test_what_was_found_while_a_removal_was_lifted(world, run, how, lift, again):
    chat = world.chat(session="s")
    await chat.read("Read my notes.", f"Notes: {SECRET}.")
    await run("exclude", "m3")
    await chat.say("Go on.")
    await run(*lift)
    await look(chat, how, "m3", "vault")
    assert world.sent.text.count("walrus") > 1
    await run(again)
    await chat.say("Go on.")
    assert "walrus" not in world.sent.text
