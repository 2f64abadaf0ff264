"""`search_context`: hits with their references, or an outline."""

from ctxedit.core.messages import Kind
from ctxedit.service.backends.base import Backend
from ctxedit.service.backends.stored import Stored
from ctxedit.service.finding import Scope, excerpt, kinds_of, matches, snippet, state_of, terms_of
from ctxedit.service.results import Hit, Result, Status, stamped
from ctxedit.service.tools.arguments import Search
from ctxedit.store.search import ranked

_OUTLINE_SNIPPET = 70


async def search(backend: Backend, call: Search, receipt: str) -> Result:
    """The best hits first."""
    chat, scores = backend.chat, {}
    nodes = chat.path[: chat.select(call.before).node.depth if call.before else None]
    terms = terms_of(call.query)
    # The user's request usually holds the words that are looked for.
    nodes = [node for node in nodes if node is not chat.prompt] if terms else nodes
    scope = Scope(chat, nodes, kinds_of([call.kind]), call.include_removed)
    if terms and isinstance(backend, Stored):
        scores = await ranked(backend.database, chat.conversation.id, terms)
    if terms:
        found = sorted(
            matches(scope, terms, scores),
            key=lambda match: (-scores.get(match[0].node.id, 0), -match[0].node.depth),
        )
        hits = [
            Hit(spot.ref, spot.block.kind, snippet(spot, text, terms), state_of(chat, spot))
            for spot, text in found[: call.limit]
        ]
        heading = f"{len(found)} hit(s)" + (f", the best {len(hits)}" * (len(found) > len(hits)))
    else:
        hits, more = _outline(scope, call.limit)
        heading = f"Outline of {len(chat.path)} messages"
        heading += f" (for earlier ones, add before={hits[0].ref})" if more else ""
    lines = [f"{h.ref} {h.kind}{f' ({h.state})' if h.state else ''}: {h.snippet}" for h in hits]
    return Result(Status.OK, stamped("\n".join([f"{heading}.", *lines]), receipt), hits=hits)


def _outline(scope: Scope, limit: int) -> tuple[list[Hit], bool]:
    """The newest messages, one line each, and whether there are more."""
    hits: list[Hit] = []
    for node in reversed(scope.open_nodes()):
        spots = [spot for spot, _ in scope.texts(node)]
        if not spots:
            continue
        if len(hits) == limit:
            return hits[::-1], True
        main = next((s for s in spots if s.block.kind in (Kind.USER, Kind.ANSWER)), spots[-1])
        line = excerpt(f"{main.block.name} {main.text}", 0, _OUTLINE_SNIPPET)
        hits.append(Hit(node.ref, main.block.kind, line, state_of(scope.chat, main)))
    return hits[::-1], False
