"""The report in a terminal: tables with bars."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from ctxedit.analysis.wording import Section, Wording

_WIDEST = 110
# Count, tokens, cost and share, each with the gap before it.
_FIGURES = (10, 8, 12, 7)
# A narrower terminal gets no counts.
_ROOMY = 76


def show(console: Console, wording: Wording) -> None:
    width = min(console.width, _WIDEST)
    for part in _parts(wording, width, console.options.ascii_only):
        console.print(part, width=width)


def _parts(wording: Wording, width: int, is_ascii: bool) -> Iterator[RenderableType]:
    yield Text(wording.total(), "bold")
    yield Text(wording.scope(), "dim")
    for section in [*wording.sections(), wording.sessions()]:
        yield ""
        yield _table(wording, section, width, is_ascii)
    yield ""
    yield Text(wording.trimming(), "bold green" if wording.saving() else "bold")
    if wording.saving():
        yield Text(wording.say("trimming.limits"))
        yield Text(wording.say("trimming.how"))
    yield ""
    for note in wording.notes():
        yield Text(note, "dim")


def _table(wording: Wording, section: Section, width: int, is_ascii: bool) -> Table:
    shown = (width >= _ROOMY, True, wording.report.cost is not None, True)
    room = width - sum(size for size, is_shown in zip(_FIGURES, shown, strict=True) if is_shown)
    bar = max(room // 4, 2)
    name = max(room - bar - 2, 8)
    table = Table(box=None, padding=0, header_style="dim")
    table.add_column(
        section.title,
        header_style="not dim bold",
        width=name,
        no_wrap=True,
        overflow="crop" if is_ascii else "ellipsis",
    )
    headings = (section.counted, wording.say("tokens"), wording.say("cost"), wording.say("share"))
    for heading, size, is_shown in zip(headings, _FIGURES, shown, strict=True):
        if is_shown:
            table.add_column(heading, justify="right", width=size, no_wrap=True)
    table.add_column(width=bar + 2, no_wrap=True)
    for line in section.lines:
        figures = zip((line.count, line.tokens, line.cost, line.percent), shown, strict=True)
        label = _tail(line.name, name, is_ascii) if section.id == "file" else line.name
        table.add_row(
            Text(label),
            *(Text(figure) for figure, is_shown in figures if is_shown),
            Text(
                f"  {_bar(line.bar, bar, is_ascii)}", "yellow" if section.id == "miss" else "cyan"
            ),
        )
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
