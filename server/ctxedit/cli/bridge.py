"""`ctxedit bridge`: one JSON line in, one out. The native adapters start it."""

import json
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryFile
from typing import IO

import anyio
import click
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from ctxedit import config
from ctxedit.errors import CtxeditError
from ctxedit.setup.state import python_command

_PATIENCE_SECONDS = 30


@click.command("bridge", hidden=True)
def command() -> None:
    """Answer a native adapter on stdin and stdout."""
    anyio.run(_serve, config.home())


async def _serve(home: Path) -> None:
    from ctxedit.dialects import wire
    from ctxedit.mcp import definitions
    from ctxedit.service.repository import Repository
    from ctxedit.service.tools.native_bridge import Bridge
    from ctxedit.store.database import FILE_NAME, Database

    tools = [
        {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
        for tool in definitions.tools()
    ]
    async with Database(home / FILE_NAME) as database, _Editors() as editors:
        settings = config.ConfigFile(config.config_path(home))
        repository = Repository(database)
        # The first request reports a store that cannot be used.
        with suppress(CtxeditError):
            await repository.mend_index()
        bridge = Bridge(repository, settings, tools, editors.open)
        async for line in anyio.wrap_file(sys.stdin.buffer):
            sys.stdout.buffer.write(wire.dumps(await bridge.answer(line)) + b"\n")
            sys.stdout.buffer.flush()


class _Editors(AsyncExitStack):
    """The `ctxedit ui` processes that were started for the host. They end when it does."""

    def __init__(self) -> None:
        super().__init__()
        self._running: dict[tuple[str, str], tuple[Process, str]] = {}

    async def open(self, conversation: str, embed_in: str, browse: bool) -> str:
        key = conversation, embed_in
        if key not in self._running or self._running[key][0].returncode is not None:
            self._running[key] = await self._start(conversation, embed_in)
        url = self._running[key][1]
        if browse:
            # From a process of its own: what a browser prints must not reach the adapter.
            opener = python_command("webbrowser", url)
            await self._keep(opener, DEVNULL, DEVNULL)
        return url

    async def _keep(self, words: list[str], stdout: int, stderr: int | IO[bytes]) -> Process:
        process = await anyio.open_process(words, stdin=DEVNULL, stdout=stdout, stderr=stderr)
        await self.enter_async_context(process)
        self.callback(_stop, process)
        return process

    async def _start(self, conversation: str, embed_in: str) -> tuple[Process, str]:
        words = ["ui", "--conversation", conversation, "--no-browser", "--json"]
        words += [f"--embed-in={embed_in}"] if embed_in else []
        log = self.enter_context(TemporaryFile())  # noqa: SIM115
        process = await self._keep(python_command("ctxedit", *words), PIPE, log)
        assert process.stdout
        try:
            with anyio.fail_after(_PATIENCE_SECONDS):
                line = await BufferedByteReceiveStream(process.stdout).receive_until(b"\n", 2**16)
        except (anyio.IncompleteRead, TimeoutError):
            log.seek(0)
            cause = log.read().decode("utf-8", "replace").strip().rpartition("\n")[2]
            raise CtxeditError(
                f"The editor did not start ({cause or 'no answer'}). Try `ctxedit ui`."
            ) from None
        return process, json.loads(line)["url"]


def _stop(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()
