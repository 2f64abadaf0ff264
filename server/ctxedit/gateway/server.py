"""Listening, and who may call."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from ctxedit import __version__, access, loopback
from ctxedit.config import Config, ConfigFile, config_path
from ctxedit.errors import to_show
from ctxedit.gateway.relay import Relay, failure
from ctxedit.service.editor import purging
from ctxedit.service.repository import Repository
from ctxedit.service.traffic.pipeline import RequestPipeline
from ctxedit.service.traffic.recorder import Recorder
from ctxedit.store import missed
from ctxedit.store.database import FILE_NAME, Database
from ctxedit.upstreams import Upstreams

_OPENING_SECONDS = 1


@asynccontextmanager
async def serve(home: Path, port: int) -> AsyncIterator[int]:
    """Run the gateway for a state folder. Yields its port, which is a free one if `port` is 0."""
    config = ConfigFile(config_path(home))
    addresses = config.current().listen
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(Database(home / FILE_NAME))
        repository = Repository(database)
        recorder = Recorder(repository)
        stack.push_async_callback(recorder.finish)
        # A store that is broken or locked must not keep the gateway from serving.
        await asyncio.wait([recorder.write(repository.mend_index)], timeout=_OPENING_SECONDS)
        missed.prepare(home)
        stack.push_async_callback(_stop, asyncio.create_task(purging.retain(repository, config)))
        upstreams = Upstreams()
        stack.push_async_callback(upstreams.close)
        relay = Relay(config, RequestPipeline(repository, recorder, config), upstreams)
        door = _Door(home, config, recorder, relay, addresses)
        server = web.Server(
            door,
            handler_cancellation=True,
            auto_decompress=False,
            # aiohttp's logs can hold a URL or a header, and those a key.
            access_log=None,
            logger=loopback.silent_logger(),
            read_bufsize=2**20,
            max_field_size=2**16,
            max_line_size=2**16,
        )
        runner = web.ServerRunner(server, shutdown_timeout=2)
        advice = (
            "If a gateway is running there, use that one; otherwise choose another port with"
            " --port."
        )
        async with loopback.serving(runner, loopback.bind(port, advice, addresses)) as bound:
            yield bound


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


@dataclass(frozen=True)
class _Door:
    """Checks who is calling, answers ctxedit's own routes, and hands the rest to the relay."""

    home: Path
    config: ConfigFile
    recorder: Recorder
    relay: Relay
    listen: tuple[str, ...]

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        config = self.config.last_good()
        cors = access.cors_headers(request.method, request.headers, config)
        try:
            response = await self._answer(request, config, cors)
        except Exception as error:
            # Not 500, for which Codex shows words of its own. The header spares the retries.
            response = failure(request.path, 503, str(to_show(error)))
            response.headers["x-should-retry"] = "false"
        # A relayed response has been sent by now.
        if not response.prepared:
            response.headers.update(cors)
        return response

    async def _answer(
        self, request: web.BaseRequest, config: Config, cors: dict[str, str]
    ) -> web.StreamResponse:
        if refusal := access.refusal(request.headers, config):
            return failure(request.path, 403, f"{refusal} {self.config.problem}".rstrip())
        # For an origin that the user has not listed, CORS stays between it and the upstream.
        is_listed = access.is_listed(request.headers, config)
        if is_listed and access.is_preflight(request.method, request.headers):
            return web.Response(status=204)
        if request.path == "/_ctxedit/health":
            about = {"version": __version__, "home": str(self.home), "pid": os.getpid()}
            state = {"busy": bool(self.recorder.in_progress), "listen": self.listen}
            return web.json_response({"service": "ctxedit"} | state | about)
        if request.path == "/_ctxedit/flush":
            await self.recorder.settle()
            return web.Response(status=204)
        return await self.relay.handle(request, config, cors if is_listed else {})
