"""Finding blocks by their words, for the tool's search and the editor's."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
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


@dataclass(frozen=True)
class Scope:
    """What a search may show."""

    view: ConversationView
    nodes: Sequence[Node]
    kinds: Collection[Kind]
    removed_too: bool

    def open_nodes(self) -> Sequence[Node]:
        state = self.view.state
        if self.removed_too:
            return self.nodes
        return [n for n in self.nodes if n.depth >= state.cut or state.singles_out(n)]

    def texts(self, node: Node) -> Iterator[tuple[BlockRef, list[str]]]:
        for block in self.view.blocks(node):
            if block.kind in self.kinds and (node.depth, block.index) not in self.view.ours:
                if self.removed_too:
                    yield block, [block.text, block.original.text]
                elif not block.removed:
                    yield block, [block.text]


def terms_of(query: str) -> list[str]:
    """Words, and phrases in double quotes. Nothing else in a query has a special meaning."""
    return [(phrase or word).casefold() for phrase, word in _TERM.findall(query)]


def kinds_of(filters: Iterable[Filter | None]) -> set[Kind]:
    return {kind for name in filters if name for kind in _KINDS[name]} or set(SEARCHED)


def state_of(view: ConversationView, block: BlockRef) -> str:
    if block.cleared:
        return "cleared"
    if block.removed:
        return "summarised" if block.summary else "excluded"
    if block.node.depth not in view.shown:
        return "dropped by the host"
    if block.node.depth in view.left_out:
        return "left out by the router"
    return "edited" if block.edited else ""


def matches(
    scope: Scope, terms: list[str], scores: Mapping[int, float]
) -> Iterator[tuple[BlockRef, str]]:
    """In order. `scores` is what the index found, by node: it knows word stems."""
    for node in scope.open_nodes():
        touched = scope.view.state.singles_out(node)
        if not (touched or node.id in scores or _holds(node, terms[0])):
            continue
        # The index knows the original only, so its word is taken for untouched messages alone.
        by_stem = node.id in scores and (scope.removed_too or not touched)
        for block, texts in scope.texts(node):
            for text in texts:
                folded = f"{block.original.name} {text}".casefold()
                if all(term in folded for term in terms) or (
                    by_stem and all(_stem(term) in folded for term in terms)
                ):
                    yield block, text
                    break


def snippet(block: BlockRef, text: str, terms: list[str]) -> str:
    text = f"{block.original.name} {text}" if block.kind is Kind.CALL else text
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
