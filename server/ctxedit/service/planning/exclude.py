"""Removing chosen blocks or suggested ones, and pinning blocks against that."""

from collections.abc import Sequence

from ctxedit.core import notes, tokens
from ctxedit.core.edits import (
    Change,
    Exclude,
    Pin,
    Replace,
)
from ctxedit.core.messages import Kind
from ctxedit.phrases import Phrase
from ctxedit.router.clutter import Cause
from ctxedit.service import commands, suggestions
from ctxedit.service.blocks import Spot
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


def exclude(chat: Chat, command: commands.Exclude, policy: Policy) -> Plan:
    asked = spots_of(chat, command.refs)
    spots = removable(chat, asked, policy)
    takes_standing = policy.takes_protected_blocks and command.standing
    loose = [s for s in spots if takes_standing or s.block.kind is not Kind.STANDING]
    if not loose:
        raise Refusal(Reason.PROTECTED, Phrase("refusal.standing"))
    going = [s for s in loose if policy.takes_protected_blocks or not chat.is_pinned(s)]
    if not going:
        raise Refusal(Reason.PROTECTED, "That is pinned. The user can unpin it first.")
    plan = removal(chat, going, command.summary)
    plan.remarks += widening(asked, spots)
    plan.remarks += [Phrase("remark.standingStay")] * (len(loose) < len(spots))
    plan.remarks += [Phrase("remark.pinnedStay")] * (len(going) < len(loose))
    return plan


def removable(chat: Chat, asked: Sequence[Spot], policy: Policy) -> list[Spot]:
    """The blocks with their partners, unless the turn in progress needs one of them."""
    spots = with_partners(chat, asked, mending=policy.takes_unanswered_calls and not chat.busy)
    require_finished(chat, spots)
    own = {s for s in chat.spots(chat.prompt) if s.is_users} if chat.busy and chat.prompt else set()
    if own and not policy.changes_prompt and not own.isdisjoint(spots):
        raise Refusal(
            Reason.PROTECTED,
            "The range holds the user's latest message, which always stays. Choose a range"
            " without it.",
        )
    if own and own <= set(spots):
        raise Refusal(Reason.PROTECTED, Phrase("refusal.answering"))
    return spots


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


def pin(chat: Chat, command: commands.Pin) -> Plan:
    asked, on = spots_of(chat, command.refs), command.on
    require_finished(chat, asked)
    spots = [s for s in with_partners(chat, asked) if s.block.kind is not Kind.STANDING]
    label = Phrase("did.pin" if on else "did.unpin", refs=describe(asked))
    if all(chat.is_pinned(spot) == on for spot in spots):
        return Plan((), label, [Phrase("remark.alreadySo")])
    return Plan((Pin(tuple(spot.target for spot in spots), on),), label, widening(asked, spots))


def tidy(chat: Chat, command: commands.Tidy) -> Plan:
    """One edit for all the suggestions, or for some. The summary follows the last note."""
    refs, summary = command.refs, command.summary.strip()
    items = [item for item in suggestions.items(chat) if not refs or item.suggestion.ref in refs]
    if not items:
        return Plan(
            (),
            Phrase("did.tidyNothing"),
            [Phrase("remark.noSuggestion") if refs else Phrase("tidy.none")],
        )
    failed = [s for i in items if i.suggestion.cause is Cause.RETRIED for s in (i.call, i.result)]
    noted = {
        i.result: suggestions.note(i.suggestion.cause) for i in items if i.result not in failed
    }
    added = tokens.estimate(summary)
    if summary and noted:
        noted[next(reversed(noted))] += f"\n{notes.summary(summary)}"
        summary = ""
    changes: list[Change] = [Replace(spot.target, text) for spot, text in noted.items()]
    if failed:
        changes.append(Exclude(targets_of(failed), summary))
    saved = sum(item.suggestion.saved_tokens for item in items) - added
    return Plan(tuple(changes), Phrase("did.tidy", n=len(items)), [], [*noted, *failed], saved)
