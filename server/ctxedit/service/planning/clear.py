"""Removing all that lies above a point."""

from collections.abc import Sequence
from itertools import islice

from ctxedit.core import references, tokens
from ctxedit.core.edits import (
    Change,
    Cut,
    CutAtNextTurn,
    Exclude,
)
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node, turn_start
from ctxedit.phrases import Phrase
from ctxedit.service import commands
from ctxedit.service.blocks import Spot
from ctxedit.service.planning.plans import Plan
from ctxedit.service.planning.selection import depths_of, size_of, unfinished
from ctxedit.service.policy import Policy
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import Chat


def clear(chat: Chat, command: commands.Clear, policy: Policy) -> Plan:
    if command.keep_turns < 0:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.negative"))
    # The turn that asks stays too.
    keep = command.keep_turns + (policy.in_chat and chat.busy)
    prompts = list(islice(chat.prompts(), keep + 1))
    if command.keep_turns >= len(prompts) > 0:
        return Plan((), Phrase("did.clearNothing"), [Phrase("remark.fewTurns", n=len(prompts))])
    if keep and prompts:
        oldest = prompts[keep - 1]
        plan = _cut(chat, turn_start(oldest), _merged_into(chat, oldest, policy), policy)
    else:
        plan = _cut(chat, len(chat.path) - (policy.in_chat and chat.busy), [], policy)
    if chat.busy and not policy.in_chat and plan.changes:
        plan.queued = True
        plan.changes = plan.changes if keep else (CutAtNextTurn(),)
        plan.remarks.append(Phrase("remark.queued"))
    return plan


def _cut(chat: Chat, depth: int, also: Sequence[Spot], policy: Policy) -> Plan:
    """Remove all above a depth, and some blocks besides."""
    whole = _plain_above(chat, depth)
    spots = [s for s in chat.kept(depth, set(whole)) if s.block.kind is not Kind.STANDING]
    above = {spot for spot in spots if not chat.is_pinned(spot)}
    remarks: list[str] = [Phrase("remark.pinnedStay")] if len(above) < len(spots) else []
    for call, result in chat.pairs_around(sorted({spot.node.depth for spot in spots})):
        if call in above and result is None and not policy.takes_unanswered_calls:
            raise unfinished(call)
        if call in above and result and (result.node.depth >= depth or chat.is_pinned(result)):
            above.remove(call)
    spots = [*(spot for spot in spots if spot in above), *also]
    if chat.outcome.cut >= depth and not (spots or whole or chat.compacted):
        return Plan((), Phrase("did.clear"), [Phrase("remark.nothingToClear")])
    changes: tuple[Change, ...] = (Cut(depth),)
    if also:
        changes += (Exclude(tuple(spot.target for spot in also)),)
    cleared = references.describe(depths_of(spots, whole))
    label = Phrase("did.clearRefs", refs=cleared) if cleared else Phrase("did.clear")
    saved = size_of(spots) + tokens.of_messages([node.message for node in whole])
    return Plan(changes, label, remarks, spots, saved, whole=whole)


def _plain_above(chat: Chat, depth: int) -> list[Node]:
    """The messages of which a cut takes every block, with no need to look at each."""
    outcome = chat.outcome
    # The step that the cut falls in may reach past it.
    steps = (d for d in range(depth - 1, 0, -1) if not chat.path[d - 1].message.by_model)
    stop = next((d for d in steps if chat.path[d].message.by_model), 0)
    nodes = chat.path[outcome.cut : stop]
    if sum([node.message.opens for node in nodes]):
        return []
    special = outcome.targeted.keys() | {target.node for target in outcome.pinned}
    return [
        node
        for node in nodes
        if node.depth in chat.shown
        and node.id not in special
        and Kind.STANDING not in node.message.kinds
    ]


def _merged_into(chat: Chat, prompt: Node, policy: Policy) -> list[Spot]:
    """What the host has put in front of the user's words that belongs to earlier turns."""
    spots = chat.spots(prompt)
    texts = [spot.index for spot in spots if spot.block.kind is Kind.USER]
    left_over = texts[-1] if policy.is_typed and texts else chat.left_over(prompt)
    words = next((index for index in texts if index >= left_over), 0)
    return [
        spot
        for spot in spots
        if spot.is_users
        and not spot.removed
        and (
            spot.index < left_over
            or (spot.index < words and spot.block.kind in (Kind.SUMMARY, Kind.OTHER))
        )
    ]
