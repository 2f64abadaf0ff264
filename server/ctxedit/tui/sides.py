"""The raw history and the resolved context, side by side or one alone."""

from collections import defaultdict

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ctxedit.service.editor import export
from ctxedit.service.editor.inspection import Compaction, Inspection
from ctxedit.service.editor.views import BlockView, Status
from ctxedit.service.editor.workspace import Workspace
from ctxedit.tui import blocks, text
from ctxedit.tui.pager import Page
from ctxedit.tui.tree import key_of
from ctxedit.tui.words import say

SIDES = {"both": ("raw", "resolved"), "raw": ("raw",), "resolved": ("resolved",)}
# Of one block. The first section shows any block in full.
_MOST_CHARACTERS = 6000


def heading(view: str, width: int) -> Text:
    each = (width + 1) // len(SIDES[view])
    return Text.assemble(*(text.fit(Text(say(f"sides.{s}"), "key"), each) for s in SIDES[view]))


def page(workspace: Workspace, inspection: Inspection, view: str) -> Page:
    """Part N is message N. Part 0 is the host's own summary, if it has compacted."""
    sent = _by_message(workspace)

    def part(number: int) -> RenderableType:
        if number == 0:
            if inspection.compaction is None:
                return Group()
            columns = _compaction(inspection.compaction)
        else:
            raw = workspace.blocks(number - 1, number)
            columns = {
                "raw": [_raw(block) for block in raw],
                "resolved": [_resolved(block) for block in sent[number]],
            }
            if not any(block.is_sent for block in raw):
                columns["resolved"].insert(0, Text(f"m{number} {say('sides.unsent')}", "error"))
        table = Table.grid(expand=True, padding=(0, 3))
        for _ in SIDES[view]:
            table.add_column(ratio=1, overflow="fold")
        table.add_row(*(Group(*columns[side]) for side in SIDES[view]))
        return Group(table, Text())

    return Page(len(workspace) + 1, part)


def _by_message(workspace: Workspace) -> dict[int, list[export.Block]]:
    """A note that ctxedit adds stands beside the first message that it replaces."""
    sent, number = defaultdict(list), 0
    for block in export.resolved_blocks(workspace):
        number = key_of(block.ref)[0] if block.ref else number
        sent[number if block.ref else min(number + 1, len(workspace))].append(block)
    return sent


def _compaction(compaction: Compaction) -> dict[str, list[Text]]:
    return {
        "raw": [Text(say("sides.compacted", refs=compaction.replaces), "status.summarised")],
        "resolved": [text.plain(part.text, "status.summarised") for part in compaction.summary],
    }


def _raw(block: BlockView) -> Text:
    title = Text.assemble((f"{block.ref} ", "muted"), blocks.kind(block.kind), " ")
    title += blocks.badges(block, plain_too=False)
    style = "" if block.status in (Status.INCLUDED, Status.PROTECTED) else "muted"
    original = block.text if block.original is None else block.original
    return Text.assemble(title, "\n", _body(block.name, original, style))


def _resolved(block: export.Block) -> Text:
    title = Text.assemble((f"{block.ref or 'ctxedit'} ", "muted"), blocks.kind(block.kind))
    return Text.assemble(title, "\n", _body(block.name, block.text, ""))


def _body(name: str, whole: str, style: str) -> Text:
    shown = "\n".join(text.pieces(f"{name} {whole[:_MOST_CHARACTERS]}".removeprefix(" ")))
    left = len(whole) - _MOST_CHARACTERS
    more = f"\n{say('sides.more', count=f'{left:,}')}" if left > 0 else ""
    return text.plain(shown, style).append(more, "warning")
