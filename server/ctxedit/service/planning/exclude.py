"""Removing chosen blocks or suggested ones, and pinning blocks against that."""

from collections.abc import Sequence

from ctxedit.core import notes, tokens
from ctxedit.core.edits import Change, Exclude, Pin, Replace
from ctxedit.core.messages import Kind
from ctxedit.hosts import catalog
from ctxedit.phrases import Phrase
from ctxedit.router.clutter import Cause
from ctxedit.service import commands, suggestions, summaries
from ctxedit.service.blocks import BlockRef, describe, in_order, size_of
from ctxedit.service.planning.plans import Plan
from ctxedit.service.planning.selection import (
    blocks_of,
    require_finished,
    targets_of,
    widening,
    with_partners,
)
from ctxedit.service.policy import Policy
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView

_KINDS = {"tool_results": Kind.RESULT, "reasoning": Kind.REASONING, "media": Kind.MEDIA}


def exclude(view: ConversationView, command: commands.Exclude, policy: Policy) -> Plan:
    asked = blocks_of(view, command.refs)
    return exclude_blocks(view, asked, policy, command.summary, standing=command.standing)


def exclude_blocks(
    view: ConversationView,
    asked: Sequence[BlockRef],
    policy: Policy,
    summary: str = "",
    *,
    standing: bool = False,
) -> Plan:
    """With each call's partner, and without what the policy protects."""
    paired = blocks = removable(view, asked, policy)
    if not summary.strip():
        # A summary may repeat any of its blocks, so it goes when one of them is excluded.
        stood_for = (block for old in summaries.touching(view, paired) for block in old.blocks)
        blocks = in_order({*paired, *stood_for})
    takes_standing = policy.takes_protected_blocks and standing
    loose = [b for b in blocks if takes_standing or b.kind is not Kind.STANDING]
    if not loose:
        raise Refusal(Reason.PROTECTED, Phrase("refusal.standing"))
    going = [b for b in loose if policy.takes_protected_blocks or not view.is_pinned(b)]
    if not going:
        raise Refusal(Reason.PROTECTED, Phrase("refusal.pinned"))
    plan = removal(view, going, summary)
    plan.remarks += widening(asked, paired)
    plan.remarks += [Phrase("remark.standingStay")] * (len(loose) < len(blocks))
    plan.remarks += [Phrase("remark.pinnedStay")] * (len(going) < len(loose))
    return plan


def exclude_only(view: ConversationView, command: commands.ExcludeOnly, policy: Policy) -> Plan:
    """The range may be the whole chat, so what cannot go is passed over and not refused."""
    blocks = [
        block
        for block in blocks_of(view, command.refs)
        if block.kind is _KINDS[command.part]
        and may_be_picked(view, block)
        and not notes.is_dropped_output(block.text)
    ]
    if not blocks:
        raise Refusal(Reason.NO_MATCH, "The range holds nothing of that kind that could go.")
    if command.part != "tool_results":
        return exclude_blocks(view, blocks, policy)
    note = notes.dropped_output("it is no longer needed")
    changes = tuple(Replace(block.target, note) for block in blocks)
    saved = size_of(blocks) - len(blocks) * tokens.estimate(note)
    return Plan(changes, Phrase("did.tidy", n=len(blocks)), [], blocks, saved)


def may_be_picked(view: ConversationView, block: BlockRef) -> bool:
    """Whether a command may take a block that the user did not name, as "drop the outputs" does.

    It leaves what is pinned, the prompt being answered, ctxedit's own calls, and a tool's result
    that holds instructions, such as a loaded skill.
    """
    if block.removed or block.node.depth not in view.shown:
        return False
    return not (
        view.is_pinned(block)
        or (view.busy and block.node is view.prompt)
        or block.position in view.ours
        or (block.kind is Kind.RESULT and Kind.STANDING in block.node.message.kinds)
        or block.original.loads
        or catalog.skill_loaded(block.original)
    )


def removable(view: ConversationView, asked: Sequence[BlockRef], policy: Policy) -> list[BlockRef]:
    """The blocks with their partners, unless the turn in progress needs one of them."""
    blocks = with_partners(view, asked, mending=policy.takes_unanswered_calls and not view.busy)
    require_finished(view, blocks)
    if not (view.busy and view.prompt):
        return blocks
    own = {block for block in view.blocks(view.prompt) if block.is_users}
    if not policy.changes_prompt and not own.isdisjoint(blocks):
        raise Refusal(
            Reason.PROTECTED,
            "The range holds the user's latest message, which always stays. Choose a range"
            " without it.",
        )
    if own and own <= set(blocks):
        raise Refusal(Reason.PROTECTED, Phrase("refusal.answering"))
    return blocks


def removal(view: ConversationView, blocks: Sequence[BlockRef], summary: str = "") -> Plan:
    """Exclude exactly these blocks. It checks nothing."""
    summary = summary.strip()
    going = [block for block in blocks if not block.removed and block.node.depth in view.shown]
    label = Phrase("did.summarise" if summary else "did.exclude", refs=describe(blocks))
    change = Exclude(targets_of(blocks), summary)
    if all(block.removed and block.summary == summary for block in blocks):
        return Plan((), label, [Phrase("remark.alreadySo")])
    old = summaries.within(view, blocks)
    saved = size_of(going) + sum(each.tokens for each in old) - tokens.estimate(summary)
    plan = Plan((change,), label, [], in_order([*going, *(each.place for each in old)]), saved)
    if not summary:
        plan.remarks += [Phrase("remark.summaryGoes", refs=describe(each.blocks)) for each in old]
    elif len(old) == 1 and len(old[0].blocks) == len(blocks):
        plan.label = Phrase("did.editSummary", refs=describe(blocks))
    # What is pinned and summarised stays pinned, in its summary.
    pinned = [b for b in blocks if view.is_pinned(b) and (not b.removed or (old and not summary))]
    plan.remarks += [Phrase("remark.pinnedGoes", refs=describe(pinned))] if pinned else []
    return plan


def pin(view: ConversationView, command: commands.Pin) -> Plan:
    asked, on = blocks_of(view, command.refs), command.on
    require_finished(view, asked)
    blocks = [b for b in with_partners(view, asked) if b.kind is not Kind.STANDING]
    label = Phrase("did.pin" if on else "did.unpin", refs=describe(asked))
    if all(view.is_pinned(block) == on for block in blocks):
        return Plan((), label, [Phrase("remark.alreadySo")])
    return Plan((Pin(tuple(block.target for block in blocks), on),), label, widening(asked, blocks))


def tidy(view: ConversationView, command: commands.Tidy) -> Plan:
    """One edit for all the suggestions, or for some. The summary follows the last note."""
    refs, summary = command.refs, command.summary.strip()
    items = [item for item in suggestions.items(view) if not refs or item.suggestion.ref in refs]
    if not items:
        remark = Phrase("remark.noSuggestion") if refs else Phrase("tidy.none")
        return Plan((), Phrase("did.tidyNothing"), [remark])
    failed = [b for i in items if i.suggestion.cause is Cause.RETRIED for b in (i.call, i.result)]
    noted = {
        i.result: suggestions.note(i.suggestion.cause) for i in items if i.result not in failed
    }
    added = tokens.estimate(summary)
    if summary and noted:
        noted[next(reversed(noted))] += f"\n{notes.summary(summary)}"
        summary = ""
    changes: list[Change] = [Replace(block.target, text) for block, text in noted.items()]
    if failed:
        changes.append(Exclude(targets_of(failed), summary))
    saved = sum(item.suggestion.saved_tokens for item in items) - added
    return Plan(tuple(changes), Phrase("did.tidy", n=len(items)), [], [*noted, *failed], saved)
