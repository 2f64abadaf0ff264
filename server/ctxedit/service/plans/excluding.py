"""Removing chosen blocks, and pinning them against that."""

from collections.abc import Sequence

from ctxedit.core import tokens
from ctxedit.core.edits import (
    Exclude,
    Pin,
)
from ctxedit.core.messages import Kind
from ctxedit.phrases import Phrase
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.plans.plan import Plan
from ctxedit.service.plans.spots import (
    describe,
    size_of,
    targets_of,
    widening,
    with_partners,
)
from ctxedit.service.results import Reason, Refusal


def exclude(chat: Chat, asked: Sequence[Spot], summary: str = "") -> Plan:
    spots = with_partners(chat, asked)
    latest = [s for s in spots if s.node is chat.prompt and s.is_users]
    if latest or any(spot.node.depth >= len(chat.path) for spot in spots):
        what = "the user's latest message" if latest else "the reply in progress"
        raise Refusal(
            Reason.PROTECTED,
            f"The range holds {what}, which always stays. Choose a range without it.",
        )
    standing = [spot for spot in spots if spot.block.kind is Kind.STANDING]
    if standing and len(standing) == len(spots):
        raise Refusal(
            Reason.PROTECTED,
            "Those are the host's standing instructions, which always stay. The user can switch"
            " them off in `ctxedit ui`.",
        )
    loose = [s for s in spots if s.block.kind is not Kind.STANDING and not chat.is_pinned(s)]
    if not loose:
        raise Refusal(Reason.PROTECTED, "That is pinned. The user can unpin it first.")
    plan = removal(chat, loose, summary)
    plan.remarks += widening(asked, spots)
    if len(loose) < len(spots):
        plan.remarks.append("Standing instructions and pinned blocks in the range stay.")
    return plan


def removal(chat: Chat, spots: Sequence[Spot], summary: str = "") -> Plan:
    """Exclude exactly these blocks."""
    summary = summary.strip()
    going = [spot for spot in spots if not spot.removed and spot.node.depth in chat.shown]
    label = Phrase("did.summarise" if summary else "did.exclude", refs=describe(spots))
    change = Exclude(targets_of(spots), summary)
    is_repeat = all(spot.fate and spot.fate.change == change for spot in spots)
    if is_repeat or (not summary and all(spot.removed for spot in spots)):
        return Plan((), label, [Phrase("remark.alreadySo")])
    return Plan((change,), label, [], going, size_of(going) - tokens.estimate(summary))


def pin(chat: Chat, asked: Sequence[Spot], *, on: bool) -> Plan:
    spots = [s for s in with_partners(chat, asked) if s.block.kind is not Kind.STANDING]
    label = Phrase("did.pin" if on else "did.unpin", refs=describe(asked))
    if all(chat.is_pinned(spot) == on for spot in spots):
        return Plan((), label, [Phrase("remark.alreadySo")])
    return Plan((Pin(tuple(spot.target for spot in spots), on),), label, widening(asked, spots))
