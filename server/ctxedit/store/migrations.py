"""The schema. A released migration never changes: add another to the list."""

import sqlite3
from contextlib import suppress

from ctxedit.dialects import stored
from ctxedit.dialects.base import MALFORMED
from ctxedit.store import fingerprints
from ctxedit.store.fingerprints import Author

_FIRST_SCHEMA = """
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    head INTEGER NOT NULL,
    active_at REAL NOT NULL,
    title TEXT NOT NULL,
    purged_at REAL NOT NULL DEFAULT 0
);
CREATE INDEX conversations_by_activity ON conversations (active_at);

CREATE TABLE sessions (
    session TEXT NOT NULL,
    conversation TEXT NOT NULL REFERENCES conversations,
    head INTEGER NOT NULL,
    PRIMARY KEY (conversation, session)
) WITHOUT ROWID;
CREATE INDEX sessions_by_name ON sessions (session);

-- Each message once, as the host sent it.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    dialect TEXT NOT NULL,
    raw BLOB NOT NULL
);

-- A changed node is written again, with a new seq, so that readers pick it up.
CREATE TABLE nodes (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations,
    id INTEGER NOT NULL,
    parent INTEGER,
    depth INTEGER NOT NULL,
    -- One or the other: a purge leaves the skeleton.
    message INTEGER REFERENCES messages,
    skeleton BLOB,
    fingerprint INTEGER,
    observed INTEGER NOT NULL,
    inherited TEXT NOT NULL,
    UNIQUE (id, conversation)
);
CREATE INDEX nodes_by_conversation ON nodes (conversation);
CREATE INDEX nodes_by_fingerprint ON nodes (fingerprint) WHERE fingerprint IS NOT NULL;

CREATE TABLE views (
    conversation TEXT NOT NULL REFERENCES conversations,
    seal INTEGER NOT NULL,
    view INTEGER NOT NULL,
    PRIMARY KEY (conversation, seal)
) WITHOUT ROWID;

-- The router's choices, each under the node of the prompt that it was made for.
CREATE TABLE routes (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations,
    anchor INTEGER NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (conversation, anchor)
);

CREATE TABLE edits (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL REFERENCES conversations,
    body BLOB NOT NULL
);
CREATE INDEX edits_by_conversation ON edits (conversation);
CREATE TRIGGER edits_are_never_deleted BEFORE DELETE ON edits
BEGIN SELECT RAISE(ABORT, 'the edit log is append-only'); END;

CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations,
    exchange TEXT NOT NULL,
    head INTEGER NOT NULL,
    call_id TEXT NOT NULL,
    item_id TEXT NOT NULL,
    name TEXT NOT NULL,
    arguments TEXT NOT NULL,
    scene BLOB NOT NULL,
    receipt TEXT NOT NULL DEFAULT '',
    made_at REAL NOT NULL
);

-- One row for each turn of the chat that was sent on. No status: the reply is still coming.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exchange TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL REFERENCES conversations,
    body BLOB NOT NULL
);
CREATE INDEX requests_by_conversation ON requests (conversation);

-- A conversation's latest request, compressed: as it came, and as it was sent if that differs.
CREATE TABLE latest (
    conversation TEXT PRIMARY KEY REFERENCES conversations,
    dialect TEXT NOT NULL,
    path TEXT NOT NULL,
    received BLOB NOT NULL,
    sent BLOB
);

-- What the user has hidden in the editor's view, as a stack. The model is not affected.
CREATE TABLE hidden (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations,
    targets BLOB NOT NULL
);

-- Tells running processes to forget a text too. Until it is swept, free pages may still hold it.
CREATE TABLE purges (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations,
    swept INTEGER NOT NULL DEFAULT 0
);

-- A frozen request. It can be deleted, but never changed.
CREATE TABLE snapshots (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL,
    body BLOB NOT NULL
);
CREATE TRIGGER snapshots_never_change BEFORE UPDATE ON snapshots
BEGIN SELECT RAISE(ABORT, 'a snapshot is immutable'); END;

-- `conversations` is a JSON list of those whose text it holds, for a purge to find it by.
CREATE TABLE comparisons (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    conversations TEXT NOT NULL,
    about BLOB NOT NULL,
    body BLOB NOT NULL
);
CREATE TABLE runs (
    comparison TEXT NOT NULL,
    arm INTEGER NOT NULL,
    number INTEGER NOT NULL,
    succeeded INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (comparison, arm, number)
);
CREATE TRIGGER runs_go_with_their_comparison AFTER DELETE ON comparisons
BEGIN DELETE FROM runs WHERE comparison = old.id; END;

-- Holds no text. Its rowid is a message's id, and `search_progress` has the last one indexed.
CREATE VIRTUAL TABLE search USING fts5 (words, content='', tokenize='porter unicode61');
CREATE TABLE search_progress (message INTEGER NOT NULL);
INSERT INTO search_progress VALUES (0);
"""

_EVIDENCE = """
-- Counts up with each use, so that the order of conversations does not rest on the clock.
ALTER TABLE conversations ADD COLUMN last_used INTEGER NOT NULL DEFAULT 0;
UPDATE conversations SET last_used =
    (SELECT count(*) FROM conversations c WHERE c.active_at <= conversations.active_at);
CREATE INDEX conversations_by_use ON conversations (last_used);

-- See `Node`.
ALTER TABLE nodes ADD COLUMN edits_before INTEGER;
ALTER TABLE nodes ADD COLUMN echoes_system INTEGER NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD COLUMN is_aside INTEGER NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD COLUMN sources BLOB;

-- See `fingerprints`.
CREATE TABLE fingerprints (
    hash INTEGER NOT NULL,
    conversation TEXT NOT NULL REFERENCES conversations,
    author INTEGER NOT NULL,
    PRIMARY KEY (hash, conversation, author)
) WITHOUT ROWID;
"""


def _first_schema(connection: sqlite3.Connection) -> None:
    _run(connection, _FIRST_SCHEMA)


def _recognition_by_evidence(connection: sqlite3.Connection) -> None:
    _run(connection, _EVIDENCE)
    stored_messages = connection.execute(
        "SELECT conversation, observed, dialect, raw"
        " FROM nodes JOIN messages ON messages.id = message"
    )
    for conversation, observed, dialect, raw in stored_messages:
        author = Author.MODEL if observed else Author.OTHER
        # A damaged message is reported when its conversation is used.
        with suppress(*MALFORMED):
            keys = fingerprints.of_message(stored(dialect, raw))
            connection.executemany(fingerprints.INSERT, [(k, conversation, author) for k in keys])


MIGRATIONS = (_first_schema, _recognition_by_evidence)


def migrate(connection: sqlite3.Connection) -> int:
    """Bring the schema up to date, all or nothing. Returns its version, which may be newer."""
    if (found := _version(connection)) >= len(MIGRATIONS):
        return found
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Another process may have got here first.
        for number in range(_version(connection), len(MIGRATIONS)):
            MIGRATIONS[number](connection)
            connection.execute(f"PRAGMA user_version = {number + 1}")
    return _version(connection)


def _run(connection: sqlite3.Connection, script: str) -> None:
    """`executescript` would commit first."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            connection.execute(statement)
            statement = ""


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
