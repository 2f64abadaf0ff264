"""The chart of one session's context, request by request.

The areas are an SVG that stretches to any width. Labels and marks are HTML on top of it, so that
they keep their size and shape.
"""

import math
import time
from collections.abc import Callable, Iterator

from ctxedit.analysis.markup import Markup, tag
from ctxedit.analysis.report import Point, Session
from ctxedit.analysis.wording import Wording, size

_HEIGHT = 1000
_KEYS = ("system", "talk", "tools", "trimmed", "miss", "compaction")


def legend(wording: Wording) -> Markup:
    keys = (tag("li", tag(f"i.{key}"), wording.say(f"chart.{key}")) for key in _KEYS)
    return tag("ul.legend", *keys)


def chart(wording: Wording, session: Session) -> Markup:
    points, step = session.points, _step(session.peak)
    top = step * max(1, math.ceil(session.peak / step))

    def outline(height: Callable[[Point], int]) -> str:
        """Each request is a flat step, one unit wide."""
        levels = (round(_HEIGHT * (1 - height(point) / top)) for point in points)
        return "".join(f"V{level}h1" for level in levels)

    def area(name: str, height: Callable[[Point], int]) -> Markup:
        return tag(f"path.{name}", d=f"M0 {_HEIGHT}{outline(height)}V{_HEIGHT}z")

    shapes = [
        area("tools", lambda point: point.tokens),
        area("talk", lambda point: point.tokens - point.tools),
        area("system", lambda point: point.system),
    ]
    if any(point.trimmed < point.tokens for point in points):
        start = round(_HEIGHT * (1 - points[0].trimmed / top))
        shapes.append(tag("path.trimmed", d=f"M0 {start}{outline(lambda point: point.trimmed)}"))
    for index, point in enumerate(points):
        tip = tag("title", _tip(wording, point, session.estimated))
        shapes.append(tag("rect", tip, x=index, width=1, height=_HEIGHT))
    drawing = tag(
        "svg",
        *shapes,
        viewBox=f"0 0 {len(points)} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=wording.say("chart.peak", tokens=size(session.peak)),
    )
    levels = range(0, top + 1, step)
    grid = (tag("span.level", tag("b", size(n)), style=f"bottom:{n / top:.1%}") for n in levels)
    ends = dict.fromkeys((0, len(points) // 2, len(points) - 1))
    axis = tag("p.axis", *(tag("span", _when(wording, points[index])) for index in ends))
    return tag("div.chart", tag("div.plot", *grid, drawing, *_marks(points, top)), axis)


def _marks(points: list[Point], top: int) -> Iterator[Markup]:
    for index, point in enumerate(points):
        if point.compacted:
            yield tag("i.compaction", style=f"left:{index / len(points):.2%}")
        if point.missed_cache:
            place = f"left:{(index + 0.5) / len(points):.2%};bottom:{point.tokens / top:.1%}"
            yield tag("i.miss", style=place)


def _step(peak: int) -> int:
    """A round distance between levels that gives at most four of them."""
    power = 10 ** max(0, len(str(peak // 4)) - 1)
    return int(next(power * factor for factor in (1, 2, 5, 10) if power * factor * 4 >= peak))


def _when(wording: Wording, point: Point) -> str:
    if point.at is None:
        return wording.say("chart.request", number=point.request)
    return time.strftime("%m-%d %H:%M", time.localtime(point.at))


def _tip(wording: Wording, point: Point, is_estimate: bool) -> str:
    lines = [
        wording.say("chart.request", number=point.request),
        point.at and _when(wording, point),
        wording.say("chart.tokens", tokens="~" * is_estimate + f"{point.tokens:,}"),
        point.trimmed < point.tokens and f"{wording.say('chart.trimmed')} ~{size(point.trimmed)}",
        point.missed_cache and wording.say("chart.miss"),
    ]
    return "\n".join(line for line in lines if isinstance(line, str))
