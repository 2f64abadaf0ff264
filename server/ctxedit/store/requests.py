"""What each request cost, and each conversation's latest request whole."""

from collections.abc import Mapping
from dataclasses import dataclass

import anyio
import msgspec

from ctxedit import zstd
from ctxedit.core.references import Spans
from ctxedit.store.database import Database, Writer


class Frame(msgspec.Struct, frozen=True, array_like=True):
    """What stands around a request's messages. A side request has its own."""

    # A hash of how the system prompt opens.
    system: int
    has_tools: bool


class Finding(msgspec.Struct, frozen=True):
    """Removed text in a request that was sent."""

    # One of `Road`.
    road: str
    # The message that holds it, if it has a reference.
    ref: str = ""


class Check(msgspec.Struct, frozen=True, omit_defaults=True):
    """Whether a request held any removed text; see `service.proof`."""

    # Stands for the edits that were in force.
    edits: int
    came_back: tuple[Finding, ...] = ()
    # The roads by which the host had put some back, before ctxedit took it out.
    taken_out: tuple[str, ...] = ()


class Sent(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One request of a chat."""

    at: float
    effect: str = "live"
    upstream: str = ""
    model: str = ""
    # See `settings.feature_headers`.
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    session: str = ""
    # The start of the request's User-Agent, which names the host.
    client: str = ""
    # The depths of the messages that the host sent.
    shown: Spans = ()
    compacted: bool = False
    remote_history: str = ""
    # The provider's HTTP status; 0 if it gave none. None while the reply is still coming.
    status: int | None = None
    # Estimates, for the messages alone.
    host_tokens: int = 0
    sent_tokens: int = 0
    # The same for the whole request, with its system prompt and tools. 0 in older rows.
    host_total: int = 0
    sent_total: int = 0
    # As the provider reported them, for the whole request.
    input_tokens: int | None = None
    cached_tokens: int | None = None
    # Put in the cache, where the provider charges for that.
    written_tokens: int | None = None
    output_tokens: int | None = None
    frame: Frame | None = None
    # None where no edit had removed any text.
    check: Check | None = None


@dataclass(frozen=True)
class Latest:
    dialect: str
    path: str
    received: bytes
    # None: it was sent as it came.
    sent: bytes | None


_SENT = msgspec.json.Decoder(Sent)


def note(writer: Writer, conversation: str, exchange: str, sent: Sent) -> None:
    writer.queue(
        "INSERT INTO requests (exchange, conversation, body) VALUES (?, ?, ?)"
        " ON CONFLICT (exchange) DO UPDATE SET body = excluded.body",
        (exchange, conversation, msgspec.json.encode(sent)),
    )


async def amend(writer: Writer, conversation: str, sent: Sent) -> None:
    """Put this in the place of the conversation's newest request."""
    await writer.execute(
        "UPDATE requests SET body = ?"
        " WHERE id = (SELECT max(id) FROM requests WHERE conversation = ?)",
        (msgspec.json.encode(sent), conversation),
    )


async def recent(database: Database, conversation: str, limit: int) -> list[Sent]:
    """Newest first."""
    sql = "SELECT body FROM requests WHERE conversation = ? ORDER BY id DESC LIMIT ?"
    return [_SENT.decode(body) for body in await database.column(sql, (conversation, limit))]


async def of_all_chats(database: Database, limit: int, holding: int) -> list[tuple[Sent, bool]]:
    """The newest requests, each with whether its chat has that one of `fingerprints`."""
    rows = await database.rows(
        "SELECT body, EXISTS (SELECT 1 FROM fingerprints f"
        " WHERE hash = ? AND f.conversation = requests.conversation)"
        " FROM requests ORDER BY id DESC LIMIT ?",
        (holding, limit),
    )
    return [(_SENT.decode(body), bool(holds)) for body, holds in rows]


async def keep_latest(database: Database, by_conversation: Mapping[str, Latest]) -> None:
    def pack() -> list[tuple[object, ...]]:
        return [
            (id, each.dialect, each.path, _packed(each.received), _packed(each.sent))
            for id, each in by_conversation.items()
        ]

    rows = await anyio.to_thread.run_sync(pack)
    async with database.transaction() as writer:
        for row in rows:
            writer.queue(
                "INSERT OR REPLACE INTO latest SELECT ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS"
                " (SELECT 1 FROM conversations WHERE id = ?1 AND purged_at >= active_at)",
                row,
            )


def _packed(body: bytes | None) -> bytes | None:
    return body and zstd.compress(body, 1)


async def latest(database: Database, conversation: str) -> Latest | None:
    sql = "SELECT dialect, path, received, sent FROM latest WHERE conversation = ?"
    for dialect, path, received, sent in await database.rows(sql, (conversation,)):
        return Latest(dialect, path, zstd.decompress(received), sent and zstd.decompress(sent))
    return None
