"""A block of a conversation, with what the edits in force do to it."""

from dataclasses import dataclass, field

from ctxedit.core import tokens
from ctxedit.core.edits import Cut, Exclude, Fate, Replace, Target
from ctxedit.core.messages import Block, Kind, Role
from ctxedit.core.nodes import Node
from ctxedit.phrases import Phrase

EDITABLE = (Kind.USER, Kind.ANSWER, Kind.RESULT, Kind.ATTACHMENT, Kind.SUMMARY)


@dataclass(frozen=True)
class Spot:
    """Where a block is, and its state in one view. Two are equal if they name the same place."""

    node: Node
    index: int
    block: Block = field(compare=False)
    address: str = field(compare=False)
    fate: Fate | None = field(compare=False)

    @property
    def ref(self) -> str:
        only = len(self.node.message.blocks) == 1
        return self.node.ref if only else f"{self.node.ref}.{self.index + 1}"

    @property
    def target(self) -> Target:
        return Target(self.node.id, self.address)

    @property
    def removed(self) -> bool:
        return self.fate is not None and self.fate.removed

    @property
    def cleared(self) -> bool:
        return self.fate is not None and isinstance(self.fate.change, Cut)

    @property
    def edited(self) -> bool:
        return self.fate is not None and isinstance(self.fate.change, Replace)

    @property
    def text(self) -> str:
        """As the model receives it, or would if it were not removed."""
        return self.fate.text_of(self.block) if self.fate else self.block.text

    @property
    def summary(self) -> str:
        """The text that stands in for the range that it is in, if any."""
        change = self.fate.change if self.fate else None
        return change.summary if isinstance(change, Exclude) else ""

    @property
    def tokens(self) -> int:
        if self.removed:
            return 0
        return tokens.estimate(self.text) if self.edited else tokens.of_block(self.block)

    @property
    def is_users(self) -> bool:
        """Whether the user wrote or brought it, or it tells what they did."""
        others = (Kind.RESULT, Kind.STANDING, Kind.REMINDER)
        return self.node.message.role is Role.USER and self.block.kind not in others

    @property
    def read_only(self) -> str:
        """Why its text cannot be changed; empty if it can."""
        if self.node.message.purged:
            return Phrase("readOnly.purged")
        match self.block.kind:
            case Kind.REASONING:
                return Phrase("readOnly.reasoning")
            case Kind.CALL:
                return Phrase("readOnly.call")
            case Kind.STANDING:
                return Phrase("readOnly.standing")
        return "" if self.block.kind in EDITABLE else Phrase("readOnly.noText")
