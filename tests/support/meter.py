"""A model that counts tokens by a rule of its own, and has a prompt cache. Anthropic's format."""

import json
from itertools import takewhile

from tests.support.provider import Raw
from tests.support.provider.wire import strings

JSON = {"Content-Type": "application/json"}


class Meter:
    """`rate`: tokens for each word. It refuses requests over `window`, and does not stream."""

    def __init__(self, rate=1.0, window=10**9, caches=False):
        self.rate, self.window, self.caches = rate, window, caches
        self.usages = []
        # To make in the next answer.
        self.calls = []
        self._cached = []

    def count(self, value):
        return round(self.rate * len(" ".join(strings(value)).split()))

    def expire(self):
        self._cached = []

    def __call__(self, seen):
        parts = [[seen.body.get("tools"), seen.body.get("system")], *seen.body["messages"]]
        size = sum(map(self.count, parts))
        if size > self.window:
            error = {"type": "invalid_request_error", "message": "prompt is too long"}
            return Raw(400, JSON, [json.dumps({"type": "error", "error": error})])
        same = takewhile(lambda pair: pair[0] == pair[1], zip(parts, self._cached, strict=False))
        read = sum(self.count(part) for part, _ in same)
        self._cached, text = parts if self.caches else [], f"Answer {len(self.usages)}."
        usage = {
            "input_tokens": 0 if self.caches else size,
            "cache_creation_input_tokens": size - read if self.caches else 0,
            "cache_read_input_tokens": read,
            "output_tokens": self.count(text),
        }
        self.usages.append(usage)
        content = [{"type": "text", "text": text}]
        while self.calls:
            call, id = self.calls.pop(), f"toolu_metered_{len(self.usages)}x{len(self.calls)}"
            content.append(
                {"type": "tool_use", "id": id, "name": call.name, "input": call.arguments}
            )
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": content}
        message |= {"model": seen.body["model"], "stop_reason": "end_turn", "usage": usage}
        return Raw(200, JSON, [json.dumps(message)])

    def bill(self, *rates):
        """By the rates for a million tokens: plain, written, read, and output."""
        pairs = (pair for usage in self.usages for pair in zip(usage.values(), rates, strict=True))
        return sum(count * rate for count, rate in pairs) / 1e6
