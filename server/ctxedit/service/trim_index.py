"""Trimming at work on one conversation: which calls may be shortened, and a batch as a route."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from msgspec import structs

from ctxedit.core import markers, routes
from ctxedit.core.edits import Target
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node, is_on
from ctxedit.core.pairs import begins_reply, pairs_in
from ctxedit.core.routes import Route
from ctxedit.core.trims import Batch, Trim
from ctxedit.dialects import responses_items, wire
from ctxedit.hosts.tool_results import is_more_than_output
from ctxedit.router import cache
from ctxedit.router.cache import Cache
from ctxedit.router.runs import Run
from ctxedit.router.trimming import Call, Shortened, Trimmer
from ctxedit.service.blocks import BlockRef, blocks_in
from ctxedit.service.view import ConversationView


def must_stay(call: BlockRef, result: BlockRef) -> bool:
    """Whether a tool's result is more than output, so that nothing may shorten it unasked."""
    is_with_instructions = Kind.STANDING in result.node.message.kinds
    return is_with_instructions or is_more_than_output(call.original, result.original)


class TrimIndex:
    """A `Trimmer` that follows one path under one set of edits. Only what is new costs any time."""

    def __init__(self, view: ConversationView) -> None:
        self._under, self._trimmed = _grounds(view), view.trimmed_tokens
        self._state, self._batches = view.state, view.batches
        self._left_out, self._left_out_tokens = view.left_out, 0
        self._trimmer = Trimmer()
        self._last: Node | None = None
        # The depth at which each step begins.
        self._starts: list[int] = []
        # The blocks of each call that may be shortened, and those calls by their results.
        self._targets: dict[Call, tuple[Target, Target]] = {}
        self._calls: dict[Target, Call] = {}

    def fits(self, view: ConversationView) -> bool:
        """Whether the view only adds messages to what was read."""
        is_same = (_grounds(view), view.trimmed_tokens) == (self._under, self._trimmed)
        return is_same and (self._last is None or is_on(view.path, self._last))

    def catch_up(self, view: ConversationView, at_most: int | None = None) -> bool:
        """Read so many more messages, or a few more to end a step. Says whether that was all."""
        path = view.path
        start = self._last.depth + 1 if self._last else 0
        stop = min(start + (at_most or len(path)), len(path))
        while stop < len(path) and not begins_reply(path[stop]):
            stop += 1
        if start < stop:
            self._read(path[start:stop], view.shown_spans)
            self._last = path[stop - 1]
        return stop == len(path)

    def route(
        self,
        view: ConversationView,
        cached: Cache,
        *,
        fixed: int,
        crowded: int,
        can_search: Callable[[], bool],
    ) -> Route | None:
        """The view's route, or one with a new batch. See `Trimmer.next_batch` for the rest."""
        self.catch_up(view)
        trimmer, route = self._trimmer, view.route or Route(view.path[0].id)
        since = view.conversation.nodes[route.anchor].depth
        requests = trimmer.step - bisect_right(self._starts, since)
        credit = route.credit + cached.saving(trimmer.saved + self._left_out_tokens, requests)
        planned = trimmer.next_batch(
            cached, credit, fixed=fixed, crowded=crowded, can_search=can_search
        )
        if planned is None:
            return view.route
        route = route.moved_to(view.path[-1].id)
        # A request that is tried again may get a second batch.
        trims = (*(route.batch.trims if route.batch else ()), *map(self._trim, planned.calls))
        start, frontier = (self._starts[step - 1] for step in (planned.start, planned.frontier))
        self._trimmed = trimmer.saved
        return structs.replace(
            route,
            credit=cache.credit_after(
                cached, credit, planned.rebilled + planned.saved, planned.rebilled
            ),
            trimmed=trimmer.saved,
            batch=Batch(trims, planned.occasion, start, frontier),
        )

    def _read(self, nodes: Sequence[Node], shown: Sequence[tuple[int, int]]) -> None:
        blocks = [blocks_in(node, self._state, {}) for node in nodes]
        pairs = pairs_in([node.message for node in nodes], range(len(nodes)))
        calls = {pair.result: pair.call for pair in pairs if pair.result}
        answered = set(calls.values())
        for index, node in enumerate(nodes):
            if _is_step(node):
                self._trimmer.begin_step()
                self._starts.append(node.depth)
            is_shown = any(start <= node.depth < stop for start, stop in shown)
            for block in blocks[index] if is_shown else ():
                if call := calls.get((index, block.index)):
                    self._add_call(blocks[call[0]][call[1]], block)
                elif (index, block.index) not in answered:
                    self._add_text(block)
            if batch := self._batches.get(node.depth):
                self._replay(batch)

    def _add_text(self, block: BlockRef) -> None:
        if block.node.depth in self._left_out:
            self._left_out_tokens += block.tokens
        elif not block.removed:
            self._trimmer.add_text(block.text, block.tokens)

    def _add_call(self, call: BlockRef, result: BlockRef) -> None:
        receipts = markers.receipts_in(result.text) if result.node.message.receipts else []
        if (
            result.node.depth in self._left_out
            or not all(routes.is_unclaimed(b.target, b.node, self._state) for b in (call, result))
            # Of ctxedit's own results, all but a search's tell what the user decided.
            or not all(receipt.startswith(markers.Receipt.SEARCH) for receipt in receipts)
            or must_stay(call, result)
        ):
            self._add_text(call)
            self._add_text(result)
            return
        added = self._trimmer.add_call(
            Run(call.original.name, call.text, result.text),
            "" if receipts else result.ref,
            keeps_arguments=responses_items.has_fixed_arguments(call.node.message),
        )
        self._targets[added], self._calls[result.target] = (call.target, result.target), added

    def _replay(self, batch: Batch) -> None:
        for trim in batch.trims:
            if call := self._calls.get(trim.result):
                self._trimmer.shorten(Shortened(call, trim.reason, trim.arguments, trim.stand_in))
        self._trimmer.note_batch(bisect_right(self._starts, batch.frontier))

    def _trim(self, shortened: Shortened) -> Trim:
        # JSON in a call's arguments may spell half a surrogate pair, which the store cannot keep.
        stand_in, arguments = map(wire.well_formed, (shortened.stand_in, shortened.arguments))
        return Trim(*self._targets[shortened.call], shortened.reason, stand_in, arguments)


def _is_step(node: Node) -> bool:
    """The gateway's own answer to a typed command is none."""
    is_own = node.message.text_of(Kind.ANSWER).startswith(markers.TYPED_ANSWER)
    return begins_reply(node) and not is_own


def _grounds(view: ConversationView) -> object:
    """All that decides which of the earlier blocks the model receives."""
    *earlier, (start, _) = view.shown_spans
    turns = view.route.turns if view.route else ()
    return view.log, len(view.conversation.purged), turns, earlier, start
