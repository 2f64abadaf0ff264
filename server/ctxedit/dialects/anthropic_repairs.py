"""What the rest of an Anthropic request relied on in the blocks that are removed."""

from collections.abc import Callable
from dataclasses import replace

from ctxedit.core.gap_repair import Projection
from ctxedit.core.messages import Block, Kind, Role
from ctxedit.core.reasoning import lost_reasoning
from ctxedit.dialects import base, wire
from ctxedit.dialects.anthropic_blocks import note_for, parts_of
from ctxedit.dialects.base import Request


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
