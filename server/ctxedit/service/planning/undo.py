"""Taking a change back, and bringing blocks back."""

import time
from dataclasses import replace

from msgspec import structs

from ctxedit.core import references
from ctxedit.core.edits import (
    EVERY,
    Branches,
    Edit,
    Exclude,
    Restore,
    Undo,
    on_active_branch,
    still_standing,
    undone_in,
)
from ctxedit.core.markers import Receipt
from ctxedit.phrases import Phrase
from ctxedit.service import commands, summaries
from ctxedit.service.blocks import BlockRef, depths_of, describe, size_of
from ctxedit.service.planning.plans import Plan
from ctxedit.service.planning.selection import blocks_of, targets_of, widening, with_partners
from ctxedit.service.results import Reason, Refusal, new_receipt
from ctxedit.service.view import ConversationView


def undo(view: ConversationView, command: commands.Undo) -> Plan:
    """By default, of the latest change that is not undone. It may still be queued."""
    entries = [edit for edit in view.entries if not _is_undo_of_a_first_attempt(view, edit)]
    standing = [edit for edit in still_standing(entries) if command.edit in ("", edit.id)]
    if not standing:
        cause = Phrase("refusal.noSuchChange") if command.edit else Phrase("refusal.noUndo")
        raise Refusal(Reason.NOTHING_TO_UNDO, cause)
    edit = standing[-1]
    label = Phrase("did.undo", change=edit.phrase)
    if edit.id in undone_in(view.log):
        return Plan((), label)
    _require_distinct_names(view, edit)
    gone = _require_shown(view, references.depths_in(edit.took), all_of_them=view.compacted)
    remarks: list[str] = [Phrase("remark.gone", refs=references.describe(gone))] if gone else []
    return Plan((Undo(edit.id),), label, remarks, [], -edit.saved_tokens)


def _require_distinct_names(view: ConversationView, undone: Edit) -> None:
    """A branch that comes back may find that a newer one has its name."""
    then = Branches([*view.log, structs.replace(undone, id="", changes=(Undo(undone.id),))])
    for key, name in then.names.items():
        if key not in view.branches.names and view.branches.named(name) in then.names:
            raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.nameTaken", name=name))


def _is_undo_of_a_first_attempt(view: ConversationView, edit: Edit) -> bool:
    """When a turn is regenerated, its earlier undo holds already, unseen by the model.

    The model's new call then means the same undo, and not one more.
    """
    if not (edit.is_undo and view.exchange and view.prompt and edit.anchor == view.prompt.id):
        return False
    visible = {mark for node in view.path[view.prompt.depth :] for mark in node.own_marks()}
    is_earlier = edit.exchange not in (None, view.exchange)
    return is_earlier and visible.isdisjoint([edit.receipt, edit.call_id])


def redo(view: ConversationView) -> Plan:
    last = redoable(view)
    if last is None:
        raise Refusal(Reason.NOTHING_TO_UNDO, Phrase("refusal.noRedo"))
    [undone] = (change.edit for change in last.changes if isinstance(change, Undo))
    label = Phrase("did.redo", change=view.conversation.edits[undone].phrase)
    return Plan((Undo(last.id),), label, [], [], -last.saved_tokens)


def redoable(view: ConversationView) -> Edit | None:
    """The latest undo that still holds, unless a new change has come since."""
    log = on_active_branch(view.entries)
    undone, undos = undone_in(log), {edit.id for edit in log if edit.is_undo}
    for edit in reversed(log):
        if not edit.is_undo:
            break
        is_redo = any(isinstance(c, Undo) and c.edit in undos for c in edit.changes)
        if edit.id not in undone and not is_redo and not edit.once:
            return edit
    return None


def expiry(edit: Edit) -> Edit:
    """The undo of a change that was made for one request, once that has been answered."""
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


def restore(view: ConversationView, command: commands.Restore) -> Plan:
    """Bring blocks back as the host sent them, or as they read before they were removed."""
    asked, keeps = blocks_of(view, command.refs), command.keep_edits
    gone = [b for b in asked if b.removed and not (keeps and _went_by_rewording(b, asked, view))]
    blocks = [b for b in asked if b.edited and not keeps]
    blocks += [b for b in with_partners(view, gone, mending=True) if b.removed]
    blocks += [b for b in asked if b.node.depth in view.left_out and not (b.edited or b.removed)]
    trimmed = with_partners(view, [b for b in asked if b.trim and b not in blocks])
    blocks += [b for b in trimmed if b.trim and b not in blocks]
    label = Phrase("did.restore", refs=describe(blocks or asked))
    if not blocks:
        return Plan((), label, [Phrase("remark.alreadySo" if keeps else "remark.asWritten")])
    _require_shown(view, depths_of(blocks), all_of_them=True)
    reworded = {b: edit for b in blocks if (edit := view.state.rewordings.get(b.target))}
    remarks = widening(asked, blocks)
    if reworded and not keeps:
        remarks.append(Phrase("remark.editDropped", refs=describe(reworded)))
    back = (
        replace(block, block_edit=reworded.get(block) if keeps else None, trim=None)
        for block in blocks
    )
    saved = size_of(blocks) - size_of(back)
    saved += sum(summary.tokens for summary in summaries.within(view, blocks))
    return Plan((Restore(targets_of(blocks), keeps),), label, remarks, [], saved, blocks)


def _went_by_rewording(block: BlockRef, asked: list[BlockRef], view: ConversationView) -> bool:
    """A message's new text takes the place of its first, and the same edit excludes the others."""
    return any(
        isinstance(change, Exclude) and block.target in change.targets
        for other in view.blocks(block.node)
        if (rewording := view.state.rewordings.get(other.target))
        and other.removed
        and other in asked
        for change in rewording.edit.changes
    )


def _require_shown(view: ConversationView, depths: set[int], *, all_of_them: bool) -> set[int]:
    """Returns the depths that the host no longer sends, if going on without them makes sense."""
    gone = depths - view.shown
    if gone and (all_of_them or gone == depths):
        raise Refusal(Reason.COMPACTED, Phrase("refusal.compacted", refs=references.describe(gone)))
    return gone
