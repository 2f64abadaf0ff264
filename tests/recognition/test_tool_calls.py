"""ctxedit's tools are known by their definition and their arguments, under any name."""

import json

import pytest

from ctxedit.core import markers
from ctxedit.service.tools.arguments import BY_TOOL
from tests.recognition.app import CLEAR, App
from tests.stories import wires
from tests.stories.wires import Entry

NAMES = {
    "a hash after it": lambda name: f"ctxedit_{name}_9f86d081884c",
    "camel case": lambda name: f"mcp__ctx__{name.title().replace('_', '')}_5e884898da",
    "the server after it": lambda name: f"{name}_mcp_ctxedit",
    "a route": lambda name: f"tool_{name}_post",
    "nothing of it": lambda name: f"f{sum(name.encode())}",
}
ARGUMENTS = json.dumps({"request": CLEAR})
TEXT_CALLS = {
    "a code block": f"```clear_conversation\n{ARGUMENTS}\n```",
    "JSON": f'{{"tool": "clear_conversation", "arguments": {ARGUMENTS}}}',
    "XML": f"<use name='clear_conversation'><request>{CLEAR}</request></use>",
    "another name": f'<tool_call>{{"name": "f17", "arguments": {ARGUMENTS}}}</tool_call>',
}


@pytest.mark.parametrize("rename", NAMES.values(), ids=NAMES)
async def test_a_renamed_tool_clears_and_undoes(world, app, rename):
    app.offer_ctxedit(rename)
    cleared = await app.use(CLEAR, "clear_conversation", rename("clear_conversation"))
    assert cleared["effect"] == "live"
    assert "QUARTZ" not in world.sent.text
    assert (await app.use("Undo that clear", "undo", rename("undo")))["effect"] == "live"
    assert "QUARTZ" in world.sent.text


@pytest.mark.parametrize("call", TEXT_CALLS.values(), ids=TEXT_CALLS)
@pytest.mark.parametrize("role", ["user", "system"])
async def test_a_call_in_plain_text_is_live(world, call, role, monkeypatch):
    # The strict model would refuse the app's own request, with a system message between answers.
    monkeypatch.setattr(wires, "MODEL", "lenient" if role == "system" else "strict")
    app = App(world, dialect="openai-chat")
    await app.say("The password is QUARTZ-7731.")
    await app.say(CLEAR, call)
    result = (await world.mcp.call_tool("clear_conversation", {"request": CLEAR})).content[0].text
    assert "Done (live)" in result
    app.history.append(Entry(role, [f"Output of the tool: {result}"]))
    sent = await app.answer()
    assert "QUARTZ" not in sent
    assert "tell me a joke" in sent
    assert "QUARTZ" not in await app.say("Another one.")


async def test_a_call_that_no_reply_holds_is_soft(world, app):
    await app.say(CLEAR, "I would rather not.")
    result = await world.mcp.call_tool("clear_conversation", {"request": CLEAR})
    assert result.structured_content["effect"] == "soft"


def test_the_gateway_knows_every_argument_that_a_tool_takes():
    taken = {name for model in BY_TOOL.values() for name in model.model_fields}
    assert taken == markers.ARGUMENTS
