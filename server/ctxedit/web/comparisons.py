"""Comparisons as JSON. One runs in the background, while the page asks how far it is."""

import asyncio
import time

from aiohttp import web

from ctxedit.compare import design, report, running, text
from ctxedit.compare.client import Wait
from ctxedit.compare.design import Comparison, Wish
from ctxedit.errors import to_show
from ctxedit.phrases import Phrase
from ctxedit.service.editor.opening import Editor
from ctxedit.service.results import Reason, Refusal
from ctxedit.store import conversations
from ctxedit.web.calls import body_of, get, post

_MOST_ESTIMATES = 4


class ComparisonApi:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._running: dict[str, asyncio.Task[None]] = {}
        # Why a comparison stopped early.
        self._halts: dict[str, str] = {}
        # Why one has paused, and until when by the monotonic clock.
        self._waits: dict[str, tuple[str, float]] = {}
        # The newest that were estimated, so that what is run is what the user agreed to.
        self._estimated: dict[str, Comparison] = {}

    def routes(self) -> list[web.RouteDef]:
        comparison = "comparisons/{id}"
        return [
            get("comparisons", lambda _: design.listing(self._editor)),
            post("comparisons", self._start),
            post("estimate", self._estimate),
            get(comparison, self._report),
            post(f"{comparison}/start", self._start_estimated),
            post(f"{comparison}/resume", self._resume),
            post(f"{comparison}/stop", self._stop),
            post(f"{comparison}/delete", self._delete_comparison),
        ]

    async def close(self) -> None:
        for id in list(self._running):
            await self._cancel(id)

    async def _prepared(self, request: web.Request) -> Comparison:
        wish = await body_of(request, Wish)
        _require_plain(wish)
        comparison = await design.prepare(self._editor, wish)
        design.routes(comparison, self._editor.config.current())
        return comparison

    async def _estimate(self, request: web.Request) -> object:
        comparison = await self._prepared(request)
        newest = [*self._estimated.values(), comparison][-_MOST_ESTIMATES:]
        self._estimated = {each.id: each for each in newest}
        return design.estimate(comparison, self._editor.config.current())

    async def _start_estimated(self, request: web.Request) -> object:
        comparison = self._estimated.pop(request.match_info["id"], None)
        if comparison is None:
            raise Refusal(Reason.STALE, Phrase("versus.expired"))
        await design.save(self._editor, comparison)
        return self._launch(comparison)

    async def _start(self, request: web.Request) -> object:
        comparison = await self._prepared(request)
        await design.save(self._editor, comparison)
        return self._launch(comparison)

    async def _resume(self, request: web.Request) -> object:
        comparison = await design.load(self._editor, request.match_info["id"])
        _require_plain(comparison.wish)
        return self._launch(comparison)

    async def _report(self, request: web.Request) -> object:
        comparison = await design.load(self._editor, request.match_info["id"])
        id = comparison.id
        # Asked first: a run that ends meanwhile then only costs the page one more look.
        is_ours = id in self._running
        is_elsewhere = not is_ours and running.is_running(self._editor, id)
        state = {"running": is_ours, "elsewhere": is_elsewhere, "halt": self._halts.get(id, "")}
        found = await report.of(self._editor, comparison)
        titles = {
            listed.id: listed.title
            for source in found.conversations
            for listed in await conversations.listing(self._editor.database, 1, source)
        }
        cause, until = self._waits.get(id, ("", 0))
        left = until - time.monotonic()
        waiting = text.waiting(Wait(cause, left)) if cause and left > 0 else ""
        return state | {"waiting": waiting, "titles": titles, "report": found}

    async def _stop(self, request: web.Request) -> object:
        await self._cancel(request.match_info["id"])
        return True

    async def _delete_comparison(self, request: web.Request) -> object:
        await self._cancel(request.match_info["id"])
        await design.delete(self._editor, request.match_info["id"])
        return True

    def _launch(self, comparison: Comparison) -> str:
        id = comparison.id
        if id not in self._running:
            self._halts.pop(id, None)
            task = self._running[id] = asyncio.create_task(self._run(comparison))
            task.add_done_callback(lambda _: self._running.pop(id))
        return id

    async def _run(self, comparison: Comparison) -> None:
        def note(wait: Wait) -> None:
            self._waits[comparison.id] = wait.cause, time.monotonic() + wait.seconds

        try:
            await running.run(self._editor, comparison, on_wait=note)
        except Exception as error:
            self._halts[comparison.id] = to_show(error).message
        finally:
            self._waits.pop(comparison.id, None)

    async def _cancel(self, id: str) -> None:
        if task := self._running.get(id):
            task.cancel()
            await asyncio.wait([task])


def _require_plain(wish: Wish) -> None:
    """The page's token must not be worth a shell, or any variable of the environment."""
    if wish.has_commands or wish.key_env:
        raise Refusal(Reason.DISABLED, Phrase("versus.terminalOnly"))
