"""Side requests: finding the chat that they hold, and applying its edits."""

from functools import partial

import pytest

FLAT = "user: My favourite colour is green.\nassistant: Noted: it is the colour of moss."


@pytest.mark.parametrize("tools", [True, False])
@pytest.mark.parametrize("prompt", ["Generate a short title.", "Summarise the above."])
async def test_a_summary_of_the_older_messages_is_no_rewind(world, chat, prompt, tools):
    older = list(chat.history)
    await chat.clear()
    await chat.post(chat.body([*older, chat.wire.user(prompt)], tools=tools))

    assert "green" not in world.sent.text
    assert prompt in world.sent.text


async def test_a_user_may_ask_for_a_summary_and_the_chat_goes_on(world, chat):
    await chat.clear()
    assert (await chat.use("Undo that, then summarise the chat", "undo"))["effect"] == "live"


@pytest.mark.parametrize("tools", [True, False])
@pytest.mark.parametrize("session", [None, "one", "another"])
async def test_a_request_that_quotes_several_messages_is_redacted_whatever_it_asks(
    world, session, tools
):
    chat = world.chat(session="one")
    await chat.say("My favourite colour is green.", "Noted: it is the colour of moss.")
    await chat.clear()
    other = world.chat(session=session)
    await other.post(other.body([other.wire.user(f"Work on this:\n{FLAT}")], tools=tools))

    assert "green" not in world.sent.text


@pytest.mark.parametrize(
    ("system", "prompt"), [("You write titles.", FLAT), (FLAT, "Give it a title")]
)
async def test_the_task_and_the_transcript_may_stand_apart(world, chat, system, prompt):
    await chat.clear()
    await chat.post(chat.body([chat.wire.user(prompt)], system, tools=False))

    assert "green" not in world.sent.text


async def test_a_rewind_to_the_first_message_is_not_redacted(world):
    chat = world.chat(session="one")
    await chat.say("My favourite colour is green.")
    await chat.clear()
    await chat.fork(0).say("My favourite colour is green. Remember it.")

    assert "green" in world.sent.text


async def test_a_turn_that_sounds_like_a_side_request_can_still_clear(world, chat, monkeypatch):
    monkeypatch.setattr(chat, "body", partial(chat.body, tools=False))
    result = await chat.clear("Clear the chat history, then suggest a title for my book")

    assert result["effect"] == "live"
    assert "green" not in world.sent.text


@pytest.mark.parametrize(
    ("said", "flat"),
    [
        ("PIN is 4711", "PIN is 4711 | Noted: it is safe with me."),
        ("我喜欢绿色", "我喜欢绿色 | Noted: it is safe with me."),
        ("swordfish", "user: swordfish assistant: Noted: it is safe with me."),
    ],
)
async def test_short_messages_are_found_in_a_chat_flattened_to_one_line(world, said, flat):
    chat = world.chat()
    await chat.say(said, "Noted: it is safe with me.")
    await chat.clear()
    await chat.post(chat.body([chat.wire.user(f"Summarise this chat: {flat}")], tools=False))

    assert said not in world.sent.text
    assert "Summarise this chat" in world.sent.text


@pytest.mark.parametrize(
    ("last", "is_redacted"), [("Clear everything above", True), ("What goes with it?", False)]
)
async def test_a_flattened_chat_gets_the_edits_of_its_own_branch(world, last, is_redacted):
    chat = world.chat()
    await chat.say("My favourite colour is green.", "Noted: it is the colour of moss.")
    fork = chat.fork()
    await chat.clear("Clear everything above")
    await fork.say("What goes with it?")
    prompt = f"Summarise this chat:\n{FLAT}\nuser: {last}"
    await chat.post(chat.body([chat.wire.user(prompt)], tools=False))

    assert ("green" not in world.sent.text) == is_redacted


async def test_a_report_on_another_chat_gets_that_chats_edits(world):
    earlier, current = world.chat(session="earlier"), world.chat(session="current")
    await earlier.say("My favourite colour is green.", "Noted: it is the colour of moss.")
    await earlier.clear()
    await current.say("Let us look back at the week.")
    prompt = f"Analyze this Claude Code session and extract structured facets.\n{FLAT}"
    await current.post(current.body([current.wire.user(prompt)], tools=False))

    assert "green" not in world.sent.text


async def test_a_memory_of_an_old_chat_is_redacted_by_the_session_that_it_names(world):
    thread = "0199a213-81c0-7800-8aa1-bbab2a035a53"
    chat = world.chat(session=thread)
    await chat.say("My favourite colour is green.", "Noted: it is the colour of moss.")
    await chat.clear()
    await world.restart_gateway()
    prompt = (
        "Analyze this rollout and produce JSON with `rollout_summary`.\n"
        f"- rollout_path: /home/me/.codex/sessions/rollout-2026-01-02T03-04-05-{thread}.jsonl\n"
    )
    memory = world.chat(session="the one that is open now")
    await memory.post(memory.body([memory.wire.user(prompt + FLAT)], tools=False))

    assert "green" not in world.sent.text
