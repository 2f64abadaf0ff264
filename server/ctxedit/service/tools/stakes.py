"""What a change would take and leave, in words that a person can judge. No host shows `m17`."""

from dataclasses import replace

from ctxedit.core import excerpts, references, tokens
from ctxedit.core.edits import Cut, Exclude, Pin, Restore, Undo
from ctxedit.core.messages import Kind
from ctxedit.service import finding
from ctxedit.service.blocks import BlockRef, in_order
from ctxedit.service.planning import Plan
from ctxedit.service.results import Question
from ctxedit.service.view import ConversationView

_FIRST_WORDS = 60
_NOT_SAID = (Kind.STANDING, Kind.REMINDER, Kind.REASONING, Kind.CALL)


def with_stakes(question: Question, view: ConversationView, plan: Plan) -> Question:
    blocks = plan.all_blocks(view)
    match plan.changes[0] if plan.changes else None:
        case Cut() | Exclude() if blocks:
            gone, earlier = set(blocks), view.kept(view.prompt.depth if view.prompt else None)
            staying = [b for b in earlier if b not in gone and b.kind is not Kind.STANDING]
            has_summary = any(isinstance(c, Exclude) and c.summary for c in plan.changes)
            left = " and ".join([_count(staying)] * bool(staying) + ["a summary"] * has_summary)
            sizes = f"It takes {_size(blocks)}, and leaves {left or 'nothing earlier'}."
            return _showing(question, sizes, Goes=blocks, Stays=staying)
        case Undo(edit):
            blocks = _changed_by(view, edit)
        case Restore():
            blocks = in_order(plan.returning)
        case Pin(targets):
            nodes = {view.conversation.nodes[target.node] for target in targets}
            blocks = in_order(b for node in nodes for b in view.blocks(node) if b.target in targets)
    if not blocks:
        return question
    return _showing(question, f"It affects {_size(blocks)}.", Affected=blocks)


def _changed_by(view: ConversationView, id: str) -> list[BlockRef]:
    edit = view.conversation.edits[id]
    if isinstance(first := edit.changes[0], Undo):
        return _changed_by(view, first.edit)
    depths = references.depths_in(edit.took)
    return [block for node in view.path if node.depth in depths for block in view.blocks(node)]


def _showing(question: Question, sizes: str, **groups: list[BlockRef]) -> Question:
    """What is out of the model's sight is quoted only in a dialog, which the model never sees."""
    shown, told = [], []
    for label, blocks in groups.items():
        if first := next((b for b in blocks if b.text.strip() and b.kind not in _NOT_SAID), None):
            words = finding.excerpt(first.text, 0, _FIRST_WORDS)
            shown.append(f'{label}, from: "{words}"')
            told += [] if first.removed else [f"{label}, from {excerpts.marked(words)}."]
    text = f"{question.text} {sizes}"
    return replace(question, text=text, excerpt="\n".join(shown), in_chat=" ".join(told))


def _count(blocks: list[BlockRef]) -> str:
    count = len({block.node for block in blocks})
    return f"{count:,} message{'s' * (count != 1)}"


def _size(blocks: list[BlockRef]) -> str:
    size = sum(block.tokens or tokens.of_block(block.original) for block in blocks)
    return f"{_count(blocks)}, about {size:,} tokens"
