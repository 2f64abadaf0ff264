"""What fills the context, by the tools, files and commands that it came from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ctxedit.core import excerpts
from ctxedit.core.messages import Kind
from ctxedit.router.runs import Run
from ctxedit.service import finding
from ctxedit.service.blocks import BlockRef, depths_of
from ctxedit.service.view import ConversationView

LARGEST = 5
_LONGEST_SUBJECT = 60


@dataclass(frozen=True)
class Source:
    block: BlockRef
    # The call that the block is, or answers.
    call: BlockRef | None
    # ctxedit's own arguments may quote what has been removed since.
    is_ours: bool
    tokens: int

    @property
    def tool(self) -> str:
        return self.call.original.name if self.call else ""

    @property
    def subject(self) -> str:
        """The call's file or command, or else its first text, such as an address."""
        if self.call is None or self.is_ours:
            return ""
        run = Run(self.tool, self.call.text, "")
        if run.path:
            start = max(len(run.path) - _LONGEST_SUBJECT, 0)
            return finding.excerpt(run.path, start, _LONGEST_SUBJECT)
        first = next((value for value in run.values.values() if isinstance(value, str)), "")
        return finding.excerpt(run.command or first, 0, _LONGEST_SUBJECT)

    @property
    def name(self) -> str:
        return f"{self.tool} {self.subject}".strip()


def of(view: ConversationView) -> list[Source]:
    """Each block that the model receives, the largest first."""
    blocks = sorted(view.received(), key=lambda block: -block.tokens)
    pairs = view.pairs_around(depths_of(b for b in blocks if b.kind is Kind.CALL))
    calls = {block: call for call, result in pairs if not call.removed for block in (call, result)}
    return [
        Source(b, calls.get(b), b.position in view.ours, view.scale.part(b.tokens)) for b in blocks
    ]


def lines(found: Sequence[Source]) -> list[str]:
    sizes: Counter[str] = Counter()
    for source in (each for each in found if each.tool):
        sizes[source.tool] += source.tokens
    calls = Counter(each.tool for each in found if each.block.kind is Kind.CALL)
    tools = [
        f"{tool} {size:,} in {calls[tool]:,} call{'s' * (calls[tool] != 1)}"
        for tool, size in sizes.most_common(LARGEST)
    ]
    largest = "Largest: " + "; ".join(map(_described, found[:LARGEST]))
    return [largest, *["By tool: " + "; ".join(tools)] * bool(tools)]


def _described(source: Source) -> str:
    block, subject = source.block, source.subject
    about = f" {excerpts.marked(subject)}" if subject else ""
    return f"{block.ref} {source.tool or block.kind}{about} {source.tokens:,}"
