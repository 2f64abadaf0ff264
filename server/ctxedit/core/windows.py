"""How many tokens a model can hold: the rules around the sizes that `ctxedit.models` looks up."""

from collections.abc import Mapping
from typing import TypeVar

_T = TypeVar("_T")
# OpenAI keeps this much of its larger windows for output, so a chat can fill only the rest.
_OUTPUT_ROOM = 128_000
_SPLIT = (400_000, 1_050_000)
_LONG_CONTEXT = 1_000_000


def configured(model: str, table: Mapping[str, _T]) -> _T | None:
    """A model's window or price, by the longest key that begins its name, `vendor/` or not."""
    names = (model.lower(), model.lower().rpartition("/")[2])
    keys = [key for key in table if any(name.startswith(key.lower()) for name in names)]
    return table[max(keys, key=len)] if keys else None


def asked_for(model: str, headers: Mapping[str, str]) -> int | None:
    """The long window that a host asks Anthropic for, by a beta header or after the name."""
    is_long = "context-1m" in headers.get("anthropic-beta", "") or model.endswith("[1m]")
    return _LONG_CONTEXT if is_long else None


def input_limit(model: str, window: int) -> int:
    """How much of a model's whole window a prompt may fill."""
    return window - _OUTPUT_ROOM if window in _SPLIT and "gpt-" in model.lower() else window


def reserved(model: str, window: int | None, output_limit: int) -> int:
    """How much of the window a reply of up to `output_limit` tokens takes from the input."""
    is_split = window and input_limit(model, window + _OUTPUT_ROOM) == window
    return max(0, output_limit - _OUTPUT_ROOM) if is_split else output_limit
