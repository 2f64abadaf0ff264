"""From references to blocks, so that no call is split from its result."""

import re
from collections.abc import Iterable, Sequence

from ctxedit.core import references
from ctxedit.core.edits import (
    Target,
)
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
from ctxedit.phrases import Phrase
from ctxedit.service.blocks import Spot
from ctxedit.service.commands import Range
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import Chat, Selection

_ONE = r"m\d+(?:\.\d+)?"
_RANGE = re.compile(rf"({_ONE})(?:\s*(?:[-\u2013]|\.\.)\s*({_ONE}))?", re.IGNORECASE)
_SHORT_RANGE = re.compile(r"^(m\d+\s*(?:[-\u2013]|\.\.)\s*)(?=\d+$)", re.IGNORECASE)
_BARE = re.compile(r"\s*(\d{1,9})(?:[-.,]\d+)*\s*")


def spots_of(chat: Chat, refs: Iterable[str | Range]) -> list[Spot]:
    spots: dict[Spot, None] = {}
    for ref in refs:
        for ends in [ref] if isinstance(ref, Range) else _ranges(ref, len(chat.path)):
            spots |= dict.fromkeys(_between(chat, chat.select(ends.start), chat.select(ends.end)))
    if not spots:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.noSelection"))
    return sorted(spots, key=lambda spot: (spot.node.depth, spot.index))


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


def _between(chat: Chat, first: Selection, last: Selection) -> list[Spot]:
    start, stop = (first.node.depth, first.index or 0), (last.node.depth, last.index)
    if start[0] > stop[0] or (start[0] == stop[0] and stop[1] is not None and start[1] > stop[1]):
        raise Refusal(
            Reason.REVERSED_RANGE,
            f"The range is reversed: its start ({first.node.ref}) comes after its end"
            f" ({last.node.ref}). Swap start and end.",
        )
    return [
        spot
        for node in chat.nodes[start[0] : stop[0] + 1]
        for spot in chat.spots(node)
        if (node.depth, spot.index) >= start
        and (stop[1] is None or (node.depth, spot.index) <= stop)
    ]


def with_partners(chat: Chat, spots: Sequence[Spot], *, mending: bool = False) -> list[Spot]:
    """The blocks, and the other half of each call or result among them, in order."""
    chosen = set(spots)
    for call, result in chat.pairs_around(sorted({spot.node.depth for spot in spots})):
        if result and (call in chosen or result in chosen):
            chosen |= {call, result}
        elif call in chosen and not (call.removed or mending):
            raise unfinished(call)
    if not mending and (code := _running_code(chat)):
        later = (s for s in chosen if s.node.depth >= code.node.depth and not s.removed)
        if any(spot.block.call_id for spot in later):
            raise unfinished(code)
    return sorted(chosen, key=lambda spot: (spot.node.depth, spot.index))


def _running_code(chat: Chat) -> Spot | None:
    """A tool that the provider runs in this turn, and that still waits for calls of its own."""
    waiting: dict[str, Spot] = {}
    for node in chat.nodes[chat.prompt.depth if chat.prompt else 0 :]:
        for spot in chat.spots(node) if Kind.OTHER in node.message.kinds else []:
            id = spot.block.call_id if spot.block.kind is Kind.OTHER else ""
            if id and not waiting.pop(id, None) and Kind.CALL in node.message.kinds:
                waiting[id] = spot
    return next((spot for spot in waiting.values() if not spot.removed), None)


def require_finished(chat: Chat, spots: Iterable[Spot]) -> None:
    if any(spot.node.depth >= len(chat.path) for spot in spots):
        message = "That holds the reply in progress. Choose a range without it, or try again later."
        raise Refusal(Reason.PROTECTED, message)


def widening(asked: Sequence[Spot], spots: Sequence[Spot]) -> list[str]:
    named = set(asked)
    added = ", ".join(spot.ref for spot in spots if spot not in named)
    return [Phrase("remark.widened", refs=added)] if added else []


def targets_of(spots: Sequence[Spot]) -> tuple[Target, ...]:
    """A message is named as a whole where it can be, to take in blocks that the host adds later."""
    by_node: dict[Node, list[Spot]] = {}
    for spot in spots:
        by_node.setdefault(spot.node, []).append(spot)
    targets: list[Target] = []
    for node, chosen in by_node.items():
        loose = [spot for spot in chosen if spot.block.kind is not Kind.STANDING]
        if loose and len(loose) == sum(b.kind is not Kind.STANDING for b in node.message.blocks):
            targets.append(Target(node.id))
            chosen = [spot for spot in chosen if spot.block.kind is Kind.STANDING]
        targets += [spot.target for spot in chosen]
    return tuple(targets)


def describe(spots: Iterable[Spot]) -> str:
    return references.describe(spot.node.depth for spot in spots)


def depths_of(spots: Iterable[Spot], nodes: Iterable[Node]) -> list[int]:
    return [spot.node.depth for spot in spots] + [node.depth for node in nodes]


def size_of(spots: Iterable[Spot]) -> int:
    return sum(spot.tokens for spot in spots)


def unfinished(call: Spot) -> Refusal:
    named = " ".join(filter(None, [call.block.name, call.block.call_id]))
    return Refusal(
        Reason.UNFINISHED_TOOL_CALL, Phrase("refusal.unfinished", call=named, ref=call.node.ref)
    )
