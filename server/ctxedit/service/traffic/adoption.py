"""A chat that comes to the gateway with a clear already asked for.

The history up to the call is recorded as the request that the gateway missed, and the clear is made
on that, under the receipt that the call was given. From there on it is an edit like any other.
"""

import copy
from contextlib import suppress

import anyio
import msgspec

from ctxedit.core import words
from ctxedit.core.alignment import Alignment, History, align
from ctxedit.core.messages import Kind, Role
from ctxedit.core.pairs import step_around
from ctxedit.errors import CtxeditError, to_show
from ctxedit.hosts import quirks
from ctxedit.service import deferred, policy
from ctxedit.service.backends import soft
from ctxedit.service.backends.stored import Stored
from ctxedit.service.commands import Clear
from ctxedit.service.deferred import DeferredClear
from ctxedit.service.execute import execute
from ctxedit.service.repository import Repository
from ctxedit.service.results import Effect
from ctxedit.service.traffic.recognition import FlattenedSide, Reading, Recognised, Turn
from ctxedit.service.traffic.turn import RecordedTurn, record


class Adoption:
    """Makes each deferred clear before any request that it covers is sent."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._home = repository.database.path.parent
        self._lock = anyio.Lock()

    async def make_due_clears(self, reading: Reading) -> None:
        """Raises if the request must not be sent."""
        receipts = reading.history.in_results
        waiting = deferred.waiting(self._home) if receipts else set()
        for receipt in filter(waiting.__contains__, receipts):
            async with self._lock:
                try:
                    await self._make(receipt, reading)
                except Exception as error:
                    raise CtxeditError(
                        f"Nothing was sent: this chat's clear cannot be made. {to_show(error)}"
                        f" To go on without it, delete {deferred.path_of(self._home, receipt)}."
                    ) from None

    async def _make(self, receipt: str, reading: Reading) -> None:
        if receipt not in deferred.waiting(self._home):
            return
        messages = reading.history.messages
        at = next(index for index, message in enumerate(messages) if receipt in message.receipts)
        start = step_around(messages, at).start
        # Another tool's output can quote a receipt, from a transcript on disk for example.
        if not any(block.may_be_ours for message in messages[start:at] for block in message.blocks):
            return
        later = (b.text for m in messages[at + 1 :] for b in m.blocks if b.kind is Kind.RESULT)
        if soft.is_taken_back(later):
            deferred.discard(self._home, receipt)
            return
        clear = deferred.load(self._home, receipt)
        is_made = start > 0 and await self._clear(receipt, clear.command, reading, start, at)
        # This request may hold only the chat's last messages. The rest has then yet to come.
        if not reading.is_known_side and (is_made or not clear.openings):
            deferred.discard(self._home, receipt)

    async def _clear(
        self, receipt: str, command: Clear, reading: Reading, call: int, result: int
    ) -> bool:
        """`call` and `result` are indexes of messages. Returns whether anything is cleared."""
        missed = _first(reading, call)
        found = await self._repository.locate(missed.history)
        # A conversation cannot grow at its start, so one that began with a window is begun anew.
        turn = self._record(missed, found if found and found.nodes[:1] != [None] else None)
        conversation = turn.view.conversation
        is_made = any(edit.receipt == receipt for edit in conversation.edits.values())
        if not is_made:
            id = f"{receipt}/{conversation.id}" if reading.is_known_side else receipt
            backend = Stored(self._repository, turn.detailed, Effect.LIVE)
            is_made = bool((await execute(command, backend, policy.SPOKEN, receipt=id)).edit)
        # The result too: after a compaction, no later request may hold its receipt.
        missed = _first(reading, max(result + 1, reading.history.answered))
        turn = self._record(missed, align(missed.history, [conversation]))
        await self._repository.save(turn.cached)
        return is_made

    def _record(self, missed: Reading, found: Alignment | None) -> RecordedTurn:
        """Record a request, and its replies as if the gateway had seen them written."""
        turn = record(self._repository, missed, found)
        # A side request is known by the replies that it quotes, so these have to count as seen.
        for node in turn.fresh:
            if node.parent and node.message.role is Role.ASSISTANT:
                turn.view.conversation.add_reply(node.parent, node.message, turn.edits_before, ())
        return turn

    def require_no_waiting_clear(self, reading: Reading, recognised: Recognised) -> None:
        """Refuse a side request about a chat whose clear is not made yet: nothing can redact it."""
        waiting = deferred.waiting(self._home).difference(reading.history.in_results)
        if not (waiting and (text := "\n".join(_side_texts(reading, recognised)))):
            return
        quoted = words.openings_in(text)
        is_about_no_chat = isinstance(recognised, FlattenedSide) and not recognised.sources
        for receipt in waiting:
            with suppress(OSError, msgspec.DecodeError):
                clear = deferred.load(self._home, receipt)
                is_named = is_about_no_chat and receipt in text
                if is_named or self._is_quoted(clear, quoted):
                    raise CtxeditError(
                        "Nothing was sent: this request seems to quote a chat that is not cleared"
                        " until its next message. Send a message in this chat, and try again."
                    )

    def _is_quoted(self, clear: DeferredClear, quoted: set[int]) -> bool:
        """Whether several of the messages that a clear takes are among these openings.

        Those of a chat that has since gone on without it do not count. That is a rewind to before
        the clear, or another chat with the same words.
        """
        left = clear.openings & quoted
        for chat in self._repository.in_memory():
            if len(left) > 1 and chat.active_at > clear.made_at:
                blocks = (block for node in chat.nodes.values() for block in node.message.blocks)
                left -= {words.opening(block.text) for block in blocks}
        return len(left) > 1


def _side_texts(reading: Reading, recognised: Recognised) -> list[str]:
    """What to search for quotes: nothing, for an ordinary turn of a known chat.

    The gateway has not seen the clear, so a side request about its chat can pass for a turn.
    """
    if not isinstance(recognised, Turn):
        return reading.texts()
    history = reading.history
    if history.answered and quirks.may_ask_for_summary(history.messages[-1]):
        return reading.texts()
    return [] if recognised.found else reading.task_texts()


def _first(reading: Reading, count: int) -> Reading:
    """A request of only the first messages."""
    history, shorter = reading.history, copy.copy(reading)
    forked_from = min(history.kin - {history.session}, default="")
    shorter.history = History(history.messages[:count], history.session, forked_from)
    return shorter
