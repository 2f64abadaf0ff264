"""Taking a change back, and bringing blocks back."""

import time
from collections.abc import Sequence

from msgspec import structs

from ctxedit.core import references, tokens
from ctxedit.core.edits import (
    EVERY,
    Edit,
    Restore,
    Undo,
    still_standing,
    undone_in,
)
from ctxedit.core.markers import Receipt
from ctxedit.phrases import Phrase
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.plans.plan import Plan
from ctxedit.service.plans.spots import (
    describe,
    targets_of,
    widening,
    with_partners,
)
from ctxedit.service.results import Reason, Refusal, new_receipt


def undoable(chat: Chat) -> Edit:
    """The latest change that is not undone."""
    # When a turn is regenerated, the undo of its first attempt already holds. The model cannot
    # see that, and its call means the same undo and not one more.
    turn = chat.path[chat.prompt.depth :] if chat.prompt else []
    visible = {mark for node in turn for mark in node.own_marks()}
    standing = still_standing(
        [
            edit
            for edit in chat.log
            if not (edit.is_undo and turn and edit.anchor == turn[0].id)
            or edit.exchange in ("", chat.exchange)
            or not visible.isdisjoint([edit.receipt, edit.call_id])
        ]
    )
    if not standing:
        raise Refusal(Reason.NOTHING_TO_UNDO, "There is no change to undo in this conversation.")
    return standing[-1]


def undo(chat: Chat, edit: Edit) -> Plan:
    label = Phrase("did.undo", change=edit.phrase)
    if edit.id in undone_in(chat.log):
        return Plan((), label)
    gone = _require_shown(chat, references.depths_in(edit.took), all_of_them=chat.compacted)
    remarks: list[str] = [Phrase("remark.gone", refs=references.describe(gone))] if gone else []
    return Plan((Undo(edit.id),), label, remarks, [], -edit.saved_tokens)


def expiry(edit: Edit) -> Edit:
    label = Phrase("did.expire", change=edit.phrase)
    return structs.replace(
        edit,
        id=new_receipt(Receipt.CHANGE),
        changes=(Undo(edit.id),),
        label=str(label),
        label_data=label.data,
        made_at=time.time(),
        saved_tokens=-edit.saved_tokens,
        took=(),
        # Also on a branch that has copied it.
        branch=EVERY,
    )


def restore(chat: Chat, asked: Sequence[Spot]) -> Plan:
    """Bring blocks back as the host sent them."""
    paired = with_partners(chat, [spot for spot in asked if spot.removed], mending=True)
    spots = [s for s in asked if s.edited] + [s for s in paired if s.removed]
    spots += [s for s in asked if s.node.depth in chat.left_out and not (s.edited or s.removed)]
    label = Phrase("did.restore", refs=describe(spots or asked))
    if not spots:
        return Plan((), label, [Phrase("remark.asWritten")])
    _require_shown(chat, {spot.node.depth for spot in spots}, all_of_them=True)
    gained = sum(tokens.of_block(spot.block) - spot.tokens for spot in spots)
    remarks = widening(asked, spots)
    return Plan((Restore(targets_of(spots)),), label, remarks, [], -gained, spots)


def _require_shown(chat: Chat, depths: set[int], *, all_of_them: bool) -> set[int]:
    """Returns the depths that the host no longer sends, if going on without them makes sense."""
    gone = depths - chat.shown
    if gone and (all_of_them or gone == depths):
        raise Refusal(Reason.COMPACTED, Phrase("refusal.compacted", refs=references.describe(gone)))
    return gone
