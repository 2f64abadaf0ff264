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
from ctxedit.hosts import catalog
from ctxedit.router import cache, clutter
from ctxedit.router.cache import Cache
from ctxedit.router.clutter import Cause, Run
from ctxedit.service import routing
from ctxedit.service.blocks import Spot
from ctxedit.service.view import Chat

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
    call: Spot
    result: Spot


def review(chat: Chat, prices: Cache) -> Review:
    found = [item.suggestion for item in items(chat)]
    saved = sum(suggestion.saved_tokens for suggestion in found)
    sent = sum(spot.tokens for spot in chat.received())
    payback = prices.payback(saved, sent - saved)
    outlook = cache.outlook(sum(map(routing.begins_reply, chat.path)))
    return Review(found, saved, payback, bool(found) and payback <= outlook)


def for_model(found: Review) -> str:
    """It quotes nothing: a report stays in the history, where a later edit could not reach it."""
    largest = sorted(found.suggestions, key=lambda s: -s.saved_tokens)[:_LISTED]
    listed = ", ".join(f"{s.ref} {s.cause} {s.saved_tokens:,}" for s in largest)
    more = len(found.suggestions) - len(largest)
    return (
        f"Safe to drop: {listed}{f' and {more} more' if more else ''}. {found.verdict()}"
        f' exclude_range with start="{ALL}" drops them all; add a summary of what to keep.'
    )


def note(cause: Cause) -> str:
    return notes.dropped_output(REASONS[cause])


def items(chat: Chat) -> Iterator[Item]:
    runs = _runs(chat)
    citations = _Citations(chat)
    for found in clutter.find(list(runs), lambda run: citations.draw_on(run, runs[run][1])):
        run, (call, result) = found.run, runs[found.run]
        if _is_spoken_for(chat, call, result):
            continue
        kept = -call.tokens if found.cause is Cause.RETRIED else tokens.estimate(note(found.cause))
        suggestion = Suggestion(
            ref=result.ref,
            tool=run.name,
            subject=(run.path or run.command)[:200],
            cause=found.cause,
            reason=REASONS[found.cause],
            by=runs[found.by][1].ref if found.by else "",
            saved_tokens=result.tokens - kept,
        )
        yield Item(suggestion, call, result)


def _runs(chat: Chat) -> dict[Run, tuple[Spot, Spot]]:
    """The finished calls whose output the model receives as the tool gave it."""
    ages, age = {}, 0
    for node in reversed(chat.path):
        ages[node.depth] = age
        age += routing.begins_reply(node)
    received = chat.shown - chat.left_out
    return {
        Run(call.block.name, call.text, result.text, ages[result.node.depth]): (call, result)
        for call, result in chat.pairs_around(range(len(chat.path)))
        if result
        and result.node.depth in received
        and not (call.removed or result.removed or result.edited or result.node.message.purged)
        and (call.node.depth, call.index) not in chat.ours
    }


def _is_spoken_for(chat: Chat, call: Spot, result: Spot) -> bool:
    """It was pinned or restored, or it holds instructions, such as a loaded skill."""
    return bool(
        result.fate
        or chat.is_pinned(result)
        or result.block.loads
        or catalog.is_skill_tool(call.block.name)
        or catalog.skill_loaded(result.block)
        or Kind.STANDING in result.node.message.kinds
    )


class _Citations:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def draw_on(self, run: Run, result: Spot) -> bool:
        """Whether the user or the model later names its file, or something that it first gave."""
        depth = result.node.depth
        name = run.path.replace("\\", "/").rpartition("/")[2]
        if name and any(name in spot.text for spot in self._said if spot.node.depth > depth):
            return True
        terms = set(_CITABLE.findall(run.output))
        # With nothing in it that could be cited, there is no telling.
        return not terms or any(self._first_said.get(term, 0) > depth for term in terms)

    @cached_property
    def _said(self) -> Sequence[Spot]:
        kinds = (Kind.USER, Kind.ANSWER, Kind.CALL)
        return [spot for spot in self._chat.kept() if spot.block.kind in kinds]

    @cached_property
    def _first_said(self) -> dict[str, int]:
        spots = reversed(self._said)
        return {term: spot.node.depth for spot in spots for term in _CITABLE.findall(spot.text)}
