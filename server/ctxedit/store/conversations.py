"""What the gateway saw, and the edit log."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any

import anyio
import msgspec
import xxhash

from ctxedit.core.conversation import Conversation, Unsaved
from ctxedit.core.edits import Edit
from ctxedit.core.messages import Kind, Message
from ctxedit.core.nodes import Node
from ctxedit.core.references import Spans
from ctxedit.core.routes import Route
from ctxedit.core.skeleton import Skeleton
from ctxedit.dialects import stored, wire
from ctxedit.store import fingerprints, purge
from ctxedit.store.database import Database, Writer
from ctxedit.store.fingerprints import Author

# The tables in which one process finds what another has done to a conversation.
LOGS = ("edits", "purges")

_EDIT = msgspec.json.Decoder(Edit)
_ROUTE = msgspec.json.Decoder(Route)
_SKELETON = msgspec.json.Decoder(Skeleton)
_SPANS = msgspec.json.Decoder(Spans)
# How two types are spelled in a stored edit. No text can match these: its quotes are escaped.
_STORED_AS = {
    b'"branch":{}': b'"branch":"*"',
    b'{"type":"cut_at_next_turn"}': b'{"type":"cut","depth":-1}',
}
_TITLE_LENGTH = 120
_PER_LOOKUP = 8


@dataclass
class Cursor:
    """How much of a conversation has been read."""

    node: int = 0
    edit: int = 0
    route: int = 0


@dataclass(frozen=True)
class Listed:
    id: str
    title: str
    active_at: float
    messages: int
    edits: int
    purged: bool = False


@dataclass(frozen=True)
class Candidate:
    """A conversation that holds some of a request's text."""

    conversation: str
    # How many of the request's hashes it has, and the highest author among those.
    hits: int
    author: Author
    is_edited: bool


async def save(writer: Writer, conversation: Conversation, new: Unsaved) -> None:
    assert conversation.head is not None
    writer.queue(
        "INSERT INTO conversations (id, head, active_at, title, last_used)"
        " VALUES (?, ?, ?, ?, (SELECT coalesce(max(last_used), 0) + 1 FROM conversations))"
        " ON CONFLICT (id) DO UPDATE SET head = excluded.head, active_at = excluded.active_at,"
        " last_used = iif(active_at = excluded.active_at, last_used, excluded.last_used),"
        " title = iif(title = '' AND purged_at < excluded.active_at, excluded.title, title)",
        (conversation.id, conversation.head.id, conversation.active_at, _title(new)),
    )
    if new.nodes and await purge.is_purged(writer, conversation.id):
        for node in new.nodes.values():
            conversation.swap(node, Skeleton.of(node.message).message())
    of_nodes = partial(_node_rows, conversation.id, new.nodes.values())
    is_many = len(new.nodes) >= fingerprints.MANY
    inserts = await anyio.to_thread.run_sync(of_nodes) if is_many else of_nodes()
    inserts |= {
        "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)": [
            (session, conversation.id, conversation.heads.get(session, conversation.head).id)
            for session in conversation.sessions
        ],
        "INSERT OR REPLACE INTO routes (conversation, anchor, body) VALUES (?, ?, ?)": [
            (conversation.id, id, msgspec.json.encode(route)) for id, route in new.routes.items()
        ],
        "INSERT OR REPLACE INTO views VALUES (?, ?, ?)": [
            (conversation.id, *pair) for pair in new.prefix_hashes.items()
        ],
    }
    for sql, rows in inserts.items():
        writer.queue_rows(sql, rows)
    for edit in new.edits:
        await append(writer, conversation, edit)


def _title(new: Unsaved) -> str:
    nodes = sorted(new.nodes.values(), key=lambda node: node.depth)
    texts = (node.message.text_of(Kind.USER) for node in nodes if not node.message.purged)
    return " ".join(next(filter(None, texts), "")[:400].split())[:_TITLE_LENGTH]


def _node_rows(conversation: str, nodes: Iterable[Node]) -> dict[str, list[tuple[object, ...]]]:
    """For each of the statements that store these nodes, its rows."""
    messages: list[tuple[object, ...]] = []
    hashes: list[tuple[object, ...]] = []
    rows = []
    for node in nodes:
        message, digest, skeleton = node.message, None, None
        if message.purged:
            skeleton = msgspec.json.encode(Skeleton.of(message))
        else:
            digest = xxhash.xxh3_128_digest(message.dialect.encode() + message.raw)
            messages.append((digest, message.dialect, message.raw))
            # A title says nothing of which chat a request is.
            if (author := fingerprints.author_of(node)) is not Author.MODEL or not node.is_aside:
                hashes += [(key, conversation, author) for key in fingerprints.of_message(message)]
        rows.append((conversation, *_node_row(node), skeleton, digest))
    return {
        "INSERT OR IGNORE INTO messages (digest, dialect, raw) VALUES (?, ?, ?)": messages,
        f"INSERT OR REPLACE INTO nodes ({purge.NODE_COLUMNS}, skeleton, message) VALUES"
        " (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT id FROM messages WHERE digest = ?))": rows,
        fingerprints.INSERT: hashes,
    }


def _node_row(node: Node) -> tuple[object, ...]:
    parent = node.parent.id if node.parent else None
    fingerprint = node.message.fingerprint if node.message.by_model else None
    sources = msgspec.json.encode(node.sources) if node.sources else None
    seen = node.observed, " ".join(node.inherited), node.edits_before, node.echoes_system
    return node.id, parent, node.depth, fingerprint, *seen, node.is_aside, sources


def encode_edit(edit: Edit) -> bytes:
    body = msgspec.json.encode(edit)
    for typed, as_stored in _STORED_AS.items():
        body = body.replace(typed, as_stored)
    return body


def decode_edit(body: bytes) -> Edit:
    for typed, as_stored in _STORED_AS.items():
        body = body.replace(as_stored, typed)
    return _EDIT.decode(body)


async def append(writer: Writer, conversation: Conversation, edit: Edit) -> None:
    await writer.execute(
        "INSERT INTO edits (id, conversation, body) VALUES (?, ?, ?)",
        (edit.id, conversation.id, encode_edit(edit)),
    )
    writer.index.prepare(conversation, edit)
    writer.appended.append(edit.id)


async def read_on(database: Database, conversation: Conversation, cursor: Cursor) -> None:
    """Add what the store has gained since the cursor, and move the cursor."""
    key = (conversation.id,)
    # What refers to nodes is read before them, so that all of those nodes are there.
    edits = await database.rows(
        "SELECT seq, body FROM edits WHERE conversation = ? AND seq > ? ORDER BY seq",
        (*key, cursor.edit),
    )
    routes = await database.rows(
        "SELECT seq, body FROM routes WHERE conversation = ? AND seq > ? ORDER BY seq",
        (*key, cursor.route),
    )
    heads = await database.rows("SELECT head, active_at FROM conversations WHERE id = ?", key)
    sessions = await database.rows("SELECT session, head FROM sessions WHERE conversation = ?", key)
    prefix_hashes = await database.rows("SELECT seal, view FROM views WHERE conversation = ?", key)
    nodes = await database.rows(
        "SELECT seq, nodes.id, parent, observed, inherited, edits_before, echoes_system, is_aside,"
        " sources, dialect, raw, skeleton, depth"
        " FROM nodes LEFT JOIN messages ON messages.id = message"
        " WHERE conversation = ? AND seq > ?",
        (*key, cursor.node),
    )
    # Here and not in SQLite, which would copy every message to sort them.
    nodes.sort(key=itemgetter(-1, 0))
    unknown = [row for row in nodes if row[1] not in conversation.nodes]
    parsed = (
        await anyio.to_thread.run_sync(_parsed, unknown)
        if len(unknown) >= fingerprints.MANY
        else {}
    )
    # Another reader may have got further meanwhile.
    nodes = [row for row in nodes if row[0] > cursor.node]
    for row in nodes:
        _, id, above, observed, inherited, before, echoes, is_aside, sources = row[:9]
        dialect, raw, skeleton, _ = row[9:]
        known, parent = conversation.nodes.get(id), conversation.nodes.get(above)
        if known and known.message.purged == bool(skeleton):
            message = known.message
        else:
            message = parsed.get(id) or _message(dialect, raw, skeleton)
        node = Node(
            id,
            parent,
            parent.depth + 1 if parent else 0,
            message,
            bool(observed),
            tuple(inherited.split()),
            before,
            bool(echoes),
            bool(is_aside),
            _SPANS.decode(sources) if sources else (),
        )
        conversation.load_node(node)
    cursor.node = max([cursor.node, *(row[0] for row in nodes)])
    conversation.load(
        [decode_edit(body) for _, body in edits],
        [_ROUTE.decode(body) for _, body in routes],
        prefix_hashes,
        sessions,
    )
    cursor.edit = max([cursor.edit, *(seq for seq, _ in edits)])
    cursor.route = max([cursor.route, *(seq for seq, _ in routes)])
    for head, active_at in heads:
        conversation.load_head(conversation.nodes[head], active_at)


def _parsed(rows: Iterable[Any]) -> dict[int, Message]:
    return {row[1]: _message(*row[9:12]) for row in rows}


def _message(dialect: str, raw: bytes, skeleton: bytes | None) -> Message:
    return _SKELETON.decode(skeleton).message() if skeleton else stored(dialect, raw)


async def count_edits(writer: Writer, conversation: str) -> int:
    sql = "SELECT count(*) FROM edits WHERE conversation = ?"
    [(count,)] = await writer.rows(sql, (conversation,))
    return int(count)


async def listing(database: Database, limit: int, prefix: str = "") -> list[Listed]:
    """The most recently used conversations, or those whose id or session begins so."""
    rows = await database.rows(
        "SELECT c.id, title, active_at, depth + 1,"
        " (SELECT count(*) FROM edits WHERE conversation = c.id), purged_at >= active_at"
        " FROM conversations c JOIN nodes ON nodes.id = head AND conversation = c.id"
        " WHERE instr(c.id, ?1) = 1 OR ?1 = ''"
        " OR c.id IN (SELECT conversation FROM sessions WHERE session = ?1)"
        " ORDER BY last_used DESC LIMIT ?2",
        (prefix, limit),
    )
    return [replace(Listed(*row), purged=bool(row[-1])) for row in rows]


async def last_row(database: Database, log: str) -> int:
    """The number of the newest row in one of `LOGS`."""
    return int(await database.peek(f"SELECT coalesce(max(seq), 0) FROM {log}"))


async def changed_since(database: Database, log: str, seq: int) -> list[str]:
    """The conversations that have a later row in one of `LOGS`."""
    return await database.column(f"SELECT DISTINCT conversation FROM {log} WHERE seq > ?", (seq,))


async def of_edits(database: Database) -> dict[str, str]:
    """For each edit, its conversation."""
    return dict(await database.rows("SELECT id, conversation FROM edits"))


async def holding(
    database: Database, hashes: Collection[int], not_alone: Collection[int] = ()
) -> list[Candidate]:
    """The few conversations with most of these `fingerprints`, and the same among edited ones.

    `not_alone`: those that count only together with another.
    """
    rows = await database.rows(
        "SELECT conversation, count(DISTINCT hash), max(author),"
        " EXISTS (SELECT 1 FROM edits WHERE edits.conversation = c.id)"
        " FROM json_each(?) CROSS JOIN fingerprints ON hash = value"
        " JOIN conversations c ON c.id = conversation"
        " GROUP BY 1 HAVING min(hash) < max(hash)"
        " OR min(hash) NOT IN (SELECT value FROM json_each(?))"
        " ORDER BY 2 DESC, last_used DESC",
        (_as_array(hashes), _as_array(not_alone)),
    )
    ranked = [
        Candidate(id, hits, Author(author), bool(edited)) for id, hits, author, edited in rows
    ]
    edited = [candidate for candidate in ranked if candidate.is_edited]
    summed_up = [candidate for candidate in ranked if candidate.author is Author.SUMMARY]
    return list(
        dict.fromkeys(c for some in (ranked, edited, summed_up) for c in some[:_PER_LOOKUP])
    )


async def candidates(
    database: Database,
    *,
    receipts: Collection[str] = (),
    sessions: Collection[str] = (),
    nodes: Collection[int] = (),
    replies: Collection[int] = (),
) -> list[str]:
    """For each kind of evidence, the few conversations that it points to most."""
    lookups: Iterable[tuple[str, str, Collection[object]]] = (
        ("edits", "id", receipts),
        ("sessions", "session", sessions),
        ("nodes", "id", nodes),
        ("nodes", "fingerprint", replies),
    )
    found: list[str] = []
    for table, column, values in lookups:
        if values:
            found += await database.column(
                f"SELECT conversation FROM {table} JOIN conversations c ON c.id = conversation"
                f" WHERE {table}.{column} IN (SELECT value FROM json_each(?)) GROUP BY 1"
                f" ORDER BY count(DISTINCT {table}.{column}) DESC, last_used DESC LIMIT ?",
                (_as_array(values), _PER_LOOKUP),
            )
    return list(dict.fromkeys(found))


def _as_array(values: Iterable[object]) -> str:
    """For `json_each`."""
    return wire.text_of(list(values))
