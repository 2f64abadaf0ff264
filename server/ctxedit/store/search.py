"""The full-text index.

SQLite's tokenizers cannot find a two-character Chinese word, or `user` in `getUserName`. So text
is prepared first: each CJK character becomes a word, and identifiers are indexed whole and in
parts. A query term is the phrase of its prepared words. Messages are indexed in batches, when
the gateway is idle or a search needs them, and never while a request waits.
"""

import re

from ctxedit.core.messages import Kind
from ctxedit.core.scripts import UNSPACED
from ctxedit.dialects import stored
from ctxedit.store.database import Database

_CJK = re.compile(f"[{UNSPACED}]")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_CAMEL_CASE = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{1,60}?[a-z0-9][A-Z][A-Za-z0-9]{0,60}")
_BATCH = 50

SEARCHED = (
    Kind.USER,
    Kind.ANSWER,
    Kind.REASONING,
    Kind.CALL,
    Kind.RESULT,
    Kind.ATTACHMENT,
    Kind.SUMMARY,
)
# The user's search finds project instructions too.
_INDEXED = (*SEARCHED, Kind.STANDING)


async def index_some(database: Database) -> bool:
    """Index one batch. Returns whether there was anything to do."""
    done = await database.value("SELECT message FROM search_progress")
    rows = await database.rows(
        "SELECT id, dialect, raw FROM messages WHERE id > ? ORDER BY id LIMIT ?", (done, _BATCH)
    )
    if not rows:
        return False
    words = [(id, _words(stored(name, raw).text_of(*_INDEXED))) for id, name, raw in rows]
    async with database.transaction() as writer:
        claim = "UPDATE search_progress SET message = ? WHERE message = ?"
        # A purge may have taken a message since it was read.
        insert = "INSERT INTO search (rowid, words) SELECT id, ?2 FROM messages WHERE id = ?1"
        if await writer.execute(claim, (rows[-1][0], done)):
            for row in words:
                writer.queue(insert, row)
    return True


async def ranked(database: Database, conversation: str, terms: list[str]) -> dict[int, float]:
    """The nodes whose message holds every term, with a score that is higher for a better match."""
    # Not one join: SQLite would go through all the conversation's nodes once for each hit.
    parameters = (await _query(database, terms), conversation)
    hits = await database.rows(
        "SELECT rowid, -rank FROM search WHERE search MATCH ?"
        " AND +rowid IN (SELECT message FROM nodes WHERE conversation = ?)",
        parameters,
    )
    nodes = await database.rows(
        "SELECT id, message FROM nodes"
        " WHERE message IN (SELECT rowid FROM search WHERE search MATCH ?) AND conversation = ?",
        parameters,
    )
    scores = dict(hits)
    return {id: scores[message] for id, message in nodes if message in scores}


async def conversations(database: Database, terms: list[str], limit: int) -> list[str]:
    """The most recently used ones with a message, summary or new wording that holds every term."""
    holds = " AND instr(lower(atom), ?)" * len(terms)
    return await database.column(
        "SELECT id FROM conversations WHERE id IN (SELECT conversation FROM nodes WHERE message IN"
        " (SELECT rowid FROM search WHERE search MATCH ?))"
        " OR id IN (SELECT conversation FROM edits, json_tree(CAST(body AS TEXT))"
        f" WHERE key IN ('summary', 'text'){holds}) ORDER BY last_used DESC LIMIT ?",
        (await _query(database, terms), *terms, limit),
    )


async def _query(database: Database, terms: list[str]) -> str:
    """Bring the index up to date, and quote the terms so that none can act as an operator."""
    while await index_some(database):
        pass
    phrases = (_CJK.sub(r" \g<0> ", term).replace('"', '""').replace("\0", " ") for term in terms)
    return " ".join(f'"{phrase}"' for phrase in phrases)


def _words(text: str) -> str:
    parts = (_HUMP.sub(" ", name) for name in dict.fromkeys(_CAMEL_CASE.findall(text)))
    return " ".join([text if text.isascii() else _CJK.sub(r" \g<0> ", text), *parts])
