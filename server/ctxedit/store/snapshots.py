"""Frozen requests, and comparisons of them. Their bodies are the service's and `compare`'s own."""

import json
from collections.abc import Iterable

from ctxedit import zstd
from ctxedit.store.database import Database


async def add(database: Database, name: str, conversation: str, body: bytes) -> bool:
    """False if the name is taken."""
    sql = "INSERT OR IGNORE INTO snapshots (name, conversation, body) VALUES (?, ?, ?)"
    return bool(await database.write(sql, (name, conversation, zstd.compress(body, 1))))


async def get(database: Database, name: str) -> bytes | None:
    body = await database.value("SELECT body FROM snapshots WHERE name = ?", (name,))
    return zstd.decompress(body) if body else None


async def names(database: Database) -> list[str]:
    """Newest first."""
    return await database.column("SELECT name FROM snapshots ORDER BY seq DESC")


async def delete(database: Database, name: str) -> None:
    await database.write("DELETE FROM snapshots WHERE name = ?", (name,))


async def add_comparison(
    database: Database, id: str, conversations: Iterable[str], about: bytes, body: bytes
) -> None:
    await database.write(
        "INSERT INTO comparisons (id, conversations, about, body) VALUES (?, ?, ?, ?)",
        (id, json.dumps(sorted(conversations)), about, zstd.compress(body, 1)),
    )


async def comparison(database: Database, id: str) -> bytes | None:
    body = await database.value("SELECT body FROM comparisons WHERE id = ?", (id,))
    return zstd.decompress(body) if body else None


async def comparisons(database: Database) -> list[tuple[bytes, int, list[str]]]:
    """Newest first: what each is about, how many of its runs succeeded, and its conversations."""
    rows = await database.rows(
        "SELECT about, (SELECT count(*) FROM runs WHERE comparison = id AND succeeded),"
        " conversations FROM comparisons ORDER BY seq DESC"
    )
    return [(about, finished, json.loads(sources)) for about, finished, sources in rows]


async def delete_comparison(database: Database, id: str) -> None:
    await database.write("DELETE FROM comparisons WHERE id = ?", (id,))


async def note_run(
    database: Database, comparison: str, arm: int, number: int, succeeded: bool, body: bytes
) -> None:
    """It takes the place of a failed attempt. Nothing is written once its comparison is gone."""
    await database.write(
        "INSERT OR REPLACE INTO runs SELECT id, ?, ?, ?, ? FROM comparisons WHERE id = ?",
        (arm, number, succeeded, body, comparison),
    )


async def runs(database: Database, comparison: str) -> list[bytes]:
    sql = "SELECT body FROM runs WHERE comparison = ? ORDER BY arm, number"
    return await database.column(sql, (comparison,))
