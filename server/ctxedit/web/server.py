"""Listening, and who may call.

The token is the first part of every path. So the page, its files and its API all need it, and the
page needs no cookie, which a browser would send to every port of this machine.
"""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from socket import socket

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from ctxedit import loopback
from ctxedit.errors import CtxeditError
from ctxedit.service.editor.opening import Editor
from ctxedit.web import assets, settings
from ctxedit.web.api import Api
from ctxedit.web.branches import BranchApi
from ctxedit.web.calls import explain_errors, post
from ctxedit.web.comparisons import ComparisonApi

# The browser keeps the language and theme by port, so the same one is used whenever it is free.
# The first is also the HTTP MCP server's default, and so may be taken for good.
USUAL_PORTS = (8478, 8479)
_LARGEST_BODY = 256 * 2**20
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)


@asynccontextmanager
async def serve(
    home: Path, *, port: int | None = None, conversation: str = "", embed_in: Sequence[str] = ()
) -> AsyncIterator[str]:
    """Run the web UI for a state folder. Yields its URL, which holds the token.

    `conversation` is an id, the start of one, or a session. `embed_in` names the origins on this
    machine that may show the page in a frame.
    """
    ancestors = " ".join(map(_local_origin, embed_in)) or "'none'"
    token = secrets.token_urlsafe(24)
    async with AsyncExitStack() as stack:
        editor = await stack.enter_async_context(Editor.at(home))
        api = Api(editor)
        first = await api.prepare(conversation)
        # `Api` reads its conversations in threads, so the others cannot share its editor.
        second = await stack.enter_async_context(Editor.at(home))
        branches, comparisons = BranchApi(second), ComparisonApi(second)
        stack.push_async_callback(comparisons.close)
        inner = web.Application(middlewares=[explain_errors])
        window = post("conversations/{id}/window", partial(settings.set_window, second))
        inner.add_routes([*api.routes(), *branches.routes(), *comparisons.routes(), window])
        inner.add_routes(assets.routes())
        app = web.Application(middlewares=[_door(token, ancestors)], client_max_size=_LARGEST_BODY)
        app.add_subapp(f"/{token}", inner)
        # An access log would hold the token.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        async with loopback.serving(runner, _bind(port)) as bound:
            url = f"http://{loopback.HOST}:{bound}/{token}/"
            yield f"{url}#/{first}" if conversation else url


def _bind(port: int | None) -> list[socket]:
    advice = "Choose another with --port, or leave that out to get a free one."
    for usual in USUAL_PORTS if port is None else ():
        with suppress(CtxeditError):
            return loopback.bind(usual, advice)
    return loopback.bind(port or 0, advice)


def _door(token: str, ancestors: str) -> Middleware:
    headers = {
        "Cache-Control": "no-store",
        "Content-Security-Policy": f"{_POLICY}; frame-ancestors {ancestors}",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }

    @web.middleware
    async def door(request: web.Request, handler: Handler) -> web.StreamResponse:
        refusal = _refusal(request, token)
        response = web.Response(status=403, text=refusal) if refusal else await handler(request)
        response.headers.update(headers)
        return response

    return door


def _refusal(request: web.Request, token: str) -> str | None:
    # A page that rebinds its own name to this machine still sends that name.
    if not loopback.is_loopback(loopback.host_name(request.headers.get(hdrs.HOST, ""))):
        return loopback.FOREIGN_HOST
    own = f"http://{request.host}"
    if request.headers.get(hdrs.ORIGIN, own) != own:
        return "Requests from other pages are refused."
    given = request.rel_url.raw_path[: len(token) + 2].encode("utf-8", "replace")
    if not secrets.compare_digest(given, f"/{token}/".encode()):
        return "This address lacks the token. Open the whole address that `ctxedit ui` printed."
    return None


def _local_origin(text: str) -> str:
    with suppress(ValueError):
        url = URL(text)
        if url.scheme in ("http", "https") and loopback.is_loopback(url.host or ""):
            return str(url.origin())
    raise CtxeditError(
        f"Cannot embed in {text!r}: it is not an origin on this machine."
        " Give one like http://127.0.0.1:3000."
    )
