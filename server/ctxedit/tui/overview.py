"""How full the window is: as one line, and as a page."""

from collections.abc import Iterator
from http import HTTPStatus

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from ctxedit.service.editor.inspection import Inspection, Row, window_hint
from ctxedit.service.proof import Proof, sentences
from ctxedit.service.usage import Category, Usage
from ctxedit.tui import text
from ctxedit.tui.pager import Page
from ctxedit.tui.words import say

_CIRCLES = "○◔◑◕●"
_CELLS = {Category.FREE: "□", Category.RESERVED: "▨"}
_SIDE = 10
_NEARLY_FULL = 80
# Those after the time, with their widths. Together they fit 80 columns.
_REQUEST_COLUMNS = {"sent": 10, "saved": 9, "cached": 13, "output": 8, "state": 10, "removed": 14}


def gauge(inspection: Inspection, width: int) -> Text:
    usage = inspection.usage
    used = text.about(usage.used) if usage.estimated else text.short(usage.used)
    if usage.window is None or usage.percent is None:
        circle, figures = "◌", say("short.usage.unknown", used=used)
    else:
        circle = _CIRCLES[min(4, round(usage.percent / 25))]
        window, percent = text.short(usage.window), round(usage.percent)
        figures = say("short.usage.of", used=used, window=window, percent=percent)
    style = "error" if (usage.percent or 0) >= _NEARLY_FULL else "key"
    right = Text(f"  {figures}")
    if inspection.saved_tokens:
        right.append(f"  {say('usage.saved', tokens=text.about(inspection.saved_tokens))}", "good")
    return Text.assemble((f"{circle} ", style), _bar(usage, width - right.cell_len - 2), right)


def page(inspection: Inspection) -> Page:
    return Page.of(
        *([*_proof(inspection.proof), Text()] if inspection.proof else []),
        _legend(inspection.usage),
        Text(),
        *_facts(inspection),
        text.section(say("section.requests")),
        _columns(*(Text(say(f"requests.{name}"), "muted") for name in ("time", *_REQUEST_COLUMNS))),
        Page.each(inspection.requests, _request),
    )


def _bar(usage: Usage, width: int) -> Text:
    grid = usage.grid or [Category.FREE]
    cells = (grid[index * len(grid) // width] for index in range(width))
    styles = ("line" if cell is Category.FREE else f"category.{cell}" for cell in cells)
    return Text.assemble(*(("━", style) for style in styles))


def _cell(category: Category) -> tuple[str, str]:
    return f"{_CELLS.get(category, '■')} ", f"category.{category}"


def _legend(usage: Usage) -> Table:
    table = Table.grid(padding=(0, 2))
    for justify in ("left", "left", "right", "right"):
        table.add_column(justify=justify, no_wrap=True)
    for index, share in enumerate(usage.shares):
        is_known = usage.window or share.category not in _CELLS
        style = "" if share.tokens else "muted"
        table.add_row(
            Text.assemble(*map(_cell, usage.grid[index * _SIDE : (index + 1) * _SIDE])),
            Text.assemble(_cell(share.category), (say(f"category.{share.category}"), style)),
            Text(text.about(share.tokens) if is_known else "?", style),
            Text(f"{share.percent:.1f}%" if is_known else "", "muted"),
        )
    return table


def _facts(inspection: Inspection) -> Iterator[RenderableType]:
    usage = inspection.usage
    if route := " · ".join(filter(None, [inspection.model, inspection.upstream])):
        yield text.plain(route, "heading")
    yield Text(say(f"effect.{inspection.effect}.meaning"), "muted")
    reported = [say("usage.reported", count=f"{usage.reported:,}")] if usage.reported else []
    yield Text(" ".join([*reported, say("usage.estimates")]), "muted")
    if usage.window is None:
        yield text.plain(say.sentence(window_hint(inspection)), "warning")
    if inspection.bill:
        yield Text(" ".join(map(say.sentence, inspection.bill.sentences)))


def _proof(proof: Proof) -> list[Text]:
    mark, style = ("! ", "error") if proof.came_back else ("✓ ", "good")
    headline, *details = map(say.sentence, sentences(proof))
    is_waiting = not (proof.came_back or proof.clean)
    return [
        Text(headline, "muted") if is_waiting else Text(mark + headline, style),
        *map(Text, details),
    ]


def _checked(row: Row) -> Text:
    if row.came_back:
        return Text(say("requests.back"), "error")
    return _reported(None) if row.came_back is None else Text(say("requests.clean"), "good")


def _request(row: Row) -> Text:
    if row.status is None:
        state = Text(say("short.requests.streaming"), "warning")
    elif HTTPStatus.OK <= row.status < HTTPStatus.BAD_REQUEST:
        state = Text(str(row.status), "muted")
    else:
        state = Text(str(row.status or say("requests.failed")), "error")
    return _columns(
        Text(text.moment(row.at), "muted"),
        Text(text.about(row.sent_tokens) if row.estimated else f"{row.sent_tokens:,}"),
        Text(text.about(row.saved_tokens), "good") if row.saved_tokens else _reported(None),
        _reported(row.cached_tokens),
        _reported(row.output_tokens),
        state,
        _checked(row),
    )


def _reported(count: int | None) -> Text:
    return Text("–", "muted") if count is None else Text(f"{count:,}")


def _columns(time: Text, *figures: Text) -> Text:
    for figure, width in zip(figures, _REQUEST_COLUMNS.values(), strict=True):
        figure.align("right", width)
    return Text.assemble(text.fit(time, 12), *figures)
