"""Anthropic's cache markers: moving those of removed blocks, and adding one before a change.

Other providers look for the longest prefix that they have seen. Anthropic looks only at a request's
markers and a few blocks before each, and hosts put theirs at the end. So without one more marker,
shortening an old message would have all the messages billed anew.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from ctxedit.core.gap_repair import Projection
from ctxedit.dialects import wire
from ctxedit.dialects.anthropic_blocks import MARKER, is_for_one_turn, parts_of
from ctxedit.dialects.base import Request
from ctxedit.dialects.wire import Json

_KEY = b'"%s"' % MARKER.encode()
# The provider refuses a request with more.
_MOST = 4
_UNMARKABLE = ("thinking", "redacted_thinking", "connector_text", "fallback", "mcp_tool_listing")


def spare(request: Request) -> int | None:
    """How many markers may be added. None where the cache needs none, or the host uses none."""
    used = _count(request) if request.dialect.name == "anthropic" else 0
    return max(_MOST - used, 0) if used else None


def _count(request: Request) -> int:
    """Each message is searched once, since searching a long body takes as long as relaying it."""
    body, messages, (start, stop) = request.body, request.messages, request.spans["messages"]
    for message in [message for message in messages if message.cache_markers is None]:
        message.cache_markers = message.raw.count(_KEY)
    outside = body.count(_KEY, 0, start) + body.count(_KEY, stop)
    return outside + sum([message.cache_markers or 0 for message in messages])


def mark_before(request: Request, items: list[bytes], position: int) -> None:
    """It takes the lifetime of the host's next marker, as lifetimes must stand longest first."""
    later = (wire.loads(item) for item in items[position:] if _KEY in item)
    markers = (part[MARKER] for item in later for part in _parts(item) if part.get(MARKER))
    if marker := next(markers, None) or request.field(MARKER):
        _mark_first_of(items, range(position - 1, -1, -1), marker)


def _parts(item: Json) -> Iterator[Json]:
    """In the provider's order: the parts of a tool's result come before that result."""
    for part in parts_of(item):
        if isinstance(part.get("content"), list):
            yield from _parts(part)
        yield part


def move_lost(items: list[bytes], projection: Projection) -> None:
    """A cache marker on a removed block goes to the nearest block before it that can take one."""
    draft = projection.draft
    for index in sorted(index for index in draft.changed if index >= draft.cut):
        for marker in _lost_markers(projection, index):
            before = range(bisect_right(projection.origins, index) - 1, -1, -1)
            _mark_first_of(items, before, marker)
    # Nothing is left before a cleared one. Any marker that remains caches the system prompt too.
    if draft.cut and not any(_KEY in item for item in reversed(items)):
        cleared = (m for index in range(draft.cut) for m in _lost_markers(projection, index))
        if marker := next(cleared, None):
            _mark_first_of(items, range(len(items)), marker)


def _lost_markers(projection: Projection, index: int) -> Iterator[Any]:
    draft = projection.draft
    raw = draft.messages[index].raw
    if _KEY in raw:
        blocks = [] if draft.is_emptied(index) else draft.blocks(index)
        kept = {block.slot for block in blocks if block}
        for slot, part in enumerate(parts_of(wire.loads(raw))):
            if slot not in kept and part.get(MARKER):
                yield part[MARKER]


def _mark_first_of(items: list[bytes], positions: range, marker: Any) -> None:
    for position in positions:
        item = wire.loads_exact(items[position])
        parts = [] if is_for_one_turn(item) else parts_of(item)
        # Markers must stay in the order of their lifetimes.
        if any(part.get(MARKER) not in (None, marker) for part in parts):
            return
        for part in reversed(parts):
            if part["type"] not in _UNMARKABLE and part.get("text") != "":
                part[MARKER] = marker
                items[position] = wire.dumps(item | {"content": parts})
                return
