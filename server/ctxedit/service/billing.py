"""What a chat's requests cost, and what they would have cost with nothing left out.

The first follows from the provider's counts. The second is an estimate, by these rules:

- A request would have been larger by what was left out of it, up to the model's window.
- Where the cache missed right after a change, it would not have: all but the new messages would
  have been read from it. So a saving is net of the misses that ctxedit caused.
- Any other miss would have happened anyway, and what was left out would have missed with it.
"""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from ctxedit import models
from ctxedit.config import Config
from ctxedit.core.prices import Price, money
from ctxedit.core.tokens import Scale
from ctxedit.phrases import Phrase
from ctxedit.service import calibration
from ctxedit.store.requests import Sent


class Bill(Struct, frozen=True):
    # That of `Price`.
    currency: str
    # How many requests it covers: those with a count, and a price in the newest one's currency.
    requests: int
    cost: float
    # Negative until the changes have paid for the cache misses that they caused.
    saved: float
    # The same for a reader.
    sentences: list[str]


def left_out(sent: Sent) -> int:
    """An estimate of how much smaller a request was than the host's. Negative if it was larger."""
    if sent.sent_total:
        return sent.host_total - sent.sent_total
    return sent.host_tokens - sent.sent_tokens


def of(requests: Sequence[Sent], config: Config, *, hour_cache: bool = False) -> Bill | None:
    """`requests`: oldest first. None if the newest that was counted has no known price."""
    counted = [sent for sent in requests if sent.input_tokens]
    newest = counted and models.price_of(counted[-1].model, config, counted[-1].upstream)
    if not newest:
        return None
    caches = any(sent.cached_tokens or sent.written_tokens for sent in counted)
    life = 3600 if hour_cache else 60 * config.cache_minutes
    costs: list[tuple[float, float]] = []
    scales = calibration.scales(counted)
    for before, sent, scale in zip([None, *counted], counted, scales, strict=False):
        size, cached = sent.input_tokens or 0, sent.cached_tokens or 0
        whole = _whole(sent, scale, config)
        would_cache = (
            _would_cache(before, sent, scale, whole, life) if before and caches else cached
        )
        price = partial(
            models.price_of, sent.model, config, sent.upstream, at=sent.at, hour_cache=hour_cache
        )
        paid, unedited = price(prompt=size), price(prompt=whole)
        if paid and unedited and paid.currency == newest.currency:
            costs.append(
                (_cost(sent, paid, size, cached), _cost(sent, unedited, whole, would_cache))
            )
    spent, otherwise = (sum(column) for column in zip(*costs, strict=True))
    return _bill(newest.currency, len(costs), spent, round(otherwise - spent, 4))


def _bill(currency: str, count: int, cost: float, saved: float) -> Bill:
    total, amount = money(cost, currency), money(abs(saved), currency)
    spent = Phrase("bill.listed" if currency else "bill.configured", n=count, cost=total)
    net = Phrase("bill.saved" if saved > 0 else "bill.lost", amount=amount)
    return Bill(currency, count, cost, saved, [spent, net] if saved else [spent])


def _whole(sent: Sent, scale: Scale, config: Config) -> int:
    size, less = sent.input_tokens or 0, left_out(sent)
    whole = size + scale.part(less)
    window = less > 0 and models.window_of(sent.model, config, sent.upstream, headers=sent.headers)
    return min(whole, max(window, size)) if window else whole


def _would_cache(before: Sent, sent: Sent, scale: Scale, whole: int, life: float) -> int:
    """How many of an unedited request's `whole` tokens the cache would have held."""
    size, cached = sent.input_tokens or 0, sent.cached_tokens or 0
    if not _has_changed(before, sent):
        has_hit = 2 * cached >= (before.input_tokens or 0)
        return whole - (size - cached) if has_hit else min(cached, whole)
    if _continues(before, sent) and sent.at - before.at < life:
        return max(0, whole - scale.part(sent.host_tokens - before.host_tokens))
    return min(cached, whole)


def _has_changed(before: Sent, sent: Sent) -> bool:
    """Whether ctxedit sent the earlier messages differently than in the request before."""
    return left_out(before) != left_out(sent) or _edits(before) != _edits(sent)


def _continues(before: Sent, sent: Sent) -> bool:
    """A host that compacts its history, or changes the model, loses the cache by itself."""
    return sent.model == before.model and sent.host_tokens >= before.host_tokens


def _edits(sent: Sent) -> int | None:
    return sent.check.edits if sent.check else None


def _cost(sent: Sent, price: Price, size: int, cached: int) -> float:
    """Of what the cache lacks, the same share is written to it as in the real request."""
    lacked = (sent.input_tokens or 0) - (sent.cached_tokens or 0)
    share = (sent.written_tokens or 0) / lacked if lacked > 0 else 0
    return price.cost(size, sent.output_tokens or 0, cached, round(share * (size - cached)))
