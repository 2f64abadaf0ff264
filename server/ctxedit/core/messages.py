"""A message as blocks, whatever its dialect, and what it is recognised by.

Hosts rewrite their own history, so a fingerprint leaves out all that they are known to change:
cache markers, strings against block lists, white space, reminders, standing instructions,
reasoning, and the text of a result whose call has an id of its own. That is enough while a host
only adds to its history. Where it rewrites more, each block is known by its `Identity`.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import NamedTuple

import xxhash

from ctxedit.core import markers


class Role(StrEnum):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


class Kind(StrEnum):
    USER = "user"
    ANSWER = "answer"
    REASONING = "reasoning"
    CALL = "call"
    RESULT = "result"
    MEDIA = "media"
    # What a host adds: lasting instructions, a remark for one turn, a file, its own summary.
    STANDING = "standing"
    REMINDER = "reminder"
    ATTACHMENT = "attachment"
    SUMMARY = "summary"
    # A block type that ctxedit does not know, or a tool that the provider ran itself.
    OTHER = "other"


# A message with nothing but these comes and goes, so it has no reference.
PASSING = frozenset({Kind.REASONING, Kind.REMINDER})
_UNSTABLE = PASSING | {Kind.STANDING, Kind.ATTACHMENT}
# A host without tool calls of its own hands a tool's result to the model as a user's text.
CARRY_RECEIPTS = frozenset({Kind.RESULT, Kind.USER, Kind.OTHER})
_MAY_BE_OURS = frozenset({Kind.CALL, Kind.ANSWER})
_HAVE_CALL_IDS = frozenset({Kind.CALL, Kind.RESULT})

# Hosts still move cache markers about in this many messages at the end of a request.
UNSETTLED = 4


@dataclass(frozen=True, slots=True)
class Block:
    """One part of a message, such as a text, a tool call or its result. Edits name blocks."""

    kind: Kind
    # For a call, its arguments. For media, a short description.
    text: str = ""
    # Where the dialect found it; blocks cut from one string share a slot. None: added by ctxedit.
    slot: int | None = None
    call_id: str = ""
    name: str = ""
    # The signature of reasoning that the provider binds to everything before it.
    signature: str = ""
    # Tells apart blocks whose text does not: a digest of an image, say.
    identity: str = ""
    # The deferred tools that a result makes usable, with spaces between them.
    loads: str = ""

    def with_text(self, text: str) -> "Block":
        return self if text == self.text else replace(self, text=text)

    @property
    def is_own_report(self) -> bool:
        """Whether this is ctxedit's answer to a typed command, with an excerpt in it."""
        is_own = self.kind is Kind.ANSWER and self.text.startswith(markers.TYPED_ANSWER)
        return is_own and markers.EXCERPT in self.text

    @property
    def may_be_ours(self) -> bool:
        """Whether this may be a call to one of ctxedit's tools, also one written as plain text."""
        if self.kind is Kind.CALL:
            return bool(markers.tool_named(self.name) or markers.tools_wrapped(self.text))
        return self.kind is Kind.ANSWER and bool(markers.tools_called_in(self.text))


class Identity(NamedTuple):
    """What a block is known by in any wire format, and in any message."""

    # Its index among the message's blocks.
    position: int
    kind: Kind
    content_key: int
    # For a call or result with an id of its own. It holds when the host trims the text.
    id_key: int
    # In characters, without white space.
    size: int


@dataclass(slots=True, eq=False, weakref_slot=True)
class Message:
    """A message of any dialect, as blocks. It keeps the host's bytes, to be sent on unchanged.

    Its content never changes: `with_blocks` gives a changed copy. Two are equal only if identical.
    """

    role: Role
    # After `shed`, what reads them again.
    _blocks: "tuple[Block, ...] | Parse"
    # The host's bytes and their dialect. Empty where ctxedit made or changed the message.
    raw: bytes = b""
    dialect: str = ""
    # The message that this one is a changed copy of.
    source: "Message | None" = None
    # Its text has been deleted from the store; see `skeleton`.
    purged: bool = False

    # Worked out once, since every request looks at every message.
    kinds: frozenset[Kind] = field(init=False)
    fingerprint: int = field(init=False)
    receipts: tuple[str, ...] = field(init=False)
    numbered: bool = field(init=False)
    by_model: bool = field(init=False)
    is_prompt: bool = field(init=False)
    has_ours: bool = field(init=False)
    is_signed: bool = field(init=False)
    loads_tools: bool = field(init=False)
    # Calls less results.
    opens: int = field(init=False)
    # Filled in by `tokens.of_messages`, which is never on a request's way out.
    tokens: int | None = field(init=False, default=None)
    # Filled in by `dialects.extras`: whether it has text in fields that ctxedit does not know.
    has_extras: bool | None = field(init=False, default=None)
    # Filled in by `dialects.cache_markers`: how many it has.
    cache_markers: int | None = field(init=False, default=None)
    _identities: tuple[Identity, ...] | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        # One plain loop: loading a long chat spends most of its time here.
        kinds: list[Kind] = []
        essences: list[str] = []
        in_results: list[str] = []
        self.receipts = ()
        self.has_ours = self.is_signed = self.loads_tools = False
        for block in self.blocks:
            kind = block.kind
            kinds.append(kind)
            essences.append(_essence(block))
            if kind in CARRY_RECEIPTS and (receipts := markers.receipts_in(block.text)):
                self.receipts += tuple(receipts)
                self.has_ours = True
                in_results += receipts if kind is Kind.RESULT else ()
            elif kind in _MAY_BE_OURS and (block.may_be_ours or block.is_own_report):
                self.has_ours = True
            if block.signature:
                self.is_signed = True
            if block.loads:
                self.loads_tools = True
        self.fingerprint = _hash("\0".join(filter(None, [self.role, *essences, *in_results])))
        self.opens = kinds.count(Kind.CALL) - kinds.count(Kind.RESULT)
        self.kinds, self.numbered, self.by_model, self.is_prompt = _traits(
            self.role, frozenset(kinds)
        )

    @property
    def blocks(self) -> tuple[Block, ...]:
        blocks = self._blocks
        if not isinstance(blocks, tuple):
            blocks = self._blocks = blocks(self.dialect, self.raw).blocks
        return blocks

    @property
    def identities(self) -> tuple[Identity, ...]:
        """For the blocks that a host sends again each time. Only a rewritten history needs them."""
        if self._identities is None:
            lasting = ((i, b) for i, b in enumerate(self.blocks) if b.kind not in _UNSTABLE)
            self._identities = tuple(_identity(*pair) for pair in lasting)
        return self._identities

    @property
    def is_shed(self) -> bool:
        return not isinstance(self._blocks, tuple)

    def shed(self, parse: "Parse") -> None:
        """Free the decoded text until it is next asked for. Recognising a message needs none."""
        if self.raw:
            self._blocks, self._identities = parse, None

    def with_blocks(self, blocks: Iterable[Block]) -> "Message":
        changed = tuple(blocks)
        if changed == self.blocks:
            return self
        return Message(self.role, changed, source=self.source or (self if self.raw else None))

    def addresses(self) -> list[str]:
        """A name for each block that stays true when reminders or reasoning come and go.

        Stored edits hold these, so a block must keep its name when it is read as another kind.
        """
        seen: Counter[Kind] = Counter()
        names = []
        for block in self.blocks:
            is_providers = block.kind is Kind.SUMMARY and self.role is Role.ASSISTANT
            kind = Kind.OTHER if is_providers else block.kind
            seen[kind] += 1
            mark = block.call_id if is_distinctive(block.call_id) else seen[kind]
            names.append(f"{kind}:{mark}")
        return names

    def by_address(self) -> dict[str, Block]:
        return dict(zip(self.addresses(), self.blocks, strict=True))

    def text_of(self, *kinds: Kind) -> str:
        return "\n".join(block.text for block in self.blocks if block.kind in kinds)


# From a dialect's name and a host's bytes.
Parse = Callable[[str, bytes], Message]


def answered_count(messages: Sequence[Message]) -> int:
    """How many messages there are up to the model's last. The rest are new in every turn."""
    return next((i + 1 for i in reversed(range(len(messages))) if messages[i].by_model), 0)


def loaded_tools(messages: Iterable[Message]) -> set[str]:
    """The deferred tools that searches in these messages have made usable."""
    blocks = (block for message in messages if message.loads_tools for block in message.blocks)
    return {name for block in blocks for name in block.loads.split()}


def is_distinctive(call_id: str) -> bool:
    """Whether an id names one call. Some servers send none, or `call_0` every time."""
    tail = call_id.replace("-", "_").replace(":", "_").rpartition("_")[2]
    return len(call_id) >= 9 and not (tail.isdigit() and len(tail) < 4)


def digest(*parts: object) -> int:
    """A stable hash that fits an SQLite integer."""
    return _hash("\0".join([str(part) for part in parts if part != ""]))


def _hash(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode("utf-8", "replace")) >> 1


def canonical_json(text: str) -> str:
    try:
        return json.dumps(json.loads(text or "{}", parse_float=_number), sort_keys=True)
    except (ValueError, RecursionError):
        return text


def leaves(value: object) -> Iterator[object]:
    """The strings, numbers and constants of a JSON value in order, however deep it is nested."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)
        else:
            yield value


def _number(text: str) -> float:
    """JavaScript hosts send `1.0` back as `1`."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _identity(position: int, block: Block) -> Identity:
    is_call = block.kind is Kind.CALL
    text = canonical_json(block.text) if is_call else "".join(block.text.split())
    content = digest(block.name, text) if is_call else digest(block.identity or text)
    has_id = block.kind in _HAVE_CALL_IDS and is_distinctive(block.call_id)
    # Twin chats can get different results from ctxedit for calls with the same id.
    id_key = digest(block.kind, block.call_id, *markers.receipts_in(block.text)) if has_id else 0
    return Identity(position, block.kind, content, id_key, len(text))


def _essence(block: Block) -> str:
    if block.kind in _UNSTABLE:
        return ""
    if block.kind in _HAVE_CALL_IDS and is_distinctive(block.call_id):
        return block.call_id
    if block.kind is Kind.CALL:
        return block.name + canonical_json(block.text)
    return block.identity or "".join(block.text.split())


@cache
def _traits(role: Role, kinds: frozenset[Kind]) -> tuple[frozenset[Kind], bool, bool, bool]:
    """A set of these kinds for all messages to share; `numbered`, `by_model` and `is_prompt`."""
    numbered = role is not Role.SYSTEM and not (kinds and kinds <= PASSING)
    by_model = numbered and (role is Role.ASSISTANT or Kind.SUMMARY in kinds)
    is_prompt = role is Role.USER and (
        Kind.USER in kinds or (Kind.MEDIA in kinds and Kind.RESULT not in kinds)
    )
    return kinds, numbered, by_model, is_prompt
