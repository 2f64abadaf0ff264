"""A turn's request, added to its conversation. Under another session id, that begins a fork."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

from ctxedit.core import forks, in_force, placement, references, words, wrapping
from ctxedit.core.alignment import Alignment
from ctxedit.core.edits import Edit
from ctxedit.core.messages import Kind, Message
from ctxedit.core.nodes import Node, Origin, Placed, Rewritten
from ctxedit.core.wrapping import Wrapped
from ctxedit.dialects.base import Dialect
from ctxedit.service.memory import CacheEntry
from ctxedit.service.repository import Repository
from ctxedit.service.traffic.recognition import Reading
from ctxedit.service.view import ConversationView

# How many of the user's earlier messages show what the host wraps around one.
_EXAMPLES = 3


@dataclass(frozen=True)
class RecordedTurn:
    """A request of a chat, once all its messages are in that chat's tree."""

    id: str
    reading: Reading
    cached: CacheEntry
    placed: Placed
    # The nodes that this request added to the tree.
    fresh: Sequence[Node]
    # Enough to project the request. `detailed` also has what a command needs.
    view: ConversationView
    # The length of the conversation's log when the view was made.
    edits_before: int

    def with_edit(self, edit: Edit | None) -> Self:
        """An edit that the gateway made itself holds for this very request."""
        if edit is None:
            return self
        return replace(self, view=self.view.with_entry(edit), edits_before=self.edits_before + 1)

    @cached_property
    def detailed(self) -> ConversationView:
        request, history = self.reading.request, self.reading.history
        return replace(
            self.view,
            exchange=self.id,
            compacted=any(Kind.SUMMARY in m.kinds for m in history.messages if m.by_model),
            remote_history=request.dialect.remote_history(request),
            wrappings=self._wrappings(),
        )

    def _wrappings(self) -> tuple[Wrapped, ...]:
        """What the host put around the user's earlier messages when each was the newest."""
        pairs = zip(reversed(self.placed.messages), reversed(self.placed.nodes), strict=True)
        prompts = ((message, node) for message, node in pairs if node and message.is_prompt)
        texts = [
            (node.message.text_of(Kind.USER), message.text_of(Kind.USER))
            for message, node in islice(prompts, 1, 1 + _EXAMPLES)
        ]
        return wrapping.examples_from(texts)


def record(repository: Repository, reading: Reading, found: Alignment | None) -> RecordedTurn:
    """Add what is new in a request to its conversation, or begin one."""
    history = reading.history
    sessions = found.conversation.sessions if found else ()
    if found and history.session and sessions and history.session not in sessions:
        found = _fork(repository, reading, found)
    cached = repository.cache_entry(found.conversation) if found else repository.start()
    conversation = cached.conversation
    placed, head = (found.placed, found.tip) if found else (Placed([], []), None)
    fresh = []
    for message in history.messages[len(placed.nodes) :]:
        known = conversation.child(head, message)
        head = known or conversation.add(head, message, echoes_system=_echoes(message, reading))
        placed.nodes.append(head)
        fresh += [] if known else [head]
    assert head is not None
    placed.messages = history.messages
    if found:
        _keep_variants(found, reading.request.dialect)
    placement.remember(conversation, placed)
    conversation.revive(history.messages, placed.nodes)
    cached.frame_before, cached.frame = cached.frame, reading.frame
    conversation.move_head(head, history.session)
    conversation.note_use(time.time())
    path = list(filter(None, placed.nodes)) if placed.exact else head.path()
    shown = None if placed.exact else references.spans(placed.depths())
    view = ConversationView.of(
        conversation, path, history.session, history.receipts, shown=shown, busy=True
    )
    id = secrets.token_hex(8)
    return RecordedTurn(id, reading, cached, placed, fresh, view, len(conversation.edits))


def _fork(repository: Repository, reading: Reading, found: Alignment) -> Alignment:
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


def _keep_variants(found: Alignment, dialect: Dialect) -> None:
    """Store the host's new forms of a message, so that they are removed when the original is."""
    for node, block in placement.new_variants(found.conversation, found.placed, found.matches):
        message = dialect.message(dialect.encode_changed(Message(node.message.role, (block,))))
        found.conversation.add_variant(node, message)


def _echoes(message: Message, reading: Reading) -> bool:
    """Whether the system prompt holds the words of this prompt too."""
    text = message.text_of(Kind.USER).strip(" \n.!") if message.is_prompt else ""
    return bool(text) and any(text in system for system in reading.systems)
