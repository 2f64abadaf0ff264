"""What a removal would take and leave, in words that a person can judge. No host shows `m17`."""

from dataclasses import replace

from ctxedit.core.edits import Cut, Exclude
from ctxedit.core.messages import Kind
from ctxedit.service import finding
from ctxedit.service.blocks import BlockRef
from ctxedit.service.planning import Plan
from ctxedit.service.results import Question
from ctxedit.service.view import ConversationView

_FIRST_WORDS = 60


def with_stakes(question: Question, view: ConversationView, plan: Plan) -> Question:
    going = [*(block for node in plan.whole for block in view.blocks(node)), *plan.blocks]
    if not (going and isinstance(plan.changes[0], Cut | Exclude)):
        return question
    going.sort(key=lambda block: (block.node.depth, block.index))
    gone, earlier = set(going), view.kept(view.prompt.depth if view.prompt else None)
    staying = [block for block in earlier if block not in gone and block.kind is not Kind.STANDING]
    has_summary = any(isinstance(change, Exclude) and change.summary for change in plan.changes)
    left = [_count(staying)] * bool(staying) + ["a summary"] * has_summary
    sizes = (
        f"It takes {_count(going)}, about {sum(block.tokens for block in going):,} tokens, and"
        f" leaves {' and '.join(left) or 'nothing earlier'}."
    )
    lines = [_opening("Goes", going), _opening("Stays", staying)]
    return replace(
        question, text=f"{question.text} {sizes}", excerpt="\n".join(filter(None, lines))
    )


def _count(blocks: list[BlockRef]) -> str:
    count = len({block.node for block in blocks})
    return f"{count:,} message{'s' * (count != 1)}"


def _opening(label: str, blocks: list[BlockRef]) -> str:
    text = next((block.text for block in blocks if block.text.strip()), "")
    return text and f'{label}, from: "{finding.excerpt(text, 0, _FIRST_WORDS)}"'
