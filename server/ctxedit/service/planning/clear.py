"""Removing all that lies above a point."""

from collections.abc import Sequence, Set
from itertools import islice

from ctxedit.core import references, tokens
from ctxedit.core.edits import Change, Cut, CutAtNextTurn, Exclude, Replace, Restore
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node, turn_start
from ctxedit.phrases import Phrase
from ctxedit.service import commands, summaries
from ctxedit.service.blocks import BlockRef, depths_of, describe, in_order, size_of
from ctxedit.service.planning.plans import Plan
from ctxedit.service.planning.selection import blocks_of, targets_of, unfinished, with_partners
from ctxedit.service.policy import Policy
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView


def clear(view: ConversationView, command: commands.Clear, policy: Policy) -> Plan:
    if command.keep_turns < 0:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.negative"))
    # The turn that asks stays too.
    keep = command.keep_turns + (policy.in_chat and view.busy)
    prompts = list(islice(view.prompts(), keep + 1))
    if command.keep_turns >= len(prompts) > 0:
        return Plan((), Phrase("did.clearNothing"), [Phrase("remark.fewTurns", n=len(prompts))])
    typed = _typed_block(view, command.typed_words) if policy.is_typed else None
    if keep and prompts:
        oldest = prompts[keep - 1]
        depth, merged = turn_start(oldest), _merged_into(view, oldest, typed)
    else:
        depth, merged = len(view.path) - (policy.in_chat and view.busy), []
    named = with_partners(view, blocks_of(view, command.keep)) if command.keep else []
    staying = [b for b in named if b.node.depth < depth or b in merged]
    kept = {b for b in staying if (b.summary or not b.removed) and b.kind is not Kind.STANDING}
    plan = _cut(view, depth, [b for b in merged if b not in kept], kept, policy)
    if typed and command.typed_words and plan.changes:
        plan.changes += (Replace(typed.target, typed.text.replace(command.typed_words, "", 1)),)
    if command.summary.strip() and plan.changes:
        _add_summary(view, plan, command.summary.strip())
    if view.busy and not policy.in_chat and plan.changes:
        plan.queued = True
        plan.changes = plan.changes if keep else (CutAtNextTurn(), *plan.changes[1:])
        plan.remarks.append(Phrase("remark.queued"))
    return plan


def _cut(
    view: ConversationView,
    depth: int,
    also: Sequence[BlockRef],
    staying: Set[BlockRef],
    policy: Policy,
) -> Plan:
    """Remove all above a depth but what is `staying`, and `also` some blocks below it."""
    whole = [] if staying else _plain_above(view, depth)
    skipped = set(whole)
    others = (node for node in view.path[:depth] if node not in skipped)
    blocks = [b for b in view.kept_in(others) if b.kind is not Kind.STANDING]
    above = {block for block in blocks if not view.is_pinned(block)}
    reached = [each for each in summaries.in_force(view) if each.blocks[-1].node.depth < depth]
    loose = [each for each in reached if not any(map(view.is_pinned, each.blocks))]
    has_pins = len(above) < len(blocks) or len(loose) < len(reached)
    remarks: list[str] = [Phrase("remark.pinnedStay")] * has_pins
    lost = [each for each in loose if staying.isdisjoint(each.blocks)]
    above -= staying
    for call, result in view.pairs_around(depths_of(blocks)):
        if call in above and result is None and not policy.takes_unanswered_calls:
            raise unfinished(call)
        stays = result and result.node.depth >= depth and result not in also
        if call in above and result and (stays or view.is_pinned(result)):
            above.remove(call)
    blocks = [*(block for block in blocks if block in above), *also, *(s.place for s in lost)]
    if view.state.cut >= depth and not (blocks or whole or view.compacted):
        return Plan((), Phrase("did.clear"), [Phrase("remark.nothingToClear")])
    changes: tuple[Change, ...] = (Cut(depth),)
    if also:
        changes += (Exclude(tuple(block.target for block in also)),)
    # The cut takes these too, so each is put back as it reads now.
    for block in in_order(block for block in staying if not block.removed):
        changes += (
            Replace(block.target, block.text) if block.edited else Restore((block.target,)),
        )
    for each in reached:
        if not staying.isdisjoint(each.blocks):
            changes += (Exclude(targets_of(each.blocks), each.text),)
    remarks += [Phrase("remark.kept", refs=describe(staying))] if staying else []
    cleared = references.describe(depths_of(blocks) | {node.depth for node in whole})
    label = Phrase("did.clearRefs", refs=cleared) if cleared else Phrase("did.clear")
    saved = size_of(blocks) + tokens.of_messages([node.message for node in whole])
    saved += sum(each.tokens for each in lost)
    return Plan(changes, label, remarks, blocks, saved, whole=whole)


def _add_summary(view: ConversationView, plan: Plan, summary: str) -> None:
    """It takes the place of the last block that goes, which a host's window holds the longest."""
    going = [*(b for node in plan.whole[-1:] for b in view.blocks(node)), *plan.blocks]
    if last := max(going, key=lambda block: block.position, default=None):
        plan.changes += (Exclude((last.target,), summary),)
        plan.saved_tokens -= tokens.estimate(summary)
        plan.remarks.append(Phrase("remark.summaryStays"))


def _plain_above(view: ConversationView, depth: int) -> list[Node]:
    """The messages of which a cut takes every block, with no need to look at each."""
    state = view.state
    # The step that the cut falls in may reach past it.
    steps = (d for d in range(depth - 1, 0, -1) if not view.path[d - 1].message.by_model)
    stop = next((d for d in steps if view.path[d].message.by_model), 0)
    nodes = view.path[state.cut : stop]
    if sum([node.message.opens for node in nodes]):
        return []
    special = state.targeted.keys() | {target.node for target in state.pinned}
    return [
        node
        for node in nodes
        if node.depth in view.shown
        and node.id not in special
        and Kind.STANDING not in node.message.kinds
    ]


def _typed_block(view: ConversationView, words: str) -> BlockRef | None:
    """The block of the latest prompt that holds the command."""
    blocks = reversed(view.blocks(view.prompt) if view.prompt else [])
    return next((b for b in blocks if b.kind is Kind.USER and words in b.original.text), None)


def _merged_into(view: ConversationView, prompt: Node, typed: BlockRef | None) -> list[BlockRef]:
    """What the host has put in front of the user's words that belongs to earlier turns."""
    blocks = view.blocks(prompt)
    texts = [block.index for block in blocks if block.kind is Kind.USER]
    left_over = typed.index if typed and typed.node is prompt else view.left_over(prompt)
    words = next((index for index in texts if index >= left_over), 0)
    results = [b for b in blocks if b.kind is Kind.RESULT and not (b.removed or view.is_pinned(b))]
    return results + [
        block
        for block in blocks
        if block.is_users
        and not block.removed
        and (
            block.index < left_over
            or (block.index < words and block.kind in (Kind.SUMMARY, Kind.OTHER))
        )
    ]
