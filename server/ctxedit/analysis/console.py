"""The report in a terminal: tables with bars."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from ctxedit.analysis.wording import Section, Wording, plain

_WIDEST = 110
_GAP = 2
# A narrower terminal gets no counts.
_ROOMY = 76


def show(console: Console, wording: Wording, page: Path | None) -> None:
    """`page`: where the page was written, if it was."""
    last_line = wording.say("wrote", path=plain(str(page))) if page else wording.say("charts")
    width = min(console.width, _WIDEST)
    for part in [*_parts(wording, width, console.options.ascii_only), Text(last_line)]:
        console.print(part, width=width)


def _parts(wording: Wording, width: int, is_ascii: bool) -> Iterator[RenderableType]:
    yield Text(wording.total(), "bold")
    yield Text(wording.scope(), "dim")
    sections = [*wording.sections(), wording.sessions()]
    figures = [wording.figures(section, with_counts=width >= _ROOMY) for section in sections]
    # The same columns in every table.
    columns = [max(map(cell_len, column)) + _GAP for column in zip(*chain(*figures), strict=True)]
    for section, rows in zip(sections, figures, strict=True):
        yield ""
        yield _table(section, rows, columns, width, is_ascii)
    yield ""
    yield Text(wording.trimming(), "bold green" if wording.saving() else "bold")
    if wording.saving():
        yield Text(wording.say("trimming.limits"))
        yield Text(wording.say("trimming.how"))
    yield ""
    for note in wording.notes():
        yield Text(note, "dim")


def _table(
    section: Section, figures: list[list[str]], columns: list[int], width: int, is_ascii: bool
) -> Table:
    room = width - sum(columns) - _GAP
    bar = max(room // 4, 2)
    name = max(room - bar, 8)
    table = Table(box=None, padding=0, header_style="dim")
    table.add_column(
        section.title,
        header_style="not dim bold",
        width=name,
        no_wrap=not section.has_labels,
        overflow="crop" if is_ascii else "ellipsis",
    )
    for heading, size in zip(figures[0], columns, strict=True):
        table.add_column(heading, justify="right", width=size, no_wrap=True)
    table.add_column(width=_GAP + bar, no_wrap=True)
    colour = "yellow" if section.id == "miss" else "cyan"
    for line, row in zip(section.lines, figures[1:], strict=True):
        label = _tail(line.name, name, is_ascii) if section.id == "file" else line.name
        drawn = " " * _GAP + _bar(line.bar, bar, is_ascii)
        table.add_row(Text(label), *map(Text, row), Text(drawn, colour))
    return table


def _bar(share: float, width: int, is_ascii: bool) -> str:
    whole, half = divmod(round(share * width * 2), 2)
    return "#" * (whole + half) if is_ascii else "━" * whole + "╸" * half


def _tail(path: str, width: int, is_ascii: bool) -> str:
    """A path is cut at its start, so that the file's name stays."""
    if cell_len(path) <= width:
        return path
    mark, path = "..." if is_ascii else "…", path[-width:]
    while cell_len(mark + path) > width:
        path = path[1:]
    return mark + path
