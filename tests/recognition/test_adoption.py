"""A chat whose clear was asked for before the gateway saw any of it."""

import pytest

from ctxedit.core import words
from ctxedit.service import commands, deferred
from tests.support.provider import Call, Reply
from tests.support.wires import WIRES
from tests.support.world import ours

RECEIPT = "ctx-r-0123456789"
TURNS = [
    ("My favourite colour is green, like my front door.", "Noted: it is the colour of moss."),
    ("My cat is called Pixel, and she sleeps all day.", "A fine name for a tabby, I must say."),
]


async def direct(chat, text, answer="", calls=(), result=""):
    """A turn that goes straight to the provider."""
    provider = chat.world.provider
    if text:
        chat.history.append(chat.wire.user(text))
    provider.will(Reply(answer, calls))
    items = await chat.wire.send(provider.url, chat.body(), chat.headers, True)
    chat.history += items
    chat.history += (
        chat.wire.results([(c, result) for c in chat.wire.calls(items)]) if calls else []
    )


async def cleared_off_the_gateway(world, command=None, call=None):
    chat = world.chat()
    for turn in TURNS:
        await direct(chat, *turn)
    return await defer_a_clear(chat, command, call)


async def defer_a_clear(chat, command=None, call=None):
    call = call or ours("clear_conversation", request="Clear everything above")
    await direct(chat, "Clear everything above", calls=[call], result=f"[{RECEIPT}] [ctx-soft]")
    openings = frozenset(words.opening(text) for turn in TURNS for text in turn)
    deferred.save(
        chat.world.home, RECEIPT, deferred.DeferredClear(command or commands.Clear(), openings)
    )
    return chat


def transcript(chat):
    lines = "\n".join(f"User: {asked}\nAssistant: {answer}" for asked, answer in TURNS)
    return chat.body([chat.wire.user(f"Summarise this conversation:\n\n{lines}")], tools=False)


@pytest.mark.parametrize("world", WIRES, indirect=True)
async def test_it_holds_from_the_request_that_carries_its_result_and_can_be_undone(world):
    chat = await cleared_off_the_gateway(world)
    await chat.send()
    assert "green" not in world.sent.text
    assert "Clear everything above" in world.sent.text

    await world.restart_gateway()
    await chat.say("And now?")
    assert "Pixel" not in world.sent.text
    await chat.post(transcript(chat))
    assert "green" not in world.sent.text
    assert "tabby" not in world.sent.text

    await chat.use("Undo that", "undo")
    assert "green" in world.sent.text


async def test_turns_between_the_clear_and_the_gateway_stay(world):
    chat = await cleared_off_the_gateway(world, commands.Clear(keep_turns=1))
    await direct(chat, "", "Cleared.")
    await direct(chat, "My dog is called Byte.", "Good dog.")
    await chat.say("And now?")
    assert [word in world.sent.text for word in ("green", "Pixel", "Byte")] == [False, True, True]


async def test_two_clears_are_made_in_order(world):
    chat, second = await cleared_off_the_gateway(world), "ctx-r-9876543210"
    await direct(chat, "", "Cleared.")
    await direct(chat, "My dog is called Byte.", "Good dog.")
    await direct(chat, "Start over", calls=[ours("clear_conversation")], result=f"[{second}]")
    deferred.save(world.home, second, deferred.DeferredClear(commands.Clear()))
    await chat.send()
    assert "Byte" not in world.sent.text
    await chat.use("Undo that", "undo")
    assert [word in world.sent.text for word in ("green", "Byte")] == [False, True]


async def test_a_fork_that_was_made_meanwhile_is_cleared_too(world):
    chat = await cleared_off_the_gateway(world)
    await direct(chat, "", "Cleared.")
    fork = chat.fork()
    chat.headers, fork.headers = {"x-session-id": "one"}, {"x-session-id": "two"}
    for each in (chat, fork):
        await each.say("And now?")
        assert "green" not in world.sent.text


async def test_a_soft_undo_ends_it(world):
    chat = await cleared_off_the_gateway(world)
    await direct(chat, "", "Cleared.")
    await direct(chat, "Undo that", calls=[ours("undo")], result="[ctx-soft-undo] Soft undo.")
    await chat.send()
    assert "green" in world.sent.text


async def test_a_receipt_that_another_tool_quotes_clears_nothing(world):
    chat = await cleared_off_the_gateway(world, call=Call("read", {"path": "other-chat.jsonl"}))
    await chat.send()
    assert "green" in world.sent.text
    assert deferred.waiting(world.home) == {RECEIPT}


async def test_a_side_request_that_comes_first_is_withheld(world):
    chat = await cleared_off_the_gateway(world)
    sent = len(world.provider.requests)
    with pytest.raises(Exception, match="Send a message in this chat"):
        await chat.post(transcript(chat))
    assert len(world.provider.requests) == sent


async def test_a_rewind_past_it_is_not_withheld_for_good(world):
    chat = (await cleared_off_the_gateway(world)).fork(4)
    summing_up = chat.body([*chat.history, chat.wire.user("Summarise the conversation so far.")])
    with pytest.raises(Exception, match="Send a message in this chat"):
        await chat.post(summing_up)
    await chat.say("Never mind. What was my cat called?")
    for body in (summing_up, transcript(chat)):
        await chat.post(body)
        assert "front door" in world.sent.text
    assert deferred.waiting(world.home) == {RECEIPT}


async def test_other_chats_go_on_while_it_waits(world):
    await cleared_off_the_gateway(world)
    other, pasted = world.chat(), "\n".join(TURNS[0])
    await other.post(other.body([other.wire.user("Hello")], system=f"Project notes:\n{pasted}"))
    await other.say("Which river runs through Budapest?", "The Danube runs through Budapest.")
    await other.say(f"What do you make of this?\n{pasted}")
    assert "front door" in world.sent.text


async def test_a_clear_that_cannot_be_read_withholds_the_request(world):
    chat = await cleared_off_the_gateway(world)
    deferred.path_of(world.home, RECEIPT).write_bytes(b"{")
    with pytest.raises(Exception, match="To go on without it, delete"):
        await chat.send()


@pytest.mark.parametrize("missing", [2, 4, 5])
async def test_a_side_request_with_only_the_last_messages_does_not_use_the_clear_up(world, missing):
    chat = await cleared_off_the_gateway(world)
    await direct(chat, "", "Cleared, and ready for whatever comes next.")
    window = [*chat.history[missing:], chat.wire.user("And now?")]
    window = window if missing % 2 == 0 else [chat.wire.user("Hello"), *window]
    await chat.post(chat.body(window, system="You are a specialized Task Routing AI."))
    assert "Pixel" not in world.sent.text
    for _ in range(2):
        await chat.say("And now?")
        assert [word for word in ("green", "Pixel") if word in world.sent.text] == []
    await chat.post(transcript(chat))
    assert [word for word in ("green", "moss", "tabby") if word in world.sent.text] == []
    assert deferred.waiting(world.home) == set()
