"""A request on its way to the provider: recognise its chat, and apply the edits in force."""

import time
from dataclasses import dataclass, replace
from functools import partial

import anyio

from ctxedit.config import ConfigFile
from ctxedit.core.alignment import Alignment
from ctxedit.core.edits import Edit
from ctxedit.dialects.base import MALFORMED, Dialect, Purpose, Request
from ctxedit.dialects.reader import RequestReader
from ctxedit.errors import CtxeditError, unexpected
from ctxedit.hosts import registry
from ctxedit.hosts.quirks import Side
from ctxedit.service import deferred, typed
from ctxedit.service.backends.stored import Stored
from ctxedit.service.projecting import Projected, projected
from ctxedit.service.repository import Repository
from ctxedit.service.results import Effect
from ctxedit.service.traffic import flattened, outage
from ctxedit.service.traffic.adoption import Adoption
from ctxedit.service.traffic.exchange import Exchange
from ctxedit.service.traffic.incoming import LARGE_BYTES, Incoming
from ctxedit.service.traffic.recognition import (
    FlattenedSide,
    Reading,
    StructuredSide,
    Turn,
    recognise,
)
from ctxedit.service.traffic.recorder import Recorder
from ctxedit.service.traffic.side_reply import SideReply, Watcher
from ctxedit.service.traffic.tool_calls import Offer
from ctxedit.service.traffic.turn import RecordedTurn, record
from ctxedit.service.view import ConversationView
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

    def __init__(self, repository: Repository, recorder: Recorder, config: ConfigFile) -> None:
        self._config = config
        self._repository = repository
        self._recorder = recorder
        self._adoption = Adoption(repository)
        self._reader = RequestReader()
        # A reader serves one thread at a time, so large bodies have one of their own.
        self._large_reader = RequestReader()
        self._one_at_a_time = anyio.CapacityLimiter(1)

    def has_any_edits(self) -> bool:
        """Whether any chat has an edit, or a clear that waits for it."""
        database = self._repository.database
        return bool(database.index.confirmed() or deferred.waiting(database.path.parent))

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
        await self._adoption.make_due_clears(reading)
        try:
            await outage.require_nothing_lost(self._repository, reading)
            return await self._edited(reading)
        except StoreError as error:
            problem: CtxeditError = error
        except (CtxeditError, RecursionError):
            raise
        except Exception as error:
            problem = unexpected(error)
        self._recorder.warn(problem)
        await outage.require_unedited(self._repository, reading, problem)
        self._recorder.note_missed()
        return Forwarding()

    async def _read(self, dialect: Dialect, body: bytes) -> Request | None:
        if len(body) < LARGE_BYTES:
            return self._reader.read(dialect, body, or_prompt=True)
        reading = partial(self._large_reader.read, dialect, body, or_prompt=True)
        return await anyio.to_thread.run_sync(reading, limiter=self._one_at_a_time)

    async def _edited(self, reading: Reading) -> Forwarding:
        is_chat = reading.incoming.purpose is Purpose.CHAT
        recognised = await recognise(self._repository, reading)
        self._adoption.require_no_waiting_clear(reading, recognised)
        match recognised:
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
                chat, depths = found.conversation, range(found.tip.depth + 1)
                watcher = SideReply(self._recorder, reading, chat, found.tip, depths, as_turn)
                return Forwarding(_read_only(reading, found, is_side=True), watcher)
            case FlattenedSide() as side:
                return await self._flattened(reading, side)

    async def _flattened(self, reading: Reading, side: FlattenedSide) -> Forwarding:
        if not side.sources:
            return Forwarding()
        request, first = reading.request, side.sources[0]
        body = await flattened.redact(request, side.sources, side.receipts)
        if request.prompt_key:  # No dialect can follow its reply.
            return Forwarding(body)
        watcher = SideReply(self._recorder, reading, first.conversation, first.newest, first.depths)
        return Forwarding(body, watcher)

    async def _late_turn(self, reading: Reading) -> Exchange:
        """Record a request that was sent as a side request, and has proved to be a turn."""
        turn = record(self._repository, reading, await self._repository.locate(reading.history))
        return Exchange(self._recorder, turn, Projected())

    async def _turn(self, reading: Reading, found: Alignment | None) -> Forwarding:
        idle = time.time() - found.conversation.active_at if found else time.time()
        turn, request = record(self._repository, reading, found), reading.request
        if command := typed.command_in(request, lambda: turn.detailed.wrappings):
            if command == "context":
                await self._recorder.settle()
            text, edit = await typed.run(command, self._backend(turn))
            if text:
                return Forwarding(answer=await self._answer(turn, text, edit))
            turn = turn.with_edit(edit)
            await self._repository.catch_up()
        config = self._config.last_good()
        if config.gateway_may_clear and not command and not Offer(reading).is_made:
            turn = turn.with_edit(await typed.clear_if_asked(self._backend(turn)))
            await self._repository.catch_up()
        router = turn.cached.router
        await router.index_ahead(turn.view, config)
        route = router.route(turn.view, request, config, idle)
        if route and route is not turn.view.route:
            turn.view.conversation.add_route(route)
        sent = turn.cached.project(turn.view.with_route(route), request, turn.placed)
        return Forwarding(sent.body, Exchange(self._recorder, turn, sent))

    async def _answer(self, turn: RecordedTurn, text: str, edit: Edit | None) -> tuple[str, bytes]:
        """Answer a typed command in the model's place."""
        request = turn.reading.request
        content_type, body = request.dialect.answer(request, turn.reading.incoming.path, text)
        await Exchange(self._recorder, turn.with_edit(edit), Projected()).watch(body)
        # An edit holds from this answer on, so the answer has to be stored before it is given.
        save = partial(self._repository.save, turn.cached)
        if edit:
            await self._recorder.commit(save)
        else:
            self._recorder.write(save)
        return content_type, body

    def _backend(self, turn: RecordedTurn) -> Stored:
        return Stored(self._repository, turn.detailed, Effect.LIVE)


def _read_only(reading: Reading, found: Alignment, *, is_side: bool) -> bytes | None:
    """A request that is projected but adds nothing to the conversation."""
    history, conversation, tip = reading.history, found.conversation, found.tip
    assert tip is not None
    # A side request may hold only the older messages. It then looks like a rewind, but is none.
    path = (conversation.newest_below(tip, history.session) if is_side else tip).path()
    view = ConversationView.of(
        conversation, path, history.session, history.receipts, busy=not is_side
    )
    if is_side and view.busy and any(edit.queued for edit in view.entries):
        client = reading.incoming.headers.get("user-agent", "")
        view = replace(view, busy=not registry.was_interrupted(client, history.session))
    placed = replace(found.placed, messages=history.messages)
    return projected(view, reading.request, placed, keep_prompt=not is_side).body
