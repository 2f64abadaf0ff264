"""The result of an analysis. A cost is None where no model that it covers has a price."""

from enum import StrEnum
from pathlib import Path

from msgspec import Struct

_MOST_KINDS = 100


class Part(StrEnum):
    """What a piece of the context is."""

    TOOLS = "tools"
    # With the tools' definitions and the standing instructions.
    SYSTEM = "system"
    USER = "user"
    ANSWERS = "answers"
    REASONING = "reasoning"
    # Reminders, attached files, and growth that the transcript does not explain.
    HOST = "host"
    # Summaries, what a compaction kept, and what a fork began with.
    EARLIER = "earlier"
    # Whole requests that are no turn of a chat.
    SIDE = "side"


class Rate(StrEnum):
    """The rate at which a token was billed."""

    CACHED = "cached"
    WRITTEN = "written"
    PLAIN = "plain"
    OUTPUT = "output"


class Cause(StrEnum):
    """Why tokens that the request before had sent were not read from the cache."""

    PAUSE = "pause"
    MODEL = "model"
    REWRITTEN = "rewritten"
    PROMPT = "prompt"
    UNUSED = "unused"
    UNKNOWN = "unknown"


class Row(Struct):
    name: str
    # Requests; for a tool or a file, calls.
    count: int
    # As billed: text counts again with each request that sends it.
    tokens: int
    cost: float | None


class Table(Struct):
    # False only if its tokens are the providers' own counts.
    estimated: bool
    # The largest first.
    rows: list[Row]


class Point(Struct):
    """The context at one request, or the largest at a few in a row."""

    request: int
    at: float | None
    tokens: int
    # Estimates: two parts of `tokens`, and what trimming would have left.
    system: int
    tools: int
    trimmed: int
    missed_cache: bool
    compacted: bool


class Session(Struct):
    path: str
    host: str
    # How the first prompt begins.
    title: str
    is_subagent: bool
    # Some of its requests have no recorded usage.
    estimated: bool
    requests: int
    tokens: int
    cost: float | None
    peak: int
    points: list[Point]


class Trimming(Struct):
    """Always an estimate, and less an allowance for what the model would have read again."""

    # Fewer tokens sent, over all requests.
    tokens: int
    # Net of the cache misses that trimming causes, so it can be negative.
    cost: float | None
    # Of the whole cost; of all tokens, where there is no cost.
    share: float
    # How many sessions it would have changed, sub-agents included.
    sessions: int


class Skipped(Struct):
    """What was passed over. It is counted up while the files are read."""

    damaged_lines: int = 0
    # How many of each kind, the most common first.
    unknown_records: dict[str, int] = {}
    # Requests that were counted in another place already.
    copied_requests: int = 0
    # Files that are not a transcript of a known host.
    other_files: int = 0
    # For each path, the cause.
    unreadable: dict[str, str] = {}

    def cannot_read(self, path: Path, error: Exception) -> None:
        self.unreadable[str(path)] = getattr(error, "strerror", None) or str(error)

    def unknown(self, kind: str) -> None:
        counts = self.unknown_records
        name = kind[:40] if kind in counts or len(counts) < _MOST_KINDS else "…"
        counts[name] = counts.get(name, 0) + 1


class Report(Struct):
    # The number of sessions of each host, without sub-agents.
    hosts: dict[str, int]
    subagents: int
    first: float | None
    last: float | None
    requests: int
    # Those of them that have no recorded usage.
    estimated_requests: int
    tokens: int
    cost: float | None
    # `USD` for list prices; empty once a price from `config.toml` is used.
    currency: str
    # List prices and configured ones were added up.
    mixed_prices: bool
    # An estimate of output that replies hold beyond their recorded usage. It is in no total.
    unrecorded_output: int
    by_rate: Table
    by_model: Table
    by_part: Table
    by_tool: Table
    by_file: Table
    # The cost here is what the tokens cost beyond their cached price.
    cache_misses: Table
    trimming: Trimming
    # The largest first.
    sessions: list[Session]
    skipped: Skipped
