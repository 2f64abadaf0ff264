"""A request on its way to the provider: recognise its chat, and apply the edits in force."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import anyio

from ctxedit.config import ConfigFile
from ctxedit.core import placement, references
from ctxedit.core.alignment import Alignment
from ctxedit.core.conversation import Conversation, Node, Placed
from ctxedit.core.messages import Kind, Message
from ctxedit.dialects.base import MALFORMED, Dialect, Purpose
from ctxedit.dialects.request import Reader, Request
from ctxedit.errors import CtxeditError, unexpected
from ctxedit.hosts.quirks import Side
from ctxedit.service import routing, typed
from ctxedit.service.library import Library
from ctxedit.service.memory import Tracked
from ctxedit.service.projecting import projected
from ctxedit.service.traffic import flattened, forking, outage
from ctxedit.service.traffic.exchange import LARGE_BYTES, Exchange
from ctxedit.service.traffic.incoming import Incoming
from ctxedit.service.traffic.recognition import (
    FlattenedSide,
    Reading,
    StructuredSide,
    Turn,
    recognise,
)
from ctxedit.service.traffic.recorder import Recorder
from ctxedit.service.traffic.side_reply import SideReply, Subject, Watcher
from ctxedit.store.database import StoreError


@dataclass(frozen=True)
class Forwarding:
    """What to do with a request. By default, send it on as it came."""

    # To send in its place.
    body: bytes | None = None
    # To be shown the reply.
    watcher: Watcher | None = None
    # A content type and body to give the host, with no call to the provider.
    answer: tuple[str, bytes] | None = None


class RequestPipeline:
    """Takes each chat request of one gateway from its bytes to a `Forwarding`.

    A request of an edited chat is projected, redacted or refused with an error. It is never sent
    as it came because something failed.
    """

    def __init__(self, library: Library, recorder: Recorder, config: ConfigFile) -> None:
        self._config = config
        self._library = library
        self._recorder = recorder
        self._reader = Reader()
        # A reader serves one thread at a time, so large bodies have one of their own.
        self._large_reader = Reader()
        self._one_at_a_time = anyio.CapacityLimiter(1)

    def has_any_edits(self) -> bool:
        return bool(self._library.database.index.confirmed())

    async def pass_on(self, incoming: Incoming) -> Forwarding:
        await self._recorder.keep_up(len(incoming.body))
        request = await self._read(incoming.dialect, incoming.body)
        if request is None:
            return Forwarding()
        try:
            reading = Reading(incoming, request)
        except RecursionError:
            raise
        except MALFORMED:
            return Forwarding()
        if reading.side is Side.REVIEW:
            return Forwarding()
        try:
            await outage.require_nothing_lost(self._library, reading)
            return await self._edited(reading)
        except StoreError as error:
            problem: CtxeditError = error
        except (CtxeditError, RecursionError):
            raise
        except Exception as error:
            problem = unexpected(error)
        self._recorder.warn(problem)
        await outage.require_unedited(self._library, reading, problem)
        self._recorder.note_missed()
        return Forwarding()

    async def _read(self, dialect: Dialect, body: bytes) -> Request | None:
        if len(body) < LARGE_BYTES:
            return self._reader.read(dialect, body)
        reading = partial(self._large_reader.read, dialect, body)
        return await anyio.to_thread.run_sync(reading, limiter=self._one_at_a_time)

    async def _edited(self, reading: Reading) -> Forwarding:
        is_chat = reading.incoming.purpose is Purpose.CHAT
        match await recognise(self._library, reading):
            case Turn(found) if is_chat and reading.history.messages:
                return await self._turn(reading, found)
            case StructuredSide(found, is_guess=True) if is_chat and typed.command_in(
                reading.request
            ):
                return await self._turn(reading, found)
            case Turn(found):
                return Forwarding(_read_only(reading, found, is_side=False) if found else None)
            case StructuredSide(found, is_guess):
                as_turn = partial(self._late_turn, reading) if is_guess and is_chat else None
                assert found.tip is not None
                depths = range(found.tip.depth + 1)
                subject = self._subject(found.conversation, found.tip, depths)
                watcher = SideReply(self._recorder, reading.request.dialect, subject, as_turn)
                return Forwarding(_read_only(reading, found, is_side=True), watcher)
            case FlattenedSide() as side:
                return await self._flattened(reading, side)

    async def _flattened(self, reading: Reading, side: FlattenedSide) -> Forwarding:
        watcher = None
        for source in side.sources[:1]:
            subject = self._subject(source.conversation, source.newest, source.depths)
            watcher = SideReply(self._recorder, reading.request.dialect, subject)
        body = await flattened.redact(reading.request, side.sources, side.receipts)
        return Forwarding(body, watcher)

    def _subject(self, conversation: Conversation, newest: Node, depths: Iterable[int]) -> Subject:
        tracked = self._library.tracking(conversation)
        return Subject(tracked, newest, references.spans(depths), len(conversation.edits))

    async def _late_turn(self, reading: Reading) -> Exchange:
        return self._exchange(reading, await self._library.locate(reading.history))

    async def _turn(self, reading: Reading, found: Alignment | None) -> Forwarding:
        idle = time.time() - found.conversation.active_at if found else time.time()
        exchange = self._exchange(reading, found)
        if command := typed.command_in(reading.request, exchange.wrappings):
            return Forwarding(answer=await exchange.answer_itself(command))
        config = self._config.last_good()
        if config.gateway_may_clear:
            await exchange.clear_if_asked()
        tracked, request, path, placed = (
            exchange.tracked,
            reading.request,
            exchange.path,
            exchange.placed,
        )
        await tracked.route.index_ahead(path, placed.nodes, exchange.log, config)
        routed = tracked.route(request, path, placed.nodes, exchange.log, config, idle)
        exchange.projected = tracked.project(
            request, placed.nodes, routed, rewritten=placed.rewritten, path=path
        )
        return Forwarding(exchange.projected.body, exchange)

    def _exchange(self, reading: Reading, found: Alignment | None) -> Exchange:
        """Add what is new in a turn to its conversation."""
        history, library = reading.history, self._library
        if found and forking.is_fork(history, found):
            found = forking.fork(library, reading, found)
        tracked = library.tracking(found.conversation) if found else library.start()
        conversation = tracked.conversation
        placed, head = (found.placed, found.tip) if found else (Placed([], []), None)
        fresh = []
        for message in history.messages[len(placed.nodes) :]:
            known = conversation.child(head, message)
            head = known or conversation.add(head, message)
            placed.nodes.append(head)
            if known is None:
                fresh.append(head)
                tracked.unsaved.nodes[head.id] = head
        assert head is not None
        placed.messages = history.messages
        if found:
            _keep_variants(tracked, found, reading.request.dialect)
        placement.remember(conversation, placed)
        _note_echoes(fresh, reading.systems)
        tracked.revive(history.messages, placed.nodes)
        tracked.frame_before, tracked.frame = tracked.frame, reading.frame
        conversation.move_head(head, history.session)
        conversation.note_use(time.time())
        path = list(filter(None, placed.nodes)) if placed.exact else head.path()
        log = conversation.log_on(path, history.session, history.receipts)
        return Exchange(self._recorder, tracked, reading, path, placed, fresh, log)


def _keep_variants(tracked: Tracked, found: Alignment, dialect: Dialect) -> None:
    """So that a changed message is known again, and goes when the one that it stands for does."""
    for node, block in placement.new_variants(found.conversation, found.placed, found.matches):
        message = dialect.message(dialect.encode_changed(Message(node.message.role, (block,))))
        if variant := found.conversation.add_aside(node, message):
            tracked.unsaved.nodes[variant.id] = variant


def _note_echoes(fresh: Sequence[Node], systems: Sequence[str]) -> None:
    for node in fresh:
        if node.message.is_prompt and (text := node.message.text_of(Kind.USER).strip(" \n.!")):
            node.echoes_system = any(text in system for system in systems)


def _read_only(reading: Reading, found: Alignment, *, is_side: bool) -> bytes | None:
    """A request that is projected but adds nothing to the conversation."""
    history, conversation, tip = reading.history, found.conversation, found.tip
    assert tip is not None
    # A side request may hold only the older messages. It then looks like a rewind, but is none.
    path = (conversation.newest_below(tip, history.session) if is_side else tip).path()
    log_on = conversation.log_between_turns if is_side else conversation.log_on
    own = log_on(path, history.session, history.receipts)
    log = routing.held(conversation, path, own)
    nodes = found.nodes + [None] * (len(history.messages) - len(found.nodes))
    return projected(
        reading.request,
        nodes,
        conversation,
        log,
        keep_prompt=not is_side,
        rewritten=found.placed.rewritten,
        path=path,
    ).body
