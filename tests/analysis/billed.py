"""Each host's transcript, with times and usage as the real one records them.

    log.user("Read it.")
    log.step(1000, 20, cached=800, read=("a.txt", "What the file holds."))

`step` is one request: its whole prompt, its output, and the result of its call if it made one.
"""

import copy
import json
import uuid
from datetime import UTC, datetime
from itertools import takewhile

from tests.transcripts import logs


class Billed:
    model, clock = "model", 1_780_000_000

    def step(self, prompt, output=10, *, cached=0, read=None, after=10):
        self.clock += after
        id = f"call_{uuid.uuid4().hex}"
        self.write_step(prompt, output, cached, id, *(read or (None, None)))
        for entry in takewhile(lambda entry: "timestamp" not in entry, reversed(self.entries)):
            entry["timestamp"] = datetime.fromtimestamp(self.clock, UTC).isoformat()

    def fork(self):
        """A new file that begins with a copy of this one."""
        self.save()
        fork = copy.copy(self)
        fork.entries = copy.deepcopy(self.entries)
        fork.path = self.path.with_stem(f"{self.path.stem}-fork")
        return fork


class ClaudeCode(Billed, logs.ClaudeCode):
    tool = "Read"

    def write_step(self, prompt, output, cached, id, path, text):
        blocks = [{"type": "text", "text": "So."}, {"type": "text", "text": "Done."}]
        if path:
            blocks[1] = {"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": path}}
        usage = {"input_tokens": prompt - cached, "cache_read_input_tokens": cached}
        for block, so_far in zip(blocks, (1, output), strict=True):
            self.reply(block, f"msg_{id}")
            self.entries[-1]["message"] |= {
                "model": self.model,
                "usage": usage | {"output_tokens": so_far},
            }
        if path:
            self.result(text, id)


class Codex(Billed, logs.Codex):
    """A version that records only running totals."""

    tool = "exec_command"
    total = None

    def user(self, words):
        self.add("turn_context", turn_id=uuid.uuid4().hex, model=self.model)
        super().user(words)

    def write_step(self, prompt, output, cached, id, path, text):
        self.say("assistant", "output_text", "So.")
        # The count before is sent again, with news of the rate limits.
        counts = [e for e in self.entries if e["payload"].get("type") == "token_count"]
        for count in counts[-1:]:
            self.add("event_msg", **count["payload"])
        if path:
            call = {"name": self.tool, "arguments": json.dumps({"cmd": f"cat {path}"})}
            self.add("response_item", type="function_call", call_id=id, **call)
        last = {"input_tokens": prompt, "cached_input_tokens": cached, "output_tokens": output}
        self.record(last)
        if path:
            self.add("response_item", type="function_call_output", call_id=id, output=text)
        self.total = {key: size + (self.total or {}).get(key, 0) for key, size in last.items()}
        info = {"total_token_usage": self.total, "last_token_usage": last}
        self.add("event_msg", type="token_count", info=info)

    def record(self, usage):
        pass

    def fork(self):
        fork = super().fork()
        header = {"id": uuid.uuid4().hex, "forked_from_id": self.session}
        fork.entries.insert(0, {"type": "session_meta", "payload": header})
        for entry in fork.entries:
            entry["timestamp"] = datetime.fromtimestamp(self.clock + 1, UTC).isoformat()
        return fork


class CodexNewer(Codex):
    def record(self, usage):
        self.add("token_usage_record", response_id=uuid.uuid4().hex, model=self.model, usage=usage)


class GeminiCli(Billed, logs.GeminiCli):
    tool = "read_file"

    def write_step(self, prompt, output, cached, id, path, text):
        self.add("gemini", "So.", model=self.model)
        tokens = {"input": prompt, "cached": cached, "output": output - 2, "thoughts": 2}
        self.entries.append(self.entries[-1] | {"tokens": tokens})
        if path:
            response = {"id": id, "name": self.tool, "response": {"output": text}}
            result = [{"functionResponse": response}]
            call = {"id": id, "name": self.tool, "args": {"file_path": path}, "result": result}
            self.entries.append(self.entries[-1] | {"toolCalls": [call]})
            self.add("user", result)


class Pi(Billed, logs.Pi):
    tool = "read"

    def write_step(self, prompt, output, cached, id, path, text):
        content = [{"type": "text", "text": "So."}]
        if path:
            content += [{"type": "toolCall", "id": id, "name": "read", "arguments": {"path": path}}]
        usage = {"input": prompt - cached, "cacheRead": cached, "output": output}
        self.say("assistant", content, model=self.model, usage=usage)
        if path:
            self.call_id = id
            self.result(text)


HOSTS = [ClaudeCode, Codex, CodexNewer, GeminiCli, Pi]


def words(tokens):
    return "word " * tokens


def short_chat(kind, desk):
    """13,090 tokens: 7,000 cached, 6,000 not, and 90 of output. At the tests' prices, 0.0715."""
    log = kind(desk)
    log.user("Read my notes.")
    log.step(2000, 40, read=("/shop/notes.txt", words(3000)))
    log.step(5000, 30, cached=2000)
    log.user("Thanks.")
    log.step(6000, 20, cached=5000)
    return log


def column(report, table, field="tokens"):
    return {row["name"]: row[field] for row in report[table]["rows"]}
