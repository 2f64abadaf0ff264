"""The reply to a turn, on its way back to the host.

Nothing is written while a request waits to be forwarded. The one wait for the disk comes before
the chunk that completes a call to one of ctxedit's tools: the MCP server has to find it there.
"""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial
from http import HTTPStatus

from ctxedit.core import in_force, markers
from ctxedit.core.edits import still_standing
from ctxedit.core.markers import Receipt
from ctxedit.core.messages import Kind, Message, digest
from ctxedit.dialects import wire
from ctxedit.dialects.base import MALFORMED, Call, Reply
from ctxedit.dialects.stream import Events
from ctxedit.errors import CtxeditError, unexpected
from ctxedit.service.planning.undo import expiry
from ctxedit.service.projecting import Projected
from ctxedit.service.traffic.recorder import SOON_SECONDS, Recorder
from ctxedit.service.traffic.request_log import RequestLog
from ctxedit.service.traffic.tool_calls import Offer
from ctxedit.service.traffic.turn import RecordedTurn
from ctxedit.store import calls

logger = logging.getLogger(__name__)

# In bytes. The rest of a longer reply is passed on unread.
_MOST_WATCHED = 128 * 2**20


class Exchange:
    """Follows one turn's reply: adds it to the conversation, and says when to write things down.

    The relay calls `open`, `responded`, `watch` for each chunk, and `close`, in that order.
    """

    def __init__(self, recorder: Recorder, turn: RecordedTurn, projected: Projected) -> None:
        self._recorder = recorder
        self._turn = turn
        self._projected = projected
        self._log = RequestLog(recorder.repository, turn, projected)
        self._offer = Offer(turn.reading)
        self._dialect = turn.reading.request.dialect
        self._reply: Reply | None = self._dialect.reply()
        self._events = Events()
        self._timer: asyncio.TimerHandle | None = None
        self._status = self._watched = self._calls_seen = 0
        self._has_records = self._has_text_record = False
        # The answer so far, when it was last looked at for calls in plain text.
        self._answer = ""

    def open(self) -> None:
        """A quick exchange is written once, at its end. The editor sees a slow one before that."""
        self._timer = asyncio.get_running_loop().call_later(SOON_SECONDS, self._show_progress)
        self._recorder.in_progress.add(self._save_later)

    async def responded(self, status: int) -> None:
        """The provider has begun to answer."""
        self._status, view = status, self._turn.view
        if status < HTTPStatus.BAD_REQUEST and any(edit.once for edit in view.log):
            for edit in still_standing(view.log):
                if edit.once:
                    view.conversation.add_edit(expiry(edit))
        if receipts := [r for node in self._turn.fresh for r in node.message.receipts]:
            # The record of an answered call must be gone before another chat makes the same one.
            retries = dict.fromkeys(r for r in receipts if r.startswith(Receipt.RETRY))
            await self._write([Call("", "", token) for token in retries])

    async def watch(self, chunk: bytes) -> bool:
        """Take a piece of the reply, before the host gets it. Returns whether more is wanted."""
        reply = self._reply
        self._watched += len(chunk)
        if reply is None or self._watched > _MOST_WATCHED:
            return False
        try:
            for event in self._events.feed(chunk):
                reply.feed(event)
            self._log.usage = reply.usage
            new, self._calls_seen = reply.calls[self._calls_seen :], len(reply.calls)
            ours = list(filter(self._offer.may_be_ours, new))
            has_grown = bool(new)
            if not (reply.calls or self._is_over) and (reply.done or self._offer.is_in_text):
                has_grown = self._has_more_text(reply)
                if has_grown and not self._has_text_record and markers.may_call_in(self._answer):
                    self._has_text_record, ours = True, [calls.IN_TEXT]
            if reply.done:
                self._observe(reply)
            if ours or (has_grown and self._has_records):
                await self._write(ours)
        except MALFORMED:
            logger.warning("A reply could not be followed, and is passed on as it is.")
            self._reply = None
        except Exception as error:
            unexpected(error)
            self._recorder.note_missed()
            self._reply = None
        return self._reply is not None

    def close(self) -> None:
        """The reply has ended, whole or not."""
        if self._reply:
            try:
                self._observe(self._reply)
            except MALFORMED:
                self._reply = None
        self._log.status = self._status
        if self._timer:
            self._timer.cancel()
        self._recorder.in_progress.discard(self._save_later)
        self._save_later()

    @property
    def _is_over(self) -> bool:
        return self._log.status is not None

    def _has_more_text(self, reply: Reply) -> bool:
        before = self._answer
        self._answer = "".join(message.text_of(Kind.ANSWER) for message in self._messages(reply))
        return self._answer != before

    def _observe(self, reply: Reply) -> None:
        """Add the reply to the conversation, once."""
        if self._is_over:
            return
        self._log.status = self._status
        view, prefix_hash = self._turn.view, self._projected.prefix_hash
        conversation, node = view.conversation, view.path[-1]
        inherited = [
            edit.receipt
            for edit in view.log
            if edit.exchange and not in_force.is_marked_on(conversation, view.path, edit)
        ]
        for message in self._messages(reply):
            if prefix_hash:
                conversation.add_prefix_hashes(
                    {digest(b.signature): prefix_hash for b in message.blocks if b.signature}
                )
            if message.numbered and message.blocks:
                node = conversation.add_reply(node, message, self._turn.edits_before, inherited)
                conversation.move_head(node, view.session)

    def _messages(self, reply: Reply) -> list[Message]:
        return [self._dialect.message(wire.dumps(item)) for item in reply.items()]

    async def _write(self, new: Sequence[Call]) -> None:
        self._has_records = self._has_records or bool(new)
        reply = self._messages(self._reply) if self._reply else []
        scene = self._log.scene(reply, self._offer.descriptions)
        try:
            await self._recorder.commit(partial(self._log.write, new, scene))
        except CtxeditError:
            # The reply goes on. The MCP server must not take the call for one that we never saw.
            self._recorder.note_missed()

    def _show_progress(self) -> None:
        """Save an unfinished exchange for the editor. While the store is behind, try later."""
        if self._recorder.is_behind:
            self.open()
        else:
            self._save_later()

    def _save_later(self) -> None:
        self._recorder.write(self._log.write)
        id, reading = self._turn.view.conversation.id, self._turn.reading
        self._recorder.keep_latest(id, reading.request, reading.incoming.path, self._projected.body)
