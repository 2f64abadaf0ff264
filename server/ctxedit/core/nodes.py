"""A message in its place in a conversation's tree, and where a request's messages lie in one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from ctxedit.core.messages import Block, Kind, Message, digest, is_distinctive
from ctxedit.core.references import Spans

_AROUND_ATTACHMENTS = {Kind.STANDING, Kind.REMINDER}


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
    # Edits that held when the model wrote it, though their own marks are on another path.
    inherited: tuple[str, ...] = ()
    # How many entries the log had when it was first seen. None: stored before that was kept.
    edits_before: int | None = None
    # The system prompt held the same words then, so they are not the user's alone.
    echoes_system: bool = False
    # It is on no path. If it was observed, it is the reply to a side request, such as a summary,
    # and hangs on the newest message which that request held. Otherwise it is a variant.
    is_aside: bool = False
    # For the reply to a side request, the depths that it was written from. Empty: all above it.
    sources: Spans = ()

    @classmethod
    def below(
        cls,
        parent: "Node | None",
        message: Message,
        edits_before: int | None = None,
        *,
        echoes_system: bool = False,
        is_aside: bool = False,
    ) -> "Node":
        """A new node, which no tree holds yet."""
        above, depth = (parent.id, parent.depth + 1) if parent else (0, 0)
        id = node_id(-above if is_aside else above, message)
        return cls(id, parent, depth, message, False, (), edits_before, echoes_system, is_aside)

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
    """The node itself if it is on the path, else the place where the way to it leaves the path."""
    return next((ancestor for ancestor in node.lineage() if is_on(path, ancestor)), None)


def shared_length(path: Sequence[Node], node: Node) -> int:
    """How many of the path's first nodes are also on the way to this node."""
    shared = last_shared(path, node)
    return shared.depth + 1 if shared else 0


def turn_start(prompt: Node) -> int:
    """Some hosts send a turn's attachments in a message of their own, before the prompt."""
    node = prompt
    while node.parent and node.parent.message.kinds - _AROUND_ATTACHMENTS == {Kind.ATTACHMENT}:
        node = node.parent
    return node.depth


def node_id(parent: int, message: Message) -> int:
    """The same history gives the same id, so the store can find a request's exact place."""
    return digest(parent, message.fingerprint)
