"""From references to blocks, so that no call is split from its result."""

import re
from collections.abc import Iterable, Sequence

from ctxedit.core.edits import Target
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
from ctxedit.phrases import Phrase
from ctxedit.service.blocks import BlockRef, depths_of, in_order
from ctxedit.service.commands import Range
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView, Selection

_ONE = r"m\d+(?:\.\d+)?"
_RANGE = re.compile(rf"({_ONE})(?:\s*(?:[-\u2013]|\.\.)\s*({_ONE}))?", re.IGNORECASE)
_SHORT_RANGE = re.compile(r"^(m\d+\s*(?:[-\u2013]|\.\.)\s*)(?=\d+$)", re.IGNORECASE)
_BARE = re.compile(r"\s*(\d{1,9})(?:[-.,]\d+)*\s*")


def blocks_of(view: ConversationView, refs: Iterable[str | Range]) -> list[BlockRef]:
    blocks: dict[BlockRef, None] = {}
    for ref in refs:
        for ends in [ref] if isinstance(ref, Range) else _ranges(ref, len(view.path)):
            blocks |= dict.fromkeys(_between(view, view.select(ends.start), view.select(ends.end)))
    if not blocks:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.noSelection"))
    return in_order(blocks)


def is_list(text: str) -> bool:
    """Whether a text is a list of references and ranges, and so no quote."""
    return not _BARE.fullmatch(text) and _ranges(text, 0) != [Range(text, text)]


def _ranges(text: str, messages: int) -> list[Range]:
    """The ends of each range in a list such as `m1-m4, m7-9`. Any other text is a quote."""
    if (bare := _BARE.fullmatch(text)) and 1 <= int(bare[1]) <= messages:
        raise Refusal(
            Reason.AMBIGUOUS_REFERENCE,
            f"For message {bare[1]}, write m{bare[1]}. To quote a number, add the words around it.",
        )
    pieces = filter(None, map(str.strip, text.split(",")))
    found = [_RANGE.fullmatch(_SHORT_RANGE.sub(r"\1m", piece)) for piece in pieces]
    ranges = [Range(ends[1], ends[2] or ends[1]) for ends in found if ends]
    return ranges if ranges and all(found) else [Range(text, text)]


def _between(view: ConversationView, first: Selection, last: Selection) -> list[BlockRef]:
    start, stop = (first.node.depth, first.index or 0), (last.node.depth, last.index)
    if start[0] > stop[0] or (start[0] == stop[0] and stop[1] is not None and start[1] > stop[1]):
        raise Refusal(
            Reason.REVERSED_RANGE,
            f"The range is reversed: its start ({first.node.ref}) comes after its end"
            f" ({last.node.ref}). Swap start and end.",
        )
    return [
        block
        for node in view.nodes[start[0] : stop[0] + 1]
        for block in view.blocks(node)
        if block.position >= start and (stop[1] is None or block.position <= stop)
    ]


def with_partners(
    view: ConversationView, blocks: Sequence[BlockRef], *, mending: bool = False
) -> list[BlockRef]:
    """The blocks, and the other half of each call or result among them, in order."""
    chosen = set(blocks)
    for call, result in view.pairs_around(depths_of(blocks)):
        if result and (call in chosen or result in chosen):
            chosen |= {call, result}
        elif call in chosen and not (call.removed or mending):
            raise unfinished(call)
    if not mending and (code := _running_code(view)):
        later = (b for b in chosen if b.node.depth >= code.node.depth and not b.removed)
        if any(block.original.call_id for block in later):
            raise unfinished(code)
    return in_order(chosen)


def _running_code(view: ConversationView) -> BlockRef | None:
    """A tool that the provider runs in this turn, and that still waits for calls of its own."""
    waiting: dict[str, BlockRef] = {}
    for node in view.nodes[view.prompt.depth if view.prompt else 0 :]:
        for block in view.blocks(node) if Kind.OTHER in node.message.kinds else []:
            id = block.original.call_id if block.kind is Kind.OTHER else ""
            if id and not waiting.pop(id, None) and Kind.CALL in node.message.kinds:
                waiting[id] = block
    return next((block for block in waiting.values() if not block.removed), None)


def require_finished(view: ConversationView, blocks: Iterable[BlockRef]) -> None:
    if any(block.node.depth >= len(view.path) for block in blocks):
        raise Refusal(Reason.PROTECTED, Phrase("refusal.replying"))


def widening(asked: Sequence[BlockRef], blocks: Sequence[BlockRef]) -> list[str]:
    named = set(asked)
    added = ", ".join(block.ref for block in blocks if block not in named)
    return [Phrase("remark.widened", refs=added)] if added else []


def targets_of(blocks: Sequence[BlockRef]) -> tuple[Target, ...]:
    """A message is named as a whole where it can be, to take in blocks that the host adds later."""
    by_node: dict[Node, list[BlockRef]] = {}
    for block in blocks:
        by_node.setdefault(block.node, []).append(block)
    targets: list[Target] = []
    for node, chosen in by_node.items():
        loose = [block for block in chosen if block.kind is not Kind.STANDING]
        if loose and len(loose) == sum(b.kind is not Kind.STANDING for b in node.message.blocks):
            targets.append(Target(node.id))
            chosen = [block for block in chosen if block.kind is Kind.STANDING]
        targets += [block.target for block in chosen]
    return tuple(targets)


def unfinished(call: BlockRef) -> Refusal:
    named = " ".join(filter(None, [call.original.name, call.original.call_id]))
    return Refusal(
        Reason.UNFINISHED_TOOL_CALL, Phrase("refusal.unfinished", call=named, ref=call.node.ref)
    )
