"""The summaries that stand for removed blocks.

A summary is no block, and has no reference of its own. It belongs to the blocks that it stands for:
it is pinned by pinning them, reworded by summarising them again, and removed by excluding them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ctxedit.core import tokens
from ctxedit.core.messages import Kind
from ctxedit.dialects import session_formats
from ctxedit.service.blocks import BlockRef
from ctxedit.service.view import ConversationView


@dataclass(frozen=True)
class Summary:
    text: str
    blocks: Sequence[BlockRef]
    # The block at whose place it is sent.
    place: BlockRef
    # A native host has compacted its blocks away, and kept the message that it was sent with.
    is_stranded: bool

    @cached_property
    def tokens(self) -> int:
        return tokens.estimate(self.text)

    @cached_property
    def refs(self) -> str:
        """Exactly its blocks, such as `m1-m4, m7.2`."""
        runs: list[list[BlockRef]] = []
        for block in self.blocks:
            if runs and _follows(block, runs[-1][-1]):
                runs[-1][1:] = [block]
            else:
                runs.append([block])
        return ", ".join("-".join(end.ref for end in run) for run in runs)


def in_force(view: ConversationView) -> list[Summary]:
    """In order. One is left out once the host has dropped its part of the chat."""
    summarised = {
        node
        for node, block_edits in view.state.targeted.items()
        if any(each.summary for each in block_edits.values())
    }
    ranges: dict[int, list[BlockRef]] = {}
    for node in view.path if summarised else ():
        for block in view.blocks(node) if node.id in summarised else ():
            if block.block_edit and block.summary:
                ranges.setdefault(id(block.block_edit.change), []).append(block)
    found = []
    for blocks in ranges.values():
        shown = next((block for block in blocks if block.node.depth in view.shown), None)
        if shown or _is_followed(view, blocks[0]):
            found.append(Summary(blocks[0].summary, blocks, shown or blocks[0], not shown))
    return found


def touching(view: ConversationView, blocks: Iterable[BlockRef]) -> list[Summary]:
    """Those that stand for any of these blocks."""
    chosen = {block for block in blocks if block.summary}
    return [s for s in in_force(view) if not chosen.isdisjoint(s.blocks)] if chosen else []


def within(view: ConversationView, blocks: Iterable[BlockRef]) -> list[Summary]:
    """Those that stand for nothing but some of these blocks."""
    chosen = set(blocks)
    return [summary for summary in touching(view, chosen) if chosen.issuperset(summary.blocks)]


def _is_followed(view: ConversationView, block: BlockRef) -> bool:
    """Whether a native host's compaction has kept the first message that is sent after a block."""
    is_native = block.node.message.dialect in session_formats()
    later = view.path[block.node.depth + 1 :] if view.compacted and is_native else ()
    kept = next((n for n in later if not all(b.removed for b in view.blocks(n))), None)
    return bool(kept and kept.depth in view.shown and Kind.SUMMARY not in kept.message.kinds)


def _follows(block: BlockRef, other: BlockRef) -> bool:
    if block.node is other.node:
        return block.index == other.index + 1
    is_last = other.index == len(other.node.message.blocks) - 1
    return is_last and block.index == 0 and block.node.parent is other.node
