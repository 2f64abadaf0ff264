"""Reasoning that a provider wants back with its step, and that may quote what is removed."""

import json

import pytest

from ctxedit.core import notes
from ctxedit.service import commands
from ctxedit.service.editor import export, inspection
from ctxedit.service.editor.opening import Editor
from tests.dialects.chat import Chat, edited
from tests.support.provider import Call, Reply, refusal
from tests.support.world import World, ours

ROUTES = [
    ("anthropic", "deepseek-v4-pro"),
    ("anthropic", "kimi-for-coding"),
    ("openai-responses", "deepseek-v4-flash"),
]
every_route = pytest.mark.parametrize(("dialect", "model"), ROUTES)
UUID = "91cfbb94-554b-4136-8e21-fa02280d56ed"


def story(dialect, model, **fields):
    chat = Chat(dialect, model=model, **fields).say("The code is PLUM.").reply("Noted.")
    chat.say("Count.").reply("", Call("shed", {}), Call("barn", {}), thinking="It said PLUM.")
    return chat


@every_route
@pytest.mark.parametrize("edit", [{"clear_above": "m3"}, {"exclude": ["m1"]}])
def test_reasoning_after_an_edit_keeps_its_place_but_not_its_text(dialect, model, edit):
    assert "PLUM" not in json.dumps(story(dialect, model).edited(**edit))


@every_route
def test_reasoning_before_an_edit_is_untouched(dialect, model):
    chat = story(dialect, model).reply("Nine.").say("Thanks.").reply("Welcome.").say("Bye.")
    assert "It said PLUM." in json.dumps(chat.edited(exclude=[last(chat)]))


def last(chat):
    """The reference of the last answer."""
    return f"m{sum(item.get('type') != 'reasoning' for item in chat.items) - 1}"


@pytest.mark.parametrize("ref", ["m4", "m5"])
def test_a_call_that_stays_keeps_a_reasoning_item(ref):
    sent = story("openai-responses", "deepseek").edited(exclude=[ref])
    assert [item["type"] for item in sent[-3:]] == [
        "reasoning",
        "function_call",
        "function_call_output",
    ]


def test_thinking_that_the_user_excludes_or_rewords_is_still_thinking():
    chat = story("anthropic", "kimi-k2")
    original = chat.items[3]["content"][0]
    assert chat.edited(exclude=["m4.1"])[3]["content"][0] == original | {"thinking": notes.REMOVED}
    assert chat.edited(replace={"m4.1": "Hm."})[3]["content"][0] == original | {"thinking": "Hm."}


def test_a_message_that_stands_in_for_one_with_thinking_has_some():
    stand_in = story("anthropic", "deepseek").edited(exclude=["m2"])[1]
    assert [part["type"] for part in stand_in["content"]] == ["thinking", "text"]


@pytest.mark.parametrize(
    ("model", "signed", "first"),
    [
        ("claude-opus-5", {"signature": UUID}, "thinking"),
        ("my-alias", {"signature": ""}, "thinking"),
        ("my-alias", {}, "thinking"),
        ("MiniMax-M2", {"signature": "ab12" * 16}, "thinking"),
        ("glm-5", {"signature": "c2ln"}, "thinking"),
        ("k3", {"signature": "c2ln"}, "thinking"),
        ("claude-opus-5", {"signature": "c2ln"}, "tool_use"),
        ("my-alias", {"signature": "c2ln"}, "tool_use"),
    ],
)
def test_the_signatures_form_or_the_models_name_decides_the_rule(model, signed, first):
    body = story("anthropic", "deepseek").body | {"model": model}
    body["messages"][3]["content"][0] = {"type": "thinking", "thinking": "PLUM"} | signed
    sent = edited("anthropic", body, clear_above="m3")["messages"]
    assert sent[1]["content"][0]["type"] == first
    assert "PLUM" not in json.dumps(sent)


def test_manual_thinking_does_not_bring_back_the_text_of_a_removed_step():
    chat = story("anthropic", "deepseek", thinking={"type": "enabled"}).reply("", Call("loft", {}))
    assert "It said" not in json.dumps(chat.edited(exclude=["m4"]))


@pytest.mark.parametrize("dialect", ["anthropic", "openai-responses"])
def test_the_stand_in_provider_refuses_a_call_without_its_reasoning(dialect):
    chat = story(dialect, "deepseek")
    assert refusal(dialect, chat.body) is None
    if dialect == "anthropic":
        del chat.items[3]["content"][0]
    else:
        del chat.items[4]
    assert "must be passed back" in refusal(dialect, chat.body)


@every_route
async def test_reasoning_written_since_a_clear_stays_and_an_undo_gives_all_back(
    tmp_path, dialect, model
):
    async with World.running(tmp_path, dialect) as world:
        chat = world.chat(model=model)
        await chat.say("My favourite colour is green.", "Noted.")
        call = ours("clear_conversation", request="Clear everything above")
        await chat.say("Clear everything above", calls=[call], thinking="So green goes.")
        await chat.run_calls()
        await chat.send(Reply("Done.", thinking="A fresh thought."))
        await chat.say("And now?")
        assert "green" not in world.sent.text
        assert "A fresh thought." in world.sent.text
        await chat.use("Undo that", "undo")
        assert "So green goes." in world.sent.text
        assert "A fresh thought." in world.sent.text


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("dialect", ["anthropic", "openai-responses"])
@pytest.mark.parametrize(("model", "thinks"), [("deepseek", True), ("strict", False)])
async def test_a_typed_commands_answer_has_reasoning_where_that_is_wanted(
    tmp_path, dialect, stream, model, thinks
):
    async with World.running(tmp_path, dialect) as world:
        chat = world.chat(model=model, stream=stream)
        await chat.say("My favourite colour is green.", "Noted.")
        answer = await chat.say("ctx clear")
        parts = answer[0]["content"] if dialect == "anthropic" else answer
        assert (parts[0]["type"] in ("thinking", "reasoning")) is thinks
        await chat.say("And now?")
        assert "green" not in world.sent.text


@every_route
async def test_the_editor_shows_reasoning_as_it_is_sent(tmp_path, dialect, model):
    async with World.running(tmp_path, dialect) as world, Editor.at(tmp_path) as editor:
        chat = world.chat(model=model)
        await chat.say("The code is PLUM.", "Noted.", thinking="A code.")
        await chat.say("I have a shed.", "Good.", thinking="A shed.")
        await chat.say("Count.", calls=[Call("read", {})], thinking="They have a shed.")
        await chat.run_calls()
        await chat.send()
        await world.settle()
        await editor.apply("", commands.Exclude(("m3",)))
        await chat.say("Go on.", "Yes.", thinking="Written since.")
        await world.settle()
        workspace = await editor.open()
        found = await inspection.inspect(editor, workspace)
        blanked = [workspace.block(ref).text for ref in found.blanked_reasoning]
        assert found.dropped_reasoning == []
        # Reasoning items of the Responses API are not blocks of the editor.
        assert ("They have a shed." in blanked) == (dialect == "anthropic")
        assert not {"A code.", "Written since."} & set(blanked)
        assert "shed" not in world.sent.raw.decode()
        assert "shed" not in export.export(workspace, found, "json", resolved=True)
