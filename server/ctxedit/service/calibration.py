"""How a chat's estimates compare with what its provider counts.

Each request is stored with an estimate of its whole size, beside the provider's count. Each count
adjusts the chat's `Scale`, which so outlasts a refusal or a running request.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from xxhash import xxh3_64

from ctxedit.core import tokens
from ctxedit.core.messages import Kind, Message, Role, loaded_tools
from ctxedit.core.second_pass import Road
from ctxedit.core.tokens import Scale
from ctxedit.dialects import DIALECTS, extras, settings
from ctxedit.dialects.base import Request
from ctxedit.dialects.reader import RequestReader
from ctxedit.dialects.settings import Definition
from ctxedit.service.projecting import Projected
from ctxedit.service.view import ConversationView
from ctxedit.store import requests
from ctxedit.store.database import Database
from ctxedit.store.requests import Sent

# How many of the newest requests a scale is fitted to.
_LOOK_BACK = 200
_FRAME_FIELDS = (*extras.SYSTEM_FIELDS, "tools", "functions")
_MOST_FRAMES = 256
# Sizes by a hash of the bytes. A host sends the same system prompt and tools with each request.
_frames: dict[int, int] = {}


def split_tools(request: Request) -> tuple[list[Definition], list[Definition]]:
    """The definitions that the model receives, and those that wait for a search."""
    found, tools = loaded_tools(request.messages), settings.tools(request)
    return (
        [tool for tool in tools if not tool.deferred or tool.name in found],
        [tool for tool in tools if tool.deferred and tool.name not in found],
    )


def frame_size(request: Request) -> int:
    """An estimate for what stands outside the messages: the system prompt and the tools."""
    digest, body = xxh3_64(request.dialect.name.encode()), memoryview(request.body)
    for span in filter(None, map(request.spans.get, _FRAME_FIELDS)):
        digest.update(body[slice(*span)])
    likely = [m for m in request.messages if m.loads_tools or Kind.STANDING in m.kinds]
    for message in filter(settings.holds_tools, likely):
        digest.update(message.raw)
    if (size := _frames.get(key := digest.intdigest())) is None:
        if len(_frames) >= _MOST_FRAMES:
            _frames.clear()
        texts = [*request.dialect.system_texts(request), *(t.text for t in split_tools(request)[0])]
        size = _frames[key] = sum(map(tokens.estimate, texts))
    return size


def totals(view: ConversationView, request: Request, projected: Projected) -> tuple[int, int]:
    """Estimates for a whole request: as the host sent it, and as the provider received it."""
    frame, messages = frame_size(request), projected.messages or request.messages
    whole = frame + tokens.of_messages(request.messages)
    # Only these change a body in ways that `projected.messages` does not show.
    if projected.body and (Road.SYSTEM in projected.taken_out or view.state.overrides):
        sent = _read(request.dialect.name, projected.body, messages)
        frame, messages = frame_size(sent), sent.messages
    return whole, frame + tokens.of_messages(messages)


def scales(oldest_first: Iterable[Sent]) -> Iterator[Scale]:
    """For each request, the scale from its own count and the earlier ones alone."""
    scale = Scale()
    for sent in oldest_first:
        if sent.input_tokens and sent.sent_total:
            scale = _fitted(scale, sent, sent.input_tokens, sent.sent_total)
        yield scale


async def calibrated(database: Database, view: ConversationView) -> ConversationView:
    """The view with its chat's scale, so that its sizes are in the provider's tokens."""
    return replace(view, scale=await of_chat(database, view))


async def of_chat(database: Database, view: ConversationView) -> Scale:
    """Up to the newest request that was counted, with its reply."""
    recent = await requests.recent(database, view.conversation.id, _LOOK_BACK)
    counted = [sent for sent in reversed(recent) if sent.input_tokens]
    if not counted:
        return Scale()
    sent, before = counted[-1], [Scale(), *scales(counted[:-1])][-1]
    if not (size := sent.sent_total or await _older_total(database, view, sent)):
        return Scale()
    after = (node.message for node in view.path[sent.shown[-1][1] if sent.shown else 0 :])
    visible = tokens.of_messages(list(takewhile(lambda m: m.role is Role.ASSISTANT, after)))
    count, output = sent.input_tokens or 0, sent.output_tokens
    # Providers count reasoning that they hide as output, but the next prompt does not hold it.
    if output is not None and output <= _at_most(visible):
        return _fitted(before, sent, count + output, size + visible)
    return replace(_fitted(before, sent, count, size), exact_at=None)


def _fitted(before: Scale, sent: Sent, count: int, size: int) -> Scale:
    # History that the provider keeps is in its count, but in none of the parts that ctxedit sees.
    if sent.remote_history and count > before.part(size):
        return Scale(before.rate, count - before.part(size), size)
    return Scale.fitted(count, size, before.rate)


def _at_most(estimate: int) -> int:
    """The most that any tokenizer makes of a reply, with the markup around its calls."""
    return 2 * estimate + 100


async def _older_total(database: Database, view: ConversationView, sent: Sent) -> int:
    """For a row from before whole estimates were stored. The kept body has what it lacks."""
    if (latest := await requests.latest(database, view.conversation.id)) is None:
        return 0
    known = [node.message for node in view.path]
    request = _read(latest.dialect, latest.sent or latest.received, known)
    return sent.sent_tokens + frame_size(request)


def _read(dialect: str, body: bytes, known: Sequence[Message]) -> Request:
    reader = RequestReader()
    reader.know(message for message in known if message.raw)
    return reader.read_own(DIALECTS[dialect], body)
