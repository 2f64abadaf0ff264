"""Running a server in the foreground."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress

from ctxedit.loopback import HOST


def run_until_stopped(
    server: AbstractAsyncContextManager[int | str],
    announce: Callable[[str], None],
    prepare: Callable[[], None] = lambda: None,
) -> None:
    """Serve until Ctrl+C or SIGTERM. `server` yields its port or URL; `announce` gets the URL."""

    async def run() -> None:
        stop = asyncio.Event()
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        prepare()
        async with server as where:
            announce(where if isinstance(where, str) else f"http://{HOST}:{where}")
            await stop.wait()

    logging.basicConfig(format="%(asctime)s %(message)s")
    with suppress(KeyboardInterrupt):
        asyncio.run(run())
