"""The reply to a side request.

The request is not recorded, but its answer is kept beside the chat. It may be a summary that the
host will send in the chat's place, and that has to go when the turns that it sums up do.

Some requests only look like side requests. A model that answers one by calling ctxedit shows that
it was a turn of the chat, and the MCP server has to find that call.
"""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from ctxedit.core import markers, references
from ctxedit.core.conversation import Conversation
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
from ctxedit.dialects import wire
from ctxedit.dialects.base import MALFORMED
from ctxedit.dialects.stream import Events
from ctxedit.errors import to_show
from ctxedit.service.traffic.exchange import Exchange
from ctxedit.service.traffic.recognition import Reading
from ctxedit.service.traffic.recorder import Recorder
from ctxedit.service.view import ConversationView

# In bytes. The rest of a longer reply is passed on unread.
_MOST_HELD = 8 * 2**20


class SideReply:
    """Watches the reply to a side request, as an `Exchange` does a turn's."""

    def __init__(
        self,
        recorder: Recorder,
        reading: Reading,
        conversation: Conversation,
        newest: Node,
        depths: Iterable[int],
        as_turn: Callable[[], Awaitable[Exchange]] | None = None,
    ) -> None:
        """The request holds the conversation's messages at `depths`, up to `newest`.

        `as_turn` records it as a turn after all, if the reply calls ctxedit.
        """
        self._recorder = recorder
        self._dialect = reading.request.dialect
        self._cached = recorder.repository.cache_entry(conversation)
        self._newest = newest
        self._sources = references.spans(depths)
        self._as_turn = as_turn
        # The answer is written under the log as it is now, whatever is added before it comes.
        path = conversation.newest_below(newest, reading.history.session).path()
        entries = ConversationView.of(conversation, path).entries
        self._undos = [edit.receipt for edit in entries if edit.is_undo]
        self._edits_before = len(conversation.edits)
        self._reply = self._dialect.reply()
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
        for item in self._reply.items():
            message = self._dialect.message(wire.dumps(item))
            if Kind.ANSWER in message.kinds:
                self._cached.conversation.add_side_reply(
                    self._newest, message, self._edits_before, self._undos, self._sources
                )
                self._recorder.write(partial(self._recorder.repository.save, self._cached))


Watcher = Exchange | SideReply
