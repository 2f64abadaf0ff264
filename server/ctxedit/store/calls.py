"""Tool calls that the gateway saw the model make, until their results come back."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from ctxedit.core.markers import Receipt
from ctxedit.core.messages import Message
from ctxedit.core.references import Spans
from ctxedit.core.wrapping import Wrapped
from ctxedit.dialects.base import Call
from ctxedit.store import purge
from ctxedit.store.database import Database, Writer

# A person may take long to approve a call. After this, its host is taken to have gone.
_LIFETIME_SECONDS = 24 * 3600
# Stands for whatever calls a reply makes in plain text. The scene has that reply.
IN_TEXT = Call("", "(text)", "")


class Scene(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The request that the model was answering, and its reply so far."""

    head: int
    # The depths of the messages that the host sent.
    shown: Spans
    session: str = ""
    compacted: bool = False
    remote_history: str = ""
    dialect: str = ""
    reply: tuple[str, ...] = ()
    # By the host's names, the descriptions of ctxedit's tools.
    descriptions: dict[str, str] = msgspec.field(default_factory=dict)
    # What the host wrapped around the user's earlier messages.
    wrappings: tuple[Wrapped, ...] = ()


@dataclass(frozen=True)
class Record:
    id: int
    conversation: str
    exchange: str
    call: Call
    scene: Scene
    # Set once an MCP server has claimed it.
    receipt: str


async def record(
    writer: Writer, conversation: str, exchange: str, calls: Sequence[Call], scene: Scene
) -> None:
    if await purge.is_purged(writer, conversation):
        return
    now, encoded = time.time(), msgspec.json.encode(scene)
    writer.queue("DELETE FROM calls WHERE made_at < ?", (now - _LIFETIME_SECONDS,))
    writer.queue("UPDATE calls SET scene = ? WHERE exchange = ?", (encoded, exchange))
    shared = (conversation, exchange, scene.head, encoded, now)
    writer.queue_rows(
        "INSERT INTO calls (conversation, exchange, head, scene, made_at, call_id, item_id, name,"
        " arguments) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(*shared, call.id, call.item_id, call.name, call.arguments) for call in calls],
    )


async def waiting(database: Database) -> list[Record]:
    rows = await database.rows(
        "SELECT id, conversation, exchange, scene, receipt, call_id, name, arguments, item_id"
        " FROM calls WHERE made_at > ? ORDER BY id",
        (time.time() - _LIFETIME_SECONDS,),
    )
    return [
        Record(id, conversation, exchange, Call(*call), msgspec.json.decode(scene, type=Scene), r)
        for id, conversation, exchange, scene, r, *call in rows
    ]


async def claim(writer: Writer, found: Record, receipt: str) -> bool:
    """False if another server has claimed the record since it was read."""
    sql = "UPDATE calls SET receipt = ? WHERE id = ? AND receipt = ?"
    return await writer.execute(sql, (receipt, found.id, found.receipt)) == 1


def close(writer: Writer, conversation: str, head: int, results: Sequence[Message]) -> None:
    """Forget the calls of the one reply that these results answer. A twin chat's must stay."""
    receipts = [receipt for message in results for receipt in message.receipts]
    ids = [block.call_id for message in results for block in message.blocks]
    writer.queue(
        "DELETE FROM calls WHERE exchange = ("
        " SELECT exchange FROM calls WHERE (conversation = :conversation AND head = :head"
        "  AND (call_id = '' OR call_id IN (SELECT value FROM json_each(:ids))))"
        "  OR (receipt LIKE :unique AND receipt IN (SELECT value FROM json_each(:receipts)))"
        " ORDER BY receipt NOT IN (SELECT value FROM json_each(:receipts)), receipt != '', id)",
        {
            "conversation": conversation,
            "head": head,
            "ids": json.dumps(ids),
            "receipts": json.dumps(receipts),
            "unique": f"{Receipt.CHANGE}%",
        },
    )


def close_in_text(writer: Writer, conversation: str, head: int) -> None:
    """Forget the calls in plain text of the reply to a request, now that the chat has gone on."""
    writer.queue(
        "DELETE FROM calls WHERE conversation = ? AND head = ? AND name IN (?, '')",
        (conversation, head, IN_TEXT.name),
    )
