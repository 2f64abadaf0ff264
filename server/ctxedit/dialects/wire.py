"""JSON as hosts really send it.

JavaScript hosts cut strings in the middle of an emoji and send the lone surrogate escape, which
the fast decoder refuses. Text that is read has it replaced; what is written back keeps it.
"""

import json
from collections.abc import Callable
from typing import Any

import msgspec

Json = dict[str, Any]


def loads_exact(data: bytes | msgspec.Raw) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:
        return json.loads(bytes(data).decode("utf-8", "replace"))


def loads(data: bytes | msgspec.Raw) -> Any:
    """Like `loads_exact`, with every string valid Unicode."""
    try:
        return msgspec.json.decode(data)
    except ValueError:
        return json.loads(well_formed(json.dumps(loads_exact(data), ensure_ascii=False)))


def dumps(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except (UnicodeEncodeError, OverflowError):
        return json.dumps(value, separators=(",", ":")).encode()


def text_of(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else dumps(value).decode()


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its strings changed, apart from the keys."""
    if isinstance(value, list):
        return [map_strings(inner, change) for inner in value]
    if isinstance(value, dict):
        return {key: map_strings(inner, change) for key, inner in value.items()}
    return change(value) if isinstance(value, str) else value


def well_formed(text: str) -> str:
    """Joins the halves of a pair that a stream sent apart, and replaces a lone half."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def sse(*events: Json, named: bool = False) -> bytes:
    return b"".join(
        (f"event: {event['type']}\n".encode() if named else b"") + b"data: %s\n\n" % dumps(event)
        for event in events
    )
