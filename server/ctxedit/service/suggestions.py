"""Tool outputs that are safe to drop, and whether dropping them now pays for the cache it breaks.

A call stays, so that the model knows what it did, and a short note takes its output's place. Only
a failed call that was retried goes whole.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from ctxedit.core import notes, tokens
from ctxedit.core.messages import Kind
from ctxedit.core.pairs import begins_reply
from ctxedit.router import cache, clutter
from ctxedit.router.cache import Cache
from ctxedit.router.clutter import Cause
from ctxedit.router.runs import Run
from ctxedit.router.stand_ins import file_name
from ctxedit.service.blocks import BlockRef
from ctxedit.service.trim_index import must_stay
from ctxedit.service.view import ConversationView

# As the start of an `exclude_range`: all that is suggested.
ALL = "suggested"

REASONS = {
    Cause.SUPERSEDED: "the file is read again later",
    Cause.DUPLICATE: "the same output comes again later",
    Cause.RETRIED: "it failed, and was retried",
    Cause.UNUSED: "it is large, and nothing later cites it",
}
# Paths, identifiers and long numbers: what one would cite, and hardly say by chance.
_CITABLE = re.compile(r"\b(?:_*[^\W_]+(?:[._]+[^\W_]+)+|[A-Za-z][a-z]+[A-Z]\w+|\d{4,})")
_LISTED = 8

# A call and its result.
_Pair = tuple[BlockRef, BlockRef]


class Suggestion(Struct, frozen=True):
    ref: str
    tool: str
    # The file or command that the call names.
    subject: str
    cause: Cause
    reason: str
    # The later output that makes it needless.
    by: str
    saved_tokens: int


class Review(Struct, frozen=True):
    """Token counts are estimates."""

    suggestions: list[Suggestion]
    saved_tokens: int
    # After how many requests the saving has paid for the cache. 0: the cache has expired anyway.
    payback: int
    # The conversation is likely to go on for that long.
    pays: bool

    def verdict(self) -> str:
        saving = f"That saves about {self.saved_tokens:,} tokens a request"
        if not self.payback:
            return f"{saving}. The prompt cache has expired, so it costs nothing now."
        advice = "worth it" if self.pays else "not worth it yet, unless room is short"
        return f"{saving}, and pays for the cache it breaks in {self.payback} requests: {advice}."


@dataclass(frozen=True)
class Item:
    """A suggestion, with the blocks that it is about."""

    suggestion: Suggestion
    call: BlockRef
    result: BlockRef


def review(view: ConversationView, prices: Cache) -> Review:
    found = [item.suggestion for item in items(view)]
    saved = sum(suggestion.saved_tokens for suggestion in found)
    sent = view.scale.part(view.size)
    payback = prices.payback(saved, sent - saved)
    outlook = cache.outlook(sum(map(begins_reply, view.path)))
    return Review(found, saved, payback, bool(found) and prices.pays(saved, sent - saved, outlook))


def for_model(found: Review) -> str:
    """It quotes nothing: a report stays in the history, where a later edit could not reach it."""
    largest = sorted(found.suggestions, key=lambda b: -b.saved_tokens)[:_LISTED]
    listed = ", ".join(f"{b.ref} {b.cause} {b.saved_tokens:,}" for b in largest)
    more = len(found.suggestions) - len(largest)
    return (
        f"Safe to drop: {listed}{f' and {more} more' if more else ''}. {found.verdict()}"
        f' exclude_range with start="{ALL}" drops them all; add a summary of what to keep.'
    )


def note(cause: Cause) -> str:
    return notes.dropped_output(REASONS[cause])


def items(view: ConversationView) -> Iterator[Item]:
    pairs = [(call, result) for call, result in view.pairs_around(range(len(view.path))) if result]
    runs = _runs(view, pairs)
    citations = _Citations(view)
    # The note for an output that was dropped earlier says that a later one is still there.
    pointers = {note(Cause.DUPLICATE), note(Cause.SUPERSEDED)}
    dropped = [
        Run(call.original.name, call.text, result.original.text)
        for call, result in pairs
        if result.edited and result.text.partition("\n")[0] in pointers
    ]
    outputs, files = {r.output for r in dropped}, {r.reading[0] for r in dropped if r.reading}

    def is_used(run: Run) -> bool:
        is_pointed_to = run.output in outputs or (run.reading and run.reading[0] in files)
        return bool(is_pointed_to) or citations.draw_on(run, runs[run][1])

    for found in clutter.find(list(runs), is_used):
        run, (call, result) = found.run, runs[found.run]
        if result.block_edit or view.is_pinned(result) or must_stay(call, result):
            continue
        kept = -call.tokens if found.cause is Cause.RETRIED else tokens.estimate(note(found.cause))
        suggestion = Suggestion(
            ref=result.ref,
            tool=run.name,
            subject=run.subject,
            cause=found.cause,
            reason=REASONS[found.cause],
            by=runs[found.by][1].ref if found.by else "",
            saved_tokens=view.scale.part(result.tokens - kept),
        )
        yield Item(suggestion, call, result)


def _runs(view: ConversationView, pairs: Sequence[_Pair]) -> dict[Run, _Pair]:
    """The finished calls whose output the model receives as the tool gave it."""
    ages, age = {}, 0
    for node in reversed(view.path):
        ages[node.depth] = age
        age += begins_reply(node)
    received = view.shown - view.left_out
    return {
        Run(call.original.name, call.text, result.text, ages[result.node.depth]): (call, result)
        for call, result in pairs
        if result.node.depth in received
        and not (call.removed or result.removed or result.edited or result.trim)
        and not result.node.message.purged
        and call.position not in view.ours
    }


class _Citations:
    def __init__(self, view: ConversationView) -> None:
        self._view = view

    def draw_on(self, run: Run, result: BlockRef) -> bool:
        """Whether the user or the model later names its file, or something that it first gave."""
        depth = result.node.depth
        name = file_name(run.path)
        if name and any(name in block.text for block in self._said if block.node.depth > depth):
            return True
        terms = set(_CITABLE.findall(run.output))
        # With nothing in it that could be cited, there is no telling.
        return not terms or any(self._first_said.get(term, 0) > depth for term in terms)

    @cached_property
    def _said(self) -> Sequence[BlockRef]:
        kinds = (Kind.USER, Kind.ANSWER, Kind.CALL)
        return [block for block in self._view.kept() if block.kind in kinds]

    @cached_property
    def _first_said(self) -> dict[str, int]:
        blocks = reversed(self._said)
        return {term: block.node.depth for block in blocks for term in _CITABLE.findall(block.text)}
