"""A response's bytes as events: server-sent events, JSON lines, a JSON array or one JSON value.

The framing is told from the bytes, as servers are careless with the content type. An event is
given out as soon as its JSON is whole, since a host may act on it that early.
"""

import codecs
import json
import re
from collections.abc import Iterator

from ctxedit.dialects import wire
from ctxedit.dialects.wire import Json

# The only key of the event that stands for the line `data: [DONE]`.
DONE = "[DONE]"

_LONG = 2**17
_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,\[\]]*")
_LINE_END = re.compile(rb"\r\n|\r|\n")


class Events:
    """Takes one response chunk by chunk, and gives the events that each completes."""

    def __init__(self) -> None:
        self._framing: _Values | _ServerSent | None = None

    def feed(self, chunk: bytes) -> Iterator[Json]:
        if self._framing is None:
            chunk = chunk.lstrip(codecs.BOM_UTF8 + b" \t\r\n")
            if not chunk:
                return iter(())
            self._framing = _Values() if chunk[:1] in b"{[" else _ServerSent()
        return self._framing.feed(chunk)


class _Values:
    """JSON objects in a row: one alone, one on each line, or the members of an array."""

    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._text = ""

    def feed(self, chunk: bytes) -> Iterator[Json]:
        self._text += self._utf8.decode(chunk)
        # Each try reads a value from its start, so a long one waits until it may have ended.
        may_end = b"\n{" in chunk or chunk.rstrip(b" \t\r\n,]").endswith(b"}")
        if len(self._text) > _LONG and not may_end:
            return
        while b"}" in chunk and (gap := _BETWEEN.match(self._text)):
            try:
                value, end = _DECODER.raw_decode(self._text, gap.end())
            except ValueError:
                return
            self._text = self._text[end:]
            if isinstance(value, dict):
                yield value


class _ServerSent:
    def __init__(self) -> None:
        self._line = bytearray()
        self._data = b""
        self._after_cr = False

    def feed(self, chunk: bytes) -> Iterator[Json]:
        if not chunk:
            return
        data = chunk.removeprefix(b"\n") if self._after_cr else chunk
        *ended, rest = _LINE_END.split(data) if b"\r" in data else data.split(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        if ended and self._line:
            ended[0] = bytes(self._line) + ended[0]
            self._line.clear()
        for line in ended:
            if not line:
                self._data = b""
            elif not line.startswith(b"data:"):
                continue
            elif (event := self._completed_by(line[5:])) is not None:
                yield event
            else:
                self._data += line[5:]
        self._line += rest
        may_be_whole = rest.rstrip().endswith((b"}", b"]")) and self._line.startswith(b"data:")
        if may_be_whole and (event := self._completed_by(bytes(self._line[5:]))) is not None:
            self._line.clear()
            yield event

    def _completed_by(self, data: bytes) -> Json | None:
        """The event that a line's data completes. Some servers leave out the blank lines."""
        event = _event(self._data + data if self._data.lstrip().startswith(b"{") else data)
        if event is not None:
            self._data = b""
        return event


def _event(data: bytes) -> Json | None:
    data = data.strip()
    if data[:1] != b"{" or data[-1:] != b"}":
        return {DONE: True} if data == DONE.encode() else None
    try:
        event: Json = wire.loads_exact(data)
    except ValueError:
        return None
    return event
