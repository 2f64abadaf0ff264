"""A body split into messages, without parsing again what an earlier body held.

Each request repeats the one before it. So the reader remembers a hash of each body up to a few
messages from its end, where hosts still move cache markers, and splits only what follows.
"""

import codecs
import re
import threading
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from weakref import WeakValueDictionary

import msgspec
import xxhash

from ctxedit.core.messages import UNSETTLED, Kind, Message, Role
from ctxedit.dialects import wire
from ctxedit.dialects.base import AS_OUTPUT, EMPTY, MALFORMED, Dialect, Request, Span

_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
_KEY = re.compile(rb'\s*[{,]\s*"(?:[^"\\]|\\.)*"\s*:\s*')
_END = re.compile(rb"\s*}\s*\Z")
_SEPARATOR = re.compile(rb"\s*[\[,]\s*")
# What hosts send and the fast decoder refuses, each with something as long that it takes.
_MASKS = {b"\\ud": b"\\u0", b"\\uD": b"\\u0", b"NaN": b"100", b"Infinity": b"10000000"}

# A prefix keeps its messages in memory.
_PREFIXES = 128
_PREFIX_BYTES = 64 * 2**20
# Anthropic takes 100,000.
MOST_MESSAGES = 200_000


class TooManyMessages(Exception):
    """A body has more than `MOST_MESSAGES`."""


@dataclass(slots=True)
class _Prefix:
    messages: list[Message]
    # The fields before the messages, and where the messages begin.
    spans: dict[str, Span]
    start: int
    envelope: str


class RequestReader:
    """Reads request bodies, and remembers recent ones. It serves one thread at a time."""

    def __init__(self) -> None:
        self._prefixes: OrderedDict[tuple[str, int, int], _Prefix] = OrderedDict()
        self._known: WeakValueDictionary[int, Message] = WeakValueDictionary()
        # A thread reads on after its host has gone away, and the host's retry starts another.
        self._reading = threading.Lock()

    def read(self, dialect: Dialect, body: bytes, *, or_prompt: bool = False) -> Request | None:
        """None for a body that is not valid for its dialect.

        One that may be valid but is past the limits raises `RecursionError` or `TooManyMessages`.
        `or_prompt`: it may have one plain prompt in the place of messages.
        """
        body = body.removeprefix(codecs.BOM_UTF8)
        with self._reading:
            try:
                return self._continued(dialect, body) or self._whole(dialect, body, or_prompt)
            except RecursionError:
                raise
            except MALFORMED:
                return None
            finally:
                self._trim()

    def read_own(self, dialect: Dialect, body: bytes) -> Request:
        request = self.read(dialect, body)
        assert request is not None, "ctxedit wrote or checked this body itself"
        return request

    def know(self, messages: Iterable[Message]) -> None:
        """Take messages that have been read elsewhere, so as not to read them again."""
        self._known.update({_key(message.dialect, message.raw): message for message in messages})

    def message(self, dialect: Dialect, raw: bytes, *, as_output: bool = False) -> Message:
        key = _key(dialect.name + AS_OUTPUT if as_output else dialect.name, raw)
        message = self._known.get(key)
        if message is None:
            message = self._known[key] = dialect.output(raw) if as_output else dialect.message(raw)
        return message

    def _whole(self, dialect: Dialect, body: bytes, or_prompt: bool) -> Request:
        layout = _layout(dialect, body)
        if layout is None:
            # A key is repeated. The last one counts, and the others must not be passed on.
            body = wire.dumps(wire.loads_exact(body))
            layout = _layout(dialect, body) or ({}, "")
        request = Request(dialect, body, [], *layout)
        # With no such field the span is empty, which is no JSON: only a plain prompt can do then.
        start, stop = request.spans.get(dialect.key, (0, 0))
        prompt_key = next(filter(request.has, dialect.prompt_keys), "") if or_prompt else ""
        if body.startswith(b"[", start):
            self._split(request, _items(memoryview(body)[start:stop], start))
        elif prompt_key and not request.has(dialect.key):
            request.prompt_key = prompt_key
        elif (item := dialect.lone_item(wire.loads_exact(body[start:stop]))) is not None:
            request.messages.append(self.message(dialect, wire.dumps(item)))
        else:
            raise TypeError(f"{dialect.key} must be a list")
        return request

    def _continued(self, dialect: Dialect, body: bytes) -> Request | None:
        key = self._longest_prefix(dialect, body)
        if key is None:
            return None
        prefix, length = self._prefixes[key], key[1]
        # The rest reads as a whole body once a stand-in takes the place of what is known.
        opening = b'{"%s":[0' % dialect.key.encode()
        if prefix.envelope:
            opening = b'{"%s":%s' % (prefix.envelope.encode(), opening)
        rest, shift = opening + body[length:], length - len(opening)
        tail, envelope = _layout(dialect, rest) or ({}, None)
        if envelope != prefix.envelope or not prefix.spans.keys().isdisjoint(tail):
            return None
        start, stop = tail[dialect.key]
        spans = prefix.spans | _shifted(tail, shift)
        spans[dialect.key] = (prefix.start, stop + shift)
        request = Request(dialect, body, prefix.messages.copy(), spans, prefix.envelope)
        if self._split(request, _items(rest[start:stop], start + shift)[1:]):
            self._prefixes.pop(key, None)
        else:
            self._prefixes.move_to_end(key)
        return request

    def _split(self, request: Request, items: list[Span]) -> bool:
        """Add messages to a request. Returns whether a longer prefix is now remembered."""
        dialect, body = request.dialect, request.body
        # All are cut out before any is decoded, so that shed text leaves one gap and not thousands.
        raws = [body[start:stop] for start, stop in items]
        start = len(request.messages)
        request.messages += [self.message(dialect, raw) for raw in raws]
        if dialect.has_system_outputs:
            self._read_outputs(request, start)
        if len(items) <= UNSETTLED:
            return False
        length = items[-UNSETTLED - 1][1]
        start = request.spans[dialect.key][0]
        before = {name: span for name, span in request.spans.items() if span[0] < start}
        key = (dialect.name, length, xxhash.xxh3_128_intdigest(memoryview(body)[:length]))
        self._prefixes[key] = _Prefix(
            request.messages[:-UNSETTLED], before, start, request.envelope
        )
        return True

    def _read_outputs(self, request: Request, start: int) -> None:
        """System messages straight after an answer are the output of what it called in plain text.

        That is so if the model is to respond to them, or if the answer ends in code or markup.
        Otherwise they are instructions for the user's next message.
        """
        dialect, messages = request.dialect, request.messages
        while start and messages[start - 1].role is Role.SYSTEM:
            start -= 1
        for is_system, group in groupby(
            range(start, len(messages)), lambda i: messages[i].role is Role.SYSTEM
        ):
            run = list(group) if is_system else []
            if not (run and run[0]):
                continue
            before, after = messages[run[0] - 1], messages[run[-1] + 1 : run[-1] + 2]
            is_answered = not after or after[0].role is Role.ASSISTANT
            is_call = before.text_of(Kind.ANSWER).rstrip().endswith(("```", ">"))
            follows_answer = before.role is Role.ASSISTANT and not before.opens
            if before.dialect.endswith(AS_OUTPUT) or (follows_answer and (is_answered or is_call)):
                for index in run:
                    messages[index] = self.message(dialect, messages[index].raw, as_output=True)

    def _trim(self) -> None:
        held = sum(length for _, length, _ in self._prefixes)
        while len(self._prefixes) > (_PREFIXES if held <= _PREFIX_BYTES else 1):
            (_, length, _), _ = self._prefixes.popitem(last=False)
            held -= length

    def _longest_prefix(self, dialect: Dialect, body: bytes) -> tuple[str, int, int] | None:
        view, hasher, position, found = memoryview(body), xxhash.xxh3_128(), 0, None
        for length in sorted({length for _, length, _ in self._prefixes if length < len(body)}):
            hasher.update(view[position:length])
            position = length
            if (key := (dialect.name, length, hasher.intdigest())) in self._prefixes:
                found = key
        return found


def _key(dialect: str, raw: bytes) -> int:
    return xxhash.xxh3_128_intdigest(raw) ^ hash(dialect)


def _layout(dialect: Dialect, body: bytes) -> tuple[dict[str, Span], str] | None:
    """Where the fields lie, and the envelope that some are in. None if a key is repeated."""
    spans = _fields(body)
    if spans is None:
        return None
    envelope = next((name for name in dialect.envelopes if name in spans), "")
    # Beside an envelope, some clients send an empty list of their own.
    if not envelope or (dialect.key in spans and not EMPTY.fullmatch(body, *spans[dialect.key])):
        return spans, ""
    start, stop = spans.pop(envelope)
    inner = _fields(body[start:stop])
    return None if inner is None else (spans | _shifted(inner, start), envelope)


def _shifted(spans: dict[str, Span], shift: int) -> dict[str, Span]:
    return {name: (start + shift, stop + shift) for name, (start, stop) in spans.items()}


def _fields(body: bytes) -> dict[str, Span] | None:
    """Where each field's value lies. None if a key is repeated."""
    spans, position = {}, 0
    for name, value in _decode(_OBJECT, body).items():
        key = _KEY.match(body, position)
        if key is None:
            return None
        position = key.end() + len(value)
        spans[name] = (key.end(), position)
    return spans if _END.match(body, position) else None


def _items(array: bytes | memoryview, offset: int) -> list[Span]:
    spans, position, items = [], 0, _decode(_ARRAY, array)
    if len(items) > MOST_MESSAGES:
        raise TooManyMessages
    for item in items:
        separator = _SEPARATOR.match(array, position)
        assert separator is not None
        position = separator.end() + len(item)
        spans.append((offset + separator.end(), offset + position))
    return spans


def _decode(decoder: msgspec.json.Decoder[Any], data: bytes | memoryview) -> Any:
    try:
        return decoder.decode(data)
    except msgspec.DecodeError:
        # Only lengths are wanted here.
        for refused, mask in _MASKS.items():
            data = bytes(data).replace(refused, mask)
        return decoder.decode(data)
