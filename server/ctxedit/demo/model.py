"""A stand-in model. It remembers nothing, so it can answer only from the request it receives."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from uuid import uuid4

from aiohttp import web

from ctxedit import loopback
from ctxedit.core import tokens
from ctxedit.dialects import wire
from ctxedit.dialects.wire import Json

_COLOUR = re.compile(r"favourite colour is (\w+)")
_JOKE = "Why did the context window feel lighter? It had let go of the past."


@dataclass
class Model:
    url: str = ""
    # The messages of its latest request.
    received: list[Json] = field(default_factory=list)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        self.received = (await request.json())["messages"]
        message = {"role": "assistant"} | _reply(self.received)
        usage = {"prompt_tokens": tokens.estimate(wire.text_of(self.received))}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return web.json_response({"choices": [choice], "usage": usage})


@asynccontextmanager
async def running() -> AsyncIterator[Model]:
    model = Model()
    runner = web.ServerRunner(web.Server(model.handle, access_log=None))
    async with loopback.serving(runner, loopback.bind(0, "Try again.")) as port:
        model.url = f"http://{loopback.HOST}:{port}"
        yield model


def _reply(messages: list[Json]) -> Json:
    said = [message["content"] for message in messages if message["role"] == "user"]
    latest = said[-1].rpartition("\n\n")[2]
    wanted = latest.lower()
    if messages[-1]["role"] == "tool":
        return {"content": _JOKE if "joke" in wanted else "All right."}
    # Too eager, as real models can be: the guard decides whether the user meant it.
    if "clear" in wanted or "forget" in wanted:
        return _call("clear_conversation", {"request": latest})
    if "undo" in wanted:
        return _call("undo", {})
    if "what is my favourite colour" in wanted:
        known = _COLOUR.search(" ".join(said))
        return {"content": f"It is {known[1]}." if known else "I don't know: you have not told me."}
    return {"content": "Noted."}


def _call(name: str, arguments: Json) -> Json:
    function = {"name": name, "arguments": wire.text_of(arguments)}
    return {"tool_calls": [{"id": f"call_{uuid4().hex}", "type": "function", "function": function}]}
