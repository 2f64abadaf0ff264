"""Running a server in the foreground."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress

from ctxedit.loopback import HOST


def run_until_stopped(
    server: AbstractAsyncContextManager[int],
    announce: Callable[[str], None],
    prepare: Callable[[], None] = lambda: None,
) -> None:
    """Serve until Ctrl+C or SIGTERM. `server` yields its port, and `announce` gets its URL."""

    async def run() -> None:
        stop = asyncio.Event()
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        prepare()
        async with server as port:
            announce(f"http://{HOST}:{port}")
            await stop.wait()

    logging.basicConfig(format="%(asctime)s %(message)s")
    with suppress(KeyboardInterrupt):
        asyncio.run(run())
