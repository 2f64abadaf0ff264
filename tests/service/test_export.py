import json

import pytest

from ctxedit.service import commands
from ctxedit.service.editor.export import export
from ctxedit.service.editor.inspection import inspect
from ctxedit.service.editor.opening import Editor


@pytest.fixture
def exported(world):
    async def exported(format, *changes, resolved):
        await world.settle()
        async with Editor.at(world.home) as editor:
            for change in changes:
                await editor.apply("", change)
            workspace = await editor.open()
            return export(workspace, await inspect(editor, workspace), format, resolved)

    return exported


async def test_a_raw_export_has_the_originals_and_what_became_of_them(chat, exported):
    changes = commands.Exclude(("m1",)), commands.Reword("m3", "My cat is called Dot.")
    blocks = json.loads(await exported("json", *changes, resolved=False))["blocks"]
    assert [(b["ref"], b["status"], b["text"]) for b in blocks[::2]] == [
        ("m1", "excluded", "My favourite colour is green."),
        ("m3", "edited", "My cat is called Pixel."),
    ]


@pytest.mark.parametrize("format", ["json", "markdown"])
async def test_a_resolved_export_has_no_removed_text_even_in_old_searches(chat, exported, format):
    await chat.use("Look it up", "search_context", query="colour")
    changes = (
        commands.Exclude(("m1-m2",), "Small talk."),
        commands.Reword("m3", "It is called Dot."),
    )
    text = await exported(format, *changes, resolved=True)
    words = ("green", "moss", "Pixel", "Small talk.", "Dot", "tabby")
    assert [word for word in words if word in text] == ["Small talk.", "Dot", "tabby"]


async def test_text_cannot_break_out_of_its_fence(world, exported):
    said = "````\n# Title\n<script>alert(1)</script>"
    await world.chat().say(said)
    assert f"\n`````text\n{said}\n`````\n" in await exported("markdown", resolved=False)


async def test_a_resolved_export_lacks_the_reasoning_that_an_edit_invalidates(world, exported):
    chat = world.chat()
    await chat.say("One", "First.", thinking="thought one")
    await chat.say("Two", "Second.", thinking="thought two")
    text = await exported("markdown", commands.Reword("m3", "Three"), resolved=True)

    assert ("thought one" in text, "thought two" in text) == (True, False)
