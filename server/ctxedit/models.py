"""A model's price and window: from `config.toml`, else from the list in `genai-prices`.

The list is the copy that was installed; ctxedit never starts the library's updater. Loading it
takes about a third of a second, so it is loaded by the first look-up that the config does not
answer. Code that shares an event loop with requests makes that look-up in a thread.
"""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from ctxedit.config import Config
from ctxedit.core import windows
from ctxedit.core.prices import ListPrice, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# They run a model on the user's machine, where its maker's price and window do not apply.
_LOCAL_UPSTREAMS = ("ollama", "lmstudio")
# Windows that the list lacks, by its id for the model.
_UNLISTED = dict.fromkeys(
    ("gemini-2.5-pro", "gemini-3-pro-preview", "gemini-3.1-pro-preview"), 1_048_576
)
# A `vendor/` before the name, or Claude Code's mark for the long window after it.
_AROUND_NAME = re.compile(r".*/|\[1m\]$")


def price_of(
    model: str,
    config: Config,
    upstream: str = "",
    *,
    prompt: int = 0,
    at: float | None = None,
    hour_cache: bool = False,
) -> Price | None:
    """The configured price, else the list price. `Price.currency` tells them apart.

    A list price can depend on the upstream, on the `prompt`'s size in tokens, on the time (`at`,
    by default now), and on whether the cache is written for an hour.
    """
    if configured := windows.configured(model, config.prices):
        return configured
    if (listed := _listed(model, config, upstream)) is None:
        return None
    from genai_prices.types import calc_unit_price

    rates = listed.get_prices(datetime.fromtimestamp(at or time.time(), UTC))
    if (plain := rates.input_mtok) is None:
        return None
    written = (hour_cache and rates.cache_write_1h_mtok) or rates.cache_write_mtok or plain
    cached = plain if rates.cache_read_mtok is None else rates.cache_read_mtok
    chosen = (plain, cached, rates.output_mtok, written)
    return ListPrice(*(float(calc_unit_price(rate, 1, prompt, 1)) for rate in chosen))


def window_of(
    model: str,
    config: Config,
    upstream: str = "",
    *,
    headers: Mapping[str, str] | None = None,
    stated: int | None = None,
) -> int | None:
    """The most tokens that a prompt may hold: as configured, as the host says, or as listed.

    The host's word is in the request's `headers`, or is `stated` in its body.
    """
    known = windows.configured(model, config.windows) or stated
    if known := known or windows.asked_for(model, headers or {}):
        return known
    listed = _listed(model, config, upstream)
    window = listed and (listed.context_window or _UNLISTED.get(listed.id))
    return windows.input_limit(model, window) if window else None


def _listed(model: str, config: Config, upstream: str) -> "ModelInfo | None":
    is_listed = model and upstream not in _LOCAL_UPSTREAMS
    return _look_up(model, config.upstreams.get(upstream)) if is_listed else None


@lru_cache(256)
def _look_up(model: str, url: str | None) -> "ModelInfo | None":
    """The entry of the provider at that URL, else that of the model's maker."""
    from genai_prices import Usage, calc_price

    if url:
        with suppress(LookupError):
            return calc_price(Usage(), model, provider_api_url=url).model
    # A tag, as in `deepseek-r1:8b`, names someone else's build of the model.
    if ":" not in model:
        with suppress(LookupError):
            return calc_price(Usage(), _AROUND_NAME.sub("", model)).model
    return None
