"""Reading the topics that are being answered."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path

from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects import wire
from ctxedit.dialects.base import text_block
from ctxedit.dialects.wire import Json
from ctxedit.hosts.cherry_studio.database import columns_of, reading

DIVIDER = "data-clear"
# How the id of a divider that ctxedit wrote ends. The row is otherwise just like the app's own.
OURS = "c7c7ed17"
_SUMMARY = "compaction_summary"


@dataclass(frozen=True)
class Row:
    id: str
    role: str
    parts: list[Json]
    # The app sends a summary in place of this row and all before it.
    is_summarised: bool = False

    @property
    def is_divider(self) -> bool:
        return any(part["type"] == DIVIDER for part in self.parts)

    @property
    def is_ours(self) -> bool:
        return self.is_divider and self.id.endswith(OURS)


@dataclass(frozen=True)
class PendingTurn:
    """A branch of a topic on which a reply is being written."""

    database: Path
    topic: str
    rows: list[Row]


def turns(database: Path) -> list[PendingTurn]:
    with reading(database) as connection:
        # Several models may be answering one message.
        replies = connection.execute(
            "SELECT topic.id, topic.active_node_id, max(message.id) FROM message"
            " JOIN topic ON topic.id = message.topic_id"
            " WHERE status = 'pending' AND role = 'assistant'"
            " AND message.deleted_at IS NULL AND topic.deleted_at IS NULL"
            " GROUP BY topic.id, message.parent_id"
        ).fetchall()
        found = []
        for topic, active, reply in replies:
            # A message that the user sent in the meantime hangs below the reply.
            rows = branch_to(connection, active)
            if all(row.id != reply for row in rows):
                rows = branch_to(connection, reply)
            found.append(PendingTurn(database, topic, rows))
        return found


def is_agent_at_work(database: Path) -> bool:
    """The app's agents reach MCP servers as the same client, but their chats are not topics."""
    with reading(database) as connection:
        pending = "SELECT 1 FROM agent_session_message WHERE status = 'pending'"
        has_agents = "status" in columns_of(connection, "agent_session_message")
        return has_agents and connection.execute(pending).fetchone() is not None


def messages_of(row: Row) -> Iterator[Message]:
    """A row as a provider gets it: each step of a reply, and after it that step's results."""
    role = Role(row.role)
    blocks: list[Block] = []
    results: list[Message] = []
    for slot, part in enumerate([*row.parts, {"type": "step-start"}]):
        kind = part["type"]
        if kind == "step-start":
            yield from (Message(role, tuple(blocks)), *results)
            blocks, results = [], []
        elif kind == "text":
            blocks += text_block(role, part["text"], slot)
        elif kind == "reasoning":
            blocks.append(Block(Kind.REASONING, wire.text_of(part["text"]), slot))
        elif kind == "file":
            blocks.append(Block(Kind.MEDIA, f"[{part.get('filename') or 'file'}]", slot))
        elif kind == "dynamic-tool" or kind.startswith("tool-"):
            call = part["toolCallId"], part.get("toolName") or kind.removeprefix("tool-")
            blocks.append(Block(Kind.CALL, wire.text_of(part.get("input") or {}), slot, *call))
            if part.get("state", "").startswith("output"):
                output = wire.text_of(part.get("output") or part.get("errorText") or "")
                results.append(Message(Role.TOOL, (Block(Kind.RESULT, output, 0, *call),)))


def branch_to(connection: sqlite3.Connection, id: str | None, most: float = inf) -> list[Row]:
    """From the first message down to a row, or only the last few of those."""
    summaries = _SUMMARY if _SUMMARY in columns_of(connection, "message") else "NULL"
    query = (
        f"SELECT parent_id, role, CAST(data AS BLOB), {summaries}"
        " FROM message WHERE id = ? AND role != 'root' AND deleted_at IS NULL"
    )
    rows: dict[str, Row] = {}
    while id and id not in rows and (found := connection.execute(query, (id,)).fetchone()):
        parent, role, data, summary = found
        rows[id] = row = Row(id, role, wire.loads(data)["parts"], bool(summary))
        # A row of another shape must come to light here, before anything is written.
        list(messages_of(row))
        id = parent if len(rows) < most else None
    return list(reversed(rows.values()))
