"""Asking Anthropic's prompt cache to keep the messages that come before a change.

Other providers look for the longest prefix that they have seen. Anthropic looks only at a request's
markers and a few blocks before each, and hosts put theirs at the end. So without one more marker,
shortening an old message would have all the messages billed anew.
"""

from collections.abc import Iterator

from ctxedit.dialects import anthropic_repairs, wire
from ctxedit.dialects.anthropic import Anthropic
from ctxedit.dialects.anthropic_blocks import MARKER, parts_of
from ctxedit.dialects.base import Request
from ctxedit.dialects.wire import Json

_KEY = b'"%s"' % MARKER.encode()
# The provider refuses a request with more.
_MOST = 4


def spare(request: Request) -> int | None:
    """How many markers may be added. None where the cache needs none, or the host uses none."""
    used = _count(request) if isinstance(request.dialect, Anthropic) else 0
    return max(_MOST - used, 0) if used else None


def _count(request: Request) -> int:
    """Each message is searched once, since searching a long body takes as long as relaying it."""
    body, messages, (start, stop) = request.body, request.messages, request.spans[Anthropic.key]
    for message in [message for message in messages if message.cache_markers is None]:
        message.cache_markers = message.raw.count(_KEY)
    outside = body.count(_KEY, 0, start) + body.count(_KEY, stop)
    return outside + sum([message.cache_markers or 0 for message in messages])


def mark_before(request: Request, items: list[bytes], position: int) -> None:
    """It takes the lifetime of the host's next marker, as lifetimes must stand longest first."""
    later = (wire.loads(item) for item in items[position:] if _KEY in item)
    markers = (part[MARKER] for item in later for part in _parts(item) if part.get(MARKER))
    if marker := next(markers, None) or request.field(MARKER):
        anthropic_repairs.mark_first_of(items, range(position - 1, -1, -1), marker)


def _parts(item: Json) -> Iterator[Json]:
    """In the provider's order: the parts of a tool's result come before that result."""
    for part in parts_of(item):
        if isinstance(part.get("content"), list):
            yield from _parts(part)
        yield part
