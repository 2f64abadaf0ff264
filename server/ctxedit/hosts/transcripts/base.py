"""What a reader is given, what it returns, and the parts that all readers share."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from ctxedit.core.messages import Kind, Message
from ctxedit.dialects import DIALECTS, wire
from ctxedit.dialects.base import MALFORMED
from ctxedit.dialects.wire import Json
from ctxedit.hosts.host import Environment


@dataclass
class SearchHints(Environment):
    """What a host tells its MCP server, on purpose or not."""

    meta: Mapping[str, object] = field(default_factory=dict)
    call_ids: tuple[str, ...] = ()


@dataclass
class Transcript:
    """One branch of a chat.

    It keeps what the host has compacted away, so search still finds that, and references keep
    their meaning.
    """

    # The messages that have a reference.
    messages: list[Message] = field(default_factory=list)
    # The indexes of those that the host no longer sends.
    dropped: set[int] = field(default_factory=set)
    # By index: a prompt that was never answered, and which the host merged into that message.
    unanswered: dict[int, Message] = field(default_factory=dict)
    # It holds the very id that the host passed with the call.
    has_call_id: bool = False
    # A sub-agent's: what stands in the user's place was written by a model.
    is_delegated: bool = False
    # How many messages came before the last entry that could not be read.
    _gap: int = 0

    def add(self, message: Message, *, dropped: bool = False) -> None:
        if message.numbered and message.blocks:
            if dropped:
                self.dropped.add(len(self.messages))
            self.messages.append(not_typed(message) if self.is_delegated else message)

    def merge(self, message: Message, *, dropped: bool = False) -> None:
        """Add a message for a host that joins neighbours of one role."""
        if not self.messages or self.messages[-1].role is not message.role:
            self.add(message, dropped=dropped)
            return
        last = self.messages.pop()
        self.dropped.discard(len(self.messages))
        if last.is_prompt and message.is_prompt:
            self.unanswered[len(self.messages)] = last
        self.add(last.with_blocks(last.blocks + message.blocks), dropped=dropped)

    def remove(self, start: int, stop: int) -> None:
        """Take out a range of messages, as if they had never been sent."""

        def moved(index: int) -> int:
            return index if index < start else max(start, index - (stop - start))

        del self.messages[start:stop]
        gone = range(start, stop)
        self.dropped = {moved(index) for index in self.dropped if index not in gone}
        self.unanswered = {moved(i): m for i, m in self.unanswered.items() if i not in gone}
        self._gap = moved(self._gap)

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """Read on after an entry of the wrong shape, but remember that something is missing."""
        try:
            yield
        except MALFORMED:
            self._gap = len(self.messages)

    @property
    def has_latest_words(self) -> bool:
        """Whether no message of the user's can be missing after the last one that was read."""
        return self.is_delegated or any(m.is_prompt for m in self.messages[self._gap :])


class TranscriptReader(Protocol):
    def files(self, hints: SearchHints) -> Iterable[Path]: ...

    def read(self, path: Path, hints: SearchHints) -> Transcript | None:
        """None if it is not the caller's, or not yet."""


def entries(data: bytes) -> Iterator[Json]:
    """The objects of a JSON Lines file. A damaged line is an empty one.

    A last line that is still being written is left for the next reading.
    """
    *lines, unfinished = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
    yield from (entry_in(line) for line in lines if line and not line.isspace())
    if last := entry_in(unfinished):
        yield last


def settings(path: Path) -> Json:
    with suppress(OSError):
        return entry_in(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    return {}


def branch(
    leaf: Json, by_id: Mapping[str, Json], parent_of: Callable[[Json], object]
) -> list[Json]:
    """From the root of a tree of entries down to a leaf. A missing parent or a loop ends it."""
    chain: dict[int, Json] = {}
    entry: Json | None = leaf
    while entry and id(entry) not in chain:
        chain[id(entry)] = entry
        entry = by_id.get(str(parent_of(entry)))
    return list(reversed(chain.values()))


def message_in(dialect: str, item: Json) -> Message:
    return DIALECTS[dialect].message(wire.dumps(item))


def not_typed(message: Message) -> Message:
    """The same text, which search finds but the guard does not take for the user's words."""
    return message.with_blocks(
        replace(block, kind=Kind.ATTACHMENT) if block.kind is Kind.USER else block
        for block in message.blocks
    )


def entry_in(line: bytes) -> Json:
    """Empty if the line is damaged."""
    try:
        value = wire.loads(line)
    except MALFORMED:
        return {}
    return value if isinstance(value, dict) else {}
