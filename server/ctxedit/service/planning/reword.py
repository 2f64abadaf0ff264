"""Putting other words in the place of a block's own."""

import re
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
from ctxedit.service import commands, document, finding
from ctxedit.service.blocks import Spot
from ctxedit.service.commands import Range
from ctxedit.service.planning.exclude import removable, removal
from ctxedit.service.planning.plans import Plan
from ctxedit.service.planning.selection import (
    describe,
    require_finished,
    size_of,
    spots_of,
    targets_of,
    widening,
    with_partners,
)
from ctxedit.service.policy import Policy
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import Chat


def reword(chat: Chat, command: commands.Reword, policy: Policy) -> Plan:
    spots = texts_of(chat, command.ref)
    require_finished(chat, spots)
    if not policy.changes_prompt and any(s.node is chat.prompt and s.is_users for s in spots):
        message = f"{spots[0].node.ref} is the user's latest message. They can send a new one."
        raise Refusal(Reason.PROTECTED, message)
    if command.find:
        return _substitute(chat, spots, command.find, command.text)
    return _whole(chat, spots, command.text)


def replace_all(chat: Chat, command: commands.ReplaceAll) -> Plan:
    if not command.find:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.nothingToFind"))
    pattern = re.compile(re.escape(command.find), 0 if command.match_case else re.IGNORECASE)
    kinds = finding.kinds_of(command.kinds)
    scope = spots_of(chat, command.refs) if command.refs else chat.kept()
    found = [s for s in scope if s.block.kind in kinds and not s.removed and pattern.search(s.text)]
    parts = [
        _replacement(chat, spot, pattern.sub(lambda _: command.replace, spot.text))
        for spot in found
        if not spot.read_only
    ]
    if not parts:
        raise Refusal(Reason.NO_MATCH, Phrase("refusal.noMatch"))
    plan = _joined(parts)
    if skipped := [spot.ref for spot in found if spot.read_only]:
        plan.remarks.append(Phrase("remark.alsoReadOnly", refs=", ".join(skipped[:20])))
    return plan


def rewrite(chat: Chat, command: commands.Rewrite, policy: Policy) -> Plan:
    changed = document.changes(chat, command.document)
    emptied = [spot for spot, new in changed if not new.strip()]
    going = removable(chat, emptied, policy)
    parts = [_replacement(chat, spot, new) for spot, new in changed if spot not in going]
    plan = _joined([*parts, removal(chat, going)] if going else parts)
    plan.remarks += widening(emptied, going)
    return plan


def texts_of(chat: Chat, ref: str | Range) -> list[Spot]:
    """The blocks of one message that can be changed. There is at least one."""
    spots = spots_of(chat, [ref])
    named = spots[0].ref if len(spots) == 1 else describe(spots)
    if len({spot.node for spot in spots}) > 1:
        raise Refusal(Reason.INVALID_ARGUMENTS, f"{named} is a range. Edit one message at a time.")
    if texts := [spot for spot in spots if not spot.read_only]:
        return texts
    raise Refusal(Reason.PROTECTED, Phrase("refusal.readOnly", ref=named, why=spots[0].read_only))


def _joined(parts: Sequence[Plan]) -> Plan:
    spots = [spot for part in parts for spot in part.spots]
    changes = tuple(change for part in parts for change in part.changes)
    if not changes:
        return Plan((), Phrase("did.editNothing"), [Phrase("remark.noDifference")])
    saved = sum(part.saved_tokens for part in parts)
    return Plan(changes, Phrase("did.edit", refs=describe(spots)), [], spots, saved)


def _whole(chat: Chat, spots: Sequence[Spot], text: str) -> Plan:
    """Put one text in the place of a message's text."""
    own = [spot for spot in spots if spot.block.kind in (Kind.USER, Kind.ANSWER)]
    if not own and len(spots) > 1:
        raise Refusal(
            Reason.AMBIGUOUS_REFERENCE,
            f"That message has several texts. Name one of {', '.join(s.ref for s in spots)}.",
        )
    first, *rest = own or spots
    plan = _replacement(chat, first, text)
    if rest:
        plan.changes += (Exclude(tuple(spot.target for spot in rest)),)
        plan.spots += rest
        plan.saved_tokens += size_of(rest)
    return plan


def _substitute(chat: Chat, spots: Sequence[Spot], find: str, new: str) -> Plan:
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
    return _replacement(chat, holders[0], holders[0].text.replace(find, new))


def _replacement(chat: Chat, spot: Spot, text: str) -> Plan:
    label = Phrase("did.edit", refs=spot.ref)
    if not text.strip():
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.empty", ref=spot.ref))
    if text == spot.text and not spot.removed:
        return Plan((), label, [Phrase("remark.sameText")])
    changes: tuple[Change, ...] = (Replace(spot.target, text),)
    if spot.removed and spot.block.kind is Kind.RESULT:
        changes = (Restore(targets_of(with_partners(chat, [spot]))), *changes)
    return Plan(changes, label, [], [spot], spot.tokens - tokens.estimate(text))
