"""Recorded agent sessions: replaying one under a policy, and billing what the provider receives.

A recording is a JSONL file of messages in Anthropic's format, each with `at`, its seconds from the
start. Its name begins with the host's. A policy is called before each step with the history and the
pause, and returns the messages that are sent.
"""

import json
import re
import zipfile
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

CACHE_READ, CACHE_WRITE = 0.1, 1.25
CACHE_SECONDS = 300
# How many blocks before a marker Anthropic looks for a cached prefix.
LOOKBACK = 20
# The recordings lack the system prompt and tools. These are their tokens, by host.
PREAMBLES = {"claude": 26_000, "pi": 2_500, "swe": 300}
REPLACED = ("old_string", "oldText")
_NAME = re.compile(r"[A-Za-z_][\w./-]{7,}")
_PROSE = re.compile(r"[A-Za-z][a-z]*[.-]*")


def load(path):
    with zipfile.ZipFile(path) as archive:
        files = {Path(name).stem: archive.read(name) for name in archive.namelist()}
    return {name: list(map(json.loads, data.splitlines())) for name, data in files.items()}


def leaves(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [leaf for inner in value for leaf in leaves(inner)]
    return [value] if isinstance(value, str) else []


def text_in(block):
    return "\n".join(leaves([block.get("text"), block.get("input"), block.get("content")]))


def blocks_in(messages):
    return [block for message in messages for block in message["content"]]


def size(text):
    """In tokens, with a block's markup. It is not ctxedit's own estimate, on purpose."""
    return len(text) / 2.8 + 15


def needs(reply):
    """What its calls must have seen to spell: paths, identifiers, and the lines to replace."""
    arguments = [pair for block in reply["content"] for pair in block.get("input", {}).items()]
    words = (word for _, value in arguments for word in _NAME.findall("\n".join(leaves(value))))
    old = "\n".join(leaves([value for key, value in arguments if key in REPLACED]))
    lines = {line for line in map(str.strip, old.splitlines()) if len(line) >= 20}
    return lines | {word.rstrip(".-") for word in words if not _PROSE.fullmatch(word)}


class PromptCache:
    """Bills requests in plain input tokens. An entry lasts so long from its latest use."""

    def __init__(self, preamble, seconds=float("inf"), *, by_markers=False):
        """`by_markers`: as Anthropic's, which keeps a prefix only where a request has a marker."""
        self.preamble, self.seconds, self.by_markers = preamble, seconds, by_markers
        self.used, self.bill, self.peak = {}, 0, 0

    def charge(self, texts, marked, now):
        """`marked`: for each marker, how many blocks it ends."""
        keys = list(accumulate(texts, lambda key, text: hash((key, text)), initial=0))
        ends = list(accumulate(map(size, texts), initial=self.preamble))
        kept = looked_at = range(len(keys))
        if self.by_markers:
            kept = [0, *marked]
            looked_at = [p for end in kept for p in range(max(end - LOOKBACK, 0), end + 1)]
        alive = [p for p in looked_at if now - self.used.get(keys[p], -1e18) < self.seconds]
        cached = ends[max(alive)] if alive else 0
        self.used.update({keys[place]: now for place in [*kept, max(alive, default=0)]})
        self.bill += CACHE_READ * cached + CACHE_WRITE * (ends[-1] - cached)
        self.peak = max(self.peak, ends[-1])


@dataclass
class Outcome:
    bills: list[float]
    peak: float
    steps: int
    # Steps that needed something which the policy had left out.
    misses: int


def replay(recording, policy, caches):
    """After a miss the agent reads the missing blocks again, in a request of its own."""
    history, texts, steps, misses, before = [], [], 0, 0, 0

    def request(now, pause):
        *earlier, last = history
        marked = last["content"][-1] | {"cache_control": {"type": "ephemeral"}}
        last = last | {"content": [*last["content"][:-1], marked]}
        blocks = blocks_in(policy([*earlier, last], pause))
        sent = list(map(text_in, blocks))
        for cache in caches:
            cache.charge(sent, [n for n, b in enumerate(blocks, 1) if "cache_control" in b], now)
        return "\n".join(sent)

    def add(role, *blocks):
        history.append({"role": role, "content": list(blocks)})
        texts.extend(map(text_in, blocks))

    now = 0
    for message in recording:
        if message["role"] == "assistant":
            steps += 1
            sent, again = request(now, now - before), []
            before = now
            for need in sorted(needs(message)):
                if not any(need in text for text in [sent, *again]):
                    again += [text for text in texts if need in text][-1:]
            if again:
                misses, id = misses + 1, f"toolu_again_{steps:020}"
                add("assistant", {"type": "tool_use", "id": id, "name": "look_again", "input": {}})
                add("user", {"type": "tool_result", "tool_use_id": id, "content": "\n".join(again)})
                request(now, 0)
        add(message["role"], *message["content"])
        now = max(now, message.get("at") or 0)
    return Outcome([cache.bill for cache in caches], caches[0].peak, steps, misses)
