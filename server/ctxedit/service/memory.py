"""The conversations that a process holds, within a budget of memory.

Past the budget, the least recently used first shed their decoded text and their router's index,
which most requests do not need. If that is not enough they are dropped, and read from the store
again when they are next used.
"""

import gc
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from ctxedit.core.conversation import Conversation
from ctxedit.core.messages import UNSETTLED, Message
from ctxedit.core.nodes import Node
from ctxedit.dialects import stored
from ctxedit.service.projecting import Projector
from ctxedit.service.proof import Checker
from ctxedit.service.routing import Router
from ctxedit.store.conversations import Cursor
from ctxedit.store.requests import Frame

BUDGET_BYTES = 128 * 2**20
MOST_CONVERSATIONS = 128
# The newest stay whatever their size, or a few huge chats would keep crowding each other out.
SPARED = 8

# Besides the text, by `tracemalloc`: a message with its node and index entries, and its blocks.
_MESSAGE_BYTES = 750
_BLOCKS_BYTES = 250
# A message in the router's index.
_INDEXED_BYTES = 5000
# On average, the most nodes whose size is measured in one request.
_WALKED = 250


@dataclass(eq=False)
class CacheEntry:
    """A conversation, with all that this process keeps beside it."""

    conversation: Conversation
    cursor: Cursor = field(default_factory=Cursor)
    # The frames of its latest turn and of the one before, if this process has seen them.
    frame: Frame | None = None
    frame_before: Frame | None = None
    # Estimates: what cannot be shed, and what can.
    bare_bytes: int = 0
    decoded_bytes: int = 0
    # Messages that the host now sends in another form than the tree has.
    _rewritten: set[Message] = field(default_factory=set)
    _until_weighing: int = 0

    def __post_init__(self) -> None:
        self.project = Projector(self.conversation)
        self.check = Checker()
        self.router = Router()

    def share(self, messages: Sequence[Message], nodes: Iterable[Node | None]) -> None:
        """Hold a message once where the tree's reads the same as the one that the host sends.

        They are two at first if a cache marker has since moved on, or if the tree has it from the
        model's reply or from the store.
        """
        pairs = zip(messages[:-UNSETTLED], nodes, strict=False)
        known, self._rewritten = self._rewritten, set()
        for message, node in [(m, n) for m, n in pairs if n is None or n.message is not m]:
            if node and message not in known and _reads_the_same(message, node.message):
                self.conversation.swap(node, message)
            else:
                self._rewritten.add(message)

    def note_growth(self) -> None:
        """Estimate its size again. That walks the whole tree, so a large one skips some turns."""
        self._until_weighing -= 1
        if self._until_weighing <= 0:
            self.weigh()

    def weigh(self) -> None:
        self._until_weighing = len(self.conversation.nodes) // _WALKED
        messages = self._messages()
        decoded = [len(message.raw) for message in messages if not message.is_shed]
        self.bare_bytes = sum([len(m.raw) for m in messages]) + len(messages) * _MESSAGE_BYTES
        self.decoded_bytes = sum(decoded) + len(decoded) * _BLOCKS_BYTES
        self.decoded_bytes += len(self.router.indexed) * _INDEXED_BYTES
        self.decoded_bytes += self.project.bytes_held
        copied = [len(message.raw) for message in self.project.copy]
        self.decoded_bytes += 2 * sum(copied) + len(copied) * (_MESSAGE_BYTES + _BLOCKS_BYTES)

    def shed(self) -> None:
        for message in self._messages():
            message.shed(stored)
        self.router.forget_index()
        self.project.forget_copy()
        self.decoded_bytes = 0

    def _messages(self) -> list[Message]:
        return [node.message for node in self.conversation.nodes.values()] + [*self._rewritten]


class Memory:
    """The conversations of one process, the least recently used first."""

    def __init__(self) -> None:
        self._recent: OrderedDict[str, CacheEntry] = OrderedDict()
        # Also those that were dropped while a request still uses them.
        self._alive: WeakValueDictionary[str, CacheEntry] = WeakValueDictionary()

    def __iter__(self) -> Iterator[CacheEntry]:
        return iter(self._recent.values())

    def get(self, id: str) -> CacheEntry | None:
        return self._alive.get(id)

    def use(self, cached: CacheEntry) -> CacheEntry:
        id = cached.conversation.id
        self._recent[id] = self._alive[id] = cached
        self._recent.move_to_end(id)
        return cached

    def forget(self, id: str) -> None:
        self._recent.pop(id, None)
        self._alive.pop(id, None)

    def make_room(self, needed: int = 0) -> None:
        """`needed`: how many of the newest the caller is about to look through."""
        total = sum(cached.bare_bytes + cached.decoded_bytes for cached in self)
        for cached in list(self)[:-1] if total > BUDGET_BYTES else ():
            # A chat's last few messages are not worth going through all of it.
            if total > BUDGET_BYTES and cached.decoded_bytes > cached.bare_bytes // 10:
                total -= cached.decoded_bytes
                cached.shed()
        for cached in list(self)[: -max(SPARED, needed)]:
            fullness = max(total / BUDGET_BYTES, len(self._recent) / MOST_CONVERSATIONS)
            if fullness <= 1:
                break
            # What a failing store cannot take must not pile up. The host will send it again.
            if fullness > 2 or not cached.conversation.has_unsaved_nodes:
                total -= cached.bare_bytes + cached.decoded_bytes
                del self._recent[cached.conversation.id]


def collect_seldom() -> None:
    """For a server, once its imports are done. What it drops after that must hold no cycles.

    Long chats are many small objects that stay. Looking for garbage among them would take a third
    of the time to load one, and a full collection would stall a request.
    """
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def _reads_the_same(one: Message, other: Message) -> bool:
    return (one.dialect, one.role, one.blocks) == (other.dialect, other.role, other.blocks)
