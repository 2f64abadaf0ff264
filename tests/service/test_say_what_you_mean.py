"""Each sentence takes one call and no question, in every dialect, and can be undone."""

import re

import mcp_types as types
import pytest

from ctxedit.dialects import DIALECTS
from tests.support.provider import Call, Reply
from tests.support.world import ours

every_dialect = pytest.mark.parametrize("world", DIALECTS, indirect=True)
WORDS = ["Acme", "scaffold", "invoices", "overdue", "Lisbon", "tram"]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="  # noqa: E501
URL = f"data:image/png;base64,{PIXEL}"
SOURCE = {"type": "base64", "media_type": "image/png", "data": PIXEL}
INLINE = {"mimeType": "image/png", "data": PIXEL}
WITH_IMAGE = {
    "anthropic": {
        "content": [
            {"type": "text", "text": "See the roof."},
            {
                "type": "image",
                "source": SOURCE,
            },
        ]
    },
    "openai-chat": {
        "content": [
            {"type": "text", "text": "See the roof."},
            {"type": "image_url", "image_url": {"url": URL}},
        ]
    },
    "openai-responses": {
        "content": [
            {"type": "input_text", "text": "See the roof."},
            {"type": "input_image", "image_url": URL},
        ]
    },
    "gemini": {
        "parts": [
            {"text": "See the roof."},
            {"inlineData": INLINE},
        ]
    },
    "ollama": {"content": "See the roof.", "images": [PIXEL]},
}


@pytest.fixture
async def chat(world):
    chat = world.chat()
    await chat.say("I work at Acme.", "The plan: first put up the scaffold.")
    await chat.read("Read the invoices.", "Two of them are overdue.")
    await chat.say("I live in Lisbon.", "Take the tram, then.")
    return chat


@pytest.fixture
def heard(world, chat):
    async def heard():
        await chat.say("Go on")
        return [word for word in WORDS if word in world.sent.text]

    return heard


@every_dialect
@pytest.mark.parametrize(
    ("said", "tool", "arguments", "left"),
    [
        (
            "Clear everything above but keep the plan",
            "clear_conversation",
            {"keep": ["The plan: first"]},
            ["scaffold"],
        ),
        ("Keep only the last 2 turns", "clear_conversation", {"keep_last": 2}, WORDS[2:]),
        ("最後の1往復だけ残して", "clear_conversation", {"keep_last": 1}, WORDS[4:]),
        ("Clear, but keep a summary", "clear_conversation", {"summary": "Lisbon."}, ["Lisbon"]),
        (
            "Drop all the old tool outputs",
            "exclude_range",
            {"start": "m1", "end": "m8", "only": "tool_results"},
            [word for word in WORDS if word != "overdue"],
        ),
        ("Exclude m1 and m7", "exclude_range", {"start": ["m1", "m7"]}, [*WORDS[1:4], "tram"]),
    ],
)
async def test_a_sentence_and_its_undo(chat, heard, said, tool, arguments, left):
    assert (await chat.use(said, tool, **arguments))["status"] == "applied"
    assert await heard() == left
    await chat.use("Undo that", "undo")
    assert await heard() == WORDS
    assert (await chat.use("Redo", "redo"))["status"] == "applied"
    assert await heard() == left
    await chat.use("Undo that", "undo")
    assert await heard() == WORDS


@every_dialect
async def test_replacing_everywhere_and_its_undo(world, chat):
    await chat.say("Acme pays well.", "Good for Acme.")
    said = "Replace Acme by Initech everywhere"
    result = await chat.use(said, "edit_message", find="Acme", replace="Initech", everywhere=True)
    assert result["status"] == "applied"
    # The user's request and the call that repeats it are the last to say so.
    assert "Acme" not in world.sent.text.partition(said)[0]
    assert "Good for Initech." in world.sent.text
    await chat.use("Undo that", "undo")
    assert "Good for Acme." in world.sent.text


@every_dialect
async def test_dropping_the_images_and_its_undo(world, chat):
    chat.history.append({"role": "user"} | WITH_IMAGE[world.dialect])
    await chat.send()
    result = await chat.use("Drop the images", "exclude_range", start="m1", end="m11", only="media")
    assert result["status"] == "applied"
    assert PIXEL.encode() not in world.sent.raw
    assert "See the roof." in world.sent.text
    await chat.use("Undo that", "undo")
    assert PIXEL.encode() in world.sent.raw


async def test_a_call_whose_result_goes_stays_with_a_note(world, chat):
    await chat.use("Tidy up", "exclude_range", start="m1", end="m8", only="tool_results")
    assert "notes.txt" in world.sent.text
    assert "ctxedit dropped this output" in world.sent.text


async def test_a_kept_block_keeps_its_rewording_and_its_call(chat, heard, run):
    await run("edit", "--find", "overdue", "--replace", "late")
    await chat.use("Clear the chat but keep the result", "clear_conversation", keep=["m5"])
    assert await heard() == []
    assert "Two of them are late." in chat.world.sent.text
    assert "notes.txt" in chat.world.sent.text


@every_dialect
async def test_a_request_to_keep_something_never_becomes_a_full_clear(chat, heard):
    result = await chat.use("Clear everything above but keep the plan", "clear_conversation")
    assert result["reason"] == "invalid_arguments"
    result = await chat.use("Clear the chat, just not the plan", "clear_conversation")
    assert "leaves nothing earlier" in result["message"]
    assert await heard() == WORDS


@pytest.mark.parametrize(
    ("said", "arguments"),
    [
        ("Keep only the last 2 turns", {"keep_last": 1}),
        ("Clear everything above but keep the plan", {"summary": "Nothing."}),
        ("Clear everything above", {"keep": ["m1"]}),
    ],
)
async def test_arguments_that_do_not_fit_the_words_lead_to_a_question(chat, said, arguments):
    result = await chat.use(said, "clear_conversation", **arguments)
    assert result["status"] == "needs_confirmation"


async def test_a_confirmed_clear_keeps_what_its_question_said(chat, heard):
    arguments = {"request": "Wis alles, behalve de laatste beurt", "keep_last": 1}
    asked = await chat.use(arguments["request"], "clear_conversation", **arguments)
    assert "It takes 6 messages, about" in asked["message"]
    assert "and leaves 2 messages." in asked["message"]
    assert (await chat.use("yes", "clear_conversation", **arguments))["status"] == "applied"
    assert await heard() == ["Lisbon", "tram"]


@every_dialect
async def test_a_question_shows_the_first_words_and_they_go_with_the_change(world, chat):
    said = "Wis alles, behalve de laatste beurt"
    await chat.say(said, calls=[ours("clear_conversation", keep_last=1)])
    await chat.run_calls()
    await chat.send(Reply("Shall I drop it all, from your job at Acme on?"))
    assert "Goes, from [ctx: I work at Acme.]. Stays, from [ctx: I live" in world.sent.text
    assert (await chat.use("yes", "clear_conversation", keep_last=1))["status"] == "applied"
    assert "Acme" not in world.sent.text
    assert said in world.sent.text
    await chat.post(chat.body([chat.wire.user(f"Give it a title:\n{chat.history}")], tools=False))
    assert said in world.sent.text
    assert "Acme" not in world.sent.text
    await chat.use("Undo that", "undo")
    assert "your job at Acme" in world.sent.text


@pytest.mark.parametrize(
    ("tool", "arguments", "shown"),
    [
        ("undo", {}, "It affects 2 messages"),
        ("restore_range", {"start": "m1"}, "It affects 1 message"),
        ("pin_range", {"start": "m7"}, "Affected, from [ctx: I live in Lisbon.]"),
        ("edit_message", {"message": "m7", "text": "Porto"}, "[ctx: I live in Lisbon.]"),
        ("exclude_range", {"start": "m7"}, "Goes, from [ctx: I live in Lisbon.]"),
    ],
)
async def test_a_question_cites_no_reference_and_no_removed_text(chat, run, tool, arguments, shown):
    await run("exclude", "m1-m2")
    asked = (await chat.use("Thanks", tool, **arguments))["message"]
    assert shown in asked
    assert not re.search(r"\bm\d|Acme", asked)


@every_dialect
@pytest.mark.parametrize("is_typed", [False, True])
async def test_what_eats_the_context_is_named_until_it_goes(world, chat, run, is_typed):
    await chat.read("Read it again.", "A long line. " * 200)
    if is_typed:
        report = str(await chat.say("ctx context"))
    else:
        report = (await chat.use("What is eating my context?", "inspect_context"))["message"]
    assert "Largest: m11 read [ctx: notes.txt]" in report
    assert re.search(r"By tool: read [\d,]+ in 2 calls", report)
    await run("exclude", "m1-m12")
    await chat.say("Go on")
    assert "Largest: m11 read" in world.sent.text
    assert "notes.txt" not in world.sent.text


async def test_a_dialog_also_shows_the_first_words(world, chat):
    shown = []

    async def decline(_, form):
        shown.append(form.message)
        return types.ElicitResult(action="decline")

    async with world.connect(elicitation_callback=decline) as chat.mcp:
        await chat.use("Tidy up a bit", "exclude_range", start="m1", end="m2")
    assert 'Goes, from: "I work at Acme."\nStays, from: "Read the invoices."' in shown[0]
    assert "m1" not in shown[0]


@every_dialect
@pytest.mark.parametrize("extra", [{"kind": "tool"}, {"except": "m1"}])
async def test_an_unknown_argument_that_would_narrow_a_removal_is_refused(chat, heard, extra):
    result = await chat.use("Exclude m1 to m6", "exclude_range", start="m1", end="m6", **extra)
    assert result["reason"] == "invalid_arguments"
    assert "use only" in result["message"]
    assert await heard() == WORDS


async def test_the_model_cannot_replace_or_redo_on_its_own(chat, run):
    replace = {"find": "Acme", "replace": "Initech", "everywhere": True}
    assert (await chat.use("Thanks", "edit_message", **replace))["status"] == "needs_confirmation"
    await run("exclude", "m1")
    await run("undo")
    assert (await chat.use("Thanks", "redo"))["status"] == "needs_confirmation"


@every_dialect
async def test_typed_commands(world, chat, heard):
    await chat.say("CTX clear 1.")
    assert await heard() == ["Lisbon", "tram"]
    await chat.say("ctx undo!")
    await chat.say("ctx redo")
    assert await heard() == ["Lisbon", "tram"]
    assert "keeps the last 3 turns" in str(await chat.say("ctx help"))
    await chat.say("/help", calls=[Call("read", {})])
    assert world.sent.turns[-1].text == "/help"
