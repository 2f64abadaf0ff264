"""A small vocabulary for the tests of dialects: build a chat, edit it, and watch a reply."""

import json
from urllib.request import ProxyHandler, build_opener

from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import WHOLE, Actor, Cut, Edit, Exclude, Replace, Target
from ctxedit.core.projection import project
from ctxedit.dialects import DIALECTS, route, wire
from ctxedit.dialects.reader import RequestReader
from ctxedit.dialects.stream import Events
from tests.support.provider import Raw, Reply, answer, refusal

PATHS = {
    "anthropic": "/v1/messages",
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "gemini": "/v1beta/models/m:streamGenerateContent?alt=sse",
    "ollama": "/api/chat",
}


def encoded(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def read(dialect, body):
    return RequestReader().read(DIALECTS[dialect], encoded(body))


def message(dialect, item):
    return DIALECTS[dialect].message(encoded(item))


def blocks(dialect, item):
    return [(block.kind.value, block.text) for block in message(dialect, item).blocks]


def fingerprints(dialect, items):
    return [message(dialect, wire.dumps(item)).fingerprint for item in items]


def watch(dialect, *chunks):
    events, reply = Events(), DIALECTS[dialect].reply()
    for chunk in chunks:
        for event in events.feed(chunk):
            reply.feed(event)
    return reply


def sse(*events):
    return b"".join(b"data: %s\n\n" % encoded(event) for event in events)


def post(provider, path, body):
    with build_opener(ProxyHandler({})).open(provider.url + path, encoded(body)) as response:
        return response.read()


def answer_in_place_of_the_model(provider, text):
    def model(seen):
        dialect, _ = route(seen.path)
        content_type, body = dialect.answer(
            RequestReader().read(dialect, seen.raw), seen.path, text
        )
        return Raw(200, {"Content-Type": content_type}, [body])

    provider.model = model


def fail_with(provider, dialect, status, text):
    body = wire.dumps(DIALECTS[dialect].error(status, text))
    provider.will(Raw(status, {"Content-Type": "application/json"}, [body]))


def edited(dialect, body, *, clear_above=None, exclude=(), summary="", replace=None):
    """The body that the provider gets. Targets are references, such as `m3` and `m3.2`."""
    request, conversation = read(dialect, body), Conversation("chat")
    path, nodes = [], []
    for each in request.messages:
        if each.numbered:
            path.append(conversation.add(path[-1] if path else None, each))
        nodes.append(path[-1] if each.numbered else None)

    def target(ref):
        number, _, block = ref[1:].partition(".")
        node = path[int(number) - 1]
        return Target(node.id, node.message.addresses()[int(block) - 1] if block else WHOLE)

    changes = [Cut(int(clear_above[1:]) - 1)] if clear_above else []
    changes += [Exclude(tuple(map(target, exclude)), summary)] if exclude else []
    changes += [Replace(target(ref), text) for ref, text in (replace or {}).items()]
    tip = path[-1].id
    edit = Edit(
        id="e",
        changes=tuple(changes),
        actor=Actor.USER,
        anchor=tip,
        origin=tip,
        label="",
        made_at=0,
    )
    projection = project(
        request.messages, nodes, conversation.state([edit] if edit.changes else [])
    )
    fields = request.dialect.mend(request, projection, {})
    return json.loads(request.rebuilt(request.dialect.encode(request, projection), fields))


class Chat:
    """A history as a host would keep it, with the test provider's own replies in it."""

    def __init__(self, dialect, **fields):
        self.dialect = dialect
        self.items = []
        self.body = {"model": "strict", DIALECTS[dialect].key: self.items, **fields}
        if dialect == "anthropic":
            self.body["max_tokens"] = 4096

    def say(self, text):
        content = {"parts": [{"text": text}]} if self.dialect == "gemini" else {"content": text}
        return self.add({"role": "user", **content})

    def add(self, *items):
        self.items += items
        return self

    def reply(self, text="", *calls, thinking=None):
        """Each call is answered with `out:` and its name."""
        items = answer(self.dialect, self.body, Reply(text, calls, thinking))
        return self.add(*items, *(_results(self.dialect, items) if calls else []))

    def edited(self, **changes):
        """The messages that the provider gets, which it must accept."""
        body = edited(self.dialect, self.body, **changes)
        assert refusal(self.dialect, body) is None
        return body[DIALECTS[self.dialect].key]


def _results(dialect, items):
    if dialect == "openai-responses":
        return [
            {"type": f"{c['type']}_output", "call_id": c["call_id"], "output": f"out:{c['name']}"}
            for c in items
            if "call_id" in c
        ]
    [item] = items
    if dialect == "anthropic":
        parts = [
            {"type": "tool_result", "tool_use_id": call["id"], "content": f"out:{call['name']}"}
            for call in item["content"]
            if call["type"] == "tool_use"
        ]
        return [{"role": "user", "content": parts}]
    if dialect == "gemini":
        names = [part["functionCall"]["name"] for part in item["parts"] if "functionCall" in part]
        parts = [
            {"functionResponse": {"name": n, "response": {"output": f"out:{n}"}}} for n in names
        ]
        return [{"role": "user", "parts": parts}]
    return [
        {"role": "tool", "content": f"out:{call['function']['name']}"}
        | (
            {"tool_call_id": call["id"]}
            if "id" in call
            else {"tool_name": call["function"]["name"]}
        )
        for call in item["tool_calls"]
    ]
