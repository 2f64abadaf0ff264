"""The reply to a side request.

The request is not recorded, but its answer is kept beside the chat. It may be a summary that the
host will send in the chat's place, and that has to go when the turns that it sums up do.

Some requests only look like side requests. A model that answers one by calling ctxedit shows that
it was a turn of the chat, and the MCP server has to find that call.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from ctxedit.core import markers
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
from ctxedit.core.references import Spans
from ctxedit.dialects import wire
from ctxedit.dialects.base import MALFORMED, Dialect
from ctxedit.dialects.stream import Events
from ctxedit.errors import to_show
from ctxedit.service.memory import CacheEntry
from ctxedit.service.traffic.exchange import Exchange
from ctxedit.service.traffic.recorder import Recorder

# In bytes. The rest of a longer reply is passed on unread.
_MOST_HELD = 8 * 2**20


@dataclass(frozen=True)
class Subject:
    """The chat that a side request is about."""

    cached: CacheEntry
    # The newest of its messages that the request holds.
    newest: Node
    # The depths of all those that it holds.
    sources: Spans
    # The length of its log when the request was sent.
    edits_before: int
    # The receipts of the undos that held then.
    undos: tuple[str, ...]


class SideReply:
    """Watches a reply in an `Exchange`'s place. `as_turn` begins one, if the reply calls for it."""

    def __init__(
        self,
        recorder: Recorder,
        dialect: Dialect,
        subject: Subject,
        as_turn: Callable[[], Awaitable[Exchange]] | None = None,
    ) -> None:
        self._recorder = recorder
        self._dialect = dialect
        self._subject = subject
        self._as_turn = as_turn
        self._reply = dialect.reply()
        self._events = Events()
        self._held = bytearray()
        self._status = 0
        self._is_kept = False
        self._exchange: Exchange | None = None

    def open(self) -> None:
        """There is nothing to write down yet."""

    async def responded(self, status: int) -> None:
        self._status = status

    async def watch(self, chunk: bytes) -> bool:
        if self._exchange:
            return await self._exchange.watch(chunk)
        self._held += chunk
        try:
            for event in self._events.feed(chunk):
                self._reply.feed(event)
            if not (self._as_turn and any(markers.tool_named(c.name) for c in self._reply.calls)):
                if self._reply.done:
                    self._keep_answer()
                return len(self._held) <= _MOST_HELD
        except MALFORMED:
            return False
        try:
            self._exchange = await self._as_turn()
        except Exception as error:
            self._recorder.warn(to_show(error))
            self._recorder.note_missed()
            return False
        await self._exchange.responded(self._status)
        return await self._exchange.watch(bytes(self._held))

    def close(self) -> None:
        if self._exchange:
            self._exchange.close()

    def _keep_answer(self) -> None:
        if self._is_kept:
            return
        self._is_kept = True
        subject = self._subject
        for item in self._reply.items():
            message = self._dialect.message(wire.dumps(item))
            if Kind.ANSWER in message.kinds:
                subject.cached.conversation.add_side_reply(
                    subject.newest, message, subject.edits_before, subject.undos, subject.sources
                )
                self._recorder.write(partial(self._recorder.repository.save, subject.cached))


Watcher = Exchange | SideReply
