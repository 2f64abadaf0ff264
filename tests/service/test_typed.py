import json

import pytest

from ctxedit.dialects import DIALECTS
from ctxedit.dialects.reader import RequestReader
from ctxedit.service import typed
from tests.support.provider import Raw
from tests.support.wires import WIRES, Refused
from tests.support.world import World


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("dialect", WIRES)
async def test_typed_commands_need_no_model(tmp_path, dialect, stream):
    async with World.running(tmp_path, dialect) as world:
        chat = world.chat(stream=stream)
        await chat.say("My favourite colour is green.")
        assert "cleared the conversation (m1-m2)" in json.dumps(await chat.say("/clear"))
        assert "receives 3 of 5 messages" in json.dumps(await chat.say("ctx context"))
        assert len(world.provider.requests) == 1

        await world.restart_gateway()
        await chat.say("What is my colour?")
        assert "green" not in world.sent.text
        await chat.say(" CTX undo\n")
        await chat.say("And now?")
        assert "green" in world.sent.text


@pytest.mark.parametrize(
    "text", ["/clear the cache", "what does /clear do?", "/clearing", "CTX TRİM ON"]
)
async def test_anything_more_is_a_message_for_the_model(world, chat, text):
    await chat.say(text)
    assert world.sent.turns[-1] == ("user", text)


async def test_a_chat_that_the_provider_refuses_can_be_mended(world, chat):
    image = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": "BAD"},
    }
    chat.history.append({"role": "user", "content": [image]})
    error = json.dumps({"type": "error", "error": {"type": "x", "message": "bad image"}})
    with pytest.raises(Refused, match="bad image"):
        await chat.send(Raw(400, {"content-type": "application/json"}, [error]))

    chat.history[-1]["content"].append({"type": "text", "text": "ctx clear"})
    await chat.send()
    await chat.say("Hello again")
    assert "BAD" not in world.sent.text


def test_a_chat_that_names_its_answers_by_id_gets_none_of_ours():
    def command(*earlier):
        body = json.dumps({"input": [*earlier, {"role": "user", "content": "ctx clear"}]})
        return typed.command_in(RequestReader().read(DIALECTS["openai-responses"], body.encode()))

    assert command({"role": "assistant", "content": "Hello."}) == "clear"
    assert command({"type": "item_reference", "id": "msg_1"}) is None


@pytest.mark.parametrize("world", WIRES, indirect=True)
async def test_the_rest_after_then_goes_to_the_model(world, chat):
    await chat.say("ctx clear, then tell me a joke")
    assert world.sent.turns[-1].text.endswith("tell me a joke")
    for gone in ("green", "Pixel", "ctx clear"):
        assert gone not in world.sent.text

    await world.restart_gateway()
    await chat.say("Another joke")
    await chat.say("CTX clear 1 and then\nname a Tree")
    assert world.sent.turns[-1].text == "name a Tree"
    assert "joke" in world.sent.text
    await chat.say("ctx clear, then count to three")
    assert "joke" not in world.sent.text
    assert "none of the removed text" in json.dumps(await chat.say("ctx context"))


async def test_a_clear_before_then_is_undone_as_one(world, chat):
    await chat.say("ctx clear, then tell me a joke")
    await chat.say("ctx undo")
    await chat.say("And now?")
    assert "green" in world.sent.text


@pytest.mark.parametrize("world", ["openai-chat"], indirect=True)
@pytest.mark.parametrize("joined", [True, False])
async def test_a_clear_before_then_outlives_a_failed_request(world, chat, joined):
    chat.model = "gpt-4o"
    asking = {"role": "user", "content": [{"type": "text", "text": "ctx clear, then sing"}]}
    chat.history.append(asking)
    error = json.dumps({"type": "error", "error": {"type": "x", "message": "no credit"}})
    with pytest.raises(Refused, match="no credit"):
        await chat.send(Raw(400, {"content-type": "application/json"}, [error]))

    if joined:
        asking["content"].append({"type": "text", "text": "Try again"})
    else:
        chat.history.append(chat.wire.user("Try again"))
    await chat.send()
    assert "green" not in world.sent.text
    assert "sing" in world.sent.text


async def test_then_sends_nothing_if_the_clear_is_refused(world, chat, run):
    await run("branch", "switch", "original")
    sent = len(world.provider.requests)
    assert "ctxedit:" in json.dumps(await chat.say("ctx clear, then tell me a joke"))
    assert len(world.provider.requests) == sent


async def test_the_help_names_every_change(chat):
    shown = str(await chat.say("ctx help"))
    assert [word for word in typed._CHANGES if f"`ctx {word}`" not in shown] == []
