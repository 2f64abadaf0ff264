"""What a change would do, or has done."""

from msgspec import Struct, structs

from ctxedit.core import edits, notes
from ctxedit.service import planning
from ctxedit.service.blocks import size_of
from ctxedit.service.editor import reliance
from ctxedit.service.planning import Plan
from ctxedit.service.results import Effect
from ctxedit.service.view import ConversationView


class Difference(Struct, frozen=True):
    ref: str
    before: str
    after: str


class Preview(Struct, frozen=True):
    """What a change does. Token counts are estimates."""

    label: str
    effect: Effect
    changes_anything: bool
    queued: bool
    remarks: list[str]
    warnings: list[reliance.Reliance]
    refs: list[str]
    differences: list[Difference]
    saved_tokens: int
    # What follows the first changed block, and so is paid for in full once more.
    uncached_tokens: int
    # All of it in a few sentences.
    message: str
    # The history's entry, once the change is made.
    edit: str = ""


def describe(view: ConversationView, plan: Plan, effect: Effect, edit: str = "") -> Preview:
    blocks = plan.all_blocks(view)
    new = {c.target: c.text for c in plan.changes if isinstance(c, edits.Replace)}
    differences = [Difference(b.ref, b.text, new[b.target]) for b in plan.blocks if b.target in new]
    summaries = {
        target: change.summary
        for change in plan.changes
        if isinstance(change, edits.Exclude) and change.summary
        for target in change.targets
    }
    for block in (block for block in plan.blocks if block.summary):
        if text := summaries.get(block.target) or summaries.get(edits.Target(block.node.id)):
            differences.append(Difference(block.ref, block.summary, text))
    differences += [Difference(b.ref, b.text, b.original.text) for b in plan.returning if b.edited]
    differences += [Difference(b.ref, b.stand_in, b.text) for b in plan.returning if b.stand_in]
    return Preview(
        label=plan.label,
        effect=effect,
        changes_anything=bool(plan.changes),
        queued=plan.queued,
        remarks=plan.remarks,
        warnings=reliance.find(view, [b for b in blocks if not (b.removed or b.target in new)]),
        refs=[block.ref for block in blocks or plan.returning],
        differences=differences,
        saved_tokens=plan.saved_tokens,
        uncached_tokens=_uncached(view, plan),
        message=planning.report(plan, effect),
        edit=edit,
    )


def unquoted(preview: Preview) -> Preview:
    """Without the text that the change takes away, for a report that the model will read."""
    return structs.replace(
        preview,
        differences=[structs.replace(d, before=notes.REMOVED) for d in preview.differences],
        warnings=[reliance.Reliance(each.ref, each.on) for each in preview.warnings],
    )


def _uncached(view: ConversationView, plan: Plan) -> int:
    depths = [block.node.depth for block in plan.blocks + plan.returning]
    depths += [node.depth for node in plan.whole[:1]]
    depths += [] if plan.differs_from is None else [plan.differs_from]
    for change in plan.changes:
        if isinstance(change, edits.Undo):
            depths += [start for start, _ in view.conversation.edits[change.edit].took]
    if not depths:
        return 0
    first = min(depths)
    following = size_of(block for block in view.received() if block.node.depth >= first)
    return max(0, view.scale.part(following) - plan.saved_tokens)
