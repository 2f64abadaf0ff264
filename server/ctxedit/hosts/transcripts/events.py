"""A transcript as a stream of events, for adding up what a chat cost.

`Transcript` is one branch of a chat, held whole. This is every request that was made, on any
branch, in the order of the file, and only the newest is held.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.hosts.transcripts.base import SearchHints

# A request may still be added to until the next begins, or this many events have followed it.
_MOST_HELD = 1000
# A count, or a time in seconds, beyond these is damage.
_MOST_TOKENS = _LATEST = 10**10


@dataclass(frozen=True)
class Usage:
    """The provider's counts for one request."""

    # The whole prompt, with what was read from the cache or written to it.
    input: int
    # With the reasoning.
    output: int
    cached: int = 0
    written: int = 0
    # The part of `written` that the cache keeps for an hour.
    written_long: int = 0
    reasoning: int = 0

    def __post_init__(self) -> None:
        if self.cached + self.written > self.input or self.written_long > self.written:
            raise ValueError("a part is larger than the whole")


@dataclass
class Request:
    """One request to a model, with its reply."""

    id: str
    at: float | None
    model: str
    # None if the host recorded none.
    usage: Usage | None = None
    reply: list[Block] = field(default_factory=list)
    # It is about the chat but no turn of it, such as the request for a summary.
    is_side: bool = False
    # The host copied the reply from another chat, without its usage.
    is_copy: bool = False
    # What is the same in every file that holds a copy of it, as forks do. Empty: the id is.
    key: str = ""
    upstream: str = ""


@dataclass(frozen=True)
class Added:
    """Something other than a reply joined the context."""

    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Compacted:
    """The host put a summary in the place of the history."""


@dataclass(frozen=True)
class Rewound:
    """The chat went back to just after a request's reply. Empty: to its start."""

    request: str


@dataclass(frozen=True)
class Unknown:
    kind: str


Event = Request | Added | Compacted | Rewound | Unknown


class EventReader(ABC):
    """Turns the entries of one file into events. A host's `transcript.py` has one, as `Events`."""

    # The names of its files, as glob patterns.
    patterns: ClassVar[tuple[str, ...]] = ("*.jsonl",)

    def __init__(self, path: Path) -> None:
        # The project's folder.
        self.cwd = ""
        # The host's name for the provider that it is using, if it records one.
        self.upstream = ""
        self.is_delegated = False
        # It begins with a history that is in another file.
        self.inherits = False
        # The latest request, while it can still be added to.
        self.open: Request | None = None
        self._settled: list[Event] = []
        self._held: list[Event] = []
        self._latest = ""
        # For each place that the chat could go back to, the request before it.
        self._marks: dict[object, str] = {}

    @staticmethod
    @abstractmethod
    def folders(hints: SearchHints) -> Iterable[Path]:
        """Where the host keeps the transcripts of all projects."""

    @staticmethod
    @abstractmethod
    def recognises(entry: dict[str, Any]) -> bool:
        """Whether this host, and no other, writes such an entry."""

    @abstractmethod
    def read(self, entry: dict[str, Any]) -> None:
        """Take the next entry. One of the wrong shape raises one of `MALFORMED`."""

    def take(self, *, is_end: bool = False) -> list[Event]:
        """The events that no later entry can change."""
        if is_end or len(self._held) > _MOST_HELD:
            self._settle()
        events, self._settled = self._settled, []
        return events

    def begin(self, request: Request) -> Request:
        self._settle()
        self.open, self._latest = request, request.id
        request.upstream = self.upstream
        self._held.append(request)
        return request

    def emit(self, event: Event) -> None:
        self._held.append(event)

    def add(self, message: Message, kind: Kind | None = None) -> None:
        """`kind`: what its text is, where the host's entry says so."""
        kind = Kind.STANDING if message.role is Role.SYSTEM else kind
        self.emit(Added(tuple(Block(kind, b.text) if kind else b for b in message.blocks)))

    def side(self, id: str, at: float | None, model: str, usage: Usage | None) -> None:
        if usage:
            self.emit(Request(id, at, model, usage, is_side=True, upstream=self.upstream))

    def compact(self) -> None:
        self._marks.clear()
        self.emit(Compacted())

    def mark(self, place: object) -> None:
        self._marks[place] = self._latest

    def go_to(self, place: object) -> None:
        if (request := self._marks.get(place, self._latest)) != self._latest:
            self._latest = request
            self.emit(Rewound(request))

    def _settle(self) -> None:
        self._settled += self._held
        self._held, self.open = [], None


def counts(usage: dict[str, Any] | None, *keys: str) -> list[int]:
    """Numbers of tokens. One that is missing is 0."""
    values = [(usage or {}).get(key) or 0 for key in keys]
    if not all(type(value) in (int, float) and 0 <= value < _MOST_TOKENS for value in values):
        raise ValueError("not a number of tokens")
    return [int(value) for value in values]


def time_of(entry: dict[str, Any]) -> float | None:
    try:
        at = datetime.fromisoformat(entry["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError, OverflowError, OSError):
        return None
    return at if 0 < at < _LATEST else None
