"""Finding blocks by their words, for the tool's search and the editor's."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

from ctxedit.core.messages import Kind, Message
from ctxedit.core.nodes import Node
from ctxedit.service import overrides, summaries
from ctxedit.service.blocks import BlockRef
from ctxedit.service.view import ConversationView
from ctxedit.store.search import SEARCHED

Filter = Literal["user", "ai", "answer", "reasoning", "tool"]

_KINDS: dict[Filter, tuple[Kind, ...]] = {
    "user": (Kind.USER, Kind.ATTACHMENT),
    "ai": (Kind.ANSWER, Kind.REASONING, Kind.CALL),
    "answer": (Kind.ANSWER,),
    "reasoning": (Kind.REASONING,),
    "tool": (Kind.CALL, Kind.RESULT),
}
_TERM = re.compile(r'"([^"]+)"|(\S+)')
_SNIPPET = 160


class Version(StrEnum):
    """Which of the texts at a block's place."""

    # As the model receives it, or would if it were not removed.
    CURRENT = "current"
    # As it was written, where another text is sent for it.
    ORIGINAL = "original"
    # The summary that is sent in its place.
    SUMMARY = "summary"


class Found(NamedTuple):
    block: BlockRef
    version: Version
    text: str

    @property
    def kind(self) -> Kind:
        return Kind.SUMMARY if self.version is Version.SUMMARY else self.block.kind

    @property
    def folded(self) -> str:
        """What terms are looked for in."""
        name = "" if self.version is Version.SUMMARY else self.block.original.name
        return f"{name} {self.text}".casefold()


@dataclass(frozen=True)
class Scope:
    """What a search may show."""

    view: ConversationView
    nodes: Sequence[Node]
    kinds: Collection[Kind]
    removed_too: bool
    # A block reads as its `stand_in`. The model searches for what trimming took out instead.
    stand_ins: bool = False

    def open_nodes(self) -> Sequence[Node]:
        state = self.view.state
        if self.removed_too:
            return self.nodes
        return [n for n in self.nodes if n.depth >= state.cut or state.singles_out(n)]

    def texts(self, node: Node) -> Iterator[Found]:
        for block in self.view.blocks(node):
            if block.summary and block in self._summary_places:
                yield Found(block, Version.SUMMARY, block.summary)
            if block.kind not in self.kinds or block.position in self.view.ours:
                continue
            text = (self.stand_ins and stand_in(self.view, block)) or last_wording(self.view, block)
            if self.removed_too or not block.removed:
                yield Found(block, Version.CURRENT, text)
            if self.removed_too and text != block.original.text:
                yield Found(block, Version.ORIGINAL, block.original.text)

    @cached_property
    def _summary_places(self) -> set[BlockRef]:
        wanted = Kind.SUMMARY in self.kinds
        return {summary.place for summary in summaries.in_force(self.view)} if wanted else set()


def stand_in(view: ConversationView, block: BlockRef) -> str:
    """What trimming, or a branch's skills and tools, send in the place of a block's text."""
    if block.stand_in or block.removed or not view.state.overrides:
        return block.stand_in
    alone = Message(block.node.message.role, (block.original.with_text(block.text),))
    [message] = overrides.in_messages([alone], view.state.overrides.values())
    # A skill that the branch adds comes before it.
    sent = message.blocks[-1].text
    return "" if sent == block.text else sent


def last_wording(view: ConversationView, block: BlockRef) -> str:
    """A block's text. For a removed one, as it read before, which is how it would come back."""
    rewording = view.state.rewordings.get(block.target) if block.removed else None
    return rewording.text_of(block.original) if rewording else block.text


def terms_of(query: str) -> list[str]:
    """Words, and phrases in double quotes. Nothing else in a query has a special meaning."""
    return [(phrase or word).casefold() for phrase, word in _TERM.findall(query)]


def kinds_of(filters: Iterable[Filter | None], default: Iterable[Kind] = SEARCHED) -> set[Kind]:
    return {kind for name in filters if name for kind in _KINDS[name]} or set(default)


def state_of(view: ConversationView, block: BlockRef) -> str:
    if block.cleared:
        return "cleared"
    if block.removed:
        return "summarised" if block.summary else "excluded"
    if block.node.depth not in view.shown:
        return "dropped by the host"
    if block.node.depth in view.left_out:
        return "left out by the router"
    if block.stand_in:
        return "trimmed"
    return "edited" if block.edited else ""


def matches(scope: Scope, terms: list[str], scores: Mapping[int, float]) -> Iterator[Found]:
    """In order. `scores` is what the index found, by node: it knows word stems."""
    trimmed = {target.node for target in scope.view.trims}
    for node in scope.open_nodes():
        touched = scope.view.state.singles_out(node)
        if not (touched or node.id in trimmed or node.id in scores or _holds(node, terms[0])):
            continue
        # The index knows the original only, so its word is taken for untouched messages alone.
        by_stem = node.id in scores and (scope.removed_too or not touched)
        for (_, is_summary), versions in groupby(scope.texts(node), _subject):
            if found := best(list(versions), terms, by_stem=by_stem and not is_summary):
                yield found


def best(versions: Sequence[Found], terms: list[str], *, by_stem: bool) -> Found | None:
    """The first version that holds the terms as typed, else the first that holds their stems."""
    for found in versions:
        folded = found.folded
        if all(term in folded for term in terms):
            return found
    return best(versions, list(map(_stem, terms)), by_stem=False) if by_stem else None


def _subject(found: Found) -> tuple[int, bool]:
    return found.block.index, found.version is Version.SUMMARY


def snippet(found: Found, terms: list[str]) -> str:
    text = f"{found.block.original.name} {found.text}" if found.kind is Kind.CALL else found.text
    folded = text.lower()
    places = (folded.find(piece) for piece in (" ".join(terms), terms[0], _stem(terms[0])))
    start = max(0, next((place for place in places if place >= 0), 0) - _SNIPPET // 3)
    return excerpt(text, start, _SNIPPET)


def _holds(node: Node, term: str) -> bool:
    return any(term in b.text.casefold() or term in b.name.casefold() for b in node.message.blocks)


def _stem(term: str) -> str:
    return term[: max(3, len(term) - 4)]


def excerpt(text: str, start: int, length: int) -> str:
    if len(text) <= length:
        start = 0
    middle = " ".join(text[start : start + length].split())
    return "…" * (start > 0) + middle + "…" * (start + length < len(text))
