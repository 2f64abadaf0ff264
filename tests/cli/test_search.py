"""A search can show that a redaction is whole."""

from ctxedit.core.edits import Override
from ctxedit.service import commands
from tests.dialects.test_anthropic import text

RULES = "<system-reminder>\n# claudeMd\nIndent with tabs.\n</system-reminder>"


async def test_a_replaced_word_is_marked_as_the_original_and_is_not_sent(run, heard):
    await run("edit", "--find", "green", "--replace", "teal")
    assert (await run("search", "green")).stdout.split()[:3] == ["m1", "user", "original"]
    assert (await run("search", "green", "--sent")).stdout == "No match.\n"
    assert (await run("search", "teal", "--sent")).stdout.split()[:3] == ["m1", "user", "edited"]
    assert await heard("green", "teal") == ["teal"]


async def test_instructions_are_found_in_a_message_and_in_the_system_prompt(world, run):
    await world.chat().say([text(RULES), text("Hello.")])
    assert (await run("search", "tabs")).stdout.split()[:2] == ["m1.1", "standing"]
    assert "The system prompt holds that" in (await run("search", "careful")).stdout
    assert "read-only blocks: m1.1" in (await run("edit", "--find", "e", "--replace", "E")).stdout


async def test_a_search_of_all_chats_finds_instructions_summaries_and_new_wordings(world, run, ask):
    await world.chat().say([text(RULES), text("Hello.")])
    await run("edit", "m1.2", "--text", "Good morning.")
    await run("exclude", "m2", "--summary", "We planned a trip to Oslo.")
    for word, kind in [("tabs", "standing"), ("morning", "user"), ("oslo", "summary")]:
        assert [hit["kind"] for hit in await ask("search", "--all", word)] == [kind]


async def test_a_skill_that_is_switched_off_is_not_shown_as_sent(chat, editor, ask, heard):
    await chat.read("Open the report", '<skill_content name="pdf">\nUse qpdf.\n</skill_content>')
    await chat.world.settle()
    await editor.apply("", commands.SetOverride(Override("skill", "pdf", off=True)))
    [hit] = await ask("search", "qpdf")
    [block] = await ask("show", hit["ref"])
    assert (hit["sent"], block["status"], "qpdf" in block["text"]) == (False, "overridden", False)
    assert await heard("qpdf") == []
