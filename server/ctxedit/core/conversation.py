"""The tree of messages seen in a conversation, and which edits hold on a path through it.

A rewind and a regenerated answer are branches of one tree. So is a fork with no session id of its
own. An edit holds on a path:

- from the editor: if its anchor is on the path, and the path had not already forked off;
- from the chat: if its mark (the receipt, or the id of the call) is on the path; or if the mark
  has shown up elsewhere in the tree, the anchor is on the path, and the path has not gone on from
  it with a reply or a tool result of its own. That last clause keeps a twin chat apart.

A clear removes only the messages that it was made on, and none that took their place later.
"""

import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile
from typing import NamedTuple

from msgspec import structs

from ctxedit.core.edits import (
    EVERY,
    NEXT_TURN,
    Change,
    Cut,
    Edit,
    Exclude,
    Fork,
    Outcome,
    Target,
    Undo,
    still_standing,
)
from ctxedit.core.messages import Block, Kind, Message, Role, digest, is_distinctive
from ctxedit.core.routes import Route

_AROUND_ATTACHMENTS = {Kind.STANDING, Kind.REMINDER}
# In characters. A shorter prompt, such as "continue", is typed again and again.
_UNREPEATED = 16


@dataclass(slots=True, eq=False)
class Node:
    """One message, in its place in a conversation. Its reference (`m7`) is its depth."""

    id: int
    parent: "Node | None"
    depth: int
    # As first seen, so it outlives the host's trimming.
    message: Message
    # The gateway saw the model write it.
    observed: bool = False
    # Edits that held when the model wrote it, though their own marks are on another branch.
    inherited: tuple[str, ...] = ()
    # How many entries the log had when it was first seen. None: stored before that was kept.
    edits_before: int | None = None
    # The system prompt held the same words then, so they are not the user's alone.
    echoes_system: bool = False
    # It is on no path. If it was observed, it is the reply to a side request, such as a summary,
    # and hangs on the newest message which that request held. Otherwise it is a variant.
    is_aside: bool = False
    # For the reply to a side request, the depths that it was written from. Empty: all above it.
    sources: tuple[tuple[int, int], ...] = ()

    @property
    def is_variant(self) -> bool:
        """Whether this is its parent's message again, as the host has since changed it."""
        return self.is_aside and not self.observed

    @property
    def ref(self) -> str:
        return f"m{self.depth + 1}"

    def own_marks(self) -> list[str]:
        calls = (block.call_id for block in self.message.blocks if block.may_be_ours)
        return [*self.message.receipts, *filter(is_distinctive, calls)]

    def lineage(self) -> Iterator["Node"]:
        """This node, then its ancestors."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def path(self) -> list["Node"]:
        return list(self.lineage())[::-1]


class Origin(NamedTuple):
    """A block of a conversation: a node, and an index into its message's blocks."""

    node: Node
    position: int

    @property
    def block(self) -> Block:
        return self.node.message.blocks[self.position]

    @property
    def address(self) -> str:
        return self.node.message.addresses()[self.position]


@dataclass(frozen=True, slots=True)
class Rewritten:
    """A message that the host sends in another form than the tree has."""

    # By a block's index, the block of the conversation that it is. New blocks have none.
    origins: Mapping[int, Origin]
    # Every node that it holds some of.
    nodes: tuple[Node, ...] = ()


@dataclass(slots=True)
class Placed:
    """Where the first messages of a request lie in a conversation."""

    messages: list[Message]
    # Parallel to the messages. None for one that the host slipped in.
    nodes: list[Node | None]
    # By a message's index.
    rewritten: dict[int, Rewritten] = field(default_factory=dict)
    # The nodes are exactly the path to the last of them.
    exact: bool = True

    def first(self, count: int) -> "Placed":
        rewritten = {index: each for index, each in self.rewritten.items() if index < count}
        return Placed(self.messages[:count], self.nodes[:count], rewritten, self.exact)

    @property
    def last(self) -> Node | None:
        return next(filter(None, reversed(self.nodes)), None)

    def depths(self) -> set[int]:
        """Of the conversation's messages that these hold."""
        merged = (node for each in self.rewritten.values() for node in each.nodes)
        return {node.depth for node in chain(self.nodes, merged) if node}


def is_on(path: Sequence[Node], node: Node) -> bool:
    return node.depth < len(path) and path[node.depth] is node


def last_shared(path: Sequence[Node], node: Node) -> Node | None:
    """The node itself if it is on the path, else the place where its branch leaves the path."""
    return next((ancestor for ancestor in node.lineage() if is_on(path, ancestor)), None)


def turn_start(prompt: Node) -> int:
    """Some hosts send a turn's attachments in a message of their own, before the prompt."""
    node = prompt
    while node.parent and node.parent.message.kinds - _AROUND_ATTACHMENTS == {Kind.ATTACHMENT}:
        node = node.parent
    return node.depth


class Conversation:
    """One chat of a host: every message that was seen in it, and its edit log.

    The gateway adds nodes and moves the head. Any process may add edits, through the store.
    Nodes and edits are never removed.
    """

    def __init__(self, id: str) -> None:
        self.id = id
        self.sessions: set[str] = set()
        self.nodes: dict[int, Node] = {}
        self.by_model: dict[int, list[Node]] = {}
        self.asides: list[Node] = []
        self.edits: dict[str, Edit] = {}
        # For sealed reasoning that was written under edits: the view that the model had.
        self.views: dict[int, int] = {}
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
        self.last_placed = Placed([], [])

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

    def add(
        self, parent: Node | None, message: Message, id: int | None = None, *, aside: bool = False
    ) -> Node:
        if id is None:
            id = node_id(parent.id if parent else 0, message)
        node = self.nodes[id] = Node(id, parent, parent.depth + 1 if parent else 0, message)
        node.edits_before, node.is_aside = len(self.edits), aside
        if aside:
            self.asides.append(node)
            return node
        if older := self._newest.get(parent):
            self._older.setdefault(parent, {})[older.message.fingerprint] = older
        self._newest[parent] = node
        if message.by_model:
            self.by_model.setdefault(message.fingerprint, []).append(node)
        if message.has_ours:
            self._mark(node, node.own_marks())
        return node

    def add_aside(self, parent: Node, message: Message) -> Node | None:
        """None if the conversation has it already."""
        if (id := node_id(-parent.id, message)) in self.nodes:
            return None
        return self.add(parent, message, id, aside=True)

    def variants(self) -> dict[Node, list[Message]]:
        """For each message that the host has changed, the forms that it has had since."""
        found: dict[Node, list[Message]] = {}
        for aside in self.asides:
            if aside.is_variant and aside.parent:
                found.setdefault(aside.parent, []).append(aside.message)
        return found

    def note_use(self, now: float) -> None:
        """Each use is later than the one before, even if the clock has been set back."""
        self.active_at = max(now, math.nextafter(self.active_at, math.inf))

    def swap(self, node: Node, message: Message) -> None:
        """Put another form of a node's message in its place, such as its skeleton."""
        node.message = message
        if message.purged:
            self.purged.add(node)
        else:
            self.purged.discard(node)

    def observe(self, node: Node, inherited: Iterable[str]) -> None:
        fresh = [mark for mark in inherited if mark not in node.inherited]
        node.observed = True
        node.inherited += tuple(fresh)
        self._mark(node, fresh)

    def knows(self, receipt: str) -> bool:
        return receipt in self.edits or receipt in self._marked

    def log_on(self, path: Sequence[Node], session: str, also: Container[str] = ()) -> list[Edit]:
        """The entries that hold on a path. `also`: receipts that are known to come after it."""
        log = [self._fitted(edit, path) for edit in self.entries_on(path, session, also)]
        for edit in [edit for edit in log if edit.queued]:
            self._dequeue(log, edit, path)
        return log

    def log_between_turns(
        self, path: Sequence[Node], session: str, also: Container[str]
    ) -> list[Edit]:
        """For a side request. If the turn has ended, what was queued for its end holds already."""
        last = path[-1]
        if last.message.role is Role.ASSISTANT and Kind.CALL not in last.message.kinds:
            path = [*path, Node(0, last, len(path), Message(Role.USER, (Block(Kind.USER),)))]
        return self.log_on(path, session, also)

    def entries_on(
        self, path: Sequence[Node], session: str, also: Container[str] = ()
    ) -> list[Edit]:
        """Like `log_on`, with the entries that are still queued."""
        return [
            edit
            for number, edit in enumerate(self.edits.values())
            if (self.is_marked_on(path, edit) and not self._had_forked(path, edit, number))
            or (also and edit.receipt in also)
            or self._holds_by_anchor(path, edit, session)
        ]

    def outcome(self, log: Sequence[Edit]) -> Outcome:
        moves = (self.nodes[e.origin].depth for e in log if e.branch == EVERY and not e.once)
        return Outcome(still_standing(log), self.nodes, max(moves, default=-1))

    def is_marked_on(self, path: Sequence[Node], edit: Edit) -> bool:
        if not edit.exchange:
            anchor = self.nodes[edit.anchor]
            # A queued edit hangs on the turn in progress, whose prompt may yet be retyped.
            return is_on(path, anchor.parent if edit.queued and anchor.parent else anchor)
        return any(is_on(path, node) for node in self._bearers(edit))

    def move_head(self, node: Node, session: str) -> None:
        self.head = node
        if session:
            self.sessions.add(session)
            self.heads[session] = node

    def head_of(self, session: str) -> Node | None:
        return self.heads.get(session, self.head)

    def newest_below(self, node: Node, session: str = "") -> Node:
        """The end of the session's, else the most recently used, branch through a node."""
        for head in (self.head_of(session), self.head):
            if head and node in head.lineage():
                return head
        while child := self.newest_child(node):
            node = child
        return node

    def _had_forked(self, path: Sequence[Node], edit: Edit, number: int) -> bool:
        """Whether the path had a prompt of its own by the time of this entry from the editor.

        With no session id, that is all that tells a fork from a chat that was rewound afterwards.
        """
        if edit.exchange or edit.session or is_on(path, origin := self.nodes[edit.origin]):
            return False
        shared = last_shared(path, origin)
        own = path[shared.depth + 1 if shared else 0 :]
        older = list(
            takewhile(lambda n: n.edits_before is not None and n.edits_before <= number, own)
        )
        # The user may well type a short prompt again after a rewind. Its answer is then new.
        return any(
            node.message.is_prompt
            and (node is not older[-1] or len(node.message.text_of(Kind.USER)) >= _UNREPEATED)
            for node in older
        )

    def _fitted(self, edit: Edit, path: Sequence[Node]) -> Edit:
        """An edit whose clear reaches no further than the path shares its messages."""
        origin = self.nodes[edit.origin]
        if not isinstance(cut := edit.changes[0], Cut) or is_on(path, origin):
            return edit
        shared = last_shared(path, origin)
        depth = shared.depth + 1 if shared else 0
        if cut.depth <= depth:
            return edit
        others = takewhile(lambda node: node is not shared, origin.lineage())
        gone = tuple(Target(node.id) for node in others if node.depth < cut.depth)
        changes: tuple[Change, ...] = (Cut(depth), Exclude(gone), *edit.changes[1:])
        return structs.replace(edit, changes=changes)

    def _dequeue(self, log: list[Edit], edit: Edit, path: Sequence[Node]) -> None:
        """A queued edit counts as made when the next turn begins, and until then not at all."""
        position = log.index(edit)
        del log[position]
        shared = last_shared(path, self.nodes[edit.anchor])
        later = path[shared.depth + 1 if shared else 0 :]
        prompt = next((node for node in later if node.message.is_prompt), None)
        if prompt is None:
            return
        while position < len(log) and self._is_earlier(log[position], edit, prompt):
            position += 1
        changes = [Cut(turn_start(prompt)) if c == Cut(NEXT_TURN) else c for c in edit.changes]
        origin = (prompt.parent or prompt).id
        log.insert(position, structs.replace(edit, changes=tuple(changes), origin=origin))

    def _is_earlier(self, other: Edit, queued: Edit, prompt: Node) -> bool:
        # An undo has to stay after what it undoes, and a new branch after what it copies.
        follows = Undo(queued.id) in other.changes or isinstance(other.changes[0], Fork)
        return self.nodes[other.origin].depth < prompt.depth and not follows

    def _holds_by_anchor(self, path: Sequence[Node], edit: Edit, session: str) -> bool:
        if not (self._bearers(edit) and is_on(path, self.nodes[edit.anchor])):
            return False
        if session and edit.session and session != edit.session:
            return False
        shared = last_shared(path, self.nodes[edit.origin])
        assert shared is not None, "the anchor lies above the origin"
        own_way = path[shared.depth + 1 :]
        return not any(node.observed or Kind.RESULT in node.message.kinds for node in own_way)

    def _bearers(self, edit: Edit) -> list[Node]:
        return self._marked.get(edit.receipt, []) + self._marked.get(edit.call_id, [])

    def _mark(self, node: Node, marks: Iterable[str]) -> None:
        for mark in marks:
            self._marked.setdefault(mark, []).append(node)


def node_id(parent: int, message: Message) -> int:
    """The same history gives the same id, so the store can find a request's exact place."""
    return digest(parent, message.fingerprint)
