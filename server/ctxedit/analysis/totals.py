"""Adding up over all transcripts."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec import structs

from ctxedit.analysis.context import Amount, Source
from ctxedit.analysis.report import Cause, Rate, Report, Row, Session, Skipped, Table, Trimming
from ctxedit.analysis.trimming import READ_AGAIN
from ctxedit.core.messages import digest
from ctxedit.core.prices import ListPrice

_K = TypeVar("_K")


def _amounts() -> "defaultdict[_K, Amount]":
    return defaultdict(Amount)


@dataclass
class Totals:
    """What the sessions read so far come to. It holds no text but names and a few titles."""

    # How many files and sessions the report lists.
    limit: int
    skipped: Skipped = field(default_factory=Skipped)
    hosts: Counter[str] = field(default_factory=Counter)
    subagents: int = 0
    first: float = math.inf
    last: float = 0
    estimated_requests: int = 0
    currencies: set[str] = field(default_factory=set)
    by_rate: defaultdict[Rate, Amount] = field(default_factory=_amounts)
    by_model: defaultdict[str, Amount] = field(default_factory=_amounts)
    by_source: defaultdict[Source, Amount] = field(default_factory=_amounts)
    misses: defaultdict[Cause, Amount] = field(default_factory=_amounts)
    unrecorded_output: Amount = field(default_factory=Amount)
    # Its count is of sessions.
    trimmed: Amount = field(default_factory=Amount)
    _sessions: list[Session] = field(default_factory=list)
    _requests: set[int] = field(default_factory=set)

    def is_new(self, key: str) -> bool:
        """True the first time that a request is met."""
        size = len(self._requests)
        self._requests.add(digest(key))
        return len(self._requests) > size

    def add(self, session: Session) -> None:
        self._sessions = sorted([*self._sessions, session], key=_size)[: self.limit]

    def report(self) -> Report:
        whole = Amount()
        for amount in self.by_model.values():
            whole.add(amount.tokens, amount.cost, amount.count)
        unknown = dict(Counter(self.skipped.unknown_records).most_common())
        is_estimate = self.estimated_requests > 0
        return Report(
            hosts=dict(self.hosts.most_common()),
            subagents=self.subagents,
            first=self.first if self.last else None,
            last=self.last or None,
            requests=whole.count,
            estimated_requests=self.estimated_requests,
            tokens=round(whole.tokens),
            cost=whole.cost,
            currency=ListPrice.currency if self.currencies == {ListPrice.currency} else "",
            mixed_prices=len(self.currencies) > 1,
            unrecorded_output=round(self.unrecorded_output.tokens),
            by_rate=Table(is_estimate, _rows(self.by_rate)),
            by_model=Table(is_estimate, _rows(self.by_model)),
            by_part=Table(True, self._by(lambda source: source.part)),
            by_tool=Table(True, self._by(lambda source: source.tool)),
            by_file=Table(True, self._by(lambda source: source.file)[: self.limit]),
            cache_misses=Table(True, _rows(self.misses)),
            trimming=self._trimming(whole),
            sessions=self._sessions,
            skipped=structs.replace(self.skipped, unknown_records=unknown),
        )

    def _by(self, name_of: Callable[[Source], str]) -> list[Row]:
        groups: defaultdict[str, Amount] = _amounts()
        for source, amount in self.by_source.items():
            if name := name_of(source):
                groups[name].add(amount.tokens, amount.cost, amount.count)
        return _rows(groups)

    def _trimming(self, whole: Amount) -> Trimming:
        gross, kept = self.trimmed, 1 - READ_AGAIN
        # Reading again makes a saving smaller, but never a loss.
        tokens, cost = gross.tokens * kept, gross.cost and min(gross.cost, gross.cost * kept)
        if whole.cost:
            # Output that was not recorded was billed all the same.
            share = (cost or 0) / (whole.cost + (self.unrecorded_output.cost or 0))
        else:
            share = tokens / (whole.tokens or 1)
        return Trimming(round(tokens), cost, share, gross.count)


def _rows(amounts: Mapping[_K, Amount]) -> list[Row]:
    rows = (Row(str(name), a.count, round(a.tokens), a.cost) for name, a in amounts.items())
    return sorted((row for row in rows if row.tokens), key=_size)


def _size(row: Row | Session) -> tuple[float, int]:
    return -(row.cost or 0), -row.tokens
