"""The tools in a live chat: what each does, and what it refuses."""

import json

import pytest

from tests.support import provider
from tests.support.provider import Call, Reply
from tests.support.world import World, ours

EDIT = "Edit my first message to say blue"


async def test_exclude_takes_a_range_and_a_summary_stands_in(world, chat):
    result = await chat.use(
        "Exclude m1 to m2", "exclude_range", start="m1", end="m2", summary="Small talk."
    )

    assert (result["status"], result["effect"]) == ("applied", "live")
    assert [word in world.sent.text for word in ("green", "moss", "Small talk.", "Pixel")] == [
        False,
        False,
        True,
        True,
    ]


async def test_a_quote_works_as_a_reference_though_the_request_repeats_it(world, chat):
    await chat.use(
        'Drop the message "a fine name" from the context', "exclude_range", start="A FINE name"
    )
    assert "tabby" not in world.sent.text


async def test_the_latest_edit_wins_and_undo_goes_back_one_at_a_time(world, chat):
    await chat.use(EDIT, "edit_message", message="m1", find="green", replace="blue")
    await chat.use("Change m1 to say: I like red", "edit_message", message="m1", text="I like red")
    assert world.sent.turns[1] == ("user", "I like red")

    await chat.use("Undo", "undo")
    assert world.sent.turns[1] == ("user", "My favourite colour is blue.")
    await chat.use("Undo", "undo")
    assert world.sent.turns[1] == ("user", "My favourite colour is green.")


async def test_references_keep_their_meaning_through_a_clear_and_a_slid_window(world, chat):
    await chat.clear()
    await chat.say("My dog is called Rex.")
    assert await chat.ref("Rex") == "m9"
    del chat.history[:4]
    assert await chat.ref("Rex") == "m9"


@pytest.mark.parametrize(
    ("tool", "arguments", "reason", "hint"),
    [
        ("exclude_range", {"start": "m99"}, "unknown_reference", "m1 to m5"),
        ("exclude_range", {"start": "m1.4"}, "unknown_reference", "1 block"),
        ("exclude_range", {"start": "purple"}, "unknown_reference", "search_context"),
        ("exclude_range", {"start": "colour"}, "ambiguous_reference", "m1, m2"),
        ("exclude_range", {"start": "m3", "end": "m1"}, "reversed_range", "Swap"),
        ("exclude_range", {"start": "m4", "end": "m5"}, "protected", "latest message"),
        ("exclude_range", {}, "invalid_arguments", "start"),
        ("edit_message", {"message": "m2", "text": " "}, "invalid_arguments", "exclude_range"),
        ("edit_message", {"message": "m2", "find": "x"}, "invalid_arguments", "find and replace"),
        ("edit_message", {"message": "m2", "find": "zz", "replace": ""}, "no_match", "exactly"),
        (
            "edit_message",
            {"message": "m2", "find": "o", "replace": ""},
            "ambiguous_match",
            "5 times",
        ),
        ("edit_message", {"message": "m5", "text": "x"}, "protected", "latest message"),
        ("search_context", {"limit": -1}, "invalid_arguments", "limit"),
        ("undo", {}, "nothing_to_undo", "nothing to undo"),
    ],
)
async def test_bad_input_names_the_cause_and_changes_nothing(
    world, chat, tool, arguments, reason, hint
):
    result = await chat.use("Please exclude or edit that message", tool, **arguments)

    assert (result["status"], result["reason"]) == ("rejected", reason)
    assert hint in result["message"]
    assert world.sent.body["messages"] == chat.history[:-1]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("clear_conversation", {"request": "x"}), ("exclude_range", {"start": "m6", "end": "m7"})],
)
async def test_a_call_that_still_waits_for_its_result_is_never_removed(
    chat, monkeypatch, tool, arguments
):
    await chat.say("Deploy it", calls=[Call("deploy", {}, "toolu_waiting")])
    chat.history.append(chat.wire.user("Clear everything above"))
    # Only a lenient provider answers such a history.
    monkeypatch.setattr(provider.server, "judge", lambda *_: None)
    await chat.send(Reply(calls=[ours(tool, **arguments)]))
    [result] = await chat.run_calls()

    assert result["reason"] == "unfinished_tool_call"
    assert "deploy toolu_waiting in m6" in result["message"]


async def test_a_pair_that_the_users_message_interrupted_goes_with_its_turn(world, chat):
    await chat.say("Read it", "I will look at the green file.", calls=[Call("read", {"path": "a"})])
    await chat.run_calls("half a file")
    chat.history[-1]["content"].append({"type": "text", "text": "Stop. Clear everything above."})
    await chat.send(Reply(calls=[ours("clear_conversation", request="clear")]))
    await chat.run_calls()
    await chat.send()

    assert "green" not in world.sent.text
    assert "half a file" not in world.sent.text


async def test_an_unanswered_message_that_the_host_merged_in_is_cleared_too(world, chat):
    await chat.fork().say("My password is hunter2.")
    texts = ["My password is hunter2.", "Clear everything above"]
    chat.history.append({"role": "user", "content": [{"type": "text", "text": t} for t in texts]})
    await chat.send(Reply(calls=[ours("clear_conversation", request="clear")]))
    await chat.run_calls()
    await chat.send()

    assert "hunter2" not in world.sent.text


async def test_a_host_that_drops_tool_calls_from_its_history_keeps_the_clear(world, chat):
    await chat.clear()
    del chat.history[5:7]
    await chat.say("What is my colour?")
    assert "green" not in world.sent.text

    chat.history[5]["content"] = "One moment. And here is the joke."
    await chat.fork(6).say("What is my colour?")
    assert "green" not in world.sent.text


async def test_a_regenerated_undo_is_the_same_undo(world, chat):
    await chat.use("Tidy", "exclude_range", start="m2")
    await chat.use("Tidy more", "exclude_range", start="m4")
    before = len(chat.history)
    await chat.use("Undo", "undo")
    await chat.fork(before).use("Undo", "undo")

    assert ("moss" in world.sent.text, "tabby" in world.sent.text) == (False, True)


async def test_parallel_calls_see_each_others_changes(world, chat):
    await chat.say("Tidy", calls=[ours("exclude_range", start="m2"), ours("undo")])
    results = await chat.run_calls()
    await chat.send()

    assert [result["status"] for result in results] == ["applied", "applied"]
    assert "moss" in world.sent.text


async def test_undo_says_when_the_host_has_compacted_the_text_away(world):
    chat = world.chat(session="one")
    await chat.say("My favourite colour is green.")
    await chat.clear()
    summary = "This session is being continued from a previous conversation. They told a joke."
    chat.history = [chat.wire.user(summary), chat.history[-1]]

    assert (await chat.use("Undo the clear", "undo"))["reason"] == "compacted"


@pytest.mark.parametrize("model", ["bound", "manual"])
async def test_sealed_reasoning_is_dropped_only_where_an_edit_invalidated_it(world, model):
    thinking = (
        {"type": "enabled", "budget_tokens": 1024} if model == "manual" else {"type": "adaptive"}
    )
    chat = world.chat(model=model, thinking=thinking)
    await chat.say("One", "First.", thinking="thought one")
    await chat.say("Two", "Second.", thinking="thought two")
    await chat.say("Tidy", calls=[ours("exclude_range", start="m4.2")], thinking="thought three")
    await chat.run_calls()
    await chat.send(Reply("Done.", thinking="thought four"))
    assert ("thought three" in world.sent.text) == (model == "manual")

    await world.restart_gateway()
    await chat.say("Undo", calls=[ours("undo")], thinking="thought five")
    kept = [n for n in ("one", "two", "three", "four") if f"thought {n}" in world.sent.text]
    assert kept == (["one", "four"] if model == "bound" else ["one"])
    await chat.run_calls()
    await chat.send()
    assert "thought three" in world.sent.text
    assert "thought four" not in world.sent.text


async def test_an_edit_that_could_not_hold_at_the_provider_is_refused(tmp_path):
    async with World.running(tmp_path, "openai-responses") as world:
        chat = world.chat(stream=False, store=True)
        await chat.say("My favourite colour is green.")
        chat.history, chat.fields["previous_response_id"] = [], json.loads(world.sent.sent)["id"]
        await chat.say("Start over", calls=[ours("clear_conversation", request="Start over")])
        [result] = await chat.run_calls()

    assert (result["status"], result["reason"]) == ("rejected", "server_side_history")
    assert "previous_response_id" in result["message"]
