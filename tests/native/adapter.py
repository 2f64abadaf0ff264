"""A stand-in for an adapter: a session in a host's own format, and the bridge in this process."""

import itertools
import json
import time

from ctxedit.dialects import session_formats, wire
from ctxedit.service.tools.native_bridge import VERSION

_IDS = itertools.count(1)


def _text(text):
    return [{"type": "text", "text": text}]


class PiFormat:
    host = "pi"

    def user(self, text):
        return {"role": "user", "content": _text(text), "timestamp": 1}

    def answer(self, text):
        return {"role": "assistant", "content": _text(text), "stopReason": "stop"}

    def call(self, id, name, arguments):
        part = {"type": "toolCall", "id": id, "name": name, "arguments": arguments}
        return {"role": "assistant", "content": [part], "stopReason": "toolUse"}

    def result(self, id, name, text):
        return {"role": "toolResult", "toolCallId": id, "toolName": name, "content": _text(text)}

    def summary(self, text):
        return {"role": "compactionSummary", "summary": text, "timestamp": 1}

    def injected(self, text):
        return {"role": "custom", "customType": "other", "content": text, "timestamp": 1}


class DshFormat:
    host = "dsh"

    def user(self, text):
        return {"role": "user", "content": _text(text), "source": {"kind": "user"}}

    def answer(self, text):
        return {"role": "assistant", "content": _text(text), "source": {"kind": "model"}}

    def call(self, id, name, arguments):
        part = {"type": "tool-call", "id": id, "name": name, "arguments": json.dumps(arguments)}
        return self.answer("") | {"content": [part]}

    def result(self, id, name, text):
        part = {"type": "tool-result", "toolCallId": id, "content": _text(text)}
        return {"role": "user", "content": [part], "source": {"kind": "tool", "callId": id}}

    def summary(self, text):
        return self.user(text) | {"source": {"kind": "plugin", "plugin": "compact"}}

    def injected(self, text):
        return self.user(text) | {"source": {"kind": "plugin", "plugin": "other"}}


class LaterDshFormat(DshFormat):
    """dsh's session format 4, as its source has it."""

    def result(self, id, name, text):
        source = {"kind": "tool", "callId": id}
        return {"role": "tool", "toolCallId": id, "content": _text(text), "source": source}

    def summary(self, text):
        return self.user(text) | {"source": {"kind": "compact-checkpoint"}}

    def injected(self, text, kind="plugin:other", role="user"):
        return {"role": role, "content": _text(text), "source": {"kind": kind}}


class OpenCodeFormat:
    host = "opencode"

    def user(self, text):
        return {"role": "user", "parts": _text(text)}

    def answer(self, text):
        return {"role": "assistant", "parts": _text(text)}

    def call(self, id, name, arguments):
        part = {"type": "call", "id": id, "name": f"ctxedit_{name}", "input": arguments}
        return {"role": "assistant", "parts": [part]}

    def result(self, id, name, text):
        part = {"type": "result", "id": id, "name": f"ctxedit_{name}", "content": _text(text)}
        return {"role": "tool", "parts": [part]}

    def summary(self, text):
        return {"role": "summary", "parts": _text(text)}

    def injected(self, text):
        return {"role": "user", "parts": [{"type": "text", "text": text, "synthetic": True}]}


class Adapter:
    def __init__(self, bridge, form, parent=None):
        self.bridge, self.form = bridge, form
        self.session, self.started_at = f"session-{next(_IDS)}", time.time()
        self.forked_from = parent.session if parent else ""
        self.history = list(parent.history) if parent else []
        self.context = list(parent.context) if parent else []

    @property
    def name(self):
        return f"{self.form.host}:{self.session}"

    def add(self, message):
        self.history.append(message | {"id": f"entry-{next(_IDS)}"})
        self.context.append(self.history[-1])

    async def ask(self, op, **more):
        branch = {name: getattr(self, name) for name in ("session", "forked_from", "started_at")}
        branch |= {"history": self.history, "context": self.context}
        request = {"version": VERSION, "host": self.form.host, "op": op, **branch, **more}
        return await self.bridge.answer(json.dumps(request).encode())

    async def sent(self, moment="request"):
        """What the model would receive, as roles and texts."""
        changes = (await self.ask("project", moment=moment))["changes"]
        items = [item for one in self.context for item in changes.get(one["id"], [one])]
        read = session_formats()[f"{self.form.host}-session"].message
        messages = [read(wire.dumps(item)) for item in items]
        return [(m.role, "\n".join(block.text for block in m.blocks)) for m in messages]

    async def say(self, text, answer="Noted."):
        """A whole turn. Returns the text of its request."""
        self.add(self.form.user(text))
        sent = await self.sent()
        self.add(self.form.answer(answer))
        await self.sent("rest")
        return "\n".join(text for _, text in sent)

    async def call(self, tool, **arguments):
        id = f"call_{next(_IDS):012}"
        self.add(self.form.call(id, tool, arguments))
        answer = await self.ask("call", tool=tool, arguments=arguments, call_id=id)
        self.add(self.form.result(id, tool, answer["text"]))
        return answer

    def compact(self, summary, keep):
        kept = self.context[len(self.context) - keep :]
        self.add(self.form.summary(summary))
        self.context = [self.history[-1], *kept]

    def go_back_to(self, length):
        del self.history[length:], self.context[length:]

    def fork(self):
        return Adapter(self.bridge, self.form, self)
