"""A store that any release wrote opens whole. If one does not, add a migration: never change it."""

import json
import shutil
import sqlite3
from contextlib import closing
from typing import get_args

import aiohttp
import msgspec
import pytest

from ctxedit import __version__
from ctxedit.core.edits import Change
from ctxedit.dialects import DIALECTS, session_formats
from ctxedit.service.editor.opening import Editor
from ctxedit.store import health, requests
from ctxedit.store.conversations import decode_edit
from ctxedit.store.database import FILE_NAME
from ctxedit.store.migrations import migrate
from tests.release import store
from tests.support.wires import KEY
from tests.support.world import World

VERSIONS = sorted(
    {__version__, *(p.name.removesuffix(".tar.xz") for p in store.STORES.glob("*.xz"))}
)
WRITE = "python -m tests.release.store"
HEADERS = {
    "anthropic-version": "2023-06-01",
    "authorization": f"Bearer {KEY}",
    "content-type": "application/json",
}


@pytest.fixture(params=VERSIONS)
def home(request, tmp_path):
    archive = store.STORES / f"{request.param}.tar.xz"
    assert archive.exists(), f"This version has no store yet. Run: {WRITE}"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    return tmp_path / "home"


@pytest.fixture
def record(home):
    return json.loads((home.parent / store.RECORD).read_bytes())


def cut_to(now, then):
    """Without the fields that a later version has added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: cut_to(now[key], then[key]) for key in then.keys() & now.keys()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(cut_to, now, then))
    return now


def schema(path):
    with closing(sqlite3.connect(path)) as connection:
        migrate(connection)
        return dict(connection.execute("SELECT name, sql FROM sqlite_schema"))


def test_it_migrates_to_the_schema_of_a_new_store(home, tmp_path):
    assert schema(home / FILE_NAME) == schema(tmp_path / "new.sqlite3"), (
        "A migration has changed, and a store that already ran it will not run it again. Add a"
        f" new one instead. If this one was never released, run: {WRITE}"
    )


async def test_every_conversation_message_and_edit_reads_as_it_did(home, record):
    async with Editor.at(home) as editor:
        assert cut_to(await store.read(editor), record["held"]) == record["held"]
    assert health.examine(home) == health.Health()


async def test_search_finds_what_it_found(home, record):
    assert all(record["found"].values())
    async with Editor.at(home) as editor:
        assert await store.search(editor) == record["found"]


async def test_each_stored_request_projects_to_the_bytes_that_the_provider_received(home, record):
    async with World.running(home) as world, Editor.at(home) as editor:
        world.configure(store.SETTINGS)
        for id, sent in record["sent"].items():
            kept = await requests.latest(editor.database, id)
            assert kept.received != kept.sent == sent.encode()
            session = (await editor.open(id)).last.session
            headers = HEADERS | ({"x-session-id": session} if session else {})
            url = world.gateway + kept.path
            async with aiohttp.request("POST", url, data=kept.received, headers=headers) as reply:
                assert reply.ok, await reply.text()
                await reply.read()
            assert world.sent.raw.decode() == sent


@pytest.mark.parametrize("home", [__version__], indirect=True)
def test_this_versions_store_has_some_of_everything(home, record):
    advice = f"Add it to a story in tests/release/store.py, and run: {WRITE}"
    chats = record["held"]["conversations"].values()
    edits = [decode_edit(msgspec.json.encode(edit)) for chat in chats for edit in chat["edits"]]
    kinds = {type(change) for edit in edits for change in edit.changes}
    assert kinds == set(get_args(Change)), advice
    dialects = {message["dialect"] for chat in chats for message in chat["messages"].values()}
    assert dialects >= {*DIALECTS, *session_formats()}, advice
    with closing(sqlite3.connect(home / FILE_NAME)) as connection:
        tables = connection.execute(
            "SELECT name FROM sqlite_schema WHERE type = 'table'"
        ).fetchall()
        empty = [t for (t,) in tables if not connection.execute(f"SELECT 1 FROM {t}").fetchone()]
    assert empty == [], advice
