"""Giving a host that has just started an arm's context.

The host talks to a loopback relay that lasts for one run. In each request of its chat, the arm's
request takes the place of all that comes before the model's first reply. The tools stay the
host's own, since it has to run them, less those that the arm switched off.
"""

import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web
from msgspec import structs

from ctxedit import dialects, loopback
from ctxedit.compare.client import Answer, Endpoint, Listener, RunFailed
from ctxedit.core.edits import Override
from ctxedit.core.messages import Kind, Message, Role, loaded_tools
from ctxedit.dialects import settings, third_party, wire
from ctxedit.dialects.base import Purpose, Request, without
from ctxedit.dialects.reader import RequestReader
from ctxedit.errors import CtxeditError
from ctxedit.service import overrides
from ctxedit.service.editor import snapshots
from ctxedit.service.editor.snapshots import Snapshot
from ctxedit.service.traffic.incoming import Incoming
from ctxedit.service.traffic.recognition import Reading
from ctxedit.upstreams import Upstreams, cause_of, end_to_end, url_under

# What a host adds to its base URL by itself.
_ROUTE = re.compile(r"(?:/v1)?/messages|/\w+/completions|/responses|/api/chat|/v1\w*/models/.*")
_MOST_BYTES = 2**28


class ContextInjector:
    """The relay of one run. `spent` adds up the tokens of every request that passes through it."""

    def __init__(self, upstreams: Upstreams, route: Endpoint, arm: Snapshot) -> None:
        self.spent = Answer()
        self.was_used = False
        self._upstreams, self._route, self._arm = upstreams, route, arm
        self._context = self._arm.request()
        self._reader = RequestReader()
        # Other programs on this machine cannot guess it.
        self._secret = f"/{secrets.token_hex(12)}"

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Yields the base URL for the host."""
        server = web.Server(
            self._relay, handler_cancellation=True, access_log=None, logger=loopback.silent_logger()
        )
        runner = web.ServerRunner(server, shutdown_timeout=1)
        async with loopback.serving(runner, loopback.bind(0, "Try again.")) as port:
            base = _ROUTE.split(self._arm.path.partition("?")[0])[0]
            yield f"http://{loopback.HOST}:{port}{self._secret}{base}"

    async def _relay(self, http: web.BaseRequest) -> web.StreamResponse:
        if not http.raw_path.startswith(self._secret + "/"):
            return web.Response(status=404)
        if "websocket" in http.headers.get("Upgrade", "").lower():
            return web.Response(status=426)
        path = http.raw_path.removeprefix(self._secret)
        body = await http.clone(client_max_size=_MOST_BYTES).read()
        routed = dialects.route(path)
        is_chat = routed and routed[1] is Purpose.CHAT
        request = self._reader.read(routed[0], body) if routed and is_chat else None
        if request and self._is_the_chat(request, path, http):
            self.was_used = True
            path = path.replace(f"/{request.dialect.model(request, path)}:", f"/{self._arm.model}:")
            body = self._injected(request)
            request = self._read(body)
        headers = end_to_end(http.headers)
        for name in ("Content-Length", "Content-Encoding", "Accept-Encoding"):
            headers.popall(name, None)
        url = url_under(self._route.url, path)
        try:
            upstream = await self._upstreams.send(http.method, url, headers, body)
        except (aiohttp.ClientError, TimeoutError) as error:
            return web.Response(status=502, text=f"ctxedit: no upstream ({cause_of(error)})")
        except CtxeditError as error:
            return web.Response(status=502, text=f"ctxedit: {error}")
        async with upstream:
            return await self._pass_back(http, upstream, request)

    async def _pass_back(
        self, http: web.BaseRequest, upstream: aiohttp.ClientResponse, request: Request | None
    ) -> web.StreamResponse:
        response = web.StreamResponse(status=upstream.status, headers=end_to_end(upstream.headers))
        listener = Listener(request.dialect) if request and upstream.ok else None
        try:
            await response.prepare(http)
            async for chunk in upstream.content.iter_any():
                if listener:
                    listener.feed(chunk)
                await response.write(chunk)
            return response
        finally:
            # A host may hang up as soon as it has read the last event.
            if listener and request:
                with suppress(RunFailed):
                    self.spent.add(listener.answer(snapshots.size_of(request)))

    def _is_the_chat(self, request: Request, path: str, http: web.BaseRequest) -> bool:
        """Not a side request, a sub-agent's, or one from after the host has compacted."""
        incoming = Incoming(request.dialect, Purpose.CHAT, "", path, http.headers, request.body)
        opening = request.messages[: _first_reply(request)]
        said = "".join(message.text_of(Kind.USER, Kind.OTHER) for message in opening)
        return (
            request.dialect.name == self._arm.dialect
            and "".join(self._arm.prompt.split()) in "".join(said.split())
            and Reading(incoming, request).side is None
        )

    def _injected(self, request: Request) -> bytes:
        context, since = self._context, request.messages[_first_reply(request) :]
        items = [self._settled(message, has_more=bool(since)) for message in context.messages]
        tools = request.field("tools") or []
        # An earlier search may have loaded tools that this host has not declared yet.
        missing = loaded_tools(context.messages) - {tool.name for tool in settings.tools(request)}
        tools += [t for t in context.field("tools") or [] if settings.name_of(t) in missing]
        fields = {name: request.field(name) for name in ("stream", "stream_options", "tool_choice")}
        items += [message.raw for message in since]
        body = context.rebuilt(items, fields | {"tools": tools or None})
        off = [Override("tool", name, off=True) for name in self._arm.tools_off]
        return overrides.applied(self._read(body), off) if off else body

    def _settled(self, message: Message, *, has_more: bool) -> bytes:
        """Signed reasoning does not fit the new paths, and cache markers are few.

        A third party's reasoning is bound to nothing, and its provider refuses a call without it.
        """
        if message.is_signed:
            is_unbound = third_party.unbound_in(self._context)
            message = message.with_blocks(
                b for b in message.blocks if not b.signature or is_unbound(b)
            )
        raw = self._context.dialect.bytes_of(message)
        if has_more and b'"cache_control"' in raw:
            item = wire.loads_exact(raw)
            if isinstance(item.get("content"), list):
                parts = [without(part, "cache_control") for part in item["content"]]
                return wire.dumps(item | {"content": parts})
        return raw

    def _read(self, body: bytes) -> Request:
        return self._reader.read_own(self._context.dialect, body)


def moved(arm: Snapshot, source: Path, copy: Path) -> Snapshot:
    """A model that remembers the user's own paths would go and edit the user's own files."""
    old = re.compile(rf"(?:{'|'.join(map(re.escape, _spellings(source)))})(?![\w-]|\.\w)")
    rewrite = partial(old.sub, lambda _: copy.as_posix())
    body = wire.dumps(wire.map_strings(wire.loads_exact(arm.body.encode()), rewrite)).decode()
    return structs.replace(arm, body=body, prompt=rewrite(arm.prompt))


def _spellings(path: Path) -> list[str]:
    """Also as it stands in a call's arguments, which may be JSON inside a string."""
    return sorted({str(path), path.as_posix(), wire.dumps(str(path)).decode()[1:-1]})


def _first_reply(request: Request) -> int:
    replies = (i for i, m in enumerate(request.messages) if m.role is Role.ASSISTANT)
    return next(replies, len(request.messages))
