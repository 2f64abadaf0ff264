"""From the references that the user gives to blocks, and which of those have a text to change."""

import re
from collections.abc import Iterable

from ctxedit.core.messages import Kind
from ctxedit.phrases import Phrase
from ctxedit.service import plans
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.results import Reason, Refusal

_ONE = r"m\d+(?:\.\d+)?"
_RANGE = re.compile(rf"({_ONE})(?:\s*(?:[-\u2013]|\.\.)\s*({_ONE}))?", re.IGNORECASE)
_SHORT_RANGE = re.compile(r"^(m\d+\s*(?:[-\u2013]|\.\.)\s*)(?=\d+$)", re.IGNORECASE)
_BARE = re.compile(r"\s*(\d{1,9})(?:[-.,]\d+)*\s*")


def spots_of(chat: Chat, refs: Iterable[str]) -> list[Spot]:
    spots: dict[Spot, None] = {}
    for first, last in (ends for ref in refs for ends in _ranges(ref, len(chat.path))):
        spots |= dict.fromkeys(plans.between(chat, chat.select(first), chat.select(last)))
    if not spots:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.noSelection"))
    return sorted(spots, key=lambda spot: (spot.node.depth, spot.index))


def texts_of(chat: Chat, ref: str) -> list[Spot]:
    """The blocks of one message that can be changed. There is at least one."""
    spots = spots_of(chat, [ref])
    if len({spot.node for spot in spots}) > 1:
        raise Refusal(Reason.INVALID_ARGUMENTS, f"{ref} is a range. Edit one message at a time.")
    if texts := [spot for spot in spots if not read_only(spot)]:
        return texts
    raise Refusal(Reason.PROTECTED, Phrase("refusal.readOnly", ref=ref, why=read_only(spots[0])))


def read_only(spot: Spot) -> str:
    """Why a block's text cannot be changed; empty if it can."""
    if spot.node.message.purged:
        return Phrase("readOnly.purged")
    match spot.block.kind:
        case Kind.REASONING:
            return Phrase("readOnly.reasoning")
        case Kind.CALL:
            return Phrase("readOnly.call")
        case Kind.STANDING:
            return Phrase("readOnly.standing")
    return "" if spot.block.kind in plans.EDITABLE else Phrase("readOnly.noText")


def _ranges(text: str, messages: int) -> list[tuple[str, str]]:
    """The ends of each range in a list such as `m1-m4, m7-9`. Any other text is a quote."""
    if (bare := _BARE.fullmatch(text)) and 1 <= int(bare[1]) <= messages:
        raise Refusal(
            Reason.AMBIGUOUS_REFERENCE,
            f"For message {bare[1]}, write m{bare[1]}. To quote a number, add the words around it.",
        )
    pieces = filter(None, map(str.strip, text.split(",")))
    found = [_RANGE.fullmatch(_SHORT_RANGE.sub(r"\1m", piece)) for piece in pieces]
    ranges = [(ends[1], ends[2] or ends[1]) for ends in found if ends]
    return ranges if ranges and all(found) else [(text, text)]
