import pytest

from ctxedit.service import commands
from ctxedit.service.editor import savings
from ctxedit.service.editor.opening import Editor
from tests.router.stories import SOURCE, read_twice


async def suggested(world, *first):
    await world.settle()
    async with Editor.at(world.home) as editor:
        for action in first:
            await editor.apply("", action)
        review = savings.suggested(editor, await editor.open())
    return [(found.ref, found.cause) for found in review.suggestions]


async def test_the_model_asks_applies_them_with_a_summary_and_one_undo_reverts(world):
    chat = world.chat()
    await read_twice(chat)
    report = await chat.use("Carry on.", "inspect_context")
    assert "Safe to drop: m3 superseded" in report["message"]
    done = await chat.use("Carry on.", "exclude_range", start="suggested", summary="It had a bug.")
    assert done["status"] == "applied"
    assert "first version" not in world.sent.text
    assert all(text in world.sent.text for text in ("second version", "It had a bug."))
    await chat.use("Carry on.", "undo")
    assert "first version" in world.sent.text


async def test_what_is_pinned_or_is_the_only_copy_left_is_not_suggested(world):
    await read_twice(world.chat())
    assert await suggested(world) == [("m3", "superseded")]
    assert await suggested(world, commands.Pin(("m3",))) == []
    assert await suggested(world, commands.Undo(), commands.Exclude(("m7",))) == []


async def test_a_big_old_output_is_unused_until_something_cites_it(world):
    chat = world.chat()
    await chat.read("Read it.", SOURCE * 3, "app.py")
    for _ in range(10):
        chat.history += [chat.wire.user("And?"), {"role": "assistant", "content": "Nothing."}]
    await chat.say("Go on.", "Going on.")
    assert await suggested(world) == [("m3", "unused")]
    await chat.say("What does handler_7 do?", "Little.")
    assert await suggested(world) == []


@pytest.mark.parametrize("second", ["app.py", "copy.py"])
async def test_the_output_that_a_note_points_to_is_not_suggested_next(world, second):
    chat = world.chat()
    for name in ("app.py", second):
        await chat.read("Read it.", SOURCE * 3, name)
    for _ in range(10):
        chat.history += [chat.wire.user("And?"), {"role": "assistant", "content": "Nothing."}]
    await chat.say("Go on.", "Going on.")
    assert [ref for ref, _ in await suggested(world)] == ["m3"]
    assert await suggested(world, commands.Tidy()) == []
