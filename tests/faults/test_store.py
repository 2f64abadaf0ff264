"""A store that fails: an edited chat is never sent whole, and the other chats go on."""

import sqlite3
from contextlib import closing

import pytest

from ctxedit.service import commands
from ctxedit.service.editor.opening import Editor
from ctxedit.store import health, missed
from ctxedit.store.database import FILE_NAME, StoreError
from tests.faults import breaking
from tests.faults.breaking import assert_others_work, assert_projected, assert_withheld, stopped
from tests.support.provider import Reply
from tests.support.world import GatewayProcess, ours

DAMAGE = {
    breaking.overwrite_with_text: "not a database",
    breaking.scramble_pages: "malformed|integrity",
    breaking.cut_short: "malformed",
    breaking.empty: "gone or empty",
    breaking.remove: "gone or empty",
    breaking.swap_for_another_programs: "another program's",
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_store_is_left_alone_and_repair_is_the_way_out(world, chat, run, damage):
    await chat.clear()
    async with stopped(world) as store:
        damage(store)
        before = store.exists() and store.read_bytes()

    await assert_withheld(chat, f"nothing was sent.*({DAMAGE[damage]}).*ctxedit repair")
    await assert_others_work(world)
    result = await world.chat().clear()
    assert (result["status"], result["reason"]) == ("rejected", "unavailable")
    code, said = await run("doctor")
    assert (code, "ctxedit repair" in said) == (1, True)
    assert (await run("repair", input="n\n"))[0] == 1
    await assert_withheld(chat)

    assert (await run("repair", "--yes"))[0] == 0
    kept = [file.read_bytes() for file in world.home.glob("*.damaged-*[0-9]")]
    assert kept == ([] if before is False else [before])
    await chat.say("And now?")
    assert "green" in world.sent.text
    chat.passes_ids = True
    assert (await chat.clear())["effect"] == "live"
    await assert_projected(chat)
    assert (await run("doctor"))[0] == 0


@pytest.mark.parametrize("restart", [False, True])
async def test_a_newer_store_asks_for_an_upgrade_and_is_not_written(world, chat, run, restart):
    await chat.clear()
    await world.settle()
    store = world.home / FILE_NAME
    breaking.upgrade(store)
    if restart:
        await world.restart_gateway()

    with closing(sqlite3.connect(store)) as watcher:
        before = watcher.execute("PRAGMA data_version").fetchall()
        await assert_withheld(chat, "newer ctxedit. Upgrade")
        await assert_others_work(world)
        for command in (["doctor"], ["repair", "--yes"]):
            code, said = await run(*command)
            assert (code, "Upgrade" in said) == (1, True)
        await world.settle()
        assert watcher.execute("PRAGMA data_version").fetchall() == before


async def test_an_edit_that_cannot_be_read_is_never_taken_for_none(world, chat, run):
    await chat.clear()
    async with stopped(world) as store:
        breaking.damage_an_edit(store)
    for _ in range(2):
        await assert_withheld(chat, "is damaged")
    await assert_others_work(world)
    assert "ctxedit repair" in (await run("doctor"))[1]


async def test_a_store_moved_away_in_use_is_whole_when_put_back(world, chat):
    await chat.clear()
    await world.settle()
    store = world.home / FILE_NAME
    away = store.rename(world.home / "elsewhere")
    await assert_withheld(chat, "gone")
    await assert_others_work(world)
    assert not store.exists()

    away.rename(store)
    await assert_projected(chat)


async def test_a_deleted_store_that_had_no_edits_is_started_anew(world, chat):
    await world.settle()
    (world.home / FILE_NAME).unlink()
    assert (await chat.clear())["effect"] == "live"
    assert len(list(world.home.glob("*.left-*-wal"))) == 1
    await world.restart_gateway()
    await assert_projected(chat)


async def test_an_old_backup_is_known_to_lack_the_edit(world, chat, run):
    async with stopped(world) as store:
        breaking.execute(store, f"VACUUM INTO '{world.home / 'backup'}'")
    await chat.clear()
    await world.settle()
    breaking.replace(store, (world.home / "backup").read_bytes())

    await assert_withheld(chat, "lacks edits")
    other = world.chat()
    await other.say("My boat is called Heron.")
    assert (await other.clear())["effect"] == "live"
    assert "lacks edits" in (await run("doctor"))[1]

    assert "Gave up 1 edit" in (await run("repair", "--yes"))[1]
    await chat.say("And now?")
    assert "green" in world.sent.text
    await other.say("And now?")
    assert "Heron" not in world.sent.text


async def assert_edits_hold_and_new_ones_are_refused(world, chat, cause):
    await assert_projected(chat)
    await assert_others_work(world)
    other = world.chat()
    await other.say("My boat is called Heron.")
    await assert_withheld(other, cause, other.body([*other.history, other.wire.user("/clear")]))
    result = await other.clear()
    assert (result["status"], result["reason"]) == ("rejected", "unavailable")
    assert cause in result["message"]
    assert "Heron" in world.sent.text
    return other


async def test_a_read_only_store_still_gives_its_edits(world, chat, run):
    await chat.clear()
    async with stopped(world) as store:
        breaking.make_read_only(store)
    await assert_edits_hold_and_new_ones_are_refused(world, chat, "readonly")
    assert "can be written" in (await run("doctor"))[1]


async def test_a_locked_store_works_again_once_it_is_let_go(impatient, world, chat, monkeypatch):
    monkeypatch.setattr(health, "_PATIENCE_SECONDS", 0)
    await chat.clear()
    await world.settle()
    with closing(sqlite3.connect(world.home / FILE_NAME, isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        other = await assert_edits_hold_and_new_ones_are_refused(world, chat, "locked")
        assert "Close the program" in health.examine(world.home).problem

    other.passes_ids = True
    assert (await other.clear())["effect"] == "live"
    assert "Heron" not in world.sent.text


async def test_the_gateway_starts_on_a_store_that_is_locked_even_for_reading(
    impatient, world, chat
):
    await chat.clear()
    async with stopped(world) as store:
        breaking.replace(store, store.read_bytes())
        holder = sqlite3.connect(store, isolation_level=None)
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    with closing(holder):
        await assert_withheld(chat, "locked")
        await assert_others_work(world)
    await assert_projected(chat)


async def test_a_call_that_a_full_disk_kept_from_the_store_is_not_passed_off_as_soft(world, chat):
    resource = pytest.importorskip("resource")
    await chat.clear()
    await world._gateway.aclose()
    with GatewayProcess(world.home) as gateway:
        world.gateway, pid = gateway.url, gateway.process.pid
        other = world.chat()
        await other.say("My boat is called Heron.")
        await world.settle()
        room = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, room[1]))
        await assert_projected(chat)
        await assert_others_work(world)

        async def clear_with_a_retry():
            call = {"tool": "clear_conversation", "request": "Start over"}
            await other.say("Start over", calls=[ours(**call)])
            [first] = await other.run_calls()
            await other.send(Reply(calls=[ours(**call, **first["retry_with"])]))
            [second] = await other.run_calls()
            await other.send()
            return second

        assert "gateway cannot write" in (await clear_with_a_retry())["message"]
        resource.prlimit(pid, resource.RLIMIT_FSIZE, room)
        assert (await clear_with_a_retry())["effect"] == "live"
        assert "Heron" not in world.sent.text
    assert health.examine(world.home) == health.Health()


async def test_after_a_failure_a_chat_that_the_gateway_never_sees_is_still_soft(world, chat):
    missed.note(world.home)
    call = {"request": "Start over"}
    first = (await world.mcp.call_tool("clear_conversation", call)).structured_content
    second = await world.mcp.call_tool("clear_conversation", call | first["retry_with"])
    assert second.structured_content["effect"] == "soft"


async def test_an_edit_that_does_not_fit_is_refused_whole(world, chat):
    await world.settle()
    async with Editor.at(world.home) as editor:
        async with editor.database.transaction() as writer:
            await writer.execute("PRAGMA max_page_count = 1")
        with pytest.raises(StoreError, match="Free some disk space"):
            await editor.apply("", commands.Reword("m1", "Blue. " * 20_000))
    await chat.say("And now?")
    assert "green" in world.sent.text
    await world.settle()
    assert health.examine(world.home) == health.Health()


async def test_an_edit_that_cannot_be_indexed_is_not_made(world, chat):
    (world.home / "edited").touch()
    assert (await chat.clear())["reason"] == "unavailable"
    assert "green" in world.sent.text


async def test_a_one_request_edit_ends_even_if_the_first_write_fails(impatient, world, chat):
    await world.settle()
    async with Editor.at(world.home) as editor:
        await editor.apply("", commands.Exclude(("m1-m2",)), once=True)
    with closing(sqlite3.connect(world.home / FILE_NAME, isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        await assert_projected(chat)
        await world.settle()
    await chat.say("And now?")
    await world.restart_gateway()
    await chat.say("And now?")
    assert "green" in world.sent.text
