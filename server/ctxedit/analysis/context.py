"""What fills a chat's context, and each part's share of the bill.

A provider counts only whole requests. So the growth from one request to the next is shared among
the blocks that were added, by their estimated sizes. From then on a block pays its share of every
request that sends it again. The shares are estimates, but they add up to the recorded total.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from ctxedit.analysis import calls
from ctxedit.analysis.report import Part
from ctxedit.core import tokens
from ctxedit.core.messages import Block, Kind
from ctxedit.hosts.transcripts.events import Usage

# What a provider wraps a block in, such as a call's id.
_WRAPPING = 10
# Tokenizers differ from the estimate by less than this. Beyond it, something else has changed.
_MOST_ERROR = 2
_NOTHING = 0.001
_PARTS = {
    Kind.STANDING: Part.SYSTEM,
    Kind.USER: Part.USER,
    Kind.MEDIA: Part.USER,
    Kind.ANSWER: Part.ANSWERS,
    Kind.REASONING: Part.REASONING,
    Kind.SUMMARY: Part.EARLIER,
}


class Source(NamedTuple):
    part: Part
    tool: str = ""
    file: str = ""


@dataclass(slots=True)
class Amount:
    count: int = 0
    tokens: float = 0
    cost: float | None = None

    def add(self, tokens: float, cost: float | None, count: int = 0) -> None:
        self.count += count
        self.tokens += tokens
        if cost is not None:
            self.cost = (self.cost or 0) + cost


@dataclass(slots=True, eq=False)
class _Piece:
    source: Source
    tokens: float
    # The request whose reply it is a part of, if any.
    reply_to: str = ""
    # `Context._meter` as it stood when the piece's cost was last added to the bill.
    paid: tuple[int, float] = (0, 0)
    # Its first size, if it is a call or a result.
    estimate: float = field(init=False)

    def __post_init__(self) -> None:
        self.estimate = self.tokens * (self.source.part is Part.TOOLS)


class Context:
    """The pieces that a chat's next request sends. What they cost goes into `bill`."""

    def __init__(self, bill: defaultdict[Source, Amount]) -> None:
        self._bill = bill
        # Those that a request has sent, at their share of its size; and those added since.
        self._sent: list[_Piece] = []
        self._new: list[_Piece] = []
        self._calls: dict[str, Source] = {}
        # Running totals: the requests billed, and the cost of a token that was sent with them all.
        # A piece pays for the difference only when it changes, so a request need not visit it.
        self._meter: tuple[int, float] = (0, 0)
        # The tokens of `_sent`.
        self.sizes: defaultdict[Part, float] = defaultdict(float)
        # What its calls and results were estimated at.
        self._tools_estimate = 0.0

    @property
    def carried(self) -> int:
        return round(sum(self.sizes.values()))

    @property
    def estimate(self) -> int:
        return self.carried + round(sum(piece.tokens for piece in self._new))

    @property
    def tool_scale(self) -> float:
        """The provider's tokens for each estimated one, in the calls and results."""
        return self.sizes[Part.TOOLS] / max(self._tools_estimate, 1)

    def add(self, blocks: Iterable[Block]) -> None:
        self._new += (_Piece(self._source(b), tokens.of_block(b) + _WRAPPING) for b in blocks)

    def add_reply(self, id: str, blocks: list[Block], reasoning: int, cwd: str) -> Counter[Source]:
        """Returns the estimated size of each source's part of it."""
        for block in blocks:
            if block.kind is Kind.CALL:
                self._calls[block.call_id] = Source(Part.TOOLS, *calls.subject(block, cwd))
        sizes: Counter[Source] = Counter()
        for block in blocks:
            sizes[self._source(block)] += tokens.of_block(block) + _WRAPPING
        if reasoning:
            sizes[Source(Part.REASONING)] = reasoning
        # Even an empty reply is a place to go back to.
        pieces = (sizes or {Source(Part.ANSWERS): 0}).items()
        self._new += (_Piece(source, size, id) for source, size in pieces)
        return sizes

    def charge_reply(
        self, blocks: list[Block], sizes: Counter[Source], usage: Usage, rate: float | None
    ) -> None:
        reasoning = Source(Part.REASONING)
        known = min(usage.reasoning, usage.output)
        rest = {source: size for source, size in sizes.items() if not known or source != reasoning}
        if reasoning in rest:
            # Its text is only a summary, so it is what the other blocks leave.
            others = sum(rest.values()) - rest[reasoning]
            rest[reasoning] = max(rest[reasoning], usage.output - others * _MOST_ERROR)
        rest = rest or {Source(Part.ANSWERS): 1}
        scale = (usage.output - known) / sum(rest.values())
        for source, size in [(reasoning, known), *((s, n * scale) for s, n in rest.items())]:
            self._bill[source].add(size, None if rate is None else size * rate)
        for block in blocks:
            if block.kind is Kind.CALL:
                self._bill[self._source(block)].count += 1

    def fit(self, total: int, unexplained: Part | None) -> None:
        """Resize the pieces to a request's recorded size.

        `unexplained`: what to call the rest, when the transcript is known not to hold everything.
        """
        growth, added = total - self.carried, sum(piece.tokens for piece in self._new)
        if unexplained or growth < added / _MOST_ERROR:
            share = min(added, total)
        else:
            share = min(growth, added * _MOST_ERROR)
        for piece in self._new:
            piece.tokens *= share / added if added else 0
        if growth > share:
            self._new.insert(0, _Piece(Source(unexplained or Part.HOST), growth - share))
        # Providers drop old reasoning. If that is not enough, the host has shortened something.
        excess = self._shrink(share - growth, lambda part: part is Part.REASONING)
        excess = self._shrink(excess, lambda part: part is not Part.SYSTEM)
        self._shrink(excess, lambda _: True)

    def send(self, rates: tuple[float | None, float | None] | None) -> None:
        """`rates`: what a carried token and a new one cost. None: the request is not billed."""
        if rates:
            self._meter = (self._meter[0] + 1, self._meter[1] + (rates[0] or 0))
        for piece in self._new:
            if rates:
                cost = None if rates[1] is None else piece.tokens * rates[1]
                self._bill[piece.source].add(piece.tokens, cost)
            piece.paid = self._meter
            self.sizes[piece.source.part] += piece.tokens
            self._tools_estimate += piece.estimate
        self._sent += self._new
        self._new = []

    def compact(self) -> None:
        """Only the system prompt is sure to stay."""
        self._remove(lambda piece: piece.source.part is not Part.SYSTEM)
        self._new.clear()
        self._calls.clear()

    def rewind(self, request: str) -> None:
        """To just after a request's reply. If that is no longer here, `fit` makes up for it."""
        if not request:
            self.compact()
        elif any(piece.reply_to == request for piece in self._sent):
            self._new.clear()
            later = set(takewhile(lambda piece: piece.reply_to != request, reversed(self._sent)))
            self._remove(later.__contains__)

    def close(self) -> None:
        self._remove(lambda _: True)

    def _source(self, block: Block) -> Source:
        if block.kind in (Kind.CALL, Kind.RESULT):
            find = self._calls.get if block.kind is Kind.CALL else self._calls.pop
            return find(block.call_id, Source(Part.TOOLS, block.name or "?"))
        return Source(_PARTS.get(block.kind, Part.HOST))

    def _shrink(self, excess: float, may_shrink: Callable[[Part], bool]) -> float:
        """Returns what is left of the excess."""
        available = sum(size for part, size in self.sizes.items() if may_shrink(part))
        if (taken := min(excess, available)) < _NOTHING:
            return excess
        for piece in self._sent:
            if piece.tokens and may_shrink(piece.source.part):
                self._resize(piece, piece.tokens * (1 - taken / available))
        self._remove(lambda piece: piece.tokens < _NOTHING and may_shrink(piece.source.part))
        return excess - taken

    def _remove(self, must_go: Callable[[_Piece], bool]) -> None:
        kept = []
        for piece in self._sent:
            if must_go(piece):
                self._resize(piece, 0)
                self._tools_estimate -= piece.estimate
            else:
                kept.append(piece)
        self._sent = kept

    def _resize(self, piece: _Piece, size: float) -> None:
        """It first pays for the requests that have sent it at its old size."""
        requests, rate = self._meter[0] - piece.paid[0], self._meter[1] - piece.paid[1]
        if requests:
            self._bill[piece.source].add(piece.tokens * requests, piece.tokens * rate or None)
        self.sizes[piece.source.part] += size - piece.tokens
        piece.tokens, piece.paid = size, self._meter
