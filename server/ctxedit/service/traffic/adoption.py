"""A chat that comes to the gateway with a clear already asked for.

The history up to the call is recorded as the request that the gateway missed, and the clear is made
on that, under the receipt that the call was given. From there on it is an edit like any other.
"""

import copy
from contextlib import suppress

import anyio
import msgspec

from ctxedit.core import words
from ctxedit.core.alignment import History
from ctxedit.core.messages import Kind, Role
from ctxedit.core.pairs import step_around
from ctxedit.errors import CtxeditError, to_show
from ctxedit.service import deferred, policy
from ctxedit.service.backends import soft
from ctxedit.service.backends.stored import Stored
from ctxedit.service.execute import execute
from ctxedit.service.repository import Repository
from ctxedit.service.results import Effect
from ctxedit.service.traffic.recognition import Reading
from ctxedit.service.traffic.turn import RecordedTurn, record


class Adoption:
    """Makes each deferred clear before any request that it covers is sent."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._home = repository.database.path.parent
        self._lock = anyio.Lock()

    async def make_due_clears(self, reading: Reading) -> None:
        """Raises if the request must not be sent."""
        waiting = deferred.waiting(self._home)
        for receipt in filter(waiting.__contains__, reading.history.in_results if waiting else ()):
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
        history, messages = reading.history, reading.history.messages
        at = next(index for index, message in enumerate(messages) if receipt in message.receipts)
        start = step_around(messages, at).start
        # Another tool's output can quote a receipt, from a transcript on disk for example.
        if not any(block.may_be_ours for message in messages[start:at] for block in message.blocks):
            return
        later = (b.text for m in messages[at + 1 :] for b in m.blocks if b.kind is Kind.RESULT)
        if start and not soft.is_taken_back(later):
            turn = await self._record(reading, start)
            if receipt not in turn.view.conversation.edits:
                backend = Stored(self._repository, turn.detailed, Effect.LIVE)
                command = deferred.load(self._home, receipt).command
                await execute(command, backend, policy.SPOKEN, receipt=receipt)
            # The result too: after a compaction, no later request may hold its receipt.
            turn = await self._record(reading, max(at + 1, history.answered))
            await self._repository.save(turn.cached)
        deferred.discard(self._home, receipt)

    async def _record(self, reading: Reading, count: int) -> RecordedTurn:
        """The first messages of a request, as if they had come through the gateway."""
        history, missed = reading.history, copy.copy(reading)
        forked_from = min(history.kin - {history.session}, default="")
        missed.history = History(history.messages[:count], history.session, forked_from)
        turn = record(self._repository, missed, await self._repository.locate(missed.history))
        # A side request is known by the replies that it quotes, so these have to count as seen.
        for node in turn.fresh:
            if node.parent and node.message.role is Role.ASSISTANT:
                turn.view.conversation.add_reply(node.parent, node.message, turn.edits_before, ())
        return turn

    def require_no_quotes(self, reading: Reading) -> None:
        """For a side request about no known chat. It cannot be redacted, so it has to wait."""
        waiting = deferred.waiting(self._home)
        quoted = words.openings_in(reading.text) if waiting else set()
        for receipt in waiting:
            with suppress(OSError, msgspec.DecodeError):
                openings = deferred.load(self._home, receipt).openings
                if receipt in reading.text or len(openings & quoted) > 1:
                    raise CtxeditError(
                        "Nothing was sent: this request seems to quote a chat that is not cleared"
                        " until its next message. Send a message in this chat, and try again."
                    )
