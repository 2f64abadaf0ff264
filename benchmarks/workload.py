"""A tool-heavy chat in Anthropic's format that grows by a turn with each request."""

import json
import random
import sys
import urllib.request

_WORDS = [
    "def",
    "return",
    "self",
    "value",
    "config",
    "error",
    "index",
    "request",
    "buffer",
    "parse",
    "stream",
    "token",
    "retry",
]
_TOOLS = [
    {"name": f"tool_{n}", "description": "Does one thing well. " * 20, "input_schema": {}}
    for n in range(20)
]


class Workload:
    """About 0.8 kB a message. The cache marker moves to the newest one, as real hosts move it."""

    def __init__(self, messages, seed, *, model="m", result_words=320):
        self.model = model
        self.random = random.Random(seed)
        self.items = []
        self.result_words = result_words
        while len(self.items) < messages:
            self.add_tool_turn()

    def add_tool_turn(self):
        self.add("user", self.text(30))
        call = self.call()
        self.add("assistant", [{"type": "text", "text": self.text(15)}, call])
        self.add_result(call, self.text(self.result_words))
        self.add("assistant", self.text(50))

    def call(self):
        call_id = f"toolu_{self.random.getrandbits(80):020x}"
        return {"type": "tool_use", "id": call_id, "name": "tool_1", "input": {"path": "a.py"}}

    def add_result(self, call, text):
        self.add("user", [{"type": "tool_result", "tool_use_id": call["id"], "content": text}])

    def text(self, words):
        return " ".join(self.random.choices(_WORDS, k=words)) + f"\n{self.random.random()}"

    def add(self, role, content):
        self.items.append(json.dumps({"role": role, "content": content}).encode())

    def next_body(self, prompt=None):
        prompt = prompt or self.text(30)
        body = self.body_ending_with({"type": "text", "text": prompt})
        self.add("user", prompt)
        return body

    def body_ending_with(self, block):
        marked = [block | {"cache_control": {"type": "ephemeral"}}]
        last = json.dumps({"role": "user", "content": marked}).encode()
        rest = {"system": "Be brief. " * 500, "tools": _TOOLS, "max_tokens": 1000, "stream": True}
        messages = b",".join([*self.items, last])
        tail = json.dumps(rest).encode()[1:]
        return b'{"model":"%s","messages":[%s],%s' % (self.model.encode(), messages, tail)

    def answer_with(self):
        """The block that the model is to answer with. None: a text of the provider's."""

    def answered(self, stream):
        events = [json.loads(line[5:]) for line in stream.split(b"\n") if line.startswith(b"data:")]
        parts = (event.get("content_block") or event.get("delta") or {} for event in events)
        self.add("assistant", "".join(part.get("text", "") for part in parts))


class ToolLoop(Workload):
    """Grows by a call and its result with each request, as an agent's session does."""

    def __init__(self, messages, seed):
        super().__init__(messages, seed)
        self.latest_call = None

    def next_body(self, prompt=None):
        if self.latest_call is None:
            return super().next_body(prompt)
        text = self.text(self.result_words)
        result = {"type": "tool_result", "tool_use_id": self.latest_call["id"], "content": text}
        body = self.body_ending_with(result)
        self.add("user", [result])
        return body

    def answer_with(self):
        self.latest_call = self.call()
        return self.latest_call

    def answered(self, stream):
        self.add("assistant", [self.latest_call])


def _send_large_requests(url):
    """Five new chats of 30 MB, one after the other. Prints a line when it is about to begin."""
    bodies = [Workload(1000, number, result_words=19_500).next_body() for number in range(5)]
    print(min(map(len, bodies)), flush=True)
    for body in bodies:
        assert len(body) >= 30e6
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(f"{url}/v1/messages", body).read()


if __name__ == "__main__":
    _send_large_requests(sys.argv[1])
