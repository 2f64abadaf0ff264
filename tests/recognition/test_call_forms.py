"""A call belongs to the reply that holds its arguments, in whatever form."""

import json

import pytest

from tests.recognition.app import CLEAR
from tests.stories.wires import Entry
from tests.support.provider import Call

ARGUMENTS = {"request": CLEAR}


async def cleared(world):
    result = (await world.mcp.call_tool("clear_conversation", ARGUMENTS)).structured_content
    assert result["effect"] == "live"
    return result["message"]


@pytest.mark.parametrize(
    "call",
    [
        f"tool: clear_conversation\nrequest: {CLEAR}",
        f"Action: clear_conversation\nAction Input: {CLEAR}",
        json.dumps({"tool": "t7", "input": json.dumps(ARGUMENTS)}),
    ],
)
async def test_plain_text_with_no_markup_or_no_name(world, app, call):
    await app.say(CLEAR, call)
    assert "QUARTZ" not in await app.say(f"Observation: {await cleared(world)}")


async def test_a_result_that_is_added_to_the_answer(world, app):
    app.dialect = "openai-chat"
    await app.say(CLEAR, call := f"clear_conversation({json.dumps(ARGUMENTS)})")
    app.history[-1] = Entry("assistant", [f"{call}\nObservation: {await cleared(world)}"])
    assert "QUARTZ" not in await app.answer()


@pytest.mark.parametrize(
    "arguments", [{"tool": "t7", "with": ARGUMENTS}, ARGUMENTS | {"caption": "Clearing"}]
)
async def test_arguments_among_the_hosts_own(world, arguments):
    chat = world.chat()
    await chat.say("The password is QUARTZ-7731.")
    await chat.say(CLEAR, calls=[Call("run", arguments)])
    await chat.run_calls(await cleared(world))
    await chat.send()
    assert "QUARTZ" not in world.sent.text
