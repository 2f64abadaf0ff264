"""The gateway's own choices for one conversation, as a `Route`.

There are two policies. The router leaves out whole turns, and chooses only at a new prompt.
Trimming shortens old calls in what is left, at any request. Both weigh a change by `router.cache`,
and draw on one credit.
"""

import asyncio
import logging
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache

from msgspec import structs

from ctxedit import models
from ctxedit.config import Config
from ctxedit.core import edits, routes, windows
from ctxedit.core.edits import Edit, Routing, Trimming
from ctxedit.core.markers import Tool
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node, turn_start
from ctxedit.core.pairs import begins_reply
from ctxedit.core.prices import Price
from ctxedit.core.routes import Route
from ctxedit.dialects import cache_markers
from ctxedit.dialects.base import Request
from ctxedit.hosts import catalog
from ctxedit.router import cache
from ctxedit.router.cache import Cache, CacheVerdict, Sizes
from ctxedit.router.choice import Choice, Chooser, RankedTurn, Why
from ctxedit.router.trimming import CROWDED
from ctxedit.service.blocks import size_of
from ctxedit.service.trim_index import TrimIndex
from ctxedit.service.view import ConversationView

logger = logging.getLogger(__name__)

_HOUR_LONG_CACHE = re.compile(rb'"ttl":\s*"1h"')
# So many messages take a few milliseconds to index.
_AT_ONCE = 16
_BYTES_PER_TOKEN = 4
_LOADER = ThreadPoolExecutor(1)
_RANKED = (Kind.USER, Kind.ANSWER, Kind.CALL, Kind.RESULT, Kind.ATTACHMENT, Kind.SUMMARY)


@dataclass(frozen=True)
class Decision:
    """The router's choice for one prompt, weighed against the prompt cache."""

    verdict: CacheVerdict
    choice: Choice
    # What is left out in the end. Unless the verdict says so, that is not the new choice.
    left_out: Sequence[RankedTurn]
    credit: float
    is_change: bool


def trims(log: Sequence[Edit], config: Config) -> bool:
    return edits.is_on(Trimming, log, config.trim_enabled)


def cache_of(
    config: Config, idle_seconds: float, body: bytes = b"", price: Price | None = None
) -> Cache:
    """The model's `price` gives the rates, if it has one for the cache and the config has none."""
    minutes = config.cache_minutes
    if 0 < minutes * 60 <= idle_seconds < 3600 and _HOUR_LONG_CACHE.search(body):
        minutes = 60
    is_cold = idle_seconds >= minutes * 60
    if price and 0 < price.cached < price.input and not config.has_cache_percent:
        return Cache(price.cached / price.input, is_cold, price.cache_write / price.input)
    return Cache(config.cache_percent / 100, is_cold)


@lru_cache(64)
def _listing(model: str) -> Future[object]:
    """The list of models takes too long to load on a request's way, so a thread does that."""
    return _LOADER.submit(models.price_of, model, Config())


def can_search(body: bytes) -> bool:
    return Tool.SEARCH.encode() in body


class Router:
    """Chooses the route for each request, and keeps the indexes that this needs.

    It changes no conversation: the gateway keeps a choice, and a preview does not.
    """

    def __init__(self, *, may_wait: bool = False) -> None:
        """`may_wait`: for the list of models. Otherwise it goes by the config until that is in."""
        self._may_wait, self._is_indexing = may_wait, False
        # The latest answers of `_price_and_window` and `_switches`, after what each was asked.
        self._model: tuple[object, Price | None, int | None] | None = None
        self._switch: tuple[Sequence[Edit], Config, bool, bool] | None = None
        self.forget_index()

    def forget_index(self) -> None:
        self._chooser = Chooser()
        self.indexed: list[Node] = []
        self._indexed_under: object = None
        self._trim_index: TrimIndex | None = None

    async def index_ahead(self, view: ConversationView, config: Config) -> None:
        """Do the slow part of `route` a little at a time, so that other chats do not wait."""
        is_routed, is_trimmed = self._switches(view.log, config)
        if self._is_indexing or not (is_routed or is_trimmed):
            return
        self._is_indexing = True
        try:
            if is_routed and _awaits_choice(view):
                unread = self._unread(view, turn_start(view.path[-1]))
                if len(unread) > _AT_ONCE:
                    await self._index_slowly(view, unread)
            while is_trimmed and not self._trim_index_for(view).catch_up(view, _AT_ONCE):
                await asyncio.sleep(0)
        except Exception:
            # `route` will fail in the same way, and deals with it.
            self.forget_index()
        finally:
            self._is_indexing = False

    def route(
        self, view: ConversationView, request: Request, config: Config, idle: float
    ) -> Route | None:
        """The route for a turn's request. `idle`: the seconds since the one before."""
        is_routed, is_trimmed = self._switches(view.log, config)
        route, end = view.route, view.path[-1].id
        send_all = Route(end) if route and (route.turns or route.trimmed) else route
        if not (is_routed or is_trimmed):
            return send_all
        if route and route.turns and not is_routed:
            route = structs.replace(route.moved_to(end), turns=(), credit=0)
        if route and route.trimmed and not is_trimmed:
            route = Route(end, route.turns)
        try:
            if request.dialect.remote_history(request):
                return send_all
            chooses_turns = is_routed and _awaits_choice(view)
            if not (chooses_turns or is_trimmed):
                return route
            price, window = self._price_and_window(request, config)
            prices = cache_of(config, idle, request.body, price)
            if chooses_turns:
                route = self._routed(view.with_route(route), request, config, prices)
            if is_trimmed:
                route = self._trimmed(view.with_route(route), request, prices, window)
        except Exception as error:
            # The message may quote the chat, so only its type is logged.
            logger.warning(
                "The router or trimming failed (%s), so nothing was left out.", type(error).__name__
            )
            self.forget_index()
            return send_all
        return route

    def _routed(
        self, view: ConversationView, request: Request, config: Config, prices: Cache
    ) -> Route | None:
        end, budget = view.path[-1], config.router_budget
        decision = self.decide(
            view, turn_start(end), view.words, budget, prices, can_search=can_search(request.body)
        )
        if not decision.is_change:
            return view.route
        spans = tuple(turn.span for turn in decision.left_out)
        return Route(end.id, spans, decision.credit, view.trimmed_tokens)

    def _price_and_window(
        self, request: Request, config: Config
    ) -> tuple[Price | None, int | None]:
        model = request.dialect.model(request, "")
        if not (self._may_wait or _listing(model).done()):
            price = windows.configured(model, config.prices)
            return price, windows.configured(model, config.windows)
        is_for_an_hour = bool(request.last and b'"1h"' in request.last.raw)
        if not (self._model and self._model[0] == (model, config, is_for_an_hour)):
            price = models.price_of(model, config, hour_cache=is_for_an_hour)
            self._model = (model, config, is_for_an_hour), price, models.window_of(model, config)
        return self._model[1:]

    def _trimmed(
        self, view: ConversationView, request: Request, prices: Cache, window: int | None
    ) -> Route | None:
        start, stop = request.spans[request.dialect.key]
        return self._trim_index_for(view).route(
            view,
            replace(prices, keeps_prefix=cache_markers.spare(request) != 0),
            fixed=(len(request.body) - (stop - start)) // _BYTES_PER_TOKEN,
            crowded=min(window // 2, CROWDED) if window else CROWDED,
            can_search=lambda: can_search(request.body),
        )

    def _trim_index_for(self, view: ConversationView) -> TrimIndex:
        if not (self._trim_index and self._trim_index.fits(view)):
            self._trim_index = TrimIndex(view)
        return self._trim_index

    def chooser(self, view: ConversationView, stop: int) -> Chooser:
        """The turns above a depth, indexed. Only what is new costs any time."""
        claimed = routes.claimed_nodes(view.state)
        for turn in _turns(self._unread(view, stop)):
            _index(self._chooser, view, turn, claimed)
            self.indexed += turn
        return self._chooser

    def decide(
        self,
        view: ConversationView,
        stop: int,
        prompt: str,
        budget: int,
        prices: Cache,
        *,
        can_search: bool,
    ) -> Decision:
        """For a prompt whose turn begins at this depth."""
        choice = self.chooser(view, stop).choose(prompt, budget)
        turns, route = choice.turns, view.route
        before = [turn for turn in turns if turn.span[0] in view.left_out]
        credit = 0.0
        if route:
            since = view.conversation.nodes[route.anchor].depth
            requests = sum(map(begins_reply, view.path[since + 1 : stop]))
            credit = route.credit + prices.saving(_size(before) + route.trimmed, requests)
        full = _size(turns)
        verdict = CacheVerdict.UNSURE
        if not choice.is_unsure:
            verdict = cache.judge(
                prices,
                Sizes(full, held=full - _size(before), fresh=full - _size(choice.left_out)),
                credit,
                steps=sum(turn.steps for turn in turns) / (len(turns) or 1),
                is_missed=choice.is_missed_by(set(before)),
                can_search=can_search,
            )
        fallback = {CacheVerdict.HELD: before, CacheVerdict.UNSURE: [], CacheVerdict.SPENT: []}
        left_out = fallback.get(verdict, choice.left_out)
        is_change = left_out != before or (prices.is_cold and bool(left_out))
        if is_change:
            credit = cache.credit_after(prices, credit, full, full - _size(left_out))
        return Decision(verdict, choice, left_out, credit, is_change)

    async def _index_slowly(self, view: ConversationView, unread: Sequence[Node]) -> None:
        claimed, since_pause = routes.claimed_nodes(view.state), 0
        for turn in _turns(unread):
            if since_pause >= _AT_ONCE:
                indexed, length, since_pause = self.indexed, len(self.indexed), 0
                await asyncio.sleep(0.001)
                # It may have been shed meanwhile, or used by another request.
                if self.indexed is not indexed or len(indexed) != length:
                    self.chooser(view, turn[0].depth)
            _index(self._chooser, view, turn, claimed)
            self.indexed += turn
            since_pause += len(turn)

    def _unread(self, view: ConversationView, stop: int) -> list[Node]:
        """What the index lacks above a depth. One that holds anything else is begun anew."""
        nodes = [node for node in view.path[:stop] if node.depth in view.shown]
        under = view.log, len(view.conversation.purged), view.trimmed_tokens
        if under != self._indexed_under or nodes[: len(self.indexed)] != self.indexed:
            self._chooser, self.indexed, self._indexed_under = Chooser(self._chooser), [], under
        return nodes[len(self.indexed) :]

    def _switches(self, log: Sequence[Edit], config: Config) -> tuple[bool, bool]:
        """Whether the router is on, and whether trimming is."""
        if not (self._switch and self._switch[0] == log and self._switch[1] is config):
            is_routed = edits.is_on(Routing, log, config.router_enabled)
            self._switch = log, config, is_routed, trims(log, config)
        return self._switch[2:]


def _awaits_choice(view: ConversationView) -> bool:
    return _opens_turn(view.path[-1]) and not (view.route and view.route.anchor == view.path[-1].id)


def _opens_turn(node: Node) -> bool:
    """Words that the user adds while a tool runs belong to the turn in progress."""
    return node.message.is_prompt and Kind.RESULT not in node.message.kinds


def _turns(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    starts = {turn_start(node) for node in nodes if _opens_turn(node)}
    turn: list[Node] = []
    for node in nodes:
        if turn and node.depth in starts:
            yield turn
            turn = []
        turn.append(node)
    if turn:
        yield turn


def _index(
    chooser: Chooser, view: ConversationView, nodes: Sequence[Node], claimed: set[int]
) -> None:
    """What the user removed has no say in the ranking either."""
    messages = [
        [b for b in view.blocks(node) if not b.removed and b.kind is not Kind.STANDING]
        for node in nodes
    ]
    blocks = [block for message in messages for block in message]
    if not blocks:
        return
    kept = None
    # Later turns rest on these without sharing a word with them.
    if any(
        b.kind is Kind.SUMMARY or b.original.loads or catalog.skill_loaded(b.original)
        for b in blocks
    ):
        kept = Why.PROTECTED
    elif not claimed.isdisjoint(node.id for node in nodes):
        kept = Why.CLAIMED
    span = nodes[0].depth, nodes[-1].depth + 1
    turn = RankedTurn(span, size_of(blocks), sum(map(begins_reply, nodes)), kept)
    texts = ("\n".join(b.text for b in m if b.kind in _RANKED) for m in messages if m)
    chooser.add(turn, list(texts))


def _size(turns: Sequence[RankedTurn]) -> int:
    return sum(turn.tokens for turn in turns)
