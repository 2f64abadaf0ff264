"""References as people and models write them: `m7`, and `m7.2` for its second block."""

import re
from collections.abc import Iterable

REFERENCE = re.compile(r"\s*[mM](\d{1,9})(?:\.(\d{1,9}))?\s*")


# Some depths, as sorted half-open ranges.
Spans = tuple[tuple[int, int], ...]


def spans(depths: Iterable[int]) -> Spans:
    ranges: list[tuple[int, int]] = []
    for depth in sorted(set(depths)):
        if ranges and ranges[-1][1] == depth:
            ranges[-1] = (ranges[-1][0], depth + 1)
        else:
            ranges.append((depth, depth + 1))
    return tuple(ranges)


def depths_in(ranges: Iterable[tuple[int, int]]) -> set[int]:
    return {depth for start, stop in ranges for depth in range(start, stop)}


def describe(depths: Iterable[int]) -> str:
    """For example `m1-m4, m7`."""
    return ", ".join(
        f"m{stop}" if stop == start + 1 else f"m{start + 1}-m{stop}"
        for start, stop in spans(depths)
    )
