"""Putting other words in the place of a block's own."""

from collections.abc import Sequence

from ctxedit.core import tokens
from ctxedit.core.edits import (
    Change,
    Exclude,
    Replace,
    Restore,
)
from ctxedit.core.messages import Kind
from ctxedit.phrases import Phrase
from ctxedit.service.chat import Chat, Selection, Spot
from ctxedit.service.plans.plan import Plan
from ctxedit.service.plans.spots import (
    between,
    size_of,
    targets_of,
    with_partners,
)
from ctxedit.service.results import Reason, Refusal

EDITABLE = (Kind.USER, Kind.ANSWER, Kind.RESULT, Kind.ATTACHMENT, Kind.SUMMARY)


def editable(chat: Chat, selection: Selection) -> list[Spot]:
    """The text blocks that a reference names, if they may be changed from the chat."""
    spots = between(chat, selection, selection)
    texts = [spot for spot in spots if spot.block.kind in EDITABLE]
    ref = selection.node.ref
    if selection.node is chat.prompt and any(spot.is_users for spot in texts):
        raise Refusal(
            Reason.PROTECTED, f"{ref} is the user's latest message. They can send a new one."
        )
    if not texts or selection.node.depth >= len(chat.path):
        raise Refusal(
            Reason.PROTECTED,
            f"{ref} has no text there that can be changed: standing instructions, reasoning, calls"
            " and media are read-only. Choose another message, or use exclude_range.",
        )
    return texts


def reword(chat: Chat, spots: Sequence[Spot], text: str) -> Plan:
    """Put one text in the place of a message's text."""
    own = [spot for spot in spots if spot.block.kind in (Kind.USER, Kind.ANSWER)]
    if not own and len(spots) > 1:
        raise Refusal(
            Reason.AMBIGUOUS_REFERENCE,
            f"That message has several texts. Name one of {', '.join(s.ref for s in spots)}.",
        )
    first, *rest = own or spots
    plan = replacement(chat, first, text)
    if rest:
        plan.changes += (Exclude(tuple(spot.target for spot in rest)),)
        plan.spots += rest
        plan.saved_tokens += size_of(rest)
    return plan


def substitute(chat: Chat, spots: Sequence[Spot], find: str, new: str) -> Plan:
    # Removed text cannot be matched, or an edit would be a way to probe it or bring it back.
    holders = [spot for spot in spots if not spot.removed and find in spot.text]
    count, ref = sum(spot.text.count(find) for spot in holders), spots[0].node.ref
    if count == 0:
        raise Refusal(
            Reason.NO_MATCH,
            f"`find` matches nothing in {ref}. Copy the text exactly, or give a whole `text`.",
        )
    if count > 1:
        raise Refusal(
            Reason.AMBIGUOUS_MATCH,
            f"`find` matches {count} times in {ref}. Add words around it so that it matches once.",
        )
    return replacement(chat, holders[0], holders[0].text.replace(find, new))


def replacement(chat: Chat, spot: Spot, text: str) -> Plan:
    label = Phrase("did.edit", refs=spot.ref)
    if not text.strip():
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.empty", ref=spot.ref))
    if text == spot.text and not spot.removed:
        return Plan((), label, [Phrase("remark.sameText")])
    changes: tuple[Change, ...] = (Replace(spot.target, text),)
    if spot.removed and spot.block.kind is Kind.RESULT:
        changes = (Restore(targets_of(with_partners(chat, [spot]))), *changes)
    return Plan(changes, label, [], [spot], spot.tokens - tokens.estimate(text))
