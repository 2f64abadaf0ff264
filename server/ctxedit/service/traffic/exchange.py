"""A reply on its way back, and what is written down about a request and its reply.

Nothing is written while a request waits to be forwarded. The one wait for the disk comes before
the chunk that completes a call to one of ctxedit's tools: the MCP server has to find it there.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from http import HTTPStatus
from itertools import dropwhile, islice

import aiosqlite
import anyio

from ctxedit.core import markers, references, tokens, wrapping
from ctxedit.core.conversation import Node, Placed
from ctxedit.core.edits import Edit, still_standing
from ctxedit.core.markers import Receipt
from ctxedit.core.messages import Kind, Message, digest
from ctxedit.core.wrapping import Wrapped
from ctxedit.dialects import settings, wire
from ctxedit.dialects.base import MALFORMED, Call, Reply, Usage
from ctxedit.dialects.stream import Events
from ctxedit.errors import CtxeditError, unexpected
from ctxedit.service import plans, proof, typed
from ctxedit.service.chat import Chat
from ctxedit.service.memory import Tracked
from ctxedit.service.projecting import Projected
from ctxedit.service.traffic.recognition import Reading
from ctxedit.service.traffic.recorder import SOON_SECONDS, Recorder
from ctxedit.service.traffic.tool_calls import Offer
from ctxedit.store import calls, conversations, requests
from ctxedit.store.calls import Scene
from ctxedit.store.requests import Check, Sent

logger = logging.getLogger(__name__)

# Work on a body of this size is done in a thread, so that other chats do not wait for it.
LARGE_BYTES = 2 * 2**20

# In bytes. The rest of a longer reply is passed on unread.
_MOST_WATCHED = 128 * 2**20
_CLIENT_LENGTH = 80
# How many of the user's earlier messages show what the host wraps around one.
_EXAMPLES = 3
# In bytes. More new text than this is checked in a thread.
_CHECKED_AT_ONCE = 20_000


@dataclass
class Exchange:
    """One turn's request and its reply. It adds the reply to the conversation, and saves both."""

    recorder: Recorder
    tracked: Tracked
    reading: Reading
    path: list[Node]
    # Where each of the history's messages lies.
    placed: Placed
    # The nodes that this request added to the tree.
    fresh: Sequence[Node]
    log: list[Edit]
    projected: Projected = field(default_factory=Projected)

    _id: str = field(default_factory=lambda: secrets.token_hex(8))
    _events: Events = field(default_factory=Events)
    _watched: int = 0
    _calls_seen: int = 0
    _has_records: bool = False
    _is_over: bool = False
    # The answer so far, when it was last looked at for calls in plain text.
    _answer: str = ""
    _has_text_record: bool = False
    _check: Check | None = None

    def __post_init__(self) -> None:
        self.request, self.history = self.reading.request, self.reading.history
        self.incoming = self.reading.incoming
        self._offer = Offer(self.reading)
        self._edits_before = len(self.tracked.conversation.edits)
        self._reply: Reply | None = self.request.dialect.reply()
        self._status = 0
        self._began = time.time()
        self._timer: asyncio.TimerHandle | None = None

    def open(self) -> None:
        """A quick exchange is written once, at its end. The editor sees a slow one before that."""
        self._timer = asyncio.get_running_loop().call_later(SOON_SECONDS, self._save_later)
        self.recorder.in_progress.add(self._save_later)

    async def responded(self, status: int) -> None:
        """The provider has begun to answer."""
        self._status = status
        if status < HTTPStatus.BAD_REQUEST and any(edit.once for edit in self.log):
            expiries = [plans.expiry(edit) for edit in still_standing(self.log) if edit.once]
            self.tracked.conversation.edits.update({edit.id: edit for edit in expiries})
            self.tracked.unsaved.edits += expiries
        messages = [node.message for node in self.fresh]
        retries = [r for m in messages for r in m.receipts if r.startswith(Receipt.RETRY)]
        if any(message.receipts for message in messages):
            # The record of an answered call must be gone before another chat makes the same one.
            await self._write([Call("", "", token) for token in dict.fromkeys(retries)])

    async def watch(self, chunk: bytes) -> bool:
        """Take a piece of the reply, before the host gets it. Returns whether more is wanted."""
        reply = self._reply
        self._watched += len(chunk)
        if reply is None or self._watched > _MOST_WATCHED:
            return False
        try:
            for event in self._events.feed(chunk):
                reply.feed(event)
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
            self.recorder.note_missed()
            self._reply = None
        return self._reply is not None

    def close(self) -> None:
        """The reply has ended, whole or not."""
        if self._reply:
            try:
                self._observe(self._reply)
            except MALFORMED:
                self._reply = None
        self._is_over = True
        if self._timer:
            self._timer.cancel()
        self.recorder.in_progress.discard(self._save_later)
        self._save_later()

    async def answer_itself(self, command: str) -> tuple[str, bytes]:
        chat, shown = self._chat(), None
        if command == "context":
            await self.recorder.settle()
            database = self.recorder.library.database
            shown = await proof.of_chat(database, chat.conversation.id, chat.outcome)
        text, edit = typed.run(command, chat, shown)
        answer = self.request.dialect.answer(self.request, self.incoming.path, text)
        if edit:
            self._take(edit)
        await self.watch(answer[1])
        if edit:
            await self.recorder.commit(partial(self._append, edit))
        else:
            self.recorder.write(self._append)
        return answer

    async def clear_if_asked(self) -> None:
        """For a model with no tool to do it with. The request then goes on, projected."""
        if not self._offer.is_made and (edit := typed.plain_clear(self._chat())):
            await self.recorder.commit(partial(self._append, edit))
            self.tracked.conversation.edits[edit.id] = edit
            self._take(edit)

    def wrappings(self) -> tuple[Wrapped, ...]:
        """What the host put around the user's earlier messages when each was the newest."""
        pairs = zip(reversed(self.history.messages), reversed(self.placed.nodes), strict=True)
        prompts = ((message, node) for message, node in pairs if node and message.is_prompt)
        texts = [
            (node.message.text_of(Kind.USER), message.text_of(Kind.USER))
            for message, node in islice(prompts, 1, 1 + _EXAMPLES)
        ]
        return wrapping.examples_from(texts)

    def _take(self, edit: Edit) -> None:
        """An edit that the gateway made itself holds for this very exchange."""
        self.log = [*self.log, edit]
        self._edits_before += 1

    def _chat(self) -> Chat:
        return Chat(
            self.tracked.conversation,
            self.path,
            references.depths_in(self._shown),
            self.history.session,
            self._id,
            compacted=self._is_compacted,
            remote_history=self.request.dialect.remote_history(self.request),
            wrappings=self.wrappings(),
        )

    def _has_more_text(self, reply: Reply) -> bool:
        before = self._answer
        self._answer = "".join(message.text_of(Kind.ANSWER) for message in self._messages(reply))
        return self._answer != before

    async def _append(self, edit: Edit | None = None) -> None:
        async with self.recorder.library.saving(self.tracked) as writer:
            if edit:
                await conversations.append(writer, self.tracked.conversation, edit)

    def _observe(self, reply: Reply) -> None:
        if self._is_over:
            return
        self._is_over = True
        conversation, unsaved = self.tracked.conversation, self.tracked.unsaved
        from_chat = [edit for edit in self.log if edit.exchange]
        inherited = [e.receipt for e in from_chat if not conversation.is_marked_on(self.path, e)]
        node = self.path[-1]
        for message in self._messages(reply):
            seals = {
                digest(block.seal): self.projected.view for block in message.blocks if block.seal
            }
            if self.projected.view:
                conversation.views.update(seals)
                unsaved.views.update(seals)
            if message.numbered and message.blocks:
                if (known := conversation.child(node, message)) is None:
                    known = conversation.add(node, message)
                    known.edits_before = self._edits_before
                node = known
                conversation.observe(node, inherited)
                unsaved.nodes[node.id] = node
                conversation.move_head(node, self.history.session)

    def _messages(self, reply: Reply) -> list[Message]:
        return [self.request.dialect.message(wire.dumps(item)) for item in reply.items()]

    def _scene(self) -> Scene:
        dialect = self.request.dialect
        reply = self._messages(self._reply) if self._reply else []
        return Scene(
            head=self.path[-1].id,
            shown=self._shown,
            session=self.history.session,
            compacted=self._is_compacted,
            remote_history=dialect.remote_history(self.request),
            dialect=dialect.name,
            reply=tuple(message.raw.decode() for message in reply),
            descriptions=self._offer.descriptions,
            wrappings=self.wrappings(),
        )

    async def _write(self, new: Sequence[Call]) -> None:
        self._has_records = self._has_records or bool(new)
        try:
            await self.recorder.commit(partial(self._save, new, self._scene()))
        except CtxeditError:
            # The reply goes on. The MCP server must not take the call for one that we never saw.
            self.recorder.note_missed()

    def _save_later(self) -> None:
        self.recorder.write(self._save)
        id = self.tracked.conversation.id
        self.recorder.keep_latest(id, self.request, self.incoming.path, self.projected.body)

    def _as_sent(self) -> Sent:
        dialect, usage = self.request.dialect, self._reply.usage if self._reply else Usage()
        return Sent(
            at=self._began,
            upstream=self.incoming.upstream,
            model=dialect.model(self.request, self.incoming.path),
            headers=settings.feature_headers(self.incoming.headers),
            session=self.history.session,
            client=wire.well_formed(self.incoming.headers.get("user-agent", "")[:_CLIENT_LENGTH]),
            shown=self._shown,
            compacted=self._is_compacted,
            remote_history=dialect.remote_history(self.request),
            status=self._status if self._is_over else None,
            host_tokens=tokens.of_messages(self.request.messages),
            sent_tokens=tokens.of_messages(self.projected.messages or self.request.messages),
            input_tokens=usage.input,
            cached_tokens=usage.cached,
            output_tokens=usage.output,
            frame=self.reading.frame,
            check=self._check,
        )

    def _checking(self) -> Callable[[], Check] | None:
        """What finds out whether the request held removed text, if that is still to be done."""
        second_pass = self.projected.second_pass
        if self._check or not (second_pass and (edits := proof.signature(second_pass.outcome))):
            return None

        def check() -> Check:
            nodes = dict(zip(self.history.messages, self.placed.nodes, strict=True))
            sent = self.projected.messages or self.request.messages
            found = self.tracked.check(second_pass, sent, self.reading.systems, nodes)
            return Check(edits, found, tuple(sorted(self.projected.taken_out)))

        return check

    def _is_quick_to_check(self) -> bool:
        is_small = sum(len(node.message.raw) for node in self.fresh) < _CHECKED_AT_ONCE
        return is_small and self.tracked.check.is_warm(self.projected.second_pass)

    @cached_property
    def _shown(self) -> tuple[tuple[int, int], ...]:
        if self.placed.exact:
            return ((0, len(self.path)),)
        return references.spans(self.placed.depths())

    @cached_property
    def _is_compacted(self) -> bool:
        return any(Kind.SUMMARY in m.kinds for m in self.history.messages if m.by_model)

    async def _save(self, new: Sequence[Call] = (), scene: Scene | None = None) -> None:
        id = self.tracked.conversation.id
        if sum(len(node.message.raw) for node in self.fresh) >= LARGE_BYTES:
            await anyio.to_thread.run_sync(tokens.of_messages, self.request.messages)
        self.tracked.share(self.history.messages, self.placed.nodes)
        if self._is_quick_to_check() and (check := self._checking()):
            self._check = check()
        async with self.recorder.library.saving(self.tracked) as writer:
            await requests.note(writer, id, self._id, self._as_sent())
            await self._close_answered(writer)
            if scene:
                clean = [Call(c.id, c.name, wire.well_formed(c.arguments), c.item_id) for c in new]
                await calls.record(writer, id, self._id, clean, scene)
        self.fresh = ()
        # A slow check comes after the write, so that requests are stored in the order they came.
        async with self.tracked.check.lock:
            if check := self._checking():
                self._check = await anyio.to_thread.run_sync(check)
                async with self.recorder.library.database.transaction() as writer:
                    await requests.note(writer, id, self._id, self._as_sent())

    async def _close_answered(self, writer: aiosqlite.Connection) -> None:
        """Forget the calls of the request that this one follows: they have had their answer."""
        if (before := self.fresh[0].parent if self.fresh else None) and before.observed:
            asked = next((node for node in before.lineage() if not node.observed), None)
            if asked and markers.may_call_in(before.message.text_of(Kind.ANSWER)):
                await calls.close_in_text(writer, self.tracked.conversation.id, asked.id)
        results = [node for node in self.fresh if Kind.RESULT in node.message.kinds]
        if results:
            above = dropwhile(lambda node: not node.message.by_model, results[-1].lineage())
            if asked := next((node for node in above if not node.message.by_model), None):
                answers = [node.message for node in results if node.depth > asked.depth]
                await calls.close(writer, self.tracked.conversation.id, asked.id, answers)
