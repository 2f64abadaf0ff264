"""The points of a session's chart."""

from msgspec import structs

from ctxedit.analysis.report import Point

_MOST_POINTS = 600


class Timeline:
    """One point for each request. When there are too many, neighbours merge and keep their peak."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.requests = 0
        self._stride = 1

    def add(self, point: Point) -> None:
        if len(self.points) == _MOST_POINTS and self.requests % self._stride == 0:
            self.points = list(map(_merged, self.points[::2], self.points[1::2]))
            self._stride *= 2
        if self.requests % self._stride:
            point = _merged(self.points.pop(), point)
        self.points.append(point)
        self.requests += 1


def _merged(one: Point, other: Point) -> Point:
    return structs.replace(
        max(one, other, key=lambda point: point.tokens),
        missed_cache=one.missed_cache or other.missed_cache,
        compacted=one.compacted or other.compacted,
    )
