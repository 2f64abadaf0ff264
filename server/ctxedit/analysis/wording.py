"""A report as sentences and tables, in the reader's language. The terminal and the page share it.

An estimate has `~` before it.
"""

import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from ctxedit import phrases, terminal
from ctxedit.analysis.report import Report, Row, Session, Table

_MOST_NAMED = 3
# The sections whose rows ctxedit names. The others' names come from the transcripts.
_LABELLED = ("part", "miss", "rate")
# Of all tokens. Output costs up to a hundred times what cached input does.
_NEGLIGIBLE = 0.0001


@dataclass(frozen=True)
class Line:
    name: str
    count: str
    tokens: str
    cost: str
    # Of the whole bill.
    percent: str
    # From 0 to 1, which is the longest in its section.
    bar: float


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    note: str
    # The heading over the lines' counts. Empty if they have none.
    counted: str
    lines: list[Line]

    @property
    def has_labels(self) -> bool:
        return self.id in _LABELLED


class Wording:
    """Puts one report into words. It returns plain text, and leaves the layout to its caller."""

    def __init__(self, report: Report, language: str, limit: int) -> None:
        self.report, self.language, self._limit = report, language, limit
        # The mark before a total.
        self.about = "~" * bool(report.estimated_requests)

    def say(self, id: str, /, **values: object) -> str:
        return phrases.render(self.language, f"analysis.{id}", values)

    def money(self, cost: float | None, mark: str = "") -> str:
        if cost is None:
            return "-"
        # Always in cents, so that a column lines up.
        sign = "$" * bool(self.report.currency)
        return f"<{sign}0.01" if 0 < cost < 0.005 else f"{mark}{sign}{cost:,.2f}"

    def scope(self) -> str:
        report = self.report
        parts = [self.say("sessions", n=n, host=host) for host, n in report.hosts.items()]
        if report.subagents:
            parts.append(self.say("subagents", n=report.subagents))
        if report.first and report.last:
            first, last = day(report.first), day(report.last)
            parts.append(first if first == last else self.say("period", first=first, last=last))
        return self.say("comma").join(parts)

    def total(self) -> str:
        report, tokens = self.report, self.about + size(self.report.tokens)
        if report.cost is None:
            return self.say("total.tokens", n=report.requests, tokens=tokens)
        cost = self.money(report.cost, self.about)
        return self.say("total", n=report.requests, tokens=tokens, cost=cost)

    def saving(self) -> str:
        """What trimming would have saved, as money where that is known. Empty if nothing."""
        trimming = self.report.trimming
        if trimming.share < 0.01:
            return ""
        return self.money(trimming.cost, "~") if self.report.cost else f"~{size(trimming.tokens)}"

    def trimming(self) -> str:
        trimming = self.report.trimming
        if not trimming.sessions:
            return self.say("trimming.none")
        if trimming.share <= -0.005:
            return self.say("trimming.loss", cost=self.money(-(trimming.cost or 0), "~"))
        if not (saving := self.saving()):
            return self.say("trimming.little")
        id = "trimming.money" if self.report.cost else "trimming.tokens"
        whole = self.money(self.report.cost) if self.report.cost else size(self.report.tokens)
        return self.say(id, saving=saving, whole=self.about + whole, percent=self.saved_share())

    def saved_share(self) -> str:
        return f"{math.floor(self.report.trimming.share * 100)}%"

    def sections(self) -> list[Section]:
        report = self.report
        sections = [
            self._section("part", report.by_part),
            self._section("tool", self._shortened(report.by_tool), "calls"),
            self._section("file", report.by_file, "calls"),
            self._section("miss", report.cache_misses, "misses"),
            self._section("rate", report.by_rate),
            self._section("model", self._shortened(report.by_model), "requests"),
        ]
        return [section for section in sections if section.lines]

    def sessions(self) -> Section:
        rows = [Row(self.title(s), s.requests, s.tokens, s.cost) for s in self.report.sessions]
        is_estimate = any(session.estimated for session in self.report.sessions)
        return self._section("session", Table(is_estimate, rows), "requests")

    def figures(self, section: Section, *, with_counts: bool) -> list[list[str]]:
        """A table's columns of numbers: the headings, and then a row for each line."""
        shown = (with_counts, True, self.report.cost is not None, True)
        headings = (section.counted, *map(self.say, ("tokens", "cost", "share")))
        lines = ((line.count, line.tokens, line.cost, line.percent) for line in section.lines)
        return [list(compress(row, shown)) for row in (headings, *lines)]

    def title(self, session: Session) -> str:
        title = session.title or Path(session.path).stem
        return plain(self.say("subagent", title=title) if session.is_subagent else title)

    def notes(self) -> Iterator[str]:
        report, skipped = self.report, self.report.skipped
        yield self.say("note.estimates")
        if report.mixed_prices:
            yield self.say("note.mixedPrices")
        elif report.cost is not None:
            yield self.say("note.listPrices" if report.currency else "note.ownPrices")
        if unpriced := [row.name for row in report.by_model.rows if row.cost is None]:
            yield self.say("note.unpriced", models=self._some(unpriced))
        if report.estimated_requests:
            yield self.say("note.noUsage", n=report.estimated_requests)
        if report.unrecorded_output > report.tokens * _NEGLIGIBLE:
            yield self.say("note.shortOutput", tokens=size(report.unrecorded_output))
        if skipped.copied_requests:
            yield self.say("note.copies", n=skipped.copied_requests)
        if skipped.damaged_lines:
            yield self.say("note.damaged", n=skipped.damaged_lines)
        if unknown := skipped.unknown_records:
            yield self.say("note.unknown", n=sum(unknown.values()), kinds=self._some([*unknown]))
        if skipped.other_files:
            yield self.say("note.otherFiles", n=skipped.other_files)
        if unreadable := [f"{path} ({cause})" for path, cause in skipped.unreadable.items()]:
            yield self.say("note.unreadable", n=len(unreadable), files=self._some(unreadable))

    def _some(self, names: list[str]) -> str:
        return self.say("comma").join(
            [*map(plain, names[:_MOST_NAMED]), *["…"] * (len(names) > _MOST_NAMED)]
        )

    def _shortened(self, table: Table) -> Table:
        if len(table.rows) <= self._limit + 1:
            return table
        rest = table.rows[self._limit :]
        costs = [row.cost for row in rest if row.cost is not None]
        others = Row(
            self.say("others", n=len(rest)),
            sum(row.count for row in rest),
            sum(row.tokens for row in rest),
            sum(costs) if costs else None,
        )
        return Table(table.estimated, [*table.rows[: self._limit], others])

    def _section(self, id: str, table: Table, counted: str = "") -> Section:
        report, mark = self.report, "~" * table.estimated
        whole = report.cost or report.tokens
        shares = [((row.cost or 0) if report.cost else row.tokens) / whole for row in table.rows]
        longest, lines = max(shares, default=0), []
        for row, share in zip(table.rows, shares, strict=True):
            is_unpriced = bool(report.cost) and row.cost is None
            lines.append(
                Line(
                    name=self._name(id, row.name),
                    count=f"{row.count:,}" if counted else "",
                    tokens=mark + size(row.tokens),
                    cost=self.money(row.cost, mark),
                    percent="-" if is_unpriced else percent(share),
                    bar=share / longest if longest > 0 else 0,
                )
            )
        heading = counted and self.say(counted)
        return Section(id, self.say(f"by.{id}"), self.say(f"by.{id}.note"), heading, lines)

    def _name(self, section: str, name: str) -> str:
        if section in _LABELLED:
            return self.say(f"{section}.{name}")
        return plain(from_home(name) if section == "file" else name)


def size(tokens: float) -> str:
    """Such as 950, 9.5k or 95M."""
    for unit, step in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if (number := tokens / step) >= 0.9995:
            return f"{number:.{number < 9.95:d}f}{unit}"
    return f"{tokens:.0f}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))


def from_home(path: str) -> str:
    home = f"{Path.home()}{os.sep}"
    return f"~{os.sep}{path.removeprefix(home)}" if path.startswith(home) else path


def plain(text: str) -> str:
    """A transcript's text on one line, with nothing that a terminal would act on."""
    return terminal.safe(" ".join(text.split()))
