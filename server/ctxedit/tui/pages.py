"""The sections that show what a request holds besides the chat, and the request itself."""

from collections.abc import Sequence

from rich.highlighter import JSONHighlighter
from rich.text import Text

from ctxedit.service.editor.inspection import Body, Inspection
from ctxedit.service.editor.inventory import Item, Part
from ctxedit.tui import text
from ctxedit.tui.pager import Page
from ctxedit.tui.words import Words

_NAME_WIDTH = 34
_JSON = JSONHighlighter()


def system(say: Words, inspection: Inspection) -> Page:
    return Page.of(
        Text(say("system.note" if inspection.has_request else "request.none"), "muted"),
        _parts(say, "permissions", inspection.permissions),
        _parts(say, "system", inspection.system),
        *([_parts(say, "standing", inspection.instructions)] if inspection.instructions else []),
        _parts(say, "resources", inspection.resources),
    )


def tools(say: Words, inspection: Inspection) -> Page:
    shelves = {
        "skills": inspection.skills,
        "commands": inspection.commands,
        "tools": inspection.tools,
    }
    pages = [
        Page.of(Text(say("shelf.note" if inspection.has_request else "request.none"), "muted"))
    ]
    for name, shelf in shelves.items():
        groups = {"loaded": shelf.loaded, "available": shelf.available, "outputs": shelf.outputs}
        listed = [_items(say, group, items) for group, items in groups.items() if items]
        pages.append(Page.of(text.section(say(f"shelf.{name}")), *listed or [_none(say)]))
    return Page.joined(pages)


def request(say: Words, body: Body | None, which: str) -> Page:
    if body is None:
        return Page.of(Text(say("request.none"), "muted"))
    lines = text.pieces(body.indented())
    return Page.of(
        text.plain(f"POST {body.path}", "heading"),
        Text(say(f"request.{which}.{'projected' if body.projected else 'untouched'}"), "muted"),
        Page(len(lines), lambda index: _JSON(text.plain(lines[index]))),
    )


def _parts(say: Words, word: str, parts: Sequence[Part]) -> Page:
    pages = [
        Page.of(
            Text.assemble(
                ("◆ ", "pinned"),
                text.plain(f"{part.ref} {part.title}".strip(), "heading"),
                (f"  {say('tokens', count=text.about(part.tokens))}", "muted"),
            ),
            text.lines(part.text),
        )
        for part in parts
    ]
    return Page.of(text.section(say(word)), *pages or [_none(say)])


def _items(say: Words, group: str, items: Sequence[Item]) -> Page:
    def line(index: int) -> Text:
        item = items[index]
        size = Text(text.about(item.tokens) if item.tokens else "", "muted")
        size.align("right", 7)
        name = text.fit(text.excerpt(f"{item.ref} {item.name}", (), _NAME_WIDTH), _NAME_WIDTH)
        about = text.excerpt(item.description, (), text.WIDEST, "muted")
        return Text.assemble("  ", name, size, "  ", about, no_wrap=True, overflow="ellipsis")

    title = Text.assemble((say(f"shelf.{group}"), "key"), (f" {len(items):,}", "muted"))
    return Page.of(title, Page(len(items), line))


def _none(say: Words) -> Page:
    return Page.of(Text(say("nothing"), "muted"))
