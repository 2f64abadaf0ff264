"""Token counts in a Chat Completions reply. Servers differ in where they put them."""

from typing import Any

from ctxedit.dialects import base
from ctxedit.dialects.base import Usage
from ctxedit.dialects.wire import Json

# For each field of `Usage`, its paths within a usage object. OpenAI's comes first.
_PATHS = {
    "input": ("prompt_tokens", "input_tokens"),
    "output": ("completion_tokens", "output_tokens"),
    # Then Moonshot's and DeepSeek's.
    "cached": ("prompt_tokens_details.cached_tokens", "cached_tokens", "prompt_cache_hit_tokens"),
    "written": ("prompt_tokens_details.cache_write_tokens",),
}


def update(usage: Usage, event: Json) -> None:
    """Take the counts that an event has. A blank or a zero does not replace an earlier count."""
    # Groq's streams have them under `x_groq`, and Moonshot's in the choice.
    holders = [event.get("x_groq"), *(event.get("choices") or [])[:1], event]
    found = [holder.get("usage") for holder in holders if isinstance(holder, dict)]
    for given in filter(None, [_from_timings(event.get("timings")), *found]):
        for name, paths in _PATHS.items():
            for path in reversed(paths):
                count = base.count(given, *path.split("."))
                if count or getattr(usage, name) is None:
                    setattr(usage, name, count)


def _from_timings(timings: Any) -> Json | None:
    """llama.cpp's own counts, in which the prompt excludes what was cached."""
    fresh, cached = base.count(timings, "prompt_n"), base.count(timings, "cache_n")
    if fresh is None or cached is None:
        return None
    return {
        "prompt_tokens": fresh + cached,
        "cached_tokens": cached,
        "completion_tokens": base.count(timings, "predicted_n"),
    }
