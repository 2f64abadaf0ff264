"""The excerpts of the chat in ctxedit's own reports and questions, which stay in the history.

An excerpt is marked, as in `[ctx: src/main.py]`, and the next edit takes it out again. So that it
comes back in no other words either, the answer that put a question with one to the user goes too.
"""

import re
from itertools import dropwhile

from ctxedit.core import markers, notes
from ctxedit.core.edits import EditState
from ctxedit.core.messages import Block, Kind, Role
from ctxedit.core.nodes import Node

# A host may have cut the result short.
_EXCERPT = re.compile(re.escape(markers.EXCERPT) + r"[^\]\n]*\]?")
_BRACKETS = str.maketrans("[]", "()")


def marked(text: str) -> str:
    return f"{markers.EXCERPT}{' '.join(text.split()).translate(_BRACKETS)}]"


def stale(node: Node, block: Block, state: EditState) -> list[str]:
    """The pieces of a block's text that an edit has overtaken."""
    if block.kind is Kind.ANSWER and _follows_a_question(node):
        return [block.text] if block.text.strip() and _is_overtaken(node, state) else []
    is_own = block.is_own_report or (node.message.receipts and markers.receipts_in(block.text))
    return _EXCERPT.findall(block.text) if is_own and _is_overtaken(node, state) else []


def without_stale(node: Node, block: Block, state: EditState) -> str:
    text = block.text
    for piece in stale(node, block, state):
        text = text.replace(piece, notes.REMOVED if _EXCERPT.fullmatch(piece) else notes.ASKED)
    return text


def _follows_a_question(answer: Node) -> bool:
    """Whether the result before it told the model to ask, and held an excerpt."""
    node = next(dropwhile(_is_models, answer.lineage()), None)
    if not (node and any(r.startswith(markers.Receipt.QUESTION) for r in node.message.receipts)):
        return False
    return any(markers.EXCERPT in block.text for block in node.message.blocks)


def _is_overtaken(node: Node, state: EditState) -> bool:
    """Whether an edit was made in the step that holds this node, or since."""
    calls = dropwhile(lambda each: not _is_models(each), node.lineage())
    before = next(dropwhile(_is_models, calls), None)
    return bool(state.made_after(before.depth if before else 0))


def _is_models(node: Node) -> bool:
    return node.message.role is Role.ASSISTANT
