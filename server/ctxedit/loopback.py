"""Listening on this machine alone: what ctxedit's servers have in common."""

import errno
import ipaddress
import logging
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from functools import lru_cache

from aiohttp import web
from yarl import URL

from ctxedit.errors import CtxeditError

logger = logging.getLogger(__name__)

HOST = "127.0.0.1"
FOREIGN_HOST = f"The Host header must be {HOST} or localhost."

# Linux's option to bind an address that no interface has yet.
_IP_FREEBIND = 15


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=64)
def host_name(header: str) -> str:
    """A Host header without its port, in lower case. Empty if it is not valid."""
    try:
        return URL(f"//{header}").host or ""
    except ValueError:
        return ""


@asynccontextmanager
async def serving(runner: web.BaseRunner, sockets: Sequence[socket.socket]) -> AsyncIterator[int]:
    """Serve on the sockets that `bind` gave, and yield their port."""
    await runner.setup()
    try:
        for bound in sockets:
            await web.SockSite(runner, bound).start()
        yield int(runner.addresses[0][1])
    finally:
        await runner.cleanup()


def bind(port: int, advice: str, also: Sequence[str] = ()) -> list[socket.socket]:
    """Listening sockets on one port, which is a free one if `port` is 0. The first is loopback's.

    `advice` is for when that fails. One of the addresses in `also` that fails is only logged, since
    hosts on this machine do not need it.
    """
    try:
        sockets = [_listening(HOST, port)]
    except OSError as error:
        raise CtxeditError(f"Cannot listen on port {port}: {_cause(error)}. {advice}") from error
    port = sockets[0].getsockname()[1]
    for address in sorted(set(also) - {HOST}):
        try:
            sockets.append(_listening(address, port))
        except OSError as error:
            remedy = "Check listen under [gateway] in config.toml."
            logger.warning("Cannot listen on %s:%d: %s. %s", address, port, _cause(error), remedy)
    return sockets


def _listening(address: str, port: int) -> socket.socket:
    with ExitStack() as on_failure:
        # asyncio switches Nagle's delay off only where the protocol is named.
        made = on_failure.enter_context(socket.socket(proto=socket.IPPROTO_TCP))
        if sys.platform != "win32":  # There it would let two servers share the port.
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        if sys.platform == "linux" and address != HOST:  # Docker may start after ctxedit.
            made.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, True)
        made.bind((address, port))
        made.listen()
        on_failure.pop_all()
    return made


def _cause(error: OSError) -> str | None:
    return "it is in use" if error.errno == errno.EADDRINUSE else error.strerror


def silent_logger() -> logging.Logger:
    """For a server that relays requests: aiohttp's logs can hold a URL, and that a key."""
    silent = logging.getLogger(f"{__name__}.aiohttp")
    silent.disabled = True
    return silent
