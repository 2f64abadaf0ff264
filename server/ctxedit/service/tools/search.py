"""`search_context`: hits with their references, an outline, or the whole text of one message."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ctxedit.core import removed
from ctxedit.core.edits import Actor
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
from ctxedit.core.references import REFERENCE
from ctxedit.core.second_pass import SecondPass
from ctxedit.service.backends.base import Backend
from ctxedit.service.backends.stored import Stored
from ctxedit.service.blocks import BlockRef
from ctxedit.service.finding import (
    Found,
    Scope,
    Version,
    excerpt,
    kinds_of,
    matches,
    snippet,
    stand_in,
    state_of,
    terms_of,
)
from ctxedit.service.results import Hit, Reason, Refusal, Result, Status, stamped
from ctxedit.service.tools.arguments import SearchContext
from ctxedit.service.view import ConversationView
from ctxedit.store.search import SEARCHED, ranked

_OUTLINE_SNIPPET = 70


class _ModelsScope(Scope):
    """Only what a request would hold too: a search must be no way round the projection."""

    def texts(self, node: Node) -> Iterator[Found]:
        for found in super().texts(node):
            if self.removed_too or found.version is Version.SUMMARY:
                yield found
            elif found.kind is not Kind.REASONING or not self._may_recall_removed(node):
                yield found._replace(text=self._as_sent(found.block))

    def _may_recall_removed(self, node: Node) -> bool:
        return any(edit.actor is Actor.USER for edit in self.view.state.made_after(node.depth - 1))

    def _as_sent(self, block: BlockRef) -> str:
        text, node = stand_in(self.view, replace(block, trim=None)) or block.text, block.node
        is_first = node.depth == self.view.shown_spans[0][0]
        if not self._second_pass.is_due(0 if is_first else node.depth, node.message, node):
            return text
        [sent] = self._second_pass.cleaned(
            [replace(block.original, text=text)], node.message, node, None, is_first=is_first
        )
        return sent.text if sent else ""

    @cached_property
    def _second_pass(self) -> SecondPass:
        view = self.view
        derived = removed.derived_from_removed(view.conversation, view.log, view.path)
        return SecondPass(view.conversation, view.log, derived)


async def search(backend: Backend, call: SearchContext, receipt: str) -> Result:
    """The best hits first."""
    view, scores = backend.view, {}
    if call.read:
        return Result(Status.OK, stamped(_whole(view, call.read.strip()), receipt))
    nodes = view.path[: view.select(call.before).node.depth if call.before else None]
    terms = terms_of(call.query)
    # The user's request usually holds the words that are looked for.
    nodes = [node for node in nodes if node is not view.prompt] if terms else nodes
    scope = _ModelsScope(view, nodes, kinds_of([call.kind]), call.include_removed)
    if terms and isinstance(backend, Stored):
        scores = await ranked(backend.database, view.conversation.id, terms)
    if terms:
        found = sorted(
            matches(scope, terms, scores),
            key=lambda match: (-scores.get(match.block.node.id, 0), -match.block.node.depth),
        )
        hits = [
            Hit(match.block.ref, match.kind, snippet(match, terms), _state(view, match))
            for match in found[: call.limit]
        ]
        heading = f"{len(found)} hit(s)" + (f", the best {len(hits)}" * (len(found) > len(hits)))
    else:
        hits, more = _outline(scope, call.limit)
        heading = f"Outline of {len(view.path)} messages"
        heading += f" (for earlier ones, add before={hits[0].ref})" if more else ""
    lines = [f"{h.ref} {h.kind}{f' ({h.state})' if h.state else ''}: {h.snippet}" for h in hits]
    return Result(Status.OK, stamped("\n".join([f"{heading}.", *lines]), receipt), hits=hits)


def _whole(view: ConversationView, ref: str) -> str:
    """A call comes with its result. It is appended to the chat, so the prompt cache holds."""
    if not REFERENCE.fullmatch(ref):
        raise Refusal(Reason.INVALID_ARGUMENTS, "read takes one reference, such as m12 or m12.2.")
    selected = view.select(ref)
    asked = [b for b in view.blocks(selected.node) if selected.index in (None, b.index)]
    pairs = [p for p in view.pairs_around([selected.node.depth]) if any(b in asked for b in p)]
    blocks = dict.fromkeys([*(block for pair in pairs for block in pair if block), *asked])
    scope = _ModelsScope(view, [], SEARCHED, removed_too=False)
    nodes = (node for node in dict.fromkeys(b.node for b in blocks) if not node.message.purged)
    texts = [
        f"{found.block.ref} {found.kind} {found.block.original.name}".rstrip() + f":\n{found.text}"
        for node in nodes
        for found in scope.texts(node)
        if found.block in blocks and found.version is Version.CURRENT
    ]
    if not texts:
        raise Refusal(Reason.NO_MATCH, f"{ref} is removed, or holds nothing to read.")
    return "\n\n".join(texts)


def _state(view: ConversationView, found: Found) -> str:
    return "" if found.version is Version.SUMMARY else state_of(view, found.block)


def _outline(scope: Scope, limit: int) -> tuple[list[Hit], bool]:
    """The newest messages, one line each, and whether there are more."""
    hits: list[Hit] = []
    for node in reversed(scope.open_nodes()):
        texts = [found for found in scope.texts(node) if found.version is not Version.ORIGINAL]
        if not texts:
            continue
        if len(hits) == limit:
            return hits[::-1], True
        main = next((t for t in texts if t.kind in (Kind.USER, Kind.ANSWER)), texts[-1])
        line = excerpt(f"{main.block.original.name} {main.text}", 0, _OUTLINE_SNIPPET)
        hits.append(Hit(node.ref, main.kind, line, _state(scope.view, main)))
    return hits[::-1], False
