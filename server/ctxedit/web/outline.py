"""A conversation's blocks, short enough to send ten thousand at once."""

from collections.abc import Iterable

from msgspec import Struct

from ctxedit.core.messages import Kind
from ctxedit.service.editor.views import BlockView, Status

_EXCERPT = 180


class Line(Struct, omit_defaults=True):
    ref: str
    message: int
    turn: int
    kind: Kind
    status: Status
    excerpt: str
    tokens: int
    name: str = ""
    # Only where it was edited: the original's excerpt, and its size.
    original: str | None = None
    original_tokens: int = 0
    # The block at whose place the summary for this one is sent. Only that block has the text.
    summary_at: str = ""
    summary: str = ""
    summary_tokens: int = 0
    cleared: bool = False
    leaving: bool = False
    pinned: bool = False
    hidden: bool = False


def lines(blocks: Iterable[BlockView]) -> list[Line]:
    made = []
    for block in blocks:
        line = Line(
            block.ref,
            block.message,
            block.turn,
            block.kind,
            block.status,
            _excerpt(block.text),
            block.tokens,
            block.name,
            summary_at=block.summary_at,
            cleared=block.cleared,
            leaving=block.leaving,
            pinned=block.pinned,
            hidden=block.hidden,
        )
        if block.original is not None:
            line.original, line.original_tokens = _excerpt(block.original), block.original_tokens
        if block.summary_at == block.ref:
            line.summary = _excerpt(block.summary)
            line.summary_tokens = block.summary_tokens
        made.append(line)
    return made


def _excerpt(text: str) -> str:
    return text.lstrip()[:_EXCERPT]
