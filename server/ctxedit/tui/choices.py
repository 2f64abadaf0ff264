"""The lists to choose from: conversations, matches elsewhere, skills and tools, and exports."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import count, product
from pathlib import Path
from typing import get_args

from rich.text import Text

from ctxedit.errors import CtxeditError
from ctxedit.service import branches, finding
from ctxedit.service.editor import export, tools_and_skills
from ctxedit.service.editor.inspection import inspect
from ctxedit.service.editor.tools_and_skills import OverrideRequest
from ctxedit.tui import text
from ctxedit.tui.desk import Desk
from ctxedit.tui.dialog import Choice
from ctxedit.tui.words import say

_MATCHES_EACH = 20


async def conversation(desk: Desk) -> None:
    found = await desk.editor.conversations(limit=-1)
    ids = [listed.id for listed in found]
    options = [
        Text.assemble(
            (f"{listed.id}  {text.moment(listed.active_at)}  ", "muted"),
            text.fit(Text(say("list.size", messages=listed.messages, edits=listed.edits)), 22),
            text.excerpt(listed.title, (), text.WIDEST, "heading"),
        )
        for listed in found
    ]
    at = ids.index(desk.workspace.id) if desk.workspace.id in ids else 0
    _offer(desk, say("conversations"), options, lambda index: desk.view.visit(ids[index]), at)


async def match_elsewhere(desk: Desk, query: str, kinds: Sequence[finding.Filter]) -> None:
    found, terms = await desk.editor.search_all(query, kinds), finding.terms_of(query)
    if not found:
        desk.tell(say("short.search.none"))
        return
    hits = [(listed, match) for listed, matches in found for match in matches[:_MATCHES_EACH]]
    options = [
        Text.assemble(
            text.fit(text.excerpt(listed.title or listed.id, (), 22, "heading"), 22),
            (f" {match.ref:<8}", "muted"),
            text.excerpt(match.snippet, terms, text.WIDEST),
        )
        for listed, match in hits
    ]
    total = sum(len(matches) for _, matches in found)

    async def visit(index: int) -> None:
        listed, match = hits[index]
        await desk.view.visit(listed.id, query, match.ref)

    _offer(desk, say("search.found", shown=len(hits), total=total), options, visit)


def tool_or_skill(desk: Desk) -> None:
    found = tools_and_skills.listing(desk.workspace)
    if not found:
        desk.tell(say("unseen"))
        return
    options = [
        Text.assemble(
            text.fit(Text(say(f"gear.{each.kind}"), "muted"), 7),
            text.fit(Text(say(f"branches.state.{each.state}")), 12),
            text.plain(each.name, "heading"),
        )
        for each in found
    ]

    async def toggle(index: int) -> None:
        one = found[index]
        wish = OverrideRequest(one.kind, one.name, "off" if one.state == "as written" else "reset")
        await desk.apply(tools_and_skills.command(desk.workspace, wish))

    _offer(desk, say("gear.toggle", name=branches.active(desk.workspace.view)), options, toggle)


def exporting(desk: Desk) -> None:
    kinds = list(product(("resolved", "raw"), get_args(export.Format)))
    options = [
        Text.assemble((f".{export.SUFFIXES[format]:<6}", "key"), say(f"sides.{view}"))
        for view, format in kinds
    ]

    async def write(index: int) -> None:
        (view, format), workspace = kinds[index], desk.workspace
        inspection = await inspect(desk.editor, workspace)
        content = export.export(workspace, inspection, format, view == "resolved")
        path = _create(Path(export.file_name(workspace, format, view == "resolved")), content)
        desk.tell(say("export.done", path=path), "good")

    _offer(desk, say("export.heading"), options, write)


def _offer(
    desk: Desk,
    heading: str,
    options: Sequence[Text],
    then: Callable[[int], Awaitable[None]],
    at: int = 0,
) -> None:
    async def chosen(index: int | None) -> None:
        if index is not None:
            with desk.reporting():
                await then(index)

    desk.view.app.push_screen(Choice(heading, options, at), chosen)


def _create(wanted: Path, content: str) -> Path:
    """A new, private file in the current folder. None that exists is overwritten."""
    names = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
    try:
        path = next(name for name in names if not name.exists())
        path.touch(mode=0o600, exist_ok=False)
        path.write_bytes(content.encode("utf-8", "replace"))
    except OSError as error:
        message = f"Cannot write the export: {error.strerror}. Start ctxedit in another folder."
        raise CtxeditError(message) from error
    return path
