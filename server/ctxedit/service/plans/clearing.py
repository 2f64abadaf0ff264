"""Removing all that lies above a point."""

from collections.abc import Sequence

from ctxedit.core import references, tokens
from ctxedit.core.conversation import Node, turn_start
from ctxedit.core.edits import (
    Change,
    Cut,
    Exclude,
)
from ctxedit.core.messages import Kind
from ctxedit.phrases import Phrase
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.plans.plan import Plan
from ctxedit.service.plans.spots import depths_of, size_of, unfinished


def clear(chat: Chat, prompt: Node, *, left_over: int | None = None, mending: bool = False) -> Plan:
    """Remove all that comes before the turn that a prompt opens."""
    merged = _merged_into(chat, prompt, chat.left_over(prompt) if left_over is None else left_over)
    return cut(chat, turn_start(prompt), merged, mending=mending)


def cut(chat: Chat, depth: int, also: Sequence[Spot] = (), *, mending: bool = False) -> Plan:
    """Remove all above a depth, and some blocks besides.

    `mending`: the user is at work on a chat that may be stuck, so a call that was never answered
    goes too.
    """
    whole = _plain_above(chat, depth)
    spots = [s for s in chat.sent(depth, set(whole)) if s.block.kind is not Kind.STANDING]
    above = {spot for spot in spots if not chat.is_pinned(spot)}
    remarks: list[str] = [Phrase("remark.pinnedStay")] if len(above) < len(spots) else []
    for call, result in chat.pairs_around(sorted({spot.node.depth for spot in spots})):
        if call in above and result is None and not mending:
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


def _merged_into(chat: Chat, prompt: Node, left_over: int) -> list[Spot]:
    """What the host has put in front of the user's words that belongs to earlier turns."""
    spots = chat.spots(prompt)
    words = next((s.index for s in spots[left_over:] if s.block.kind is Kind.USER), 0)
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
