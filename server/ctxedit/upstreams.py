"""Pooled connections to upstreams, through the user's proxy and with the user's certificates."""

import asyncio
import logging
import os
import socket
import ssl
import urllib.request
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import aiohttp
import truststore
from aiohttp import hdrs
from multidict import CIMultiDict
from yarl import URL

from ctxedit.errors import CtxeditError
from ctxedit.loopback import is_loopback

logger = logging.getLogger(__name__)

_PROBE_SECONDS = 60
# Where Python, curl and Node users name a company's certificate authority.
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_SLICE = 2**20
# These are about one connection, and not about the message.
_HOP_BY_HOP = frozenset(
    {
        "connection",
        "expect",
        "host",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    }
)


class Upstreams:
    """An HTTP client that changes nothing: no cookies, redirects, decoding or added headers."""

    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=30, socket_factory=_probed_socket
            ),
            # A model may think in silence for a long time. The host decides when to give up.
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            max_field_size=2**16,
        )

    async def send(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes | AsyncIterable[bytes]
    ) -> aiohttp.ClientResponse:
        data: object = body or None
        if isinstance(body, bytes) and len(body) > _SLICE:
            data, headers[hdrs.CONTENT_LENGTH] = _in_slices(body), str(len(body))
        proxy = await _proxy_for(url)
        return await self._session.request(
            method,
            url,
            headers=headers,
            data=data,
            allow_redirects=False,
            proxy=proxy,
            ssl=self._tls if url.scheme == "https" or proxy else True,
        )

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Made when first needed: certificates are slow to read, and a local model needs none."""
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # They often all name one file.
        named = {os.environ.get(variable): variable for variable in _CA_VARIABLES}
        for file, variable in named.items():
            if file:
                try:
                    context.load_verify_locations(Path(file).expanduser())
                except OSError:
                    # A variable left over from another job must not stop every chat.
                    logger.warning("Ignoring %s: %s is not a readable PEM file.", variable, file)
        return context

    async def close(self) -> None:
        await self._session.close()


def url_under(upstream: str, target: str) -> URL:
    """`target` is a path and query as the host wrote them, and is not encoded again."""
    return URL(f"{URL(upstream)}".rstrip("/") + target, encoded=True)


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    named = {name.strip() for name in headers.get(hdrs.CONNECTION, "").lower().split(",")}
    dropped = _HOP_BY_HOP | named
    return CIMultiDict((k, v) for k, v in headers.items() if k.lower() not in dropped)


def cause_of(error: Exception) -> str:
    """Not the error's own text: it may hold the URL, and the URL a key."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "its certificate is not trusted; name your CA's file in SSL_CERT_FILE"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its name was not found"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return "the proxy cannot be reached"
    if isinstance(error, aiohttp.ClientResponseError):
        return "its answer is not HTTP"
    if isinstance(error, aiohttp.ClientConnectorError):
        return "the connection failed"
    return "no answer in time" if isinstance(error, TimeoutError) else "the connection was lost"


async def _in_slices(body: bytes) -> AsyncIterator[memoryview]:
    """Written at once, a large body would be copied into the socket's buffer while all wait."""
    for start in range(0, len(body), _SLICE):
        yield memoryview(body)[start : start + _SLICE]


def _probed_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Routers drop a connection that is silent for minutes, as it is while a model thinks."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    # The second is macOS's name for the first.
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
        with suppress(AttributeError, OSError):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _PROBE_SECONDS)
    return made


async def _proxy_for(url: URL) -> str | None:
    """Asked for each request: on macOS and Windows the system's proxy changes at any time."""
    if is_loopback(host := url.host or ""):
        return None
    # The system's list of exceptions may need a name looked up.
    return await asyncio.to_thread(_configured_proxy, url.scheme, host, url.port)


def _configured_proxy(scheme: str, host: str, port: int | None) -> str | None:
    if urllib.request.proxy_bypass(f"{host}:{port}"):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy:
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        if URL(proxy).scheme in ("http", "https"):
            return proxy
    # Not its value, which may hold a password.
    raise CtxeditError(
        f"The proxy for {scheme} is not an http:// or https:// URL, and SOCKS is not supported."
        f" Set {scheme.upper()}_PROXY to one, and restart ctxedit."
    )
