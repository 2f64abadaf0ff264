"""What the dialects share: the request, the refusal, ids, token counts and stream framing."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]

JSON = "application/json"
SSE = "text/event-stream"
CREATED = 1_790_000_000
# What a model that always reasons thinks, unless the test says.
THOUGHT = "A tool will help."


class Turn(NamedTuple):
    """`role` is system, user, assistant, call or result. A call's text is `name {arguments}`."""

    role: str
    text: str


@dataclass
class Request:
    """`headers` is None when only a body is judged. `stored` is the provider's own memory."""

    body: Json
    model: str
    path: str = ""
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] | None = None
    stored: dict[str, list[Json]] = field(default_factory=dict)


class Response(NamedTuple):
    content_type: str
    chunks: list[bytes]


class Refused(Exception):
    """The provider answers 400 with this message."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refused(message)


def check_alternation(roles: Iterable[str]) -> None:
    """The rule of strict chat templates. Tool results speak for the user's side."""
    previous = None
    for role in roles:
        if role in ("system", "developer"):
            continue
        allowed = {
            "user": (None, "assistant"),
            "assistant": ("user", "tool"),
            "tool": ("assistant", "tool"),
        }[role]
        require(
            previous in allowed,
            "Conversation roles must alternate user/assistant/user/assistant/...: "
            f"got '{role}' after '{previous or 'the start'}'",
        )
        previous = role


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from strings(member)


def text_of(content: Any) -> str:
    """The text of a string or of a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def call_turn(name: str, arguments: Any) -> Turn:
    return Turn("call", f"{name} {as_text(arguments)}")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def encode(value: Any) -> bytes:
    # A lone surrogate has no UTF-8 form, and its backslash form is its JSON escape.
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "backslashreplace")


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode("ascii")).hexdigest()[:16]


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(11)


def tokens(value: Any) -> int:
    return max(1, len(encode(value)) // 4)


def pieces(text: str) -> list[str]:
    """`text` in up to three parts, cut with no regard for words or JSON."""
    size = len(text) // 3 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def whole(value: Any) -> Response:
    return Response(JSON, [encode(value)])


def data_event(value: Any) -> bytes:
    return b"data: " + encode(value) + b"\n\n"


def named_events(events: Iterable[Json]) -> Response:
    return Response(SSE, [f"event: {e['type']}\n".encode("ascii") + data_event(e) for e in events])
