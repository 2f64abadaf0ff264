"""No fault of the store makes an adapter send an edited chat whole, and other chats go on."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest

from ctxedit import hosts
from ctxedit.config import ConfigFile, config_path
from ctxedit.service import commands
from ctxedit.service.editor import purging
from ctxedit.service.editor.opening import Editor
from ctxedit.service.repository import Repository
from ctxedit.service.tools.native_bridge import Bridge
from ctxedit.store import database, edited, health
from ctxedit.store.database import FILE_NAME, Database
from tests.faults import breaking
from tests.native.adapter import Adapter, DshFormat, OpenCodeFormat, PiFormat
from tests.support.hosts.base import INSTALLED
from tests.support.world import CTXEDIT


@asynccontextmanager
async def running(home, *chats):
    """A new bridge, as after a restart of the host."""
    async with Database(home / FILE_NAME) as store:
        bridge = Bridge(Repository(store), ConfigFile(config_path(home)), [], None)
        for chat in chats:
            chat.bridge = bridge
        yield


@pytest.fixture
def form():
    return DshFormat


@pytest.fixture
async def chats(tmp_path, form):
    """A cleared chat, and an unedited one with the same words. `backup` predates the clear."""
    cleared, twin = Adapter(None, form()), Adapter(None, form())
    async with running(tmp_path, cleared, twin):
        for chat in (cleared, twin):
            await chat.say("My favourite colour is green.", "Like moss.")
        breaking.execute(tmp_path / FILE_NAME, f"VACUUM INTO '{tmp_path / 'backup'}'")
        await cleared.ask("clear")
        assert "green" not in await cleared.say("And now?")
    for chat in (cleared, twin):
        chat.add(chat.form.user("And then?"))
    return cleared, twin


def put_back_older(store):
    breaking.replace(store, store.with_name("backup").read_bytes())


REPAIRABLE = [
    put_back_older,
    breaking.remove,
    breaking.empty,
    breaking.overwrite_with_text,
    breaking.scramble_pages,
    breaking.swap_for_another_programs,
    breaking.damage_an_edit,
]


async def assert_withheld(chat, why):
    assert why in (await chat.ask("project", moment="request"))["error"]
    assert await chat.ask("edited") == {"edited": True}


@pytest.mark.parametrize("form", [PiFormat, DshFormat, OpenCodeFormat])
@pytest.mark.parametrize("damage", REPAIRABLE)
async def test_only_edited_chats_wait_until_the_repair(tmp_path, chats, damage):
    cleared, twin = chats
    damage(tmp_path / FILE_NAME)
    async with running(tmp_path, *chats):
        for chat in (cleared, cleared.fork()):
            await assert_withheld(chat, "ctxedit repair")
        assert await cleared.fork().fork().ask("edited") == {"edited": True}
        assert await twin.ask("edited") == {"edited": False}

        health.repair(tmp_path, health.examine(tmp_path))
        assert "green" in await cleared.say("Go on")


async def test_lost_edits_stop_tools_too_and_hold_again_with_the_right_store(tmp_path, chats):
    cleared, twin = chats
    store = tmp_path / FILE_NAME
    right = store.read_bytes()
    async with running(tmp_path, *chats):
        assert "green" not in await cleared.say("Go on")
        put_back_older(store)
        search = {"tool": "search_context", "arguments": {"query": "green"}}
        assert "lacks edits" in (await cleared.ask("call", **search))["error"]
        assert "green" in await twin.say("Go on")
        breaking.replace(store, right)
        assert "green" not in await cleared.say("And on")


@pytest.mark.parametrize(
    ("damage", "why"), [(breaking.upgrade, "Upgrade"), (breaking.make_read_only, "can be written")]
)
async def test_a_store_that_needs_no_repair_stops_only_edited_chats(tmp_path, chats, damage, why):
    cleared, twin = chats
    damage(tmp_path / FILE_NAME)
    async with running(tmp_path, *chats):
        await assert_withheld(cleared, why)
        assert await twin.ask("edited") == {"edited": False}


@pytest.mark.parametrize("mode", ["NORMAL", "EXCLUSIVE"])
async def test_edited_chats_wait_for_a_lock_and_then_go_on(tmp_path, chats, mode, monkeypatch):
    monkeypatch.setattr(database, "_PATIENCE_SECONDS", 0)
    cleared, twin = chats
    fork = cleared.fork()
    async with running(tmp_path, *chats, fork):
        with closing(sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)) as other:
            other.execute(f"PRAGMA locking_mode = {mode}")
            other.execute("BEGIN EXCLUSIVE")
            for chat in (cleared, fork):
                await assert_withheld(chat, "Close the program")
            assert await twin.ask("edited") == {"edited": False}
        for chat in (cleared, fork):
            assert "green" not in await chat.say("Go on")


async def test_a_purged_chat_is_still_known_to_be_edited(tmp_path, chats):
    _, chat = chats
    async with Editor.at(tmp_path) as editor:
        await editor.apply(chat.name, commands.Reword("m1", "teal", "green"))
        await purging.run(editor, await editor.open(chat.name))
    async with running(tmp_path, chat):
        assert "green" not in str(await chat.sent("aside"))
    breaking.remove(tmp_path / FILE_NAME)
    async with running(tmp_path, chat):
        await assert_withheld(chat, "ctxedit repair")


async def test_a_fork_of_an_unseen_fork_waits_until_that_has_been_seen(tmp_path, chats):
    cleared, _ = chats
    async with running(tmp_path, cleared):
        unseen = cleared.fork()
        fork = unseen.fork()
        await assert_withheld(fork, "Send a message in that chat first")
        await unseen.say("Hello")
        assert "green" not in await fork.say("Go on")

        stranger = Adapter(cleared.bridge, cleared.form)
        stranger.add(stranger.form.user("My boat is called Heron."))
        assert "Heron" in await stranger.fork().say("What is it called?")


# The rest runs the real bridge.mjs, which needs the hosts' Node.js for `node:sqlite`.

PROJECT_EACH = """
import { Bridge } from "./bridge.mjs";
const bridge = new Bridge("dsh");
for (const branch of JSON.parse(process.argv[1])) {
  console.log(await bridge.project(branch, () => {}).then(() => "sent", (error) => error.message));
}
bridge.close();
"""


def outcomes(home, *chats, command=CTXEDIT[0]):
    """For each chat, "sent" or the error that stops it."""
    shutil.copy(Path(hosts.__file__).with_name("bridge.mjs"), home)
    wiring = {"command": command, "args": [*CTXEDIT[1:], "bridge"]}
    wiring |= {"env": {"CTXEDIT_HOME": str(home)}, "store": str(home / FILE_NAME)}
    (home / "wiring.json").write_text(json.dumps(wiring), encoding="utf-8")
    fields = "session", "forked_from", "started_at", "history", "context"
    branches = json.dumps([{name: getattr(chat, name) for name in fields} for chat in chats])
    node = shutil.which("node", path=f"{INSTALLED / 'node/bin'}{os.pathsep}{os.environ['PATH']}")
    words = [node, "--input-type=module", "-e", PROJECT_EACH, branches]
    return subprocess.check_output(words, cwd=home, encoding="utf-8").splitlines()


@pytest.mark.hosts
@pytest.mark.parametrize("damage", [put_back_older, breaking.remove, breaking.overwrite_with_text])
async def test_the_adapter_does_as_python_says(tmp_path, chats, damage):
    damage(tmp_path / FILE_NAME)
    cleared, twin = outcomes(tmp_path, *chats)
    assert "ctxedit repair" in cleared
    assert "nothing was sent" in cleared
    assert twin == "sent"


@pytest.mark.hosts
async def test_the_bridge_mends_an_index_that_was_deleted(tmp_path, chats):
    shutil.rmtree(tmp_path / edited.FOLDER)
    assert outcomes(tmp_path, *chats) == ["sent", "sent"]
    breaking.remove(tmp_path / FILE_NAME)
    assert "nothing was sent" in outcomes(tmp_path, *chats)[0]


@pytest.mark.hosts
@pytest.mark.parametrize("damage", [put_back_older, breaking.remove])
async def test_without_python_the_adapter_notices_lost_edits(tmp_path, chats, damage):
    damage(tmp_path / FILE_NAME)
    cleared, _ = outcomes(tmp_path, *chats, command=str(tmp_path / "uninstalled"))
    assert "nothing was sent" in cleared

    health.repair(tmp_path, health.examine(tmp_path))
    assert outcomes(tmp_path, *chats, command=str(tmp_path / "uninstalled")) == ["sent", "sent"]


@pytest.mark.hosts
async def test_without_python_forks_of_an_edited_chat_wait(tmp_path, chats):
    cleared, twin = chats
    async with running(tmp_path, cleared):
        await cleared.fork().say("The id of a fork's edit is escaped in the index.")
    forks = cleared.fork(), cleared.fork().fork(), twin.fork()
    said = outcomes(tmp_path, *forks, command=str(tmp_path / "uninstalled"))
    assert ["nothing was sent" in each for each in said] == [True, True, False]
