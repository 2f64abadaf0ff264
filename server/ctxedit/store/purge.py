"""Deleting a conversation's text for good.

Each node keeps a skeleton in place of its message. A conversation counts as purged until a request
that began after the purge, and until then every writer leaves its text out.
"""

import time
from collections.abc import Sequence

import msgspec

from ctxedit.core.skeleton import Skeleton
from ctxedit.dialects import stored
from ctxedit.store.database import Database, Writer

# All of a node's row but its content.
NODE_COLUMNS = (
    "conversation, id, parent, depth, fingerprint, observed, inherited, edits_before,"
    " echoes_system, is_aside, sources"
)


async def is_purged(writer: Writer, conversation: str) -> bool:
    sql = "SELECT 1 FROM conversations WHERE id = ? AND purged_at >= active_at"
    return bool(await writer.rows(sql, (conversation,)))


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
        writer.queue(
            "DELETE FROM messages"
            " WHERE id NOT IN (SELECT message FROM nodes WHERE message IS NOT NULL)"
        )
        # To drop one row, an index that holds no text must be given exactly the words that it was
        # given before, perhaps by another version. Building it again cannot go wrong.
        writer.queue("INSERT INTO search (search) VALUES ('delete-all')")
        writer.queue("UPDATE search_progress SET message = 0")


async def sweep(database: Database) -> None:
    """Rid the file and its log of the deleted bytes, if any purge has left some."""
    if newest := await database.value("SELECT max(seq) FROM purges WHERE NOT swept"):
        await database.compact()
        await database.write("UPDATE purges SET swept = 1 WHERE seq <= ?", (newest,))


async def times(database: Database, conversation: str) -> int:
    """How often a conversation has been purged."""
    sql = "SELECT count(*) FROM purges WHERE conversation = ?"
    return int(await database.value(sql, (conversation,)))


async def _strip(writer: Writer, conversation: str) -> None:
    key = (conversation,)
    rows = await writer.rows(
        "SELECT seq, dialect, raw FROM nodes JOIN messages ON messages.id = message"
        " WHERE conversation = ?",
        key,
    )
    for seq, dialect, raw in rows:
        writer.queue(
            f"INSERT OR REPLACE INTO nodes ({NODE_COLUMNS}, skeleton)"
            f" SELECT {NODE_COLUMNS}, ? FROM nodes WHERE seq = ?",
            (msgspec.json.encode(Skeleton.of(stored(dialect, raw))), seq),
        )
    writer.queue(
        "UPDATE conversations SET title = '', purged_at = max(?, active_at) WHERE id = ?",
        (time.time(), conversation),
    )
    for table in ("latest", "snapshots", "calls", "routes"):
        writer.queue(f"DELETE FROM {table} WHERE conversation = ?", key)
    writer.queue(
        "DELETE FROM comparisons WHERE ? IN (SELECT value FROM json_each(conversations))", key
    )
    writer.queue("INSERT INTO purges (conversation) VALUES (?)", key)
