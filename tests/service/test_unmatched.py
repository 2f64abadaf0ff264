"""The advice for a call that the gateway has no record of."""

import json
import time

import mcp_types as types
import pytest

from ctxedit.service.tools import gateway_use
from tests.support.provider import Reply

CLEAR = "Clear everything above, then tell me a joke"
ON, MAYBE, OFF = "This chat passes through", "This chat may pass", "This chat does not pass"


async def advice(world, client="mcp", tool="clear_conversation", meta=None, **arguments):
    await world.settle()
    async with world.connect(client_info=types.Implementation(name=client, version="1")) as mcp:
        result = await mcp.call_tool(tool, arguments or {"request": CLEAR}, meta=meta)
    message = result.structured_content["message"]
    assert "green" not in message
    says_to_start = "ctxedit gateway" in message or "ctxedit setup" in message
    assert says_to_start == (OFF in message) == ("`ctx clear`" not in message)
    return message


async def test_a_chat_whose_words_just_passed_is_offered_the_typed_command(world, chat):
    await chat.say(CLEAR, "One moment.")

    assert ON in await advice(world)
    await chat.say("ctx clear")
    await chat.say("What is my colour?")
    assert "green" not in world.sent.text


async def test_a_call_written_in_a_side_request_is_offered_it_too(world, chat):
    said, answer = "My dog is a terrier and is called Biscuit.", "Biscuit is a fine name for a dog."
    await chat.say(said, answer)
    prompt = f'History:\nUSER: """{said}"""\nASSISTANT: """{answer}"""\nQuery: {CLEAR}'
    call = {"name": "ctxedit_clear_conversation", "parameters": {"request": CLEAR}}
    world.provider.will(Reply(json.dumps({"tool_calls": [call]})))
    await chat.post(chat.body([chat.wire.user(prompt)], system="Choose a tool.", tools=False))

    assert MAYBE in await advice(world)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("exclude_range", {"start": "my colour"}),
        ("exclude_range", {"start": "m1"}),
        ("search_context", {"query": "colour"}),
        ("pin_range", {"start": "my colour"}),
        ("context_branch", {"action": "list"}),
    ],
)
async def test_no_other_result_or_refusal_says_to_start_it(world, chat, tool, arguments):
    assert MAYBE in await advice(world, tool=tool, **arguments)


@pytest.mark.parametrize(
    ("user_agent", "client", "expected"),
    [
        ("opencode/1.2", "opencode", ON),
        ("opencode/1.2", "chatbox-mcp-client", OFF),
        ("opencode/1.2", "mcp", OFF),
        ("Mozilla/5.0", "opencode", OFF),
        ("Mozilla/5.0", "chatbox-mcp-client", ON),
    ],
)
async def test_another_apps_requests_are_no_evidence(world, user_agent, client, expected):
    chat = world.chat()
    chat.headers["user-agent"] = user_agent
    await chat.say(CLEAR, "One moment.")

    assert expected in await advice(world, client)


@pytest.mark.parametrize(("hours", "expected"), [(1, MAYBE), (24 * 30, OFF)])
async def test_evidence_fades(world, chat, monkeypatch, hours, expected):
    class Later:
        time = staticmethod(lambda: time.time() + hours * 3600)

    await chat.say(CLEAR, "One moment.")
    monkeypatch.setattr(gateway_use, "time", Later)

    assert expected in await advice(world)


async def test_a_call_id_that_the_gateway_never_saw_is_from_another_chat(world, chat):
    await chat.say(CLEAR, "One moment.")

    assert OFF in await advice(world, meta={"claudecode/toolUseId": "toolu_01Elsewhere0123456789"})


async def test_a_gateway_that_has_served_nobody_is_no_evidence(world):
    assert OFF in await advice(world)
