"""What a request costs. `ctxedit.models` finds a model's price."""

import math
from collections.abc import Mapping
from typing import ClassVar

from msgspec import Struct

_RATES = ("input", "cached", "output", "cache_write")


class Price(Struct, frozen=True):
    """Per million tokens, in the user's own currency."""

    # Empty for the user's own, which has no name. Amounts in two currencies do not add up.
    currency: ClassVar[str] = ""

    input: float
    cached: float
    output: float
    cache_write: float

    @classmethod
    def of(cls, rates: Mapping[str, object]) -> "Price":
        """The two cache rates are `input` unless given. Raises ValueError with the cause."""
        numbers: dict[str, float] = {}
        for name, rate in rates.items():
            if name not in _RATES:
                raise ValueError(f"{name!r} is not one of {', '.join(_RATES)}")
            if type(rate) is bool or not isinstance(rate, int | float) or not 0 <= rate < math.inf:
                raise ValueError(f"{name} must be a number, 0 or more")
            numbers[name] = rate
        if not {"input", "output"} <= numbers.keys():
            raise ValueError("it needs both input and output")
        return cls(**dict.fromkeys(_RATES, numbers["input"]) | numbers)

    def cost(self, input: int, output: int, cached: int = 0, written: int = 0) -> float:
        """`input` is the whole prompt, with what was read from the cache or written to it."""
        fresh = max(0, input - cached - written)
        prompt = fresh * self.input + cached * self.cached + written * self.cache_write
        return (prompt + output * self.output) / 1e6


class ListPrice(Price, frozen=True):
    """A price that a provider publishes. An account may pay less, or pay by the month."""

    currency: ClassVar[str] = "USD"


def money(amount: float, currency: str) -> str:
    """Such as `$1.25` or `-$0.0042`. The user's own currency has no sign."""
    digits = f"{abs(amount):,.{4 if 0 < abs(amount) < 0.1 else 2}f}"
    return f"{'-' * (amount < 0)}{'$' * (currency == ListPrice.currency)}{digits}"
