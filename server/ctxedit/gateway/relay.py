"""One request to its upstream, and the response back, byte for byte.

Two things that this needs have no public way in aiohttp: leaving out its default headers, and
reading what arrived before an error. So `pyproject.toml` bounds its version, and
`tests/gateway/test_aiohttp.py` holds both private methods to what they are used for.
"""

from collections.abc import AsyncIterable, AsyncIterator, Mapping
from http import HTTPStatus

import aiohttp
from aiohttp import hdrs, web
from multidict import CIMultiDict
from yarl import URL

from ctxedit import dialects
from ctxedit.access import ALLOW_ORIGIN
from ctxedit.config import Config, ConfigFile
from ctxedit.dialects import wire
from ctxedit.dialects.base import Purpose
from ctxedit.dialects.reader import MOST_MESSAGES, TooManyMessages
from ctxedit.errors import unexpected
from ctxedit.gateway import limits
from ctxedit.gateway.encoding import UNDECODABLE, Decoder
from ctxedit.gateway.limits import TooLarge
from ctxedit.service.traffic.incoming import Incoming
from ctxedit.service.traffic.pipeline import Forwarding, RequestPipeline
from ctxedit.service.traffic.side_reply import Watcher
from ctxedit.upstreams import Upstreams, cause_of, end_to_end, url_under

# These describe the bytes that the host sent.
_OF_THE_BODY = ("Content-Length", "Content-Encoding", "Content-MD5", "Content-Digest")
# The upstream was reached, and hung up.
_HUNG_UP = (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionError)


def failure(path: str, status: int, message: str) -> web.Response:
    """An error in the shape that the host expects from its provider."""
    routed = dialects.route(path)
    dialect = routed[0] if routed else dialects.DIALECTS["openai-chat"]
    status = dialect.unavailable if status == HTTPStatus.SERVICE_UNAVAILABLE else status
    body = wire.dumps(dialect.error(status, f"ctxedit: {message}"))
    return web.Response(status=status, body=body, content_type="application/json")


class _Unreadable(Exception):
    """A body's encoding is unknown or broken."""


class Relay:
    """The gateway's HTTP side: sends each request to its upstream, and streams the reply back.

    It holds no rule about chats. For a chat request, `RequestPipeline` says what to send.
    """

    def __init__(self, config: ConfigFile, pipeline: RequestPipeline, upstreams: Upstreams) -> None:
        self._config = config
        self._pipeline = pipeline
        self._upstreams = upstreams

    async def handle(
        self, request: web.BaseRequest, config: Config, cors: Mapping[str, str]
    ) -> web.StreamResponse:
        """`cors` is added to an upstream's response that the caller's page could not read."""
        path = request.path
        name, slash, rest = request.rel_url.raw_path[1:].partition("/")
        known = config.upstreams
        if name not in known:
            return failure(
                path,
                404,
                f"There is no upstream {name!r}. Use one of {', '.join(sorted(known))} as the first"
                f" part of the path, or add it under [upstreams] in {self._config.path}."
                f" {self._config.problem}".rstrip(),
            )
        if "websocket" in request.headers.get(hdrs.UPGRADE, "").lower():
            return failure(path, 426, "WebSocket is not relayed. Use HTTP.")
        query = request.raw_path[len(request.raw_path.partition("?")[0]) :]
        url = url_under(known[name], slash + rest + query)
        try:
            body, forwarding = await self._prepare(request, name)
        except (TooLarge, TooManyMessages) as error:
            limit = str(error) or f"{MOST_MESSAGES:,} messages"
            return failure(path, 413, f"The request has more than {limit}. Send less.")
        except RecursionError:
            advice = f"Keep it within {limits.LEAST_DEPTH} levels."
            return failure(path, 400, f"The request's JSON is nested too deeply. {advice}")
        except _Unreadable:
            return failure(
                path,
                415,
                "The request cannot be unpacked, so edits cannot be applied to it. Send it plain,"
                " or as gzip, deflate, br or zstd.",
            )
        if forwarding.answer:
            return web.Response(content_type=forwarding.answer[0], body=forwarding.answer[1])
        headers = end_to_end(request.headers)
        if forwarding.body is not None:
            body = forwarding.body
            for header in _OF_THE_BODY:
                headers.popall(header, None)
        if forwarding.watcher:
            forwarding.watcher.open()
        try:
            return await self._forward(request, name, url, headers, body, forwarding.watcher, cors)
        finally:
            if forwarding.watcher:
                forwarding.watcher.close()

    async def _prepare(
        self, request: web.BaseRequest, upstream: str
    ) -> tuple[bytes | AsyncIterable[bytes], Forwarding]:
        if request.headers.get(hdrs.EXPECT, "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        routed = dialects.route(request.path) if request.method == hdrs.METH_POST else None
        if not routed or (routed[1] is Purpose.PROMPT and not self._pipeline.has_any_edits()):
            return (request.content.iter_any() if request.body_exists else b""), Forwarding()
        body = await limits.read(request)
        try:
            plain = await limits.unpack(body, request.headers.get(hdrs.CONTENT_ENCODING, ""))
        except (LookupError, *UNDECODABLE):
            # The provider may well be able to read it, and it could be any chat's.
            if self._pipeline.has_any_edits():
                raise _Unreadable from None
            return body, Forwarding()
        # Of the query, only what chooses a stream's framing: the rest may hold a key.
        path = request.path + ("?alt=sse" if request.query.get("alt") == "sse" else "")
        incoming = Incoming(*routed, upstream, path, request.headers, plain)
        return body, await self._pipeline.pass_on(incoming)

    async def _forward(
        self,
        request: web.BaseRequest,
        name: str,
        url: URL,
        headers: CIMultiDict[str],
        body: bytes | AsyncIterable[bytes],
        watcher: Watcher | None,
        cors: Mapping[str, str],
    ) -> web.StreamResponse:
        try:
            upstream = await self._upstreams.send(request.method, url, headers, body)
        except (aiohttp.ClientError, TimeoutError) as error:
            if isinstance(error, _HUNG_UP) and not isinstance(error, aiohttp.ClientConnectorError):
                # Hosts have their own ways to retry that, so it stays what it is.
                _hang_up(request)
            return failure(
                request.path,
                502,
                f"Cannot reach the upstream {name!r} at {url.origin()} ({cause_of(error)}). Check"
                f" the network, and its URL in {self._config.path}.",
            )
        async with upstream:
            response = _Response(upstream, cors)
            decode = _decoder(upstream) if watcher and upstream.ok else None
            if watcher:
                await watcher.responded(upstream.status)
            try:
                await response.prepare(request)
                async for chunk in _chunks(upstream):
                    if watcher and decode and not await _watch(watcher, decode, chunk):
                        decode = None
                    await response.write(chunk)
                await response.write_eof()
            except Exception as error:
                if not isinstance(error, aiohttp.ClientError | ConnectionError):
                    unexpected(error)
                # Half a response must not look like a whole one.
                upstream.close()
                _hang_up(request)
            return response


class _Response(web.StreamResponse):
    """The upstream's status and headers, without those that aiohttp would add."""

    def __init__(self, upstream: aiohttp.ClientResponse, cors: Mapping[str, str]) -> None:
        headers = end_to_end(upstream.headers)
        if cors and headers.get(ALLOW_ORIGIN) not in ("*", cors[ALLOW_ORIGIN]):
            headers.popall(ALLOW_ORIGIN, None)
            headers.extend(cors)
        super().__init__(status=upstream.status, reason=upstream.reason, headers=headers)
        self._absent = [h for h in (hdrs.SERVER, hdrs.DATE, hdrs.CONTENT_TYPE) if h not in headers]

    async def _write_headers(self) -> None:
        for header in self._absent:
            self.headers.popall(header, None)
        await super()._write_headers()


async def _chunks(upstream: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    try:
        while chunk := await upstream.content.readany():
            yield chunk
    except aiohttp.ClientError:
        # aiohttp raises ahead of what it still holds, which may be the provider's last words.
        if rest := upstream.content._read_nowait(-1):
            yield rest
        raise


async def _watch(watcher: Watcher, decode: Decoder, chunk: bytes) -> bool:
    """Returns whether the reply can still be followed."""
    try:
        for piece in decode(chunk):
            if not await watcher.watch(piece):
                return False
    except UNDECODABLE:
        return False
    return True


def _hang_up(request: web.BaseRequest) -> None:
    if request.transport:
        request.transport.close()


def _decoder(upstream: aiohttp.ClientResponse) -> Decoder | None:
    try:
        return Decoder(upstream.headers.get(hdrs.CONTENT_ENCODING, ""))
    except LookupError:
        return None
