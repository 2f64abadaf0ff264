"""95% intervals, and the test that a winner has to pass."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev

from msgspec import Struct

ALPHA = 0.05

_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
# Student's t for 1 to 10 degrees of freedom. From there on, `_t` is within 0.001.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)

# The passes of an arm, and its runs.
Score = tuple[int, int]


class Interval(Struct, frozen=True):
    value: float
    # None: one run says nothing about the spread.
    low: float | None = None
    high: float | None = None


def rate(passes: int, runs: int) -> Interval:
    """Wilson's score interval, which stays honest at 0 and at 100%."""
    centre = (passes + _Z**2 / 2) / (runs + _Z**2)
    margin = _Z * math.sqrt(passes * (runs - passes) / runs + _Z**2 / 4) / (runs + _Z**2)
    low, high = (centre - margin if passes else 0.0), (centre + margin if passes < runs else 1.0)
    return Interval(passes / runs, low, high)


def mean(values: Sequence[float]) -> Interval | None:
    """Student's interval, for amounts that cannot be negative."""
    if len(values) < 2:
        return Interval(fmean(values)) if values else None
    value = fmean(values)
    margin = _t(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return Interval(value, max(0.0, value - margin), value + margin)


def fisher(one: Score, other: Score) -> float:
    """The two-sided p-value of Fisher's exact test."""
    total = one[0] + other[0]
    ways = [math.comb(one[1], k) * math.comb(other[1], total - k) for k in range(total + 1)]
    return sum(each for each in ways if each <= ways[one[0]]) / sum(ways)


def threshold(arms: int) -> float:
    """Bonferroni's, over all pairs: which arm leads is only known afterwards."""
    return ALPHA / math.comb(arms, 2)


def leader(scores: Sequence[Score]) -> tuple[int, float]:
    """The arm with the best rate, and the p-value against its closest rival."""
    best = max(range(len(scores)), key=lambda arm: scores[arm][0] / scores[arm][1])
    return best, max(fisher(scores[best], s) for arm, s in enumerate(scores) if arm != best)


def fewest_runs(arms: int) -> int:
    """With fewer runs for each arm, not even all against none would name a winner."""
    return next(n for n in range(1, 100) if fisher((n, n), (0, n)) < threshold(arms))


def _t(freedom: int) -> float:
    if freedom <= len(_T):
        return _T[freedom - 1]
    # The Cornish-Fisher expansion.
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
