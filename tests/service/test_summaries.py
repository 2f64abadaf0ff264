"""A summary can be pinned, found, edited and excluded, as a block can."""

import pytest

from ctxedit.service import commands
from tests.service.test_editor import heard

WORDS = ("green", "Pixel", "Oslo", "Bergen")


@pytest.fixture(autouse=True)
async def _summarised(chat, do):
    await do(commands.Exclude(("m1-m4",), "We planned a trip to Oslo."))
    await chat.say("Thanks.", "You are welcome.")


async def test_a_pinned_summary_outlasts_clears(world, chat, do):
    await do(commands.Pin(("m1-m4",)))
    assert "Pinned blocks stay" in (await do(commands.Clear())).message
    assert await heard(world, chat, *WORDS, "welcome") == ["Oslo"]
    await chat.clear()
    assert world.sent.text.count("Oslo") == 1
    await do(commands.Pin(("m1-m4",), on=False))
    await do(commands.Clear())
    assert await heard(world, chat, *WORDS) == []


async def test_a_clear_keeps_a_summary_that_it_is_told_to_keep(world, chat, do):
    await do(commands.Clear(keep=("m2",)))
    assert await heard(world, chat, *WORDS, "welcome") == ["Oslo"]


async def test_a_second_clear_takes_the_summary_of_the_first(world, chat, do):
    await do(commands.Clear(summary="We chose Bergen."))
    assert (await do(commands.Clear())).saved_tokens > 0
    assert await heard(world, chat, *WORDS) == []


@pytest.mark.parametrize("refs", ["m1-m4", "m3", "m4-m6"])
async def test_excluding_any_of_its_blocks_takes_the_summary(world, chat, do, refs):
    done = await do(commands.Exclude((refs,)))
    assert "The summary of m1-m4 goes with it" in done.message
    assert done.saved_tokens > 0
    assert await heard(world, chat, *WORDS) == []
    await do(commands.Undo())
    assert await heard(world, chat, *WORDS) == ["Oslo"]


@pytest.mark.parametrize(
    "change",
    [
        commands.ReplaceAll("Oslo", "Bergen"),
        commands.ReplaceAll("oslo", "Bergen", match_case=False, refs=("m2",)),
        commands.Exclude(("m1-m4",), "We planned a trip to Bergen."),
    ],
)
async def test_a_summary_gets_other_words(world, chat, do, change):
    [difference] = (await do(change)).differences
    assert ("Oslo" in difference.before, "Bergen" in difference.after) == (True, True)
    assert await heard(world, chat, *WORDS) == ["Bergen"]


async def test_one_replacement_keeps_two_summaries_apart(world, chat, do, view):
    await do(commands.Exclude(("m5-m6",), "Oslo it is."))
    await do(commands.ReplaceAll("Oslo", "Bergen"))
    assert {block.summary_of for block in (await view()).blocks()} == {"m1-m4", "m5-m6"}
    assert await heard(world, chat, "Oslo", "to Bergen", "Bergen it") == ["to Bergen", "Bergen it"]


@pytest.mark.parametrize(("new", "left"), [("Bergen.", ["Bergen"]), ("", [])])
async def test_a_summary_is_a_text_of_the_document(world, chat, do, view, new, left):
    text = (await view()).document()
    await do(commands.Rewrite(text.replace("We planned a trip to Oslo.", new)))
    assert await heard(world, chat, *WORDS) == left


async def test_the_command_line_and_the_model_find_a_summary(chat, run):
    found = (await run("search", "oslo", "--sent")).stdout
    assert found.split()[:3] == ["m1", "summary", "included"]
    result = await chat.use("Look it up", "search_context", query="Oslo")
    assert [(hit["ref"], hit["kind"]) for hit in result["hits"]] == [("m1", "summary")]


async def test_the_model_does_not_drop_the_users_summary_unasked(world, chat):
    result = await chat.use("Carry on.", "exclude_range", start="m2")
    assert result["status"] == "needs_confirmation"
    assert await heard(world, chat, *WORDS) == ["Oslo"]


async def test_excluding_a_pinned_block_in_the_editor_says_so(world, chat, run):
    await run("pin", "m6")
    assert "m6 is pinned" in (await run("exclude", "m5-m6")).stdout
    assert await heard(world, chat, "welcome") == []
