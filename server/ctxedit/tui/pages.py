"""The sections that show what a request holds besides the chat, and the request itself."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.highlighter import JSONHighlighter
from rich.text import Text

from ctxedit.service.editor.inspection import Body, Inspection
from ctxedit.service.editor.inventory import Item, Part, Shelf
from ctxedit.tui import text
from ctxedit.tui.pager import Page
from ctxedit.tui.words import say

_NAME_WIDTH = 34
_JSON = JSONHighlighter()


def system(inspection: Inspection) -> Page:
    return Page.of(
        Text(say("system.note" if inspection.has_request else "request.none"), "muted"),
        _parts("permissions", inspection.permissions),
        _parts("system", inspection.system),
        *([_parts("standing", inspection.instructions)] if inspection.instructions else []),
        _parts("resources", inspection.resources),
    )


def tools(inspection: Inspection) -> Page:
    return Page.of(
        Text(say("shelf.note" if inspection.has_request else "request.none"), "muted"),
        _shelf("skills", inspection.skills),
        _shelf("commands", inspection.commands),
        _shelf("tools", inspection.tools),
    )


def request(body: Body | None, which: str) -> Page:
    if body is None:
        return Page.of(Text(say("request.none"), "muted"))
    return Page.of(
        text.plain(f"POST {body.path}", "heading"),
        Text(say(f"request.{which}.{'projected' if body.projected else 'untouched'}"), "muted"),
        Page.each(text.pieces(body.indented()), lambda line: _JSON(text.plain(line))),
    )


def _section(word: str, pages: Sequence[RenderableType]) -> Page:
    return Page.of(text.section(say(word)), *pages or [Text(say("nothing"), "muted")])


def _parts(word: str, parts: Sequence[Part]) -> Page:
    return _section(word, [_part(part) for part in parts])


def _part(part: Part) -> Page:
    title = text.plain(f"{part.ref} {part.title}".strip(), "heading")
    size = f"  {say('tokens', count=text.about(part.tokens))}"
    return Page.of(Text.assemble(("◆ ", "pinned"), title, (size, "muted")), text.lines(part.text))


def _shelf(name: str, shelf: Shelf) -> Page:
    groups = {"loaded": shelf.loaded, "available": shelf.available, "outputs": shelf.outputs}
    pages = []
    for group, items in groups.items():
        if items:
            title = Text.assemble((say(f"shelf.{group}"), "key"), (f" {len(items):,}", "muted"))
            pages.append(Page.of(title, Page.each(items, _item)))
    return _section(f"shelf.{name}", pages)


def _item(item: Item) -> Text:
    size = Text(text.about(item.tokens) if item.tokens else "", "muted")
    size.align("right", 7)
    name = text.fit(text.excerpt(f"{item.ref} {item.name}", (), _NAME_WIDTH), _NAME_WIDTH)
    about = text.excerpt(item.description, (), text.WIDEST, "muted")
    return Text.assemble("  ", name, size, "  ", about, no_wrap=True, overflow="ellipsis")
