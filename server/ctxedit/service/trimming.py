"""Trimming at work on one conversation: which calls may be shortened, and a batch as a route."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from ctxedit.core import markers, routes
from ctxedit.core.edits import Target
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node, is_on
from ctxedit.core.pairs import begins_reply, pairs_in
from ctxedit.core.routes import Route
from ctxedit.core.trims import Batch, Trim, TrimReason
from ctxedit.dialects import responses_items, wire
from ctxedit.hosts import catalog
from ctxedit.router import cache
from ctxedit.router.cache import Cache
from ctxedit.router.runs import Run
from ctxedit.router.trimming import Call, Shortened, Trimmer
from ctxedit.service.blocks import BlockRef, blocks_in
from ctxedit.service.view import ConversationView


def holds_instructions(result: BlockRef) -> bool:
    """Whether a tool's result is more than output, such as a loaded skill."""
    has_standing = result.kind is Kind.RESULT and Kind.STANDING in result.node.message.kinds
    return bool(has_standing or result.original.loads or catalog.skill_loaded(result.original))


def must_stay(run: Run, result: BlockRef) -> bool:
    return holds_instructions(result) or catalog.is_skill_tool(run.name) or run.is_more_than_output


@dataclass(frozen=True)
class _Place:
    """Where a call of the trimmer's is."""

    call: Target
    result: Target
    # The result whose text it has: its own, unless it was filled in.
    source: Target


class TrimIndex:
    """A `Trimmer` that follows one path under one set of edits. Only what is new costs any time."""

    def __init__(self, view: ConversationView) -> None:
        self._under, self._trimmed = _grounds(view), view.route.trimmed if view.route else 0
        self._state, self._batches = view.state, view.batches
        self._left_out, self._left_out_tokens = view.left_out, 0
        self._trimmer = Trimmer()
        self._last: Node | None = None
        # The depth at which each step begins.
        self._starts: list[int] = []
        self._places: dict[Call, _Place] = {}
        self._calls: dict[Target, Call] = {}
        # By what was read of which file: the latest call that gave its text.
        self._reads: dict[tuple[str, str], Call] = {}
        # For the results of the newest step that point to a trimmed one.
        self._unfilled: list[Trim] = []

    def fits(self, view: ConversationView) -> bool:
        """Whether the view only adds messages to what was read."""
        trimmed = view.route.trimmed if view.route else 0
        is_same = (_grounds(view), trimmed) == (self._under, self._trimmed)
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
        trimmer, end = self._trimmer, view.path[-1]
        route, filled = view.route or Route(view.path[0].id), tuple(self._unfilled)
        requests = trimmer.step - bisect_right(
            self._starts, view.conversation.nodes[route.anchor].depth
        )
        credit = route.credit + cached.saving(trimmer.saved + self._left_out_tokens, requests)
        choice = trimmer.next_batch(
            cached, credit, fixed=fixed, crowded=crowded, can_search=can_search
        )
        if not (choice or filled):
            return view.route
        route = route.moved_to(end.id)
        batch = route.batch or Batch(())
        batch = structs.replace(batch, trims=batch.trims + filled)
        if choice:
            start, frontier = (self._starts[step - 1] for step in (choice.start, choice.frontier))
            made = tuple(map(self._trim, choice.calls))
            batch = Batch(batch.trims + made, choice.occasion, start, frontier)
            full = choice.rebilled + choice.saved
            credit = cache.credit_after(cached, credit, full, choice.rebilled)
        route = structs.replace(route, credit=credit, trimmed=max(trimmer.saved, 1), batch=batch)
        self._unfilled, self._trimmed = [], route.trimmed
        return route

    def _read(self, nodes: Sequence[Node], shown: Sequence[tuple[int, int]]) -> None:
        blocks = [blocks_in(node, self._state, {}) for node in nodes]
        pairs = pairs_in([node.message for node in nodes], range(len(nodes)))
        calls = {pair.result: pair.call for pair in pairs if pair.result}
        answered = set(calls.values())
        for index, node in enumerate(nodes):
            if begins_reply(node):
                self._trimmer.begin_step()
                self._starts.append(node.depth)
                self._unfilled = []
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
        run = Run(call.original.name, call.text, result.text)
        if not self._may_shorten(run, call, result):
            self._add_text(call)
            self._add_text(result)
            return
        place, ref = _Place(call.target, result.target, result.target), result.ref
        earlier = self._reads.get(run.reading) if run.reading and run.says_unchanged else None
        if earlier and earlier.reason:
            place = replace(place, source=self._places[earlier].source)
            run, ref = replace(run, output=earlier.run.output), earlier.ref
            self._unfilled.append(
                Trim(place.call, place.result, TrimReason.UNCHANGED, source=place.source)
            )
        is_search = bool(result.node.message.receipts and markers.receipts_in(run.output))
        added = self._trimmer.add_call(
            run,
            "" if is_search else ref,
            keeps_arguments=responses_items.has_fixed_arguments(call.node.message),
            is_copy=is_search or place.source != place.result,
        )
        self._places[added], self._calls[place.result] = place, added
        if run.reading and not run.says_unchanged:
            self._reads[run.reading] = added

    def _may_shorten(self, run: Run, call: BlockRef, result: BlockRef) -> bool:
        """Of ctxedit's own results, only a search's: the others tell what the user decided."""
        message = result.node.message
        receipts = markers.receipts_in(run.output) if message.receipts else []
        return (
            result.node.depth not in self._left_out
            and all(routes.is_unclaimed(b.target, b.node, self._state) for b in (call, result))
            and all(receipt.startswith(markers.Receipt.SEARCH) for receipt in receipts)
            and not must_stay(run, result)
        )

    def _replay(self, batch: Batch) -> None:
        for trim in batch.trims:
            if (call := self._calls.get(trim.result)) and not trim.source:
                self._trimmer.shorten(Shortened(call, trim.reason, trim.arguments, trim.stand_in))
        self._unfilled = [trim for trim in self._unfilled if trim not in batch.trims]
        if batch.occasion:
            self._trimmer.note_batch(bisect_right(self._starts, batch.frontier))

    def _trim(self, shortened: Shortened) -> Trim:
        place = self._places[shortened.call]
        # JSON in a call's arguments may spell half a surrogate pair, which the store cannot keep.
        stand_in, arguments = map(wire.well_formed, (shortened.stand_in, shortened.arguments))
        return Trim(place.call, place.result, shortened.reason, stand_in, arguments)


def _grounds(view: ConversationView) -> object:
    """All that decides which of the earlier blocks the model receives."""
    *earlier, (start, _) = view.shown_spans
    turns = view.route.turns if view.route else ()
    return view.log, len(view.conversation.purged), turns, earlier, start
