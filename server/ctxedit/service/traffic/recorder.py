"""The gateway's writes. They run beside the requests, and outlive the one that they are about."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from ctxedit.dialects import wire
from ctxedit.dialects.base import Request
from ctxedit.dialects.reader import RequestReader
from ctxedit.errors import CtxeditError, unexpected
from ctxedit.service.repository import Repository
from ctxedit.store import missed, requests, search
from ctxedit.store.requests import Latest

logger = logging.getLogger(__name__)

# Long enough to gather a burst of requests into one write; short enough for the editor.
SOON_SECONDS = 0.2
_IDLE_SECONDS = 5
_REPEAT_SECONDS = 60
_MOST_WRITES = 8
# In bytes: the most that unwritten requests may hold, if each is the size of the new one.
_MOST_HELD = 6 * 2**20
_KEEP_UP_SECONDS = 0.25

# A body can carry keys for servers that the provider is to call, also in their URLs.
_CREDENTIALS = (
    "api_key",
    "apiKey",
    "authConfig",
    "authentication",
    "authorization",
    "authorization_token",
    "headers",
    "server_url",
    "url",
)
_SCHEMA_KEYS = ("properties", "$defs", "definitions")
_WITHHELD = "[not stored]"


class Recorder:
    """Runs the gateway's writes as tasks of their own, so that no request waits for the disk."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        # The oldest first, which is the order in which they get the store.
        self._writes: dict[asyncio.Task[CtxeditError | None], None] = {}
        self._latest: dict[str, tuple[Request, str, bytes | None]] = {}
        self._timer: asyncio.TimerHandle | None = None
        # For each exchange in progress, what writes down how far it has got.
        self.in_progress: set[Callable[[], None]] = set()
        self._indexer: asyncio.Task[CtxeditError | None] | None = None
        self._is_idle = True
        self._warned: dict[str, float] = {}

    def write(self, work: Callable[[], Awaitable[None]]) -> asyncio.Task[CtxeditError | None]:
        """The task gives its failure, which has been logged, and does not raise it."""
        task = asyncio.create_task(self._attempt(work))
        self._writes[task] = None
        task.add_done_callback(self._writes.pop)
        self._is_idle = False
        if self._indexer is None or self._indexer.done():
            self._indexer = asyncio.create_task(self._attempt(self._index_when_idle))
        return task

    async def commit(self, work: Callable[[], Awaitable[None]]) -> None:
        """Wait for a write. It goes on even if the host goes away."""
        if failure := await asyncio.shield(self.write(work)):
            raise failure

    async def keep_up(self, size: int) -> None:
        """Slow a flood of requests down to the store's pace, as each unwritten one holds memory."""
        if self.is_behind and len(self._writes) * size > _MOST_HELD:
            last_too_many = list(self._writes)[-max(_MOST_WRITES, _MOST_HELD // size) - 1]
            # Never for long: a locked store must not hold chats up.
            await asyncio.wait([last_too_many], timeout=_KEEP_UP_SECONDS)

    @property
    def is_behind(self) -> bool:
        return len(self._writes) > _MOST_WRITES

    def note_missed(self) -> None:
        missed.note(self.repository.database.path.parent)

    def warn(self, problem: object) -> None:
        """A lasting problem comes up with every request, and must not fill the log."""
        text, now = str(problem), time.monotonic()
        if now >= self._warned.get(text, now):
            self._warned[text] = now + _REPEAT_SECONDS
            logger.warning("%s", text)

    def keep_latest(
        self, conversation: str, request: Request, path: str, sent: bytes | None
    ) -> None:
        """Store a chat's latest request whole, soon. A newer one meanwhile takes its place."""
        self._latest[conversation] = request, path, sent
        if len(self._latest) >= _MOST_WRITES:
            self._write_latest_now()
        elif self._timer is None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(SOON_SECONDS, self._write_latest_now)

    async def settle(self) -> None:
        """Wait until all that has been seen is in the store."""
        for save in self.in_progress:
            save()
        self._write_latest_now()
        if self._writes:
            # Unlike `gather`, this does not cancel them when the caller goes away.
            await asyncio.wait(self._writes)

    async def finish(self) -> None:
        await self.settle()
        if self._indexer:
            self._indexer.cancel()
            await asyncio.wait([self._indexer])

    def _write_latest_now(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._latest:
            self.write(self._write_latest)

    async def _write_latest(self) -> None:
        due, self._latest = self._latest, {}
        if due:
            latest = {conversation: _to_keep(*each) for conversation, each in due.items()}
            await requests.keep_latest(self.repository.database, latest)

    async def _index_when_idle(self) -> None:
        while not self._is_idle or await search.index_some(self.repository.database):
            if not self._is_idle:
                self._is_idle = True
                await asyncio.sleep(_IDLE_SECONDS)

    async def _attempt(self, work: Callable[[], Awaitable[None]]) -> CtxeditError | None:
        try:
            await work()
        except CtxeditError as error:
            self.warn(error)
            return error
        except Exception as error:
            return unexpected(error)
        return None


def _to_keep(request: Request, path: str, sent: bytes | None) -> Latest:
    received = _without_credentials(request)
    if sent and received is not request.body:
        projected = RequestReader().read(request.dialect, sent)
        sent = _without_credentials(projected) if projected else None
    return Latest(request.dialect.name, path, received, sent)


def _is_schema(value: Any) -> bool:
    """The schema of a tool's arguments or of an answer. It may describe a `url`, but holds none."""
    return isinstance(value, dict) and (
        str(value.get("type")).lower() == "object" or not value.keys().isdisjoint(_SCHEMA_KEYS)
    )


def _without_credentials(request: Request) -> bytes:
    def clean(value: Any, key: str = "") -> Any:
        if key in _CREDENTIALS:
            return _WITHHELD
        if _is_schema(value):
            return value
        if isinstance(value, dict):
            return {name: clean(inner, name) for name, inner in value.items()}
        return list(map(clean, value)) if isinstance(value, list) else value

    body = request.body
    for name, (start, stop) in sorted(request.spans.items(), key=lambda pair: -pair[1][0]):
        is_suspect = name != request.dialect.key and (
            name in _CREDENTIALS
            or any(body.find(f'"{k}"'.encode(), start, stop) >= 0 for k in _CREDENTIALS)
        )
        if is_suspect and (cleaned := clean(value := wire.loads(body[start:stop]), name)) != value:
            body = body[:start] + wire.dumps(cleaned) + body[stop:]
    return body
