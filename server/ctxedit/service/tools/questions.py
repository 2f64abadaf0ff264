"""Which question a yes answers, and whether that is the one that a call needs.

A question's key is a hash of the chat, the turn, the words and the change. A dialog's answer brings
the key back. A question for the chat has the key in its result, and the user's next message answers
it only if it was the last question of its turn, and the model has since ended that turn with an
answer. A key that turns up in another turn, such as in a log that the model reads, fits nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ctxedit.core.markers import RECEIPT_DIGITS, Receipt, receipts_in
from ctxedit.core.messages import CARRY_RECEIPTS, Block, Kind, digest
from ctxedit.core.nodes import Node
from ctxedit.service.results import Answer, Question
from ctxedit.service.view import ConversationView


@dataclass(frozen=True)
class Proposal:
    """What a call needs a yes to. `view` is None if ctxedit cannot read the chat."""

    view: ConversationView | None
    text: str
    # All that the yes is to cover, besides the text.
    changes: Sequence[object] = ()

    @property
    def question(self) -> Question:
        return Question(self.text, self._key(turns_ago=0))

    def is_agreed(self, answer: Answer | None = None) -> bool:
        """Whether the user said yes to just this: in a dialog, or by their latest message."""
        if answer and answer == Answer(self.question.key, True):
            return True
        view = self.view
        return bool(view and view.says_yes and _key_answered(view) == self._key(turns_ago=1))

    def receipts(self) -> list[str]:
        """Those of the results that raised this question in the previous turn, if any did."""
        key, nodes = self._key(turns_ago=1), previous_turn(self.view) if self.view else ()
        texts = (block.text for node in nodes for block in node.message.blocks)
        return [receipt for text in texts if key in text for receipt in receipts_in(text)]

    def _key(self, turns_ago: int) -> str:
        view = self.view
        # The turn goes by its number, since a host may reword a prompt once it is not the newest.
        place = (view.conversation.id, len(list(view.prompts())) - turns_ago) if view else ()
        hashed = digest(*place, self.text, *self.changes)
        return Receipt.QUESTION + f"{hashed:016x}"[-RECEIPT_DIGITS:]


def previous_turn(view: ConversationView) -> Sequence[Node]:
    """From the user's message before the latest, up to the latest. Both may hold results too."""
    asking = view.prompt_before(view.prompt.depth) if view.prompt else None
    return view.path[asking.depth : view.prompt.depth + 1] if asking and view.prompt else []


def keys_in(block: Block) -> list[str]:
    receipts = receipts_in(block.text) if block.kind in CARRY_RECEIPTS else []
    return [receipt for receipt in receipts if receipt.startswith(Receipt.QUESTION)]


def _key_answered(view: ConversationView) -> str:
    """The key of the question that the user's latest message answers. Empty if there is none."""
    turn = previous_turn(view)
    # A message that comes with a result, or straight after one, was typed while the model worked.
    if not turn or Kind.RESULT in turn[-1].message.kinds:
        return ""
    key, has_answered = "", False
    for block in (block for node in turn[1:-1] for block in node.message.blocks):
        if keys := keys_in(block):
            key, has_answered = keys[-1], False
        elif block.kind is Kind.ANSWER and block.text.strip():
            has_answered = True
        elif block.kind in (Kind.CALL, Kind.RESULT) or receipts_in(block.text):
            has_answered = False
        elif block.kind is Kind.USER and not block.text.lstrip().startswith("<"):
            # Words after a result in plain text are the user's, unless they are a host's tags.
            key = ""
    return key if has_answered else ""
