import shutil

import pytest
from msgspec import structs

from ctxedit.phrases import translated
from ctxedit.service import commands, labels
from ctxedit.service.editor.opening import Editor
from tests.release.store import STORES


async def test_the_history_of_a_released_store_is_translated(tmp_path):
    shutil.unpack_archive(STORES / "0.1.0.tar.xz", tmp_path, filter="data")
    async with Editor.at(tmp_path / "home") as editor:
        opened = [await editor.open(listed.id) for listed in await editor.conversations()]
    said = [entry.label for workspace in opened for entry in workspace.history()]
    assert said
    assert [label for label in said if translated(label, "zh") == label] == []


@pytest.mark.parametrize(
    "command",
    [
        commands.Exclude(("m1-m2", "m4")),
        commands.Exclude(("m1-m2",), "Colours."),
        commands.Reword("m3", "I have no cat."),
        commands.Pin(("m1",)),
        commands.Clear(keep_turns=1),
        commands.CreateBranch("short"),
        commands.SwitchBranch("original"),
    ],
)
async def test_a_label_with_no_phrase_gets_the_one_that_it_would_have_today(
    world, chat, editor, command
):
    await world.settle()
    for each in (command, commands.Undo(), commands.Redo()):
        await editor.apply("", each)
    conversation = (await editor.open()).view.conversation
    for edit in conversation.edits.values():
        older = structs.replace(edit, label_data=None)
        assert labels.of(conversation, older).data == edit.label_data
        unknown = structs.replace(older, label="did something else")
        assert translated(labels.of(conversation, unknown), "zh") == "did something else"
