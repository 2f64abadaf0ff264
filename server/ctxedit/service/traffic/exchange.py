"""A reply on its way back, and what is written down about a request and its reply.

Nothing is written while a request waits to be forwarded. The one wait for the disk comes before
the chunk that completes a call to one of ctxedit's tools: the MCP server has to find it there.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from http import HTTPStatus
from itertools import dropwhile

import aiosqlite
import anyio

from ctxedit.core import markers, references, tokens
from ctxedit.core.alignment import History
from ctxedit.core.conversation import Node
from ctxedit.core.edits import Edit, still_standing
from ctxedit.core.markers import Receipt
from ctxedit.core.messages import Block, Kind, Message, digest
from ctxedit.dialects import settings, wire
from ctxedit.dialects.base import MALFORMED, Call, Reply, Usage
from ctxedit.dialects.request import Request
from ctxedit.dialects.stream import Events
from ctxedit.errors import CtxeditError, unexpected
from ctxedit.service import plans, typed
from ctxedit.service.chat import Chat
from ctxedit.service.memory import Tracked
from ctxedit.service.projecting import Projected
from ctxedit.service.traffic.recorder import SOON_SECONDS, Recorder
from ctxedit.store import calls, conversations, requests
from ctxedit.store.calls import Scene
from ctxedit.store.requests import Sent

logger = logging.getLogger(__name__)

# Work on a body of this size is done in a thread, so that other chats do not wait for it.
LARGE_BYTES = 2 * 2**20

# In bytes. The rest of a longer reply is passed on unread.
_MOST_WATCHED = 128 * 2**20
_CLIENT_LENGTH = 80


@dataclass
class Exchange:
    recorder: Recorder
    tracked: Tracked
    request: Request
    history: History
    path: list[Node]
    # Parallel to the history's messages.
    nodes: Sequence[Node | None]
    # The nodes that this request added to the tree.
    fresh: Sequence[Node]
    log: Sequence[Edit]
    upstream: str
    route: str
    headers: Mapping[str, str]
    projected: Projected = field(default_factory=Projected)

    _id: str = field(default_factory=lambda: secrets.token_hex(8))
    _events: Events = field(default_factory=Events)
    _watched: int = 0
    _calls_seen: int = 0
    _has_records: bool = False
    _is_over: bool = False

    def __post_init__(self) -> None:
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
            if reply.done:
                self._observe(reply)
            ours = [call for call in new if _may_be_ours(call)]
            if ours or (new and self._has_records):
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
        conversation, scene = self.tracked.conversation, self._scene()
        shown = references.depths_in(scene.shown)
        chat = Chat(
            conversation,
            self.path,
            shown,
            scene.session,
            self._id,
            compacted=scene.compacted,
            remote_history=scene.remote_history,
        )
        text, edit = typed.run(command, chat)
        answer = self.request.dialect.answer(self.request, self.route, text)
        if edit:
            self.log = [*self.log, edit]
        await self.watch(answer[1])
        if edit:
            await self.recorder.commit(partial(self._append, edit))
        else:
            self.recorder.write(self._append)
        return answer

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
        inherited = [e.id for e in from_chat if not conversation.is_marked_on(self.path, e)]
        node = self.path[-1]
        for message in self._messages(reply):
            seals = {
                digest(block.seal): self.projected.view for block in message.blocks if block.seal
            }
            if self.projected.view:
                conversation.views.update(seals)
                unsaved.views.update(seals)
            if message.numbered and message.blocks:
                node = conversation.child(node, message) or conversation.add(node, message)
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
        self.recorder.keep_latest(id, self.request, self.route, self.projected.body)

    def _as_sent(self) -> Sent:
        dialect, usage = self.request.dialect, self._reply.usage if self._reply else Usage()
        return Sent(
            at=self._began,
            upstream=self.upstream,
            model=dialect.model(self.request, self.route),
            headers=settings.feature_headers(self.headers),
            session=self.history.session,
            client=wire.well_formed(self.headers.get("user-agent", "")[:_CLIENT_LENGTH]),
            shown=self._shown,
            compacted=self._is_compacted,
            remote_history=dialect.remote_history(self.request),
            status=self._status if self._is_over else None,
            host_tokens=tokens.of_messages(self.request.messages),
            sent_tokens=tokens.of_messages(self.projected.messages or self.request.messages),
            input_tokens=usage.input,
            cached_tokens=usage.cached,
            output_tokens=usage.output,
        )

    @cached_property
    def _shown(self) -> tuple[tuple[int, int], ...]:
        if self.nodes == self.path:
            return ((0, len(self.path)),)
        return references.spans(node.depth for node in self.nodes if node)

    @cached_property
    def _is_compacted(self) -> bool:
        return any(Kind.SUMMARY in m.kinds for m in self.history.messages if m.by_model)

    async def _save(self, new: Sequence[Call] = (), scene: Scene | None = None) -> None:
        id = self.tracked.conversation.id
        if sum(len(node.message.raw) for node in self.fresh) >= LARGE_BYTES:
            await anyio.to_thread.run_sync(tokens.of_messages, self.request.messages)
        self.tracked.share(self.history.messages, self.nodes)
        async with self.recorder.library.saving(self.tracked) as writer:
            await requests.note(writer, id, self._id, self._as_sent())
            await self._close_answered(writer)
            if scene:
                clean = [Call(c.id, c.name, wire.well_formed(c.arguments), c.item_id) for c in new]
                await calls.record(writer, id, self._id, clean, scene)
        self.fresh = ()

    async def _close_answered(self, writer: aiosqlite.Connection) -> None:
        """Forget the calls of the request that this one follows: they have had their answer."""
        results = [node for node in self.fresh if Kind.RESULT in node.message.kinds]
        if results:
            above = dropwhile(lambda node: not node.message.by_model, results[-1].lineage())
            if asked := next((node for node in above if not node.message.by_model), None):
                answers = [node.message for node in results if node.depth > asked.depth]
                await calls.close(writer, self.tracked.conversation.id, asked.id, answers)


def _may_be_ours(call: Call) -> bool:
    block = Block(Kind.CALL, call.arguments, name=call.name)
    return block.may_be_ours or bool(markers.receipts_in(call.arguments))
