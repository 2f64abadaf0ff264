"""What is written down about one turn's request: its figures, its check, and its calls."""

import time
from collections.abc import Sequence
from functools import cached_property
from itertools import dropwhile

import anyio

from ctxedit.core import markers, tokens
from ctxedit.core.messages import Kind, Message
from ctxedit.core.second_pass import SecondPass
from ctxedit.dialects import settings, wire
from ctxedit.dialects.base import Call, Usage
from ctxedit.service import calibration, proof
from ctxedit.service.projecting import Projected
from ctxedit.service.repository import Repository
from ctxedit.service.traffic.incoming import LARGE_BYTES
from ctxedit.service.traffic.turn import RecordedTurn
from ctxedit.store import calls, requests
from ctxedit.store.calls import Scene
from ctxedit.store.database import Writer
from ctxedit.store.requests import Check, Sent

# In bytes. More new text than this is checked in a thread.
_CHECKED_AT_ONCE = 20_000
_CLIENT_LENGTH = 80


class RequestLog:
    """Writes a request's row, with all that its conversation has gained. It may do so again."""

    def __init__(self, repository: Repository, turn: RecordedTurn, projected: Projected) -> None:
        self._repository = repository
        self._turn = turn
        self._projected = projected
        self._began = time.time()
        self._unwritten = turn.fresh
        self._check: Check | None = None
        # Both as far as the reply has got. See `Sent`.
        self.status: int | None = None
        self.usage = Usage()

    def scene(self, reply: Sequence[Message], descriptions: dict[str, str]) -> Scene:
        """What an MCP server needs to make the same view, for a call in the reply."""
        view = self._turn.detailed
        return Scene(
            head=view.path[-1].id,
            shown=view.shown_spans,
            session=view.session,
            compacted=view.compacted,
            remote_history=view.remote_history,
            dialect=self._turn.reading.request.dialect.name,
            reply=tuple(message.raw.decode() for message in reply),
            descriptions=descriptions,
            wrappings=tuple(view.wrappings),
        )

    async def write(self, new: Sequence[Call] = (), scene: Scene | None = None) -> None:
        turn, cached, second_pass = self._turn, self._turn.cached, self._projected.second_pass
        id, size = cached.conversation.id, sum(len(n.message.raw) for n in self._unwritten)
        if size >= LARGE_BYTES:
            await anyio.to_thread.run_sync(tokens.of_messages, turn.reading.request.messages)
        cached.share(turn.placed.messages, turn.placed.nodes)
        if size < _CHECKED_AT_ONCE and cached.check.is_warm(second_pass) and (due := self._due()):
            self._check = self._checked(due)
        async with self._repository.saving(cached) as writer:
            requests.note(writer, id, turn.id, self._as_sent())
            self._close_answered(writer)
            if scene:
                await calls.record(writer, id, turn.id, new, scene)
        self._unwritten = ()
        # A slow check comes after the write, so that requests are stored in the order they came.
        async with cached.check.lock:
            if due := self._due():
                self._check = await anyio.to_thread.run_sync(self._checked, due)
                async with self._repository.database.transaction() as writer:
                    requests.note(writer, id, turn.id, self._as_sent())

    @cached_property
    def _totals(self) -> tuple[int, int]:
        return calibration.totals(self._turn.view, self._turn.reading.request, self._projected)

    def _as_sent(self) -> Sent:
        reading, view = self._turn.reading, self._turn.detailed
        request, incoming = reading.request, reading.incoming
        return Sent(
            at=self._began,
            upstream=incoming.upstream,
            model=request.dialect.model(request, incoming.path),
            headers=settings.feature_headers(incoming.headers),
            session=view.session,
            client=wire.well_formed(incoming.headers.get("user-agent", "")[:_CLIENT_LENGTH]),
            shown=view.shown_spans,
            compacted=view.compacted,
            remote_history=view.remote_history,
            status=self.status,
            host_tokens=tokens.of_messages(request.messages),
            sent_tokens=tokens.of_messages(self._projected.messages or request.messages),
            host_total=self._totals[0],
            sent_total=self._totals[1],
            input_tokens=self.usage.input,
            cached_tokens=self.usage.cached,
            written_tokens=self.usage.written,
            output_tokens=self.usage.output,
            frame=reading.frame,
            check=self._check,
        )

    def _due(self) -> SecondPass | None:
        """What to check the request against, if text was removed and that is still to be done."""
        second_pass = self._projected.second_pass
        is_due = second_pass and not self._check and proof.edits_hash(second_pass.state)
        return second_pass if is_due else None

    def _checked(self, second_pass: SecondPass) -> Check:
        turn, projected = self._turn, self._projected
        nodes = dict(zip(turn.placed.messages, turn.placed.nodes, strict=True))
        sent = projected.messages or turn.reading.request.messages
        found = turn.cached.check(second_pass, sent, turn.reading.systems, nodes)
        return Check(proof.edits_hash(second_pass.state), found, tuple(sorted(projected.taken_out)))

    def _close_answered(self, writer: Writer) -> None:
        """Forget the calls of the request that this one follows: they have had their answer."""
        id, fresh = self._turn.view.conversation.id, self._unwritten
        if (before := fresh[0].parent if fresh else None) and before.observed:
            asked = next((node for node in before.lineage() if not node.observed), None)
            if asked and markers.may_call_in(before.message.text_of(Kind.ANSWER)):
                calls.close_in_text(writer, id, asked.id)
        results = [node for node in fresh if Kind.RESULT in node.message.kinds]
        if results:
            above = dropwhile(lambda node: not node.message.by_model, results[-1].lineage())
            if asked := next((node for node in above if not node.message.by_model), None):
                answers = [node.message for node in results if node.depth > asked.depth]
                calls.close(writer, id, asked.id, answers)
