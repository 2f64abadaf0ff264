import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from ctxedit.store import migrations, requests
from ctxedit.store.database import FILE_NAME, Database, StoreError
from tests.support.wires import KEY

OPEN = """
import anyio, pathlib, sys
from ctxedit.store.database import Database
async def main():
    async with Database(pathlib.Path(sys.argv[1])) as database:
        print(*(await database.rows("SELECT count(*) FROM search_progress"))[0])
anyio.run(main)
"""


def test_many_processes_can_create_the_store_at_once(tmp_path):
    command = [sys.executable, "-c", OPEN, tmp_path / "new" / FILE_NAME]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    assert [process.communicate()[0].strip() for process in processes] == [b"1"] * 4


def test_a_failed_migration_leaves_the_store_as_it_was(monkeypatch):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        version = migrations.migrate(connection)
        good = (*migrations.MIGRATIONS, lambda store: store.execute("CREATE TABLE later (x)"))
        bad = (*good, lambda store: store.execute("NOT SQL"))
        monkeypatch.setattr(migrations, "MIGRATIONS", bad)
        with pytest.raises(sqlite3.OperationalError):
            migrations.migrate(connection)

        monkeypatch.setattr(migrations, "MIGRATIONS", good)
        assert migrations.migrate(connection) == version + 1


async def test_a_newer_store_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.execute("PRAGMA user_version = 999")
    async with Database(tmp_path / FILE_NAME) as database:
        with pytest.raises(StoreError, match="newer ctxedit"):
            await database.connect()


async def test_files_are_private_and_hold_each_message_once_and_no_key(world, chat):
    chat.fields["extra_body"] = {"mcp_servers": [{"name": "x", "authorization_token": KEY}]}
    await chat.clear()
    await world.settle()
    files = list(world.home.glob(f"{FILE_NAME}*"))

    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    assert not any(KEY.encode() in file.read_bytes() for file in files)
    async with Database(world.home / FILE_NAME) as database:
        assert await database.rows("SELECT count(*) FROM messages") == [(len(chat.history),)]
        [(id,)] = await database.rows("SELECT id FROM conversations")
        latest = await requests.latest(database, id)
        assert [b"mcp_servers" in body for body in (latest.received, latest.sent)] == [True, True]
        assert KEY.encode() not in latest.received + latest.sent
        with pytest.raises(StoreError, match="append-only"):
            async with database.transaction() as writer:
                await writer.execute("DELETE FROM edits")


async def test_a_copy_that_is_open_to_others_is_made_private(tmp_path):
    path = tmp_path / FILE_NAME
    async with Database(path) as database:
        await database.connect()
    path.chmod(0o644)
    async with Database(path) as database:
        await database.require_writable()
        assert {file.stat().st_mode & 0o777 for file in tmp_path.glob(f"{FILE_NAME}*")} == {0o600}
