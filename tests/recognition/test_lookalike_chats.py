"""Chats that resemble an edited one are not taken for it, nor it for them."""

from unittest.mock import AsyncMock

import pytest

from ctxedit.store import conversations
from tests.recognition.app import READ, App
from tests.stories.model import Call
from tests.stories.wires import Entry

EXAMPLES = [
    Entry("user", ["Translate into Spanish: the cat sleeps"]),
    Entry("assistant", ["El gato duerme, in the present tense."]),
]


@pytest.mark.parametrize("place", ["prompt", "system"])
async def test_examples_that_another_chat_cleared_pass_as_text(world, ask, session, place):
    app = App(world, session(), history=EXAMPLES)
    await app.say("Translate into Spanish: the dog barks")
    await app.clear()
    other, examples = App(world, session("two")), "\n".join(f"{e.role}: {e.text}" for e in EXAMPLES)
    if place == "system":
        other.system = examples
    await other.say("Now: a bird sings" if place == "system" else f"{examples}\nNow: a bird sings")
    assert other.is_untouched


async def booking(world, number):
    app = App(world)
    await app.say(f"My code is QUARTZ-{number}.")
    await app.say("Book me a table.", f"Your table is booked for tonight, as number {number}.")
    return app


async def test_a_window_belongs_to_the_chat_with_the_same_reply_not_a_similar_one(world, run):
    first = await booking(world, 11)
    await run("edit", "m3", "--find", "Book me a table", "--replace", "Reserve a seat")
    await first.copy().say("Thanks.")
    second = await booking(world, 22)
    del first.history[:2], second.history[:2]
    assert "Reserve a seat" in await first.say("For two.")
    await second.say("For three.")
    assert second.is_untouched


async def test_a_chat_with_a_name_before_every_message_is_found_among_similar_ones(world, run):
    for word in ("maple", "birch"):
        app = App(world)
        for prompt, answer in [
            (f"pin QUARTZ-{word}", "OK"),
            ("2+2?", "4"),
            ("3+3?", "6"),
            (f"say {word}", f"Here is {word} for you."),
            (f"again, {word}", f"Once more, {word}."),
        ]:
            await app.say(prompt, answer)
        await run("exclude", "m1-m2")
        await world.restart_gateway()
        app.history = [Entry(e.role, [f"{e.role[0]}: {e.text}"]) for e in app.history]
        assert "QUARTZ" not in await app.say("Next.")


async def test_a_chat_from_before_the_gateway_that_opens_with_the_same_greeting(world, run):
    app = App(world)
    await app.say("Hello", "Hello! How can I help you today?")
    own = [Entry("user", ["Name a fish."]), Entry("assistant", ["A perch."])]
    older = App(world, history=[*app.history, *own])
    await app.say("My code is QUARTZ-7731.")
    await run("clear")
    await older.say("Name a bird.")
    assert older.is_untouched


async def test_a_dialogue_with_the_short_first_message_of_a_cleared_chat(world):
    app, other = App(world), App(world)
    await app.say("Good morning everyone")
    await app.clear()
    await other.say("Fix the grammar.\nUser: Good morning everyone\nAssistant: I is well.")
    assert other.is_untouched


async def test_a_chat_that_only_read_the_same_file_is_not_loaded_to_be_compared(world, monkeypatch):
    await App(world).read("What is in the first file?", "A list of rivers.")
    await world.restart_gateway()
    monkeypatch.setattr(conversations, "read_on", loads := AsyncMock())
    call = Call("read", {"path": "0.txt"}, "call_0123456789abcdef", result="Buy milk.")
    other = App(world, history=[Entry("user", ["See my notes."]), Entry("assistant", [], [call])])
    other.tools = [READ]
    await other.answer()
    assert other.is_untouched
    loads.assert_not_called()
