"""What the rest of an Anthropic request relied on in the blocks that are removed."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ctxedit.core.gap_repair import Projection
from ctxedit.core.messages import Block, Kind, Role
from ctxedit.core.reasoning import lost_reasoning
from ctxedit.dialects import base, wire
from ctxedit.dialects.anthropic_blocks import MARKER, is_for_one_turn, note_for, parts_of
from ctxedit.dialects.base import Request

_MARKER_KEY = b'"%s"' % MARKER.encode()
_UNMARKABLE = ("thinking", "redacted_thinking", "connector_text", "fallback", "mcp_tool_listing")


def unloaded_tools(request: Request, projection: Projection) -> set[str]:
    """Deferred tools whose `tool_reference` is gone. They are loaded outright instead."""
    if not request.has("tools"):
        return set()
    return {
        name
        for index, message in enumerate(request.messages)
        if message.loads_tools
        for block, now in zip(message.blocks, projection.draft.blocks(index), strict=True)
        if now != block
        for name in block.loads.split()
    }


def keep_thinking(projection: Projection, is_unbound: Callable[[Block], bool]) -> None:
    """A third party's thinking stays with its step, and stays thinking when its text changes."""
    sent = projection.messages
    for position, message in enumerate(sent):
        if message.source and message.is_signed:
            # With no slot it is written afresh. In its old one it would become a text block.
            sent[position] = message.with_blocks(
                replace(b, slot=None) if is_unbound(b) and b not in message.source.blocks else b
                for b in message.blocks
            )
    for position, original in lost_reasoning(projection, is_unbound):
        message = sent[position]
        sent[position] = message.with_blocks([note_for(original.blocks[0]), *message.blocks])


def restate_tool_changes(request: Request, projection: Projection) -> None:
    """A summary may be the only record that a tool was added or withdrawn."""
    first, sent = request.messages[0], projection.messages
    if Kind.SUMMARY not in first.kinds or projection.draft.at((0, 0)) == first.blocks[0]:
        return
    if changes := parts_of(wire.loads_exact(first.raw))[0].get("tool_changes"):
        # A system message may stand only where the user's messages end.
        is_user = [message.role is Role.USER for message in sent]
        ends = (p for p in range(1, len(sent)) if is_user[p - 1] and not is_user[p])
        position = next(ends, len(sent))
        item = {"role": "system", "content": changes}
        sent.insert(position, request.dialect.message(wire.dumps(item)))
        projection.origins.insert(position, projection.origins[position - 1] + 1)


def forget_callers(items: list[bytes], projection: Projection) -> None:
    """A call that the provider's own code made becomes a direct one once that code is removed."""
    draft = projection.draft
    gone = {
        block.call_id
        for index, message in enumerate(draft.messages)
        if message.role is Role.ASSISTANT and Kind.OTHER in message.kinds
        for block, now in zip(message.blocks, draft.blocks(index), strict=True)
        if block.kind is Kind.OTHER and now is None
    }
    for position, raw in enumerate(items if gone else []):
        if b'"tool_id"' in raw:
            item = wire.loads_exact(raw)
            parts = [
                base.without(p, "caller") if (p.get("caller") or {}).get("tool_id") in gone else p
                for p in parts_of(item)
            ]
            if parts != parts_of(item):
                items[position] = wire.dumps(item | {"content": parts})


def move_markers(items: list[bytes], projection: Projection) -> None:
    """A cache marker on a removed block goes to the nearest block before it that can take one."""
    draft = projection.draft
    for index in sorted(index for index in draft.changed if index >= draft.cut):
        for marker in _lost_markers(projection, index):
            before = range(bisect_right(projection.origins, index) - 1, -1, -1)
            mark_first_of(items, before, marker)
    # Nothing is left before a cleared one. Any marker that remains caches the system prompt too.
    if draft.cut and not any(_MARKER_KEY in item for item in reversed(items)):
        cleared = (m for index in range(draft.cut) for m in _lost_markers(projection, index))
        if marker := next(cleared, None):
            mark_first_of(items, range(len(items)), marker)


def _lost_markers(projection: Projection, index: int) -> Iterator[Any]:
    draft = projection.draft
    raw = draft.messages[index].raw
    if _MARKER_KEY in raw:
        blocks = [] if draft.is_emptied(index) else draft.blocks(index)
        kept = {block.slot for block in blocks if block}
        for slot, part in enumerate(parts_of(wire.loads(raw))):
            if slot not in kept and part.get(MARKER):
                yield part[MARKER]


def mark_first_of(items: list[bytes], positions: range, marker: Any) -> None:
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
