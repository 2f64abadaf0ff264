"""Rows that a transaction queues are written as if each had been inserted at once."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from ctxedit.store.database import FILE_NAME, Database, StoreError

INSERT = "INSERT INTO search_progress VALUES (?)"
QUEUED = "SELECT message FROM search_progress WHERE message > 0 ORDER BY rowid"


@pytest.fixture
async def database(tmp_path):
    async with Database(tmp_path / FILE_NAME) as database:
        yield database


async def test_queued_rows_are_committed_in_order(database):
    async with database.transaction() as writer:
        writer.queue_rows(INSERT, [(number,) for number in range(1, 101)])
    assert await database.column(QUEUED) == list(range(1, 101))


async def test_the_next_statement_sees_them(database):
    async with database.transaction() as writer:
        writer.queue_rows(INSERT, [(1,)])
        assert await writer.rows(QUEUED) == [(1,)]


async def test_a_row_that_fails_takes_its_transaction_with_it(database):
    async def write():
        async with database.transaction() as writer:
            writer.queue_rows(INSERT, [(1,)])
            writer.queue_rows(INSERT, [(None,)])

    with pytest.raises(StoreError, match="NOT NULL"):
        await write()
    await database.require_writable()
    assert await database.column(QUEUED) == []


async def test_the_rows_of_an_abandoned_transaction_are_never_written(database):
    async def write():
        async with database.transaction() as writer:
            writer.queue_rows(INSERT, [(None,)])
            raise KeyError

    with pytest.raises(KeyError):
        await write()
    await database.write(INSERT, (2,))
    assert await database.column(QUEUED) == [2]


async def test_a_writer_that_is_cancelled_again_and_again_leaves_no_lock(database):
    await database.connect()
    with closing(sqlite3.connect(database.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = asyncio.create_task(database.write(INSERT, (1,)))
        await asyncio.sleep(0.05)
        while waiting.cancel():
            await asyncio.sleep(0)
    await database.write(INSERT, (2,))
    assert await database.column(QUEUED) == [2]
