"""Whether a change of context is worth what it costs the prompt cache.

A provider bills a prefix that it has seen lately at a fraction of the price. Leaving tokens out
saves that fraction on each request, while a change has some messages billed anew, once. Every
policy puts that to `Cache.pays`, and they differ only in what they count on:

| Policy | Billed anew | Requests to come |
|---|---|---|
| the router | all messages | those of one turn |
| suggestions | all messages | `outlook` |
| trimming | from the first step that it changes | as many as there were; see `trimming` |

Costs are in plain input tokens. The *credit* is what the router and trimming have saved so far
against sending everything, less what their changes have cost.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

LONGEST_OUTLOOK = 60


@dataclass(frozen=True)
class Cache:
    # The price of a cached token, as a share of a plain one's.
    price: float
    # It has expired, so the next request is billed in full whatever it holds.
    is_cold: bool
    # The same for a token that is written to it. Anthropic's is the highest, so it errs safe.
    write: float = 1.25
    # After a change it can still serve the messages that come before that.
    keeps_prefix: bool = True

    def saving(self, tokens: int, requests: float) -> float:
        return tokens * self.price * requests

    def miss(self, tokens: int) -> float:
        """What these tokens cost beyond their cached price, when the cache lacks them."""
        return tokens * (self.write - self.price)

    def cost(self, rebilled: int) -> float:
        """What a change costs, if the cache lacks these tokens because of it."""
        return 0 if self.is_cold else self.miss(rebilled)

    def pays(self, saved: int, rebilled: int, requests: float, debt: float = 0) -> bool:
        """Whether sending fewer tokens so many times is worth its cost, and any debt besides."""
        return self.saving(saved, requests) >= self.cost(rebilled) + debt

    def payback(self, saved: int, remaining: int) -> int:
        """After how many requests dropping some tokens has paid for billing the rest anew."""
        if self.is_cold or saved <= 0:
            return 0
        return math.ceil(self.miss(remaining) / self.saving(saved, 1))


def outlook(requests: int) -> int:
    """How many more requests to count on, in a conversation that has had this many."""
    return min(requests // 4, LONGEST_OUTLOOK)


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
    # The active branch is `original`.
    ORIGINAL = "original"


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
    saved = sizes.held - sizes.fresh
    if saved > 0 and cache.pays(saved, sizes.fresh, steps, debt=max(-credit, 0)):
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
