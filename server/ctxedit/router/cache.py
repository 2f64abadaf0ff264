"""Whether a change of context is worth what it costs the prompt cache.

A provider bills a prefix that it has seen lately at a fraction of the price. Leaving tokens out
saves that fraction on each request, while a change bills all the messages anew, once. (Some
providers would reuse what comes before the change; counting on none errs toward holding still.)

Costs are in plain input tokens. The router's *credit* is what it has saved so far against sending
everything, less what its changes have cost.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

# Anthropic's price for writing to the cache. Other providers charge 1, so this too errs safe.
_WRITE = 1.25
_LONGEST_OUTLOOK = 60


@dataclass(frozen=True)
class Cache:
    # The price of a cached token, as a share of a plain one's.
    price: float
    # It has expired, so the next request is billed in full whatever it holds.
    is_cold: bool

    def saving(self, tokens: int, requests: float) -> float:
        return tokens * self.price * requests

    def miss(self, tokens: int) -> float:
        """What these tokens cost beyond their cached price, when the cache lacks them."""
        return tokens * (_WRITE - self.price)

    def payback(self, saved: int, remaining: int) -> int:
        """After how many requests dropping some tokens has paid for billing the rest anew."""
        if self.is_cold or saved <= 0:
            return 0
        return math.ceil(self.miss(remaining) / self.saving(saved, 1))


def outlook(requests: int) -> int:
    """How many more requests to count on, in a conversation that has had this many."""
    return min(requests // 4, _LONGEST_OUTLOOK)


class CacheVerdict(StrEnum):
    # Take the new choice.
    FREE = "free"
    CHEAPER = "cheaper"
    NEEDED = "needed"
    # Keep the one before.
    HELD = "held"
    # Send everything.
    UNSURE = "unsure"
    SPENT = "spent"


@dataclass(frozen=True)
class Sizes:
    """The tokens of the earlier turns: all, as chosen before, and as chosen now."""

    full: int
    held: int
    fresh: int


def judge(
    cache: Cache, sizes: Sizes, credit: float, steps: float, *, is_missed: bool, can_search: bool
) -> CacheVerdict:
    """`steps`: the requests in a typical turn. `is_missed`: the prompt needs a left-out turn."""
    if cache.is_cold:
        return CacheVerdict.FREE
    cost = cache.miss(sizes.fresh)
    # A change must pay for itself within this turn, and for any earlier one that did not.
    if cache.saving(sizes.held - sizes.fresh, steps) > cost - min(credit, 0):
        return CacheVerdict.CHEAPER
    if not is_missed:
        return CacheVerdict.HELD
    if can_search:
        # Enough is kept back to send everything again.
        return CacheVerdict.NEEDED if credit >= cost + cache.miss(sizes.full) else CacheVerdict.HELD
    # A model that cannot search must not go without, whatever that costs.
    return CacheVerdict.NEEDED if credit >= cost else CacheVerdict.SPENT


def credit_after(cache: Cache, credit: float, full: int, sent: int) -> float:
    """The credit once a change has been made."""
    return credit + cache.miss(full - sent) if cache.is_cold else credit - cache.miss(sent)
