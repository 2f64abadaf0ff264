"""Which requests the index of edited chats holds back while the store is gone."""

import json
import shutil

import msgspec
import pytest

from ctxedit.service import commands
from ctxedit.service.editor.opening import Editor
from ctxedit.store import health
from ctxedit.store.database import FILE_NAME
from ctxedit.store.edited import Index
from tests.faults import breaking
from tests.faults.breaking import assert_others_work, assert_withheld, edit
from tests.support.wires import WIRES
from tests.support.world import World

EXCLUDE = commands.Exclude(("m1-m2",))
TITLE = "Write a title for this conversation.\n\n"


async def lose_store(world):
    await world.settle()
    breaking.remove(world.home / FILE_NAME)


def flat(chat, text):
    return chat.body([chat.wire.user(TITLE + text)], tools=False)


@pytest.mark.parametrize("dialect", WIRES)
async def test_every_road_of_an_edited_chat_is_closed(tmp_path, dialect):
    async with World.running(tmp_path, dialect) as world:
        chat = world.chat()
        await chat.say("My favourite colour is green.", "Noted.")
        await chat.say("我的猫叫像素，它很可爱。", "Fine.")
        await edit(world, commands.Clear())
        await lose_store(world)

        user = chat.wire.user
        compact = user("CRITICAL: Respond with TEXT ONLY. Summarise the above.")
        for body in (
            chat.body([*chat.history, user("Next")]),
            chat.body([*chat.history[2:], user("A window that has slid")]),
            chat.body([*chat.history[:2], compact]),
            flat(chat, "User: My favourite colour is green."),
            flat(chat, json.dumps("User:\n我的猫叫像素，它很可爱。")),
        ):
            await assert_withheld(chat, body=body)
        await assert_others_work(world)
        await chat.post(flat(chat, "User: My boat is called Heron."))


async def test_any_stretch_of_a_long_chat_is_known(world):
    chat = world.chat()
    for turn in range(500):
        chat.history += [chat.wire.user(f"Q{turn}"), {"role": "assistant", "content": f"A{turn}"}]
    await chat.say("Go on")
    await edit(world, commands.Exclude(("m403-m404",)))
    await lose_store(world)
    for start, stop in ((0, 2), (402, 404), (600, 640), (1000, 1002)):
        await assert_withheld(chat, body=chat.body(chat.history[start:stop]))
    assert sum(file.stat().st_size for file in Index(world.home).folder.iterdir()) < 4096


async def test_a_session_is_known_whatever_its_request_holds(world):
    chat = world.chat(session="one")
    await chat.say("PIN 12")
    await chat.clear()
    await lose_store(world)
    await assert_withheld(chat, body=flat(chat, "PIN 12"))


async def test_a_chat_that_begins_with_the_same_words_goes_on(world, chat):
    await chat.clear()
    await lose_store(world)
    twin = world.chat()
    await twin.say("My favourite colour is green.", "So is mine.")
    await twin.say("My cat is called Pixel.")
    assert "green" in world.sent.text


async def test_an_undone_edit_holds_back_only_a_fork_from_before_the_undo(world, chat):
    await chat.clear()
    fork = chat.fork()
    await chat.use("Undo that clear", "undo")
    await lose_store(world)
    await chat.say("And now?")
    assert "green" in world.sent.text
    await assert_withheld(fork)


async def test_an_edit_undone_in_the_editor_holds_nothing_back(world, chat):
    await edit(world, EXCLUDE, commands.Undo())
    await lose_store(world)
    await chat.say("And now?")
    assert "green" in world.sent.text


async def test_a_redone_edit_counts_again(world, chat):
    await edit(world, EXCLUDE, commands.Undo(), commands.Redo())
    await lose_store(world)
    await assert_withheld(chat)


async def test_an_edit_undone_on_one_branch_still_counts_on_another(world, chat):
    await edit(world, EXCLUDE, commands.CreateBranch("other"))
    async with Editor.at(world.home) as editor:
        excluded, *_ = (await editor.open()).view.conversation.edits
    await edit(world, commands.Undo(excluded), commands.SwitchBranch("main"))
    await breaking.assert_projected(chat)
    await lose_store(world)
    await assert_withheld(chat)


async def test_a_typed_command_never_goes_to_the_model(world, chat):
    await chat.clear()
    await lose_store(world)
    await assert_withheld(chat, "Nothing was changed", chat.body([chat.wire.user("/clear")]))


async def test_the_index_holds_only_numbers_and_is_private(world, chat):
    await edit(world, commands.Reword("m1", "My favourite colour is blue."))
    folder = Index(world.home).folder
    [file] = folder.iterdir()
    [clues] = msgspec.msgpack.decode(file.read_bytes()).values()
    assert {type(clue) for clue in clues} == {int}
    assert [path.stat().st_mode & 0o777 for path in (folder, file)] == [0o700, 0o600]


@pytest.mark.parametrize(
    "harm",
    [
        lambda file: shutil.rmtree(file.parent),
        lambda file: file.write_bytes(b"?"),
        lambda file: file.rename(file.with_suffix(".pending")),
    ],
    ids=["deleted", "damaged", "unconfirmed"],
)
async def test_the_gateway_mends_the_index_when_it_starts(world, chat, harm):
    await chat.clear()
    harm(*Index(world.home).folder.iterdir())
    await world.restart_gateway()
    await lose_store(world)
    await assert_withheld(chat)
    await assert_others_work(world)


async def test_an_edit_that_was_never_committed_is_not_taken_for_a_lost_one(world, chat):
    await chat.clear()
    await world.settle()
    index = Index(world.home)
    shutil.copy(*index.folder.iterdir(), index.folder / "ctx-r-0000000000.pending")
    assert health.examine(world.home) == health.Health()
    await world.restart_gateway()
    await breaking.assert_projected(chat)
    await world.settle()
    assert index.pending() == set()


async def test_with_the_index_damaged_too_nothing_is_sent(world, chat):
    await chat.clear()
    async with breaking.stopped(world) as store:
        breaking.remove(store)
        next(Index(world.home).folder.iterdir()).write_bytes(b"")
    await assert_withheld(world.chat())
