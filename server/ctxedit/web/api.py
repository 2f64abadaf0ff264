"""Conversations as JSON: reading them, and changing them."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from aiohttp import hdrs, web
from msgspec import Meta, Struct, structs

from ctxedit.core import notes
from ctxedit.core.messages import Kind
from ctxedit.hosts import catalog
from ctxedit.service import branches, finding
from ctxedit.service.commands import Command
from ctxedit.service.editor import export, history, inspection, savings
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.results import Refusal
from ctxedit.web import outline
from ctxedit.web.calls import body_of, get, post

_T = TypeVar("_T")
_SNIPPETS = 100
_MATCHES_PER_CONVERSATION = 5
_KINDS = {name: sorted(finding.kinds_of([name])) for name in get_args(finding.Filter)}


class _Change(Struct, forbid_unknown_fields=True):
    action: Command
    version: str | None = None
    once: bool = False


class _ViewChange(Struct, forbid_unknown_fields=True):
    verb: Literal["hide", "unhide", "undo"]
    refs: list[str] | None = None


class _Prompt(Struct, forbid_unknown_fields=True):
    prompt: str = ""
    fresh: bool = False


class _Query(Struct):
    # Of the outline: only so many of the newest messages.
    last: int | None = None
    # Of the conversations: only so many of the latest.
    limit: Annotated[int, Meta(ge=1, le=10**6)] = 200
    q: str = ""
    kind: list[finding.Filter] = []
    which: Literal["last", "next"] = "last"
    format: export.Format = "json"
    resolved: bool = False


class Api:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._opened: tuple[int, Workspace] | None = None
        # Opening a conversation adds to the objects that a slow job may be reading in its thread.
        self._shared = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        one = "conversations/{id}"
        return [
            get("stamp", lambda _: self._editor.stamp()),
            get("search", self._search_all),
            get("conversations", self._conversations),
            get(one, self._conversation),
            get(f"{one}/outline", self._outline),
            get(f"{one}/blocks/{{ref}}", self._block),
            get(f"{one}/search", self._search),
            get(f"{one}/document", self._document),
            get(f"{one}/standing", self._standing),
            get(f"{one}/history", self._history),
            get(f"{one}/inspection", self._inspection),
            get(f"{one}/request", self._request),
            get(f"{one}/export", self._export),
            get(f"{one}/suggestions", self._suggestions),
            get(f"{one}/trimming", self._trimming),
            post(f"{one}/route", self._route),
            post(f"{one}/preview", self._preview),
            post(f"{one}/changes", self._change),
            post(f"{one}/view", self._change_view),
        ]

    async def prepare(self, name: str) -> str:
        """Read the conversation that the page will show first. Returns its id, if there is one."""
        with contextlib.nullcontext() if name else contextlib.suppress(Refusal):
            return (await self._editor.open(name)).id
        return ""

    async def _workspace(self, request: web.Request) -> Workspace:
        """The same one until the store changes, since a page asks many things of it."""
        name, stamp = request.match_info["id"], await self._editor.stamp()
        if not (self._opened and self._opened[0] == stamp and self._opened[1].id == name):
            async with self._shared:
                self._opened = stamp, await self._editor.open(name)
        return self._opened[1]

    async def _aside(self, job: Callable[[], _T]) -> _T:
        """For what reads all of a long conversation, so that searching need not wait for it."""
        async with self._shared:
            return await asyncio.to_thread(job)

    async def _inspect(self, workspace: Workspace) -> inspection.Inspection:
        async def inspect() -> inspection.Inspection:
            # The store's connections belong to one event loop.
            async with Editor.at(self._editor.database.path.parent) as editor:
                editor.config = self._editor.config
                return await inspection.inspect(editor, workspace)

        return await self._aside(lambda: asyncio.run(inspect()))

    async def _conversations(self, request: web.Request) -> object:
        stamp, limit = await self._editor.stamp(), _query(request).limit
        found = await self._editor.conversations(limit + 1)
        return {
            "stamp": stamp,
            "conversations": found[:limit],
            "has_older": len(found) > limit,
            "config_problem": self._editor.config.problem,
        }

    async def _conversation(self, request: web.Request) -> object:
        workspace = await self._workspace(request)
        last, purges = workspace.last, await self._editor.purges(workspace.id)
        shown = (workspace.version, workspace.title, workspace.hidden, last.at, last.status)
        return {
            "id": workspace.id,
            "title": workspace.title,
            "model": last.model,
            "effect": workspace.effect,
            "messages": len(workspace),
            "branch": branches.active(workspace.view),
            "busy": workspace.busy,
            "can_undo": workspace.can_undo,
            "can_redo": workspace.can_redo,
            "hidden": len(workspace.hidden),
            "version": workspace.version,
            "purges": purges,
            "purged": workspace.view.path[-1].message.purged,
            # Differs whenever anything that is shown of this conversation may.
            "revision": str(hash((shown, last.check, purges, self._editor.settings_stamp()))),
        }

    async def _outline(self, request: web.Request) -> object:
        workspace, last = await self._workspace(request), _query(request).last
        start = max(0, len(workspace) - last) if last else 0
        return {
            "version": workspace.version,
            "whole": start == 0,
            "lines": outline.lines(workspace.blocks(start)),
            "filters": _KINDS,
            "cleared_note": notes.CLEARED,
        }

    async def _block(self, request: web.Request) -> object:
        workspace = await self._workspace(request)
        block = workspace.block(request.match_info["ref"])
        return structs.asdict(block) | {"version": workspace.version}

    async def _search(self, request: web.Request) -> object:
        workspace, query = await self._workspace(request), _query(request)
        if not query.q:
            # The page asks this when the search box gets the focus, ahead of the first key.
            return len(workspace.searchable)
        terms = finding.terms_of(query.q)
        refs = await self._editor.find(workspace, query.q, query.kind)
        snippets = {ref: workspace.snippet(ref, terms) for ref in refs[:_SNIPPETS]}
        return {
            "terms": terms,
            "refs": refs,
            "snippets": snippets,
            "originals": workspace.only_as_written(refs, terms),
            "in_system": not query.kind and workspace.system_holds(terms),
        }

    async def _search_all(self, request: web.Request) -> object:
        query = _query(request)
        async with self._shared:
            everywhere = await self._editor.search_all(query.q, query.kind)
        found = [
            {"listed": listed, "count": len(hits), "matches": hits[:_MATCHES_PER_CONVERSATION]}
            for listed, hits in everywhere
        ]
        return {"terms": finding.terms_of(query.q), "found": found}

    async def _document(self, request: web.Request) -> object:
        workspace = await self._workspace(request)
        return {"version": workspace.version, "text": workspace.document()}

    async def _standing(self, request: web.Request) -> object:
        """Also those that are switched off, which an inspection leaves out."""
        blocks = (await self._workspace(request)).blocks()
        return [
            structs.asdict(block) | {"title": catalog.title_of(block.text)}
            for block in blocks
            if block.kind is Kind.STANDING
        ]

    async def _history(self, request: web.Request) -> object:
        workspace = await self._workspace(request)
        subjects = history.subjects(workspace.view)
        return [structs.asdict(e) | {"subjects": subjects[e.id]} for e in workspace.history()]

    async def _suggestions(self, request: web.Request) -> object:
        return savings.suggested(self._editor, await self._workspace(request))

    async def _trimming(self, request: web.Request) -> object:
        return savings.trimmed(self._editor, await self._workspace(request))

    async def _route(self, request: web.Request) -> object:
        asked, workspace = await body_of(request, _Prompt), await self._workspace(request)
        return savings.routed(self._editor, workspace, asked.prompt, fresh=asked.fresh)

    async def _inspection(self, request: web.Request) -> object:
        return await self._inspect(await self._workspace(request))

    async def _request(self, request: web.Request) -> object:
        read = inspection.BODIES[_query(request).which]
        return read(await self._workspace(request))

    async def _export(self, request: web.Request) -> web.Response:
        workspace, query = await self._workspace(request), _query(request)
        found = await self._inspect(workspace)
        name = export.file_name(workspace, query.format, query.resolved)
        return web.Response(
            text=export.export(workspace, found, query.format, query.resolved),
            headers={hdrs.CONTENT_DISPOSITION: f'attachment; filename="{name}"'},
        )

    async def _preview(self, request: web.Request) -> object:
        change, workspace = await body_of(request, _Change), await self._workspace(request)
        return await self._aside(lambda: workspace.preview(change.action))

    async def _change(self, request: web.Request) -> object:
        change, name = await body_of(request, _Change), request.match_info["id"]
        async with self._shared:
            return await self._editor.apply(
                name, change.action, version=change.version, once=change.once
            )

    async def _change_view(self, request: web.Request) -> object:
        change, name = await body_of(request, _ViewChange), request.match_info["id"]
        async with self._shared:
            if change.verb == "undo":
                return await self._editor.undo_hiding(name)
            make = self._editor.hide if change.verb == "hide" else self._editor.unhide
            await make(name, change.refs)
        return True


def _query(request: web.Request) -> _Query:
    given: dict[str, Any] = {**request.query, "kind": request.query.getall("kind", [])}
    return msgspec.convert(given, _Query, strict=False)
