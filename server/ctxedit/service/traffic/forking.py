"""A request that continues a conversation under another session id begins a fork of it."""

from dataclasses import replace

from ctxedit.core import forks, in_force, words
from ctxedit.core.alignment import Alignment, History
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node, Origin, Rewritten
from ctxedit.service.repository import Repository
from ctxedit.service.traffic.recognition import Reading


def is_fork(history: History, found: Alignment) -> bool:
    sessions = found.conversation.sessions
    return bool(history.session and sessions) and history.session not in sessions


def fork(repository: Repository, reading: Reading, found: Alignment) -> Alignment:
    """The same alignment, in a new conversation with a copy of the edits that hold there."""
    original, history, tip = found.conversation, reading.history, found.tip
    assert tip is not None
    log = in_force.entries_on(original, tip.path(), history.session, history.receipts)
    # A summary in the system prompt may be the answer on another path.
    quoted = words.openings_in("\n".join(reading.systems)) if reading.systems else set()
    summaries = (
        node
        for node in original.nodes.values()
        if node.observed
        and not original.newest_child(node)
        and words.opening(node.message.text_of(Kind.ANSWER)) in quoted
    )
    copy = repository.start().conversation
    forks.copy_into(
        copy, history.session, original, log, [tip, *filter(None, found.nodes), *summaries]
    )

    def own(node: Node) -> Node:
        return copy.nodes[node.id]

    def own_block(origin: Origin) -> Origin:
        return Origin(own(origin.node), origin.position)

    rewritten = {
        index: Rewritten(
            {at: own_block(origin) for at, origin in each.origins.items()},
            tuple(map(own, each.nodes)),
        )
        for index, each in found.placed.rewritten.items()
    }
    nodes = [node and own(node) for node in found.nodes]
    placed = replace(found.placed, nodes=nodes, rewritten=rewritten)
    matches = [
        replace(match, origin=own_block(match.origin), merged=tuple(map(own, match.merged)))
        for match in found.matches
    ]
    return Alignment(copy, placed, own(tip), matches)
