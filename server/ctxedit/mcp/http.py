"""The SDK's Streamable HTTP transport at /mcp, behind the access rule and a bearer token."""

import asyncio
import hmac
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import mcp_types as types
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE, RequestBodyLimitMiddleware
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ctxedit import __version__, access, loopback, mcp_token
from ctxedit.config import Config, ConfigFile, config_path
from ctxedit.errors import CtxeditError
from ctxedit.mcp import surrogates
from ctxedit.mcp.server import build
from ctxedit.store.database import FILE_NAME, Database

PATH = "/mcp"

_SHUTDOWN_SECONDS = 2


@asynccontextmanager
async def serve(home: Path, port: int) -> AsyncIterator[int]:
    """Run the server for a state folder. Yields its port, which is a free one if `port` is 0."""
    config = ConfigFile(config_path(home))
    addresses = config.current().listen
    mcp_token.current(home)
    advice = (
        "If ctxedit is serving MCP there, use that. If `ctxedit ui` has it, start that after this."
        " Otherwise choose another port with --port."
    )
    async with AsyncExitStack() as stack:
        sockets = [stack.enter_context(s) for s in loopback.bind(port, advice, addresses)]
        database = await stack.enter_async_context(Database(home / FILE_NAME))
        sessions = StreamableHTTPSessionManager(build(home, database, shared=True))
        transport = RequestBodyLimitMiddleware(
            _mending_surrogates(sessions.handle_request), DEFAULT_MAX_REQUEST_BODY_SIZE
        )
        server = _Server(
            uvicorn.Config(
                _Gate(home, config, addresses, transport),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            )
        )
        # Sessions end first, which closes the streams that the server would wait for.
        async with AsyncExitStack() as running:
            await running.enter_async_context(sessions.run())
            stack.push_async_callback(server.stop, asyncio.create_task(server.serve(sockets)))
            yield int(sockets[0].getsockname()[1])


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are left to the command."""
        yield

    async def stop(self, serving: asyncio.Task[None]) -> None:
        self.should_exit = True
        await serving


@dataclass(frozen=True)
class _Gate:
    """The ASGI app in front of the transport. It answers all but the MCP requests that may pass."""

    home: Path
    config: ConfigFile
    listen: tuple[str, ...]
    transport: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, config = Request(scope), self.config.last_good()
        cors = access.cors_headers(request.method, request.headers, config)

        async def send_with_cors(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(cors)
            await send(message)

        try:
            app = self._own_answer(request, config) or self.transport
        except CtxeditError as error:
            app = _error(503, str(error))
        await app(scope, receive, send_with_cors)

    def _own_answer(self, request: Request, config: Config) -> Response | None:
        path = request.scope["path"]
        if refusal := access.refusal(request.headers, config):
            return _error(403, f"{refusal} {self.config.problem}".rstrip())
        # A browser sends no token with a preflight.
        if access.is_preflight(request.method, request.headers):
            return Response(status_code=204)
        if path == "/_ctxedit/health":
            about = {"version": __version__, "home": str(self.home), "pid": os.getpid()}
            return JSONResponse({"service": "ctxedit-mcp", "listen": self.listen} | about)
        if path.rstrip("/") != PATH:
            return _error(404, f"MCP is served at {PATH}, over Streamable HTTP.")
        if not self._has_token(request):
            response = _error(
                401,
                f"Send the header `Authorization: Bearer TOKEN`. The token is {mcp_token.VARIABLE}"
                f" if the server was started with it, else in the file {mcp_token.FILE_NAME} in"
                " ctxedit's state folder.",
            )
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        return None

    def _has_token(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        # Read each time, so that a token that the user has replaced ends at once.
        token = mcp_token.current(self.home)
        is_right = hmac.compare_digest(given.strip().encode("latin-1"), token.encode())
        return is_right and scheme.lower() == "bearer"


def _error(status: int, message: str) -> Response:
    error = {"code": types.INVALID_REQUEST, "message": f"ctxedit: {message}"}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status)


def _mending_surrogates(app: ASGIApp) -> ASGIApp:
    """For use behind the body limit, which hands a body on in one piece."""

    async def mending(scope: Scope, receive: Receive, send: Send) -> None:
        async def mended() -> Message:
            message = await receive()
            if body := message.get("body"):
                message["body"] = surrogates.mend(body.decode(errors="replace")).encode()
            return message

        await app(scope, mended, send)

    return mending
