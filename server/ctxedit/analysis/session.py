"""Billing one transcript's requests, and telling why the cache missed."""

import re
from collections.abc import Callable, Sequence

from msgspec import structs

from ctxedit import models
from ctxedit.analysis import files
from ctxedit.analysis.context import Amount, Context, Source
from ctxedit.analysis.files import TranscriptFile
from ctxedit.analysis.report import Cause, Part, Point, Rate, Session
from ctxedit.analysis.timeline import Timeline
from ctxedit.analysis.totals import Totals
from ctxedit.analysis.trimming import TrimReplay
from ctxedit.config import Config
from ctxedit.core import tokens
from ctxedit.core.messages import Block, Kind
from ctxedit.core.prices import Price
from ctxedit.hosts.transcripts.events import (
    Added,
    Compacted,
    Event,
    Request,
    Rewound,
    Unknown,
    Usage,
)
from ctxedit.router.cache import Cache

# Caches work in steps, so a shortfall counts as a miss only above this many tokens and this share.
_LEAST_MISS, _LEAST_MISS_SHARE = 1024, 0.05
_HOUR = 3600
_TITLE = 100


def read(
    file: TranscriptFile, totals: Totals, config: Config, progress: Callable[[int], None]
) -> None:
    """Add a transcript to the totals."""
    meter = _Meter(file, totals, config)
    for event in files.events(file.path, meter.reader, totals.skipped, progress):
        meter.follow(event)
    meter.close()


class _Meter:
    """Follows one chat from request to request.

    A request that another file has had billed still moves the context along, but costs nothing.
    """

    def __init__(self, file: TranscriptFile, totals: Totals, config: Config) -> None:
        self.reader = files.readers()[file.host](file.path)
        self._file, self._totals, self._config = file, totals, config
        self._context = Context(totals.by_source)
        self._trimming = TrimReplay()
        self._spent = Amount()
        self._title = ""
        self._is_estimated = False
        self._timeline = Timeline()
        self._previous: Request | None = None
        self._cache_seconds = config.cache_minutes * 60
        self._uses_cache = False
        # Since the previous request.
        self._is_compacted = self._is_rewound = self._is_prompted = False

    def follow(self, event: Event) -> None:
        match event:
            case Added(blocks):
                self._add(blocks)
            case Request(is_side=True):
                self._side_request(event)
            case Request():
                self._request(event)
            case Compacted():
                self._context.compact()
                self._trimming.restart()
                self._is_compacted = True
            case Rewound(request):
                self._context.rewind(request)
                self._trimming.restart()
                self._is_rewound = True
            case Unknown(kind):
                self._totals.skipped.unknown(kind)

    def _add(self, blocks: Sequence[Block]) -> None:
        self._context.add(blocks)
        self._trimming.add(blocks)
        if words := next((block.text for block in blocks if block.kind is Kind.USER), ""):
            self._is_prompted = True
            # A command to the host makes a poor title.
            if not self._title or re.fullmatch(r"/\S*", self._title):
                line = " ".join(words[: 4 * _TITLE].split())
                self._title = line[:_TITLE] + "…" * (len(line) > _TITLE)

    def _side_request(self, request: Request) -> None:
        if (usage := request.usage) and self._totals.is_new(request.key or request.id):
            cost = self._bill(request, usage, self._price(request, usage))
            self._totals.by_source[Source(Part.SIDE)].add(usage.input + usage.output, cost)

    def _request(self, request: Request) -> None:
        context, cwd = self._context, self.reader.cwd
        if request.is_copy and not request.usage:
            context.add_reply(request.id, request.reply, 0, cwd)
            self._trimming.add_reply(request.reply)
            return
        written = sum(map(tokens.of_block, request.reply))
        # With no record, the cheapest case: all that was sent before is read from the cache.
        usage = request.usage or Usage(context.estimate, written, cached=context.carried)
        is_billed = not request.is_copy and self._totals.is_new(request.key or request.id)
        price = self._price(request, usage) if is_billed else None
        before = context.carried
        context.fit(usage.input, self._unexplained())
        if is_billed:
            self._charge(request, usage, price, is_shortened=before - context.carried > _LEAST_MISS)
        else:
            context.send(None)
            self._trimming.request(self._cache(request), context)
            self._totals.skipped.copied_requests += 1
        sizes = context.add_reply(request.id, request.reply, usage.reasoning, cwd)
        self._trimming.add_reply(request.reply)
        if is_billed:
            context.charge_reply(request.reply, sizes, usage, price.output / 1e6 if price else None)
            # Some versions of Claude Code record the count from the start of the stream.
            if usage.output * 2 < written:
                missing = written - usage.output
                self._totals.unrecorded_output.add(
                    missing, price.cost(0, missing) if price else None
                )
        self._uses_cache |= bool(usage.cached or usage.written)
        if usage.written:
            self._cache_seconds = _HOUR if usage.written_long else self._config.cache_minutes * 60
        self._previous = request
        self._is_compacted = self._is_rewound = self._is_prompted = False

    def close(self) -> None:
        self._context.close()
        if not (points := self._timeline.points):
            return
        totals, spent, is_subagent = self._totals, self._spent, self.reader.is_delegated
        totals.trimmed.count += any(point.trimmed < point.tokens for point in points)
        if is_subagent:
            totals.subagents += 1
        else:
            totals.hosts[self._file.host.title] += 1
        totals.add(
            Session(
                path=str(self._file.path),
                host=self._file.host.title,
                title=self._title,
                is_subagent=is_subagent,
                estimated=self._is_estimated,
                requests=spent.count,
                tokens=round(spent.tokens),
                cost=spent.cost,
                peak=max(point.tokens for point in points),
                points=points,
            )
        )

    def _unexplained(self) -> Part | None:
        if self._previous is None:
            return Part.EARLIER if self.reader.inherits else Part.SYSTEM
        return Part.EARLIER if self._is_compacted else None

    def _charge(
        self, request: Request, usage: Usage, price: Price | None, *, is_shortened: bool
    ) -> None:
        """Bill a turn, and share its input between what it carried over and what was new."""
        self._bill(request, usage, price)
        self._totals.estimated_requests += request.usage is None
        self._is_estimated |= request.usage is None
        carried = min(self._context.carried, usage.input)
        missed = max(0, carried - usage.cached)
        hit_rate, miss_rate = _rates(usage, price)
        is_miss = missed > max(_LEAST_MISS, carried * _LEAST_MISS_SHARE)
        if is_miss:
            extra = missed * (miss_rate - hit_rate) if price else None
            self._totals.misses[self._cause(request, is_shortened)].add(missed, extra, 1)

        def rate(size: int, uncached: int) -> float | None:
            return hit_rate + (miss_rate - hit_rate) * uncached / (size or 1) if price else None

        new_uncached = usage.input - usage.cached - missed
        self._context.send((rate(carried, missed), rate(usage.input - carried, new_uncached)))
        effect = self._trimming.request(self._cache(request), self._context)
        gain = None
        if price:
            # What the cache missed anyway is not billed anew.
            rebilled = effect.rebilled * (1 - missed / (carried or 1))
            loss = rebilled * (price.cache_write / 1e6 - hit_rate)
            gain = effect.saved * (rate(carried, missed) or 0) - loss
        self._totals.trimmed.add(effect.saved, gain)
        sizes = self._context.sizes
        self._timeline.add(
            Point(
                request=self._timeline.requests + 1,
                at=request.at,
                tokens=usage.input,
                system=round(sizes[Part.SYSTEM]),
                tools=round(sizes[Part.TOOLS]),
                trimmed=usage.input - effect.saved,
                missed_cache=is_miss,
                compacted=self._is_compacted,
            )
        )

    def _cause(self, request: Request, is_shortened: bool) -> Cause:
        if not self._uses_cache:
            return Cause.UNUSED
        if self._previous and self._previous.model != request.model:
            return Cause.MODEL
        if self._has_expired(request):
            return Cause.PAUSE
        if is_shortened or self._is_compacted or self._is_rewound:
            return Cause.REWRITTEN
        return Cause.PROMPT if self._is_prompted else Cause.UNKNOWN

    def _cache(self, request: Request) -> Cache:
        """As the gateway would have taken it to be."""
        is_cold = not self._config.cache_minutes or self._has_expired(request)
        return Cache(self._config.cache_percent / 100, is_cold)

    def _has_expired(self, request: Request) -> bool:
        before = self._previous and self._previous.at
        return bool(before and request.at and request.at - before > self._cache_seconds)

    def _price(self, request: Request, usage: Usage) -> Price | None:
        """Where a request writes to both kinds of cache, its rate for writing is their mean."""
        short, long = (
            models.price_of(
                request.model,
                self._config,
                request.upstream,
                prompt=usage.input,
                at=request.at,
                hour_cache=hour,
            )
            for hour in (False, usage.written_long > 0)
        )
        if not (short and long and usage.written_long):
            return short
        more = (long.cache_write - short.cache_write) * usage.written_long / usage.written
        return structs.replace(short, cache_write=short.cache_write + more)

    def _bill(self, request: Request, usage: Usage, price: Price | None) -> float | None:
        totals, rates = self._totals, price or Price(0, 0, 0, 0)
        for name, size, rate in (
            (Rate.CACHED, usage.cached, rates.cached),
            (Rate.WRITTEN, usage.written, rates.cache_write),
            (Rate.PLAIN, usage.input - usage.cached - usage.written, rates.input),
            (Rate.OUTPUT, usage.output, rates.output),
        ):
            totals.by_rate[name].add(size, size * rate / 1e6 if price else None, size > 0)
        cost = price.cost(usage.input, usage.output, usage.cached, usage.written) if price else None
        for amount in (self._spent, totals.by_model[request.model or "?"]):
            amount.add(usage.input + usage.output, cost, 1)
        if price:
            totals.currencies.add(price.currency)
        if request.at:
            totals.first, totals.last = min(totals.first, request.at), max(totals.last, request.at)
        return cost


def _rates(usage: Usage, price: Price | None) -> tuple[float, float]:
    """What one token of a prompt cost: read from the cache, and on average otherwise."""
    if not price:
        return 0, 0
    uncached = usage.input - usage.cached
    rest = price.cost(uncached, 0, written=usage.written)
    return price.cached / 1e6, rest / uncached if uncached else price.input / 1e6
