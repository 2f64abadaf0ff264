"""One request to an upstream. The key comes from the environment, and is never stored."""

import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import aiohttp
from anyio import fail_after, sleep
from multidict import CIMultiDict
from yarl import URL

from ctxedit import __version__
from ctxedit.core import tokens
from ctxedit.core.messages import Kind
from ctxedit.dialects import DIALECTS, wire
from ctxedit.dialects.base import MALFORMED, Dialect, Usage
from ctxedit.dialects.stream import Events
from ctxedit.errors import CtxeditError
from ctxedit.loopback import is_loopback
from ctxedit.phrases import Phrase
from ctxedit.service.editor.snapshots import Snapshot
from ctxedit.upstreams import Upstreams, cause_of

# Seconds to wait before each further attempt, unless the provider says how long.
_BACKOFF = (2.0, 8.0, 30.0)
_LONGEST_WAIT = 120
# With every 5xx, what the official SDKs try again.
_TRANSIENT = (408, 409, 429)
# These are about the provider, and not about one request.
_BUSY = (429, 503, 529)
# OpenAI says the first with 429, and Anthropic the second with 400.
_NO_CREDIT = re.compile(rb'"insufficient_quota"|credit balance is too low')
_NUMBER = r"\d{1,9}(?:\.\d+)?"
# Azure's routes outside `/openai/v1`.
_AZURE = re.compile(r"/openai/(?:deployments/|responses$)")
_KEY = re.compile(r"[!-~]+")


class RunFailed(CtxeditError):
    """This run gave no result. Others still may."""


class Halted(CtxeditError):
    """Further runs would fail in the same way."""


@dataclass(frozen=True)
class Endpoint:
    """Where an arm's requests go, and with which key."""

    upstream: str
    url: str
    key_env: str = ""
    key: str = field(default="", repr=False)
    # Only Azure has one.
    api_version: str = ""


@dataclass(frozen=True)
class Wait:
    """A pause before a request is sent again."""

    cause: str
    seconds: float


@dataclass
class Answer:
    text: str = ""
    usage: Usage = field(default_factory=lambda: Usage(0, 0, 0, 0))
    # The provider gave no count.
    estimated: bool = False
    seconds: float = 0

    def add(self, other: "Answer") -> None:
        """Count one more request of the same run."""
        for name, count in vars(other.usage).items():
            setattr(self.usage, name, getattr(self.usage, name) + count)
        self.estimated |= other.estimated


class Listener:
    """Puts an answer together from a response's bytes."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect, self._events, self._reply = dialect, Events(), dialect.reply()
        self._problem = ""

    def feed(self, chunk: bytes) -> None:
        try:
            for event in self._events.feed(chunk):
                if event.get("error") or event.get("type") in ("error", "response.failed"):
                    self._problem = f"it broke off with an error: {_message_of(event)}"
                self._reply.feed(event)
        except MALFORMED:
            self._problem = self._problem or "it is not in the request's dialect"

    def answer(self, sent_tokens: int) -> Answer:
        if self._problem or not self._reply.done:
            cause = self._problem or "it ended early, or is not a model's answer"
            raise RunFailed(f"The response cannot be used: {cause}.")
        messages = [self._dialect.message(wire.dumps(item)) for item in self._reply.items()]
        parts = [
            block.text if block.kind is Kind.ANSWER else f"[calls {block.name} {block.text}]"
            for message in messages
            for block in message.blocks
            if block.kind in (Kind.ANSWER, Kind.CALL)
        ]
        given = self._reply.usage
        output = tokens.of_messages(messages) if given.output is None else given.output
        usage = Usage(given.input or sent_tokens, given.cached or 0, output, given.written or 0)
        return Answer("\n".join(parts), usage, not given.input or given.output is None)


def route(arm: Snapshot, upstreams: Mapping[str, str], key_env: str | None) -> Endpoint:
    """`key_env`: the variable that holds the key; empty for the default, None for no key."""
    url = upstreams.get(arm.upstream)
    if url is None:
        raise CtxeditError(Phrase("versus.noUpstream", name=repr(arm.upstream)))
    if key_env is None:
        return Endpoint(arm.upstream, url)
    if key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", key_env):
        # Not echoed: it is probably the key itself.
        raise CtxeditError("--key-env takes the name of a variable, such as MY_KEY, not a key.")
    # Named after the upstream, so that one provider's key is never sent to another.
    variable = key_env or re.sub(r"\W", "_", arm.upstream).upper() + "_API_KEY"
    key = os.environ.get(variable, "").strip()
    if not key and (key_env or not is_loopback(URL(url).host or "")):
        raise CtxeditError(Phrase("versus.noKey", name=repr(arm.upstream), variable=variable))
    if key and not _KEY.fullmatch(key):
        raise CtxeditError(
            f"{variable} holds a space or a character that no key has. Set it again."
        )
    return Endpoint(arm.upstream, url, variable, key, _api_version(url + arm.path))


def _api_version(url: str) -> str:
    """A query may hold a key, so the host's was not kept. The variable is the SDK's own."""
    if not _AZURE.search(url):
        return ""
    if version := os.environ.get("OPENAI_API_VERSION", "").strip():
        return version
    raise CtxeditError(
        "This Azure route needs a version. Set OPENAI_API_VERSION to the api-version that the"
        " host uses."
    )


async def ask(
    upstreams: Upstreams,
    route: Endpoint,
    arm: Snapshot,
    timeout: float,
    on_wait: Callable[[Wait], None] = lambda _: None,
) -> Answer:
    """Send a snapshot's bytes. After a failure that may pass, send them again."""
    waits = iter(_BACKOFF)
    while True:
        try:
            with fail_after(timeout):
                outcome = await _attempt(upstreams, route, arm)
        except (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError) as error:
            name, cause = repr(route.upstream), cause_of(error)
            raise Halted(Phrase("versus.unreachable", name=name, cause=cause)) from None
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError) as error:
            cause = f"The request failed: {cause_of(error)}."
            outcome = _Failure(RunFailed(cause), passing=cause)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise RunFailed(f"The request failed: {cause_of(error)}.") from None
        except RunFailed as error:
            raise RunFailed(_without_key(str(error), route)) from None
        if isinstance(outcome, Answer):
            return outcome
        wait, asked = next(waits, None), outcome.retry_after
        if not outcome.passing or wait is None or (asked or 0) > _LONGEST_WAIT:
            raise outcome.error
        seconds = wait if asked is None else asked
        on_wait(Wait(outcome.passing, seconds))
        await sleep(seconds)


@dataclass
class _Failure:
    # To raise if there is no further attempt.
    error: CtxeditError
    # The cause, if it may pass.
    passing: str = ""
    retry_after: float | None = None


async def _attempt(upstreams: Upstreams, route: Endpoint, arm: Snapshot) -> Answer | _Failure:
    began, listener = time.perf_counter(), Listener(DIALECTS[arm.dialect])
    url, headers = URL(route.url + arm.path), _headers(route, arm)
    if route.api_version:
        url = url.update_query({"api-version": route.api_version})
    async with await upstreams.send("POST", url, headers, arm.body.encode()) as response:
        if response.status != HTTPStatus.OK:
            return _failure(route, response.status, response.headers, await response.read())
        async for chunk in response.content.iter_any():
            listener.feed(chunk)
    seconds, answer = time.perf_counter() - began, listener.answer(arm.tokens)
    answer.seconds = seconds
    return answer


def _failure(route: Endpoint, status: int, headers: Mapping[str, str], body: bytes) -> _Failure:
    name, said = repr(route.upstream), f"HTTP {status}: {_without_key(_said(body), route)[:400]}"
    if status == HTTPStatus.PAYMENT_REQUIRED or _NO_CREDIT.search(body):
        return _Failure(Halted(Phrase("versus.noCredit", name=name, said=said)))
    # Gemini says so with 400.
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) or b'"API_KEY_INVALID"' in body:
        id = "versus.wrongKey" if route.key else "versus.needsKey"
        return _Failure(Halted(Phrase(id, name=name, said=said, variable=route.key_env)))
    asked, advice = _retry_after(headers, body), headers.get("x-should-retry")
    is_transient = status in _TRANSIENT or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    may_pass = advice == "true" or (is_transient and advice != "false")
    error: CtxeditError
    if status in _BUSY:
        cause = Phrase("versus.busy", name=name, said=said)
        id = "versus.tryIn" if asked else "versus.tryLater"
        error = Halted(Phrase(id, cause=cause, n=round(asked or 0)))
    else:
        error = RunFailed(cause := Phrase("versus.refused", said=said))
    return _Failure(error, cause if may_pass else "", asked)


def _headers(route: Endpoint, arm: Snapshot) -> CIMultiDict[str]:
    headers = CIMultiDict(arm.headers)
    headers.update({"Content-Type": "application/json", "User-Agent": f"ctxedit/{__version__}"})
    if arm.dialect == "anthropic":
        headers.setdefault("anthropic-version", "2023-06-01")
        # That flag belongs to the host's login, and an API key takes its place.
        flags = headers.pop("anthropic-beta", "").split(",")
        if kept := ",".join(flag for flag in flags if not flag.strip().startswith("oauth")):
            headers["anthropic-beta"] = kept
    if route.key and route.api_version:
        headers["api-key"] = route.key
    elif route.key:
        own = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}.get(arm.dialect)
        if own:
            headers[own] = route.key
        # Other servers that speak those two dialects differ in which header they read.
        if not own or route.upstream != arm.dialect:
            headers["Authorization"] = f"Bearer {route.key}"
    return headers


def _said(body: bytes) -> str:
    with suppress(*MALFORMED):
        # Gemini may put its error in a list.
        error = wire.loads(body)
        return _message_of(error[0] if isinstance(error, list) else error)
    return " ".join(body.decode("utf-8", "replace").split()) or "no message"


def _message_of(event: wire.Json) -> str:
    error = event.get("response", event).get("error") or event
    return wire.text_of(error.get("message", error) if isinstance(error, dict) else error)


def _without_key(text: str, route: Endpoint) -> str:
    return text.replace(route.key, "[key]") if route.key else text


def _retry_after(headers: Mapping[str, str], body: bytes) -> float | None:
    """The seconds that the provider asks for. Gemini has them in the body."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(_NUMBER, value := headers.get(name, "")):
            return float(value) * unit
    with suppress(ValueError):
        return max(
            0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
        )
    delay = re.search(rf'"retryDelay":\s*"({_NUMBER})s"'.encode(), body)
    return float(delay[1]) if delay else None
