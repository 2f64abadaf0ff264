"""JSON in and out. A refusal is `{"reason": ..., "message": ...}`.

A `Phrase` goes out as English, or as its id and parameters to a caller that asks for that.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus
from typing import TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from ctxedit import phrases
from ctxedit.errors import CtxeditError
from ctxedit.service.results import Reason, Refusal

_T = TypeVar("_T")
_Answer = Callable[[web.Request], Awaitable[object]]


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except msgspec.DecodeError as error:
        status, reason, message = HTTPStatus.BAD_REQUEST, Reason.INVALID_ARGUMENTS, f"{error}."
    except Refusal as refusal:
        status, reason, message = HTTPStatus.CONFLICT, refusal.reason, refusal.message
    except CtxeditError as error:
        status, reason, message = HTTPStatus.SERVICE_UNAVAILABLE, Reason.UNAVAILABLE, error.message
    return _json(request, {"reason": reason, "message": message}, status)


def get(path: str, answer: _Answer) -> web.RouteDef:
    return web.get(f"/api/{path}", partial(_respond, answer))


def post(path: str, answer: _Answer) -> web.RouteDef:
    return web.post(f"/api/{path}", partial(_respond, answer))


async def _respond(answer: _Answer, request: web.Request) -> web.Response:
    """The answer as JSON, unless it is a response already, as a download is."""
    value = await answer(request)
    return value if isinstance(value, web.Response) else _json(request, value)


def _json(request: web.Request, value: object, status: int = HTTPStatus.OK) -> web.Response:
    wants_data = request.headers.get("Ctxedit-Phrases") == "data"
    body = msgspec.json.encode(value, enc_hook=phrases.as_data if wants_data else str)
    return web.Response(body=body, status=status, content_type="application/json")


async def body_of(request: web.Request, shape: type[_T]) -> _T:
    return msgspec.json.decode((await request.read()).decode("utf-8", "replace"), type=shape)
