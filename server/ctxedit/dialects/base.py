"""What a dialect provides, and the parts that all share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby
from typing import Any, ClassVar, TypeVar
from urllib.parse import unquote

from ctxedit.core import notes
from ctxedit.core.gap_repair import Projection
from ctxedit.core.messages import Block, Kind, Message, Role, digest
from ctxedit.core.reasoning import PrefixHashes
from ctxedit.dialects import wire
from ctxedit.dialects.wire import Json
from ctxedit.hosts import quirks

# What reading a body of the wrong shape raises.
MALFORMED = (ValueError, TypeError, KeyError, IndexError, AttributeError, RecursionError)
# Follows the dialect's name in a message that `Dialect.output` has read.
AS_OUTPUT = "/output"

_MODEL_IN_PATH = re.compile(r"[mM]odels/([^/]+):\w+/?$")
# A field with one of these values counts as left out.
EMPTY = re.compile(rb'null|""|\[\s*\]|{\s*}')
_TEXT_KINDS = {Role.SYSTEM: Kind.STANDING, Role.ASSISTANT: Kind.ANSWER}
_T = TypeVar("_T")

# Where a value lies in a body.
Span = tuple[int, int]


class Purpose(Enum):
    CHAT = auto()
    COUNT = auto()
    # The provider makes something to stand for the messages: a summary, or a cache.
    COMPACT = auto()
    # A plain completion. It is never a turn, but hosts use it for side requests.
    PROMPT = auto()


@dataclass(frozen=True)
class Call:
    """A tool call that the model has finished writing."""

    id: str
    name: str
    arguments: str
    # The id of the output item that holds it, where that differs.
    item_id: str = ""

    def __post_init__(self) -> None:
        _require_text(self.id, self.name, self.arguments, self.item_id)
        object.__setattr__(self, "arguments", wire.well_formed(self.arguments))


@dataclass
class Usage:
    # All of the prompt, cached or not.
    input: int | None = None
    cached: int | None = None
    output: int | None = None
    # Put in the cache, where the provider charges for that.
    written: int | None = None


class Reply(ABC):
    """A model's reply, put together from a stream's events or from one whole body."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.usage = Usage()
        # The host has all that it needs to send its next request.
        self.done = False

    @abstractmethod
    def feed(self, event: Json) -> None:
        """Take an event. A call joins `calls` no later than a host could act on it."""

    @abstractmethod
    def items(self) -> list[Json]:
        """The reply so far, as the messages that a host would send back."""


@dataclass(slots=True)
class Request:
    """A body that has been read: its messages, and where each field lies in its bytes."""

    dialect: "Dialect"
    # Not always the host's bytes: a BOM and repeated keys are gone.
    body: bytes
    messages: list[Message]
    # The fields of an envelope count as the body's own.
    spans: dict[str, Span]
    envelope: str = ""
    # For a body that has one plain prompt and no messages: the field that holds it.
    prompt_key: str = ""

    @property
    def last(self) -> Message | None:
        """The last message, not counting system messages."""
        return next((m for m in reversed(self.messages) if m.role is not Role.SYSTEM), None)

    def field(self, name: str) -> Any:
        span = self.spans.get(name)
        return wire.loads(self.body[span[0] : span[1]]) if span else None

    def has(self, name: str) -> bool:
        return name in self.spans and not EMPTY.fullmatch(self.body, *self.spans[name])

    def rebuilt(self, items: Iterable[bytes], fields: Mapping[str, Any]) -> bytes:
        """The body with other messages, and other values for some fields. None drops a field."""
        fields = {k: value for k, value in fields.items() if value is not None or k in self.spans}
        if any(value is None or name not in self.spans for name, value in fields.items()):
            document = wire.loads_exact(self.rebuilt(items, {}))
            holder = document[self.envelope] if self.envelope else document
            holder.update(fields)
            for name in [name for name, value in fields.items() if value is None]:
                del holder[name]
            return wire.dumps(document)
        values = {name: [wire.dumps(value)] for name, value in fields.items()}
        # Joined once only, with all the rest: each copy of a long chat counts.
        listed = list(items)
        separated = [b","] * (2 * len(listed) - 1)
        separated[::2] = listed
        values[self.dialect.key] = [b"[", *separated, b"]"]
        body, position = memoryview(self.body), 0
        parts: list[bytes | memoryview] = []
        for name in sorted(values, key=self.spans.__getitem__):
            parts += [body[position : self.spans[name][0]], *values[name]]
            position = self.spans[name][1]
        return b"".join([*parts, body[position:]])


class Dialect(ABC):
    """One provider's wire format: how to read and write its messages, and follow its replies.

    It holds no state, so one instance serves every request.
    """

    name: ClassVar[str]
    routes: ClassVar[Mapping[str, Purpose]]
    # The field that holds the messages.
    key: ClassVar[str] = "messages"
    # Fields that hold one plain prompt, in a body with no messages.
    prompt_keys: ClassVar[tuple[str, ...]] = ()
    # Fields that may hold the real request, where the body has no such field itself.
    envelopes: ClassVar[tuple[str, ...]] = ()
    # For a fault of ctxedit's own that trying again will not mend.
    unavailable: ClassVar[int] = 503
    # Some hosts of this dialect give a tool's output to the model as a system message.
    has_system_outputs: ClassVar[bool] = False

    @abstractmethod
    def read(self, item: Json) -> tuple[Role, list[Block]]:
        """A message's blocks. Slots are the dialect's own, to find its parts again in `write`."""

    @abstractmethod
    def write(self, message: Message, item: Json | None) -> list[Json]:
        """A changed message, given the item that it was read from; or a new one, given None."""

    @abstractmethod
    def reply(self) -> Reply: ...

    @abstractmethod
    def answer(self, request: Request, path: str, text: str) -> tuple[str, bytes]:
        """The content type and body of a reply that ctxedit gives in the model's place.

        `path` comes with its query string, which may choose the framing.
        """

    @abstractmethod
    def error(self, status: int, message: str) -> Json: ...

    def serves(self, path: str) -> bool:
        """Whether a path that ends like one of `routes` is this dialect's."""
        return True

    def lone_item(self, value: Any) -> Json | None:
        """The message that a value stands for, where the dialect takes one in place of a list."""
        return None

    def system_texts(self, request: Request) -> list[str]:
        """The system prompt, where it stands outside the messages."""
        return []

    def has_tools(self, request: Request) -> bool:
        return request.has("tools")

    def model(self, request: Request, path: str) -> str:
        found = _MODEL_IN_PATH.search(unquote(path.partition("?")[0]))
        return found[1] if found else str(request.field("model") or "")

    def session(self, request: Request) -> str:
        """A name for the chat that the body gives."""
        return ""

    def remote_history(self, request: Request) -> str:
        """The field, if any, by which the request leans on history that the provider keeps."""
        return ""

    def asks_to_compact(self, request: Request) -> bool:
        """Whether the body makes a chat route's purpose `Purpose.COMPACT`."""
        return False

    def mend(self, request: Request, projection: Projection, hashes: PrefixHashes) -> Json:
        """Apply the provider's own rules to a projection, in place. Returns the changed fields."""
        return {}

    def encode(self, request: Request, projection: Projection) -> list[bytes]:
        return [self.bytes_of(message) for message in projection.messages]

    def completed(self, request: Request) -> bytes:
        """The body of a request that was built from stored replies, with what they lack."""
        return request.body

    def bytes_of(self, message: Message) -> bytes:
        """The host's own, unless ctxedit made or changed the message."""
        return message.raw or self.encode_changed(message)

    def encode_changed(self, message: Message) -> bytes:
        item = wire.loads_exact(message.source.raw) if message.source else None
        return b",".join(map(wire.dumps, self.write(message, item)))

    def message(self, raw: bytes) -> Message:
        role, blocks = self.read(wire.loads(raw))
        for block in blocks:
            _require_text(block.text, block.call_id, block.name, block.signature, block.identity)
        if role is Role.USER:
            blocks = [*quirks.sort_user_text(blocks), *quirks.standing_in_results(blocks)]
        return Message(role, tuple(blocks), raw, self.name)

    def output(self, raw: bytes) -> Message:
        """A system message that is no instruction but a tool's output, and so part of the chat."""
        blocks = (
            replace(b, kind=Kind.RESULT) if b.kind is Kind.STANDING else b
            for b in self.message(raw).blocks
        )
        return Message(Role.USER, tuple(blocks), raw, self.name + AS_OUTPUT)


def _require_text(*values: object) -> None:
    for value in values:
        if not isinstance(value, str):
            raise TypeError(f"expected a string, not {type(value).__name__}")


def without(mapping: Mapping[str, _T], *keys: str) -> dict[str, _T]:
    return {key: value for key, value in mapping.items() if key not in keys}


def count(usage: Any, *path: str) -> int | None:
    """A number of tokens, if the provider has given one there."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return usage if type(usage) is int and 0 <= usage < 2**32 else None


def pairing_id(call_id: str | None) -> str:
    """An id that pairs a call with its result, but is too short to be what either is known by.

    For dialects in which ids are optional: hosts drop the model's and make up their own, so a
    message must be recognised without them.
    """
    return f"{digest(call_id) & 0xFFFFFFFF:08x}" if call_id else ""


def text_block(role: Role, text: str, slot: int) -> list[Block]:
    _require_text(text)
    return [Block(_TEXT_KINDS.get(role, Kind.USER), text, slot)] if text else []


def opaque_block(kind: Kind, label: object, payload: object, slot: int) -> Block:
    return Block(kind, f"[{label}]", slot, identity=str(digest(wire.text_of(payload))))


def flatten(content: Any) -> str:
    """The text of a string or of a list of parts, with a label for each part that has none."""
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        return wire.text_of(content)
    return "\n".join(
        part if isinstance(part, str) else part.get("text", f"[{part.get('type')}]")
        for part in content
    )


@dataclass(frozen=True)
class Piece:
    """The blocks of a changed message that share a slot."""

    slot: int | None
    blocks: Sequence[Block]
    # The blocks that the host's message has in that slot.
    before: Sequence[Block] = ()

    @property
    def is_changed(self) -> bool:
        return self.blocks != self.before

    @property
    def kind(self) -> Kind:
        return self.blocks[0].kind

    @property
    def text(self) -> str:
        text = "".join(block.text for block in self.blocks)
        # Providers refuse a blank text block.
        return text if text.strip() or self.kind in (Kind.CALL, Kind.RESULT) else notes.REMOVED

    @property
    def added(self) -> str:
        """The text that was put after the old, if that is the only change. Images can stay then."""
        opening = "".join(block.text for block in self.before) + "\n\n"
        return self.text.removeprefix(opening) if self.text.startswith(opening) else ""

    @property
    def arguments(self) -> Any:
        """A call's text, for dialects that want an object."""
        return wire.loads(wire.well_formed(self.text or "{}").encode())


def pieces(message: Message) -> Iterator[Piece]:
    before = message.source.blocks if message.source else ()
    for slot, group in groupby(message.blocks, key=lambda block: block.slot):
        blocks = list(group)
        if slot is None:
            yield from (Piece(None, [block]) for block in blocks)
        else:
            yield Piece(slot, blocks, [block for block in before if block.slot == slot])


def rewrite_content(
    content: Any, kept: Sequence[Piece], change: Callable[[Json | None, Piece], Json]
) -> Any:
    """Content after a change. A string stays a string: some servers take nothing else."""
    if isinstance(content, list):
        return [
            change(None if piece.slot is None else content[piece.slot], piece)
            if piece.slot is None or piece.is_changed
            else content[piece.slot]
            for piece in kept
        ]
    return "\n\n".join(piece.text for piece in kept)
