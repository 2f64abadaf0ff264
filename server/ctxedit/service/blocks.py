"""A block of a conversation, with what the edits in force do to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ctxedit.core import references, tokens
from ctxedit.core.edits import BlockEdit, Cut, EditState, Replace, Target
from ctxedit.core.messages import Block, Kind, Role
from ctxedit.core.nodes import Node
from ctxedit.core.trims import Trim
from ctxedit.phrases import Phrase

EDITABLE = (Kind.USER, Kind.ANSWER, Kind.RESULT, Kind.ATTACHMENT, Kind.SUMMARY)


@dataclass(frozen=True)
class BlockRef:
    """Where a block is, and its state in one view. Two are equal if they name the same place."""

    node: Node
    index: int
    # As the host first sent it.
    original: Block = field(compare=False)
    address: str = field(compare=False)
    block_edit: BlockEdit | None = field(compare=False)
    # Trimming has shortened its call and result, or one of the two.
    trim: Trim | None = field(default=None, compare=False)

    @property
    def kind(self) -> Kind:
        return self.original.kind

    @property
    def position(self) -> tuple[int, int]:
        return self.node.depth, self.index

    @property
    def ref(self) -> str:
        only = len(self.node.message.blocks) == 1
        return self.node.ref if only else f"{self.node.ref}.{self.index + 1}"

    @property
    def target(self) -> Target:
        return Target(self.node.id, self.address)

    @property
    def tool(self) -> str:
        """For a call, the tool's name."""
        return self.original.name if self.kind is Kind.CALL else ""

    @property
    def removed(self) -> bool:
        return self.block_edit is not None and self.block_edit.removed

    @property
    def cleared(self) -> bool:
        return self.block_edit is not None and isinstance(self.block_edit.change, Cut)

    @property
    def edited(self) -> bool:
        return self.block_edit is not None and isinstance(self.block_edit.change, Replace)

    @property
    def text(self) -> str:
        """As the model receives it, or would if it were neither removed nor trimmed."""
        return self.block_edit.text_of(self.original) if self.block_edit else self.original.text

    @property
    def stand_in(self) -> str:
        """What trimming sends in the place of `text`, if anything."""
        if self.trim is None:
            return ""
        return self.trim.arguments if self.kind is Kind.CALL else self.trim.stand_in

    @property
    def summary(self) -> str:
        """The text that stands in for the range that it is in, if any."""
        return self.block_edit.summary if self.block_edit else ""

    @property
    def tokens(self) -> int:
        if self.removed:
            return 0
        if self.stand_in:
            return tokens.estimate(self.stand_in) + tokens.estimate(self.original.name)
        return tokens.estimate(self.text) if self.edited else tokens.of_block(self.original)

    @property
    def is_users(self) -> bool:
        """Whether the user wrote or brought it, or it tells what they did."""
        others = (Kind.RESULT, Kind.STANDING, Kind.REMINDER)
        return self.node.message.role is Role.USER and self.kind not in others

    @property
    def read_only(self) -> str:
        """Why its text cannot be changed; empty if it can."""
        if self.node.message.purged:
            return Phrase("readOnly.purged")
        if self.kind in (Kind.REASONING, Kind.CALL, Kind.STANDING):
            return Phrase(f"readOnly.{self.kind}")
        return "" if self.kind in EDITABLE else Phrase("readOnly.noText")


def blocks_in(node: Node, state: EditState, trims: Mapping[Target, Trim]) -> list[BlockRef]:
    named = zip(node.message.blocks, node.message.addresses(), strict=True)
    return [
        BlockRef(
            node,
            index,
            block,
            address,
            state.of_block(node, address, block),
            trims.get(Target(node.id, address)) if trims else None,
        )
        for index, (block, address) in enumerate(named)
    ]


def in_order(blocks: Iterable[BlockRef]) -> list[BlockRef]:
    return sorted(blocks, key=lambda block: block.position)


def depths_of(blocks: Iterable[BlockRef]) -> set[int]:
    return {block.node.depth for block in blocks}


def describe(blocks: Iterable[BlockRef]) -> str:
    """The messages that hold them, such as `m1-m4, m7`."""
    return references.describe(depths_of(blocks))


def size_of(blocks: Iterable[BlockRef]) -> int:
    return sum(block.tokens for block in blocks)
