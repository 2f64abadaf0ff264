"""Deleting a conversation's text for good.

Each node keeps a skeleton in place of its message. A conversation counts as purged until a request
that began after the purge, and until then every writer leaves its text out.
"""

import time
from collections.abc import Sequence

import aiosqlite
import msgspec

from ctxedit.core.skeleton import Skeleton
from ctxedit.dialects import stored
from ctxedit.store.database import Database

# All of a node's row but its content.
NODE_COLUMNS = (
    "conversation, id, parent, depth, fingerprint, observed, inherited, edits_before,"
    " echoes_system, is_aside, sources"
)


async def is_purged(writer: aiosqlite.Connection, conversation: str) -> bool:
    sql = "SELECT 1 FROM conversations WHERE id = ? AND purged_at >= active_at"
    return bool(await writer.execute_fetchall(sql, (conversation,)))


async def count(database: Database, conversation: str) -> tuple[int, int]:
    """How many of a conversation's messages have text, and how many of those another one holds."""
    [(total, shared)] = await database.rows(
        "SELECT count(*), total(message IN"
        " (SELECT message FROM nodes WHERE conversation != ?1 AND message IS NOT NULL))"
        " FROM nodes WHERE conversation = ?1 AND message IS NOT NULL",
        (conversation,),
    )
    return total, int(shared)


async def idle_since(database: Database, moment: float) -> list[str]:
    """The conversations that have text, and no request since then."""
    sql = "SELECT id FROM conversations WHERE active_at < ? AND purged_at < active_at"
    return await database.column(sql, (moment,))


async def delete_text(database: Database, conversations: Sequence[str]) -> None:
    """The bytes stay in the file until `sweep`."""
    async with database.transaction() as writer:
        for conversation in conversations:
            await _strip(writer, conversation)
        await writer.execute(
            "DELETE FROM messages"
            " WHERE id NOT IN (SELECT message FROM nodes WHERE message IS NOT NULL)"
        )
        # To drop one row, an index that holds no text must be given exactly the words that it was
        # given before, perhaps by another version. Building it again cannot go wrong.
        await writer.execute("INSERT INTO search (search) VALUES ('delete-all')")
        await writer.execute("UPDATE search_progress SET message = 0")


async def sweep(database: Database) -> None:
    """Rid the file and its log of the deleted bytes, if any purge has left some."""
    [(newest,)] = await database.rows("SELECT max(seq) FROM purges WHERE NOT swept")
    if newest:
        await database.compact()
        await database.write("UPDATE purges SET swept = 1 WHERE seq <= ?", (newest,))


async def last(database: Database) -> int:
    return int(await database.peek("SELECT coalesce(max(seq), 0) FROM purges"))


async def times(database: Database, conversation: str) -> int:
    """How often a conversation has been purged."""
    sql = "SELECT count(*) FROM purges WHERE conversation = ?"
    [(count,)] = await database.rows(sql, (conversation,))
    return int(count)


async def since(database: Database, seq: int) -> list[str]:
    return await database.column("SELECT DISTINCT conversation FROM purges WHERE seq > ?", (seq,))


async def _strip(writer: aiosqlite.Connection, conversation: str) -> None:
    key = (conversation,)
    rows = await writer.execute_fetchall(
        "SELECT seq, dialect, raw FROM nodes JOIN messages ON messages.id = message"
        " WHERE conversation = ?",
        key,
    )
    await writer.executemany(
        f"INSERT OR REPLACE INTO nodes ({NODE_COLUMNS}, skeleton)"
        f" SELECT {NODE_COLUMNS}, ? FROM nodes WHERE seq = ?",
        [
            (msgspec.json.encode(Skeleton.of(stored(dialect, raw))), seq)
            for seq, dialect, raw in rows
        ],
    )
    await writer.execute(
        "UPDATE conversations SET title = '', purged_at = max(?, active_at) WHERE id = ?",
        (time.time(), conversation),
    )
    for table in ("latest", "snapshots", "calls", "routes"):
        await writer.execute(f"DELETE FROM {table} WHERE conversation = ?", key)
    await writer.execute(
        "DELETE FROM comparisons WHERE ? IN (SELECT value FROM json_each(conversations))", key
    )
    await writer.execute("INSERT INTO purges (conversation) VALUES (?)", key)
