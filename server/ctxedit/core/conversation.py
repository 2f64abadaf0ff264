"""The tree of messages seen in a conversation, with its edit log.

A rewind and a regenerated answer are paths through one tree. So is a fork with no session id of
its own. `in_force` says which edits hold on a path.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ctxedit.core.edits import EVERY, Edit, EditState, Restore, Undo, still_standing
from ctxedit.core.messages import Message
from ctxedit.core.nodes import Node, Placed
from ctxedit.core.references import Spans
from ctxedit.core.routes import Route


@dataclass
class Unsaved:
    """What a conversation has gained since it was last written to the store."""

    nodes: dict[int, Node] = field(default_factory=dict)
    prefix_hashes: dict[int, int] = field(default_factory=dict)
    routes: dict[int, Route] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)


class Conversation:
    """One chat of a host: every message that was seen in it, and its edit log.

    Only its own methods change it, and nodes and edits are never removed. The `add` methods note
    what they add as unsaved. The `load` methods take in what the store has, which is how the edits
    of other processes arrive.
    """

    def __init__(self, id: str) -> None:
        self.id = id
        self.sessions: set[str] = set()
        self.nodes: dict[int, Node] = {}
        self.by_model: dict[int, list[Node]] = {}
        self.asides: list[Node] = []
        self.edits: dict[str, Edit] = {}
        # For each signed reasoning block that was written under edits; see `reasoning`.
        self.prefix_hashes: dict[int, int] = {}
        # The router's choices, by the prompt that each was made for.
        self.routes: dict[int, Route] = {}
        self.head: Node | None = None
        # Where each session has got to. Stores of version 1 hold forks as sessions on one tree.
        self.heads: dict[str, Node] = {}
        self.active_at = 0.0
        # The nodes whose message is only a skeleton.
        self.purged: set[Node] = set()
        self._marked: dict[str, list[Node]] = {}
        # Not on the nodes: a tree with no cycles is freed as soon as it is dropped.
        self._newest: dict[Node | None, Node] = {}
        # The other children, by fingerprint. A program that repeats its examples makes thousands.
        self._older: dict[Node | None, dict[int, Node]] = {}
        # Where the latest request lay, so that the next one need not be placed again.
        self.last_placed = Placed([], [])
        self._unsaved = Unsaved()

    # Reading

    def newest_child(self, parent: Node | None) -> Node | None:
        return self._newest.get(parent)

    def children(self, parent: Node | None) -> tuple[Node, ...]:
        """The newest first. None is above the first messages."""
        newest = self._newest.get(parent)
        return (newest, *reversed(self._older.get(parent, {}).values())) if newest else ()

    def descend(self, parent: Node | None, messages: Iterable[Message]) -> list[Node]:
        """The nodes that these messages are, from below a node and for as long as they match."""
        nodes, newest = [], self._newest
        for message in messages:
            node = newest.get(parent)
            if node is None or node.message.fingerprint != message.fingerprint:
                node = self._older.get(parent, {}).get(message.fingerprint)
                if node is None:
                    break
            nodes.append(node)
            parent = node
        return nodes

    def child(self, parent: Node | None, message: Message) -> Node | None:
        return next(iter(self.descend(parent, [message])), None)

    def below(self, top: Node | None) -> Iterator[tuple[Node, bool]]:
        """Each node under `top`, depth first: with True on the way down, False on the way up."""
        pending = [(child, True) for child in self.children(top)]
        while pending:
            node, is_entering = pending.pop()
            yield node, is_entering
            if is_entering:
                pending.append((node, False))
                pending += [(child, True) for child in self.children(node)]

    @property
    def asked(self) -> Node | None:
        """The message that the latest request ended with."""
        above = self.head.lineage() if self.head else ()
        return next((node for node in above if not node.observed), None)

    def variants(self) -> dict[Node, list[Message]]:
        """For each message that the host has changed, the forms that it has had since."""
        found: dict[Node, list[Message]] = {}
        for aside in self.asides:
            if aside.is_variant and aside.parent:
                found.setdefault(aside.parent, []).append(aside.message)
        return found

    def head_of(self, session: str) -> Node | None:
        return self.heads.get(session, self.head)

    def newest_below(self, node: Node, session: str = "") -> Node:
        """The end of the session's, else the most recently used, path through a node."""
        for head in (self.head_of(session), self.head):
            if head and node in head.lineage():
                return head
        while child := self.newest_child(node):
            node = child
        return node

    def knows(self, receipt: str) -> bool:
        return receipt in self.edits or receipt in self._marked

    def bearers(self, edit: Edit) -> list[Node]:
        """The messages that hold an edit's receipt or the id of its call."""
        return self._marked.get(edit.receipt, []) + self._marked.get(edit.call_id, [])

    def state(self, log: Sequence[Edit]) -> EditState:
        moves = (self.nodes[e.origin].depth for e in log if self._may_reinstate(e))
        return EditState(still_standing(log), self.nodes, max(moves, default=-1))

    def _may_reinstate(self, edit: Edit) -> bool:
        """Whether earlier edits may hold again by it: a switch, a redo, or the end of a restore."""
        undone = (self.edits.get(c.edit) for c in edit.changes if isinstance(c, Undo))
        lifted = (c for each in undone if each for c in each.changes)
        is_switch = edit.branch == EVERY and not edit.once
        return is_switch or any(isinstance(change, Undo | Restore) for change in lifted)

    # Growing

    def add(self, parent: Node | None, message: Message, *, echoes_system: bool = False) -> Node:
        """A message that a host has sent. The tree may have it already."""
        return self.child(parent, message) or self.add_node(
            Node.below(parent, message, len(self.edits), echoes_system=echoes_system)
        )

    def add_reply(
        self, parent: Node, message: Message, edits_before: int, inherited: Iterable[str]
    ) -> Node:
        """A message that the gateway saw the model write. `Node` explains the last two."""
        node = self.child(parent, message) or self.add_node(
            Node.below(parent, message, edits_before)
        )
        self._observe(node, inherited)
        self._unsaved.nodes[node.id] = node
        return node

    def add_variant(self, node: Node, message: Message) -> None:
        """A node's message, as the host has since changed it."""
        self._add_aside(node, message, len(self.edits))

    def add_side_reply(
        self,
        parent: Node,
        message: Message,
        edits_before: int,
        inherited: Iterable[str],
        sources: Spans,
    ) -> None:
        """The model's answer to a side request, such as a summary."""
        if node := self._add_aside(parent, message, edits_before):
            node.sources = sources
            self._observe(node, inherited)

    def add_node(self, node: Node) -> Node:
        self._unsaved.nodes[node.id] = self.load_node(node)
        return node

    def add_edit(self, edit: Edit) -> None:
        self.edits[edit.id] = edit
        self._unsaved.edits.append(edit)

    def add_route(self, route: Route) -> None:
        self.routes[route.anchor] = self._unsaved.routes[route.anchor] = route

    def add_prefix_hashes(self, prefix_hashes: Mapping[int, int]) -> None:
        self.prefix_hashes.update(prefix_hashes)
        self._unsaved.prefix_hashes.update(prefix_hashes)

    def revive(self, messages: Iterable[Message], nodes: Iterable[Node | None]) -> None:
        """Give purged nodes their text again, from what the host has resent."""
        for message, node in zip(messages, nodes, strict=True) if self.purged else ():
            is_same = node and node.message.fingerprint == message.fingerprint
            if node and is_same and node.message.purged and not message.purged:
                self.swap(node, message)
                self._unsaved.nodes[node.id] = node

    def swap(self, node: Node, message: Message) -> None:
        """Put another form of a node's message in its place, such as its skeleton."""
        node.message = message
        if message.purged:
            self.purged.add(node)
        else:
            self.purged.discard(node)

    def move_head(self, node: Node, session: str) -> None:
        self.head = node
        if session:
            self.sessions.add(session)
            self.heads[session] = node

    def note_use(self, now: float) -> None:
        """Each use is later than the one before, even if the clock has been set back."""
        self.active_at = max(now, math.nextafter(self.active_at, math.inf))

    def remember(self, placed: Placed) -> None:
        self.last_placed = placed

    # Keeping in step with the store

    @property
    def has_unsaved_nodes(self) -> bool:
        return bool(self._unsaved.nodes)

    def take_unsaved(self) -> Unsaved:
        taken, self._unsaved = self._unsaved, Unsaved()
        return taken

    def put_back(self, taken: Unsaved) -> None:
        """After a write that failed."""
        new = self._unsaved
        self._unsaved = Unsaved(
            taken.nodes | new.nodes,
            taken.prefix_hashes | new.prefix_hashes,
            taken.routes | new.routes,
            taken.edits + new.edits,
        )

    def load_node(self, stored: Node) -> Node:
        """Returns the tree's node, which is another object if the tree had one with this id."""
        node = self.nodes.get(stored.id)
        if node is None:
            node = self.nodes[stored.id] = stored
            self._index(node)
        self.swap(node, stored.message)
        if stored.observed:
            self._observe(node, stored.inherited)
        return node

    def load(
        self,
        edits: Iterable[Edit] = (),
        routes: Iterable[Route] = (),
        prefix_hashes: Iterable[tuple[int, int]] = (),
        heads: Iterable[tuple[str, int]] = (),
    ) -> None:
        """`heads`: each session, with the id of the node that it has got to."""
        self.edits.update({edit.id: edit for edit in edits})
        self.routes.update({route.anchor: route for route in routes})
        self.prefix_hashes.update(prefix_hashes)
        for session, head in heads:
            self.sessions.add(session)
            if head in self.nodes:
                self.heads.setdefault(session, self.nodes[head])

    def load_head(self, head: Node, active_at: float) -> None:
        """Unless this process has seen a later request. A reply has the time of its request."""
        if (active_at, head.depth) > (self.active_at, self.head.depth if self.head else -1):
            self.head, self.active_at = head, active_at

    def _add_aside(self, parent: Node, message: Message, edits_before: int) -> Node | None:
        node = Node.below(parent, message, edits_before, is_aside=True)
        return None if node.id in self.nodes else self.add_node(node)

    def _index(self, node: Node) -> None:
        self._mark(node, node.inherited)
        if node.is_aside:
            self.asides.append(node)
            return
        parent, message = node.parent, node.message
        if older := self._newest.get(parent):
            self._older.setdefault(parent, {})[older.message.fingerprint] = older
        self._newest[parent] = node
        if message.by_model:
            self.by_model.setdefault(message.fingerprint, []).append(node)
        if message.has_ours:
            self._mark(node, node.own_marks())

    def _observe(self, node: Node, inherited: Iterable[str]) -> None:
        fresh = [mark for mark in inherited if mark not in node.inherited]
        node.observed = True
        node.inherited += tuple(fresh)
        self._mark(node, fresh)

    def _mark(self, node: Node, marks: Iterable[str]) -> None:
        for mark in marks:
            self._marked.setdefault(mark, []).append(node)
