"""How many tokens a model can hold.

The built-in sizes are from the model catalogue of `@earendil-works/pi-ai`: 1.10.0, and 0.82.1 for
models that it has since dropped. A wrong size is worse than none, so they go by exact name, and
aliases and models whose window depends on the account or on a request header are left out.

GPT-5 models split their 400,000 tokens into 272,000 of input and 128,000 of output (models.dev).
A chat can fill only the first part, so that is their size here.
"""

import re
from collections.abc import Mapping
from typing import TypeVar

_GPT_5_INPUT, _GPT_5_OUTPUT = 272_000, 128_000
_SIZES = {
    128_000: "gpt-4-turbo gpt-4o gpt-4o-mini",
    200_000: "claude-haiku-4-5 claude-opus-4-1 claude-opus-4-5 o1 o1-pro o3 o3-mini o3-pro o4-mini",
    _GPT_5_INPUT: "gpt-5 gpt-5-codex gpt-5-mini gpt-5-nano gpt-5-pro gpt-5.1 gpt-5.1-codex"
    " gpt-5.1-codex-max gpt-5.1-codex-mini gpt-5.2 gpt-5.2-codex gpt-5.2-pro gpt-5.3-codex"
    " gpt-5.4-mini gpt-5.4-nano",
    1_000_000: "claude-fable-5 claude-fable-5-1 claude-fable-5-2 claude-haiku-5-5 claude-opus-4-6"
    " claude-opus-4-7 claude-opus-4-8 claude-opus-5 claude-opus-5-5 claude-sonnet-4-6"
    " claude-sonnet-5 claude-sonnet-5-5 deepseek-v4-flash deepseek-v4-pro",
    1_047_576: "gpt-4.1 gpt-4.1-mini gpt-4.1-nano",
    1_048_576: "gemini-2.0-flash gemini-2.0-flash-lite gemini-2.5-flash gemini-2.5-flash-lite"
    " gemini-2.5-pro gemini-3-flash-preview gemini-3-pro-preview gemini-3.1-flash-lite"
    " gemini-3.1-pro-preview gemini-3.5-flash gemini-3.5-flash-lite gemini-3.6-flash"
    " gemini-3.1-pro-preview-customtools gemini-3.7-flash gemini-3.8-flash gemini-4-argon"
    " gemini-4-carbon gemini-4-hydrogen gemini-4-neon",
}
_BUILT_IN = {name: size for size, names in _SIZES.items() for name in names.split()}
_T = TypeVar("_T")
# Vertex AI puts `@` before it.
_DATE = re.compile(r"[-@]\d{4}-?\d\d-?\d\d$")


def configured(model: str, table: Mapping[str, _T]) -> _T | None:
    """A model's window or price, by the longest key that begins its name, `vendor/` or not."""
    names = (model.lower(), model.lower().rpartition("/")[2])
    keys = [key for key in table if any(name.startswith(key.lower()) for name in names)]
    return table[max(keys, key=len)] if keys else None


def built_in(model: str) -> int | None:
    return _BUILT_IN.get(_DATE.sub("", model.lower().rpartition("/")[2]))


def reserved(model: str, window: int | None, output_limit: int) -> int:
    """How much of the window a reply of up to `output_limit` tokens takes from the input."""
    is_split = window == built_in(model) == _GPT_5_INPUT
    return max(0, output_limit - _GPT_5_OUTPUT) if is_split else output_limit
