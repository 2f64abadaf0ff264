"""The conversations in memory, kept in step with the store.

A conversation that lacks its edits must never be taken for one that has none.
"""

import secrets
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager

import anyio

from ctxedit.core.alignment import Alignment, History, align
from ctxedit.core.conversation import Conversation, Unsaved
from ctxedit.core.messages import Kind, Message
from ctxedit.core.nodes import node_id
from ctxedit.dialects.base import MALFORMED
from ctxedit.service.memory import CacheEntry, Memory
from ctxedit.store import conversations, fingerprints
from ctxedit.store.database import DamagedStore, Database, StoreError, Writer
from ctxedit.store.fingerprints import Author

# So many of a request's replies are looked up by their exact place.
_LOOKED_UP = 500
# So many of a request's newest messages tell two chats with the same beginning apart.
NEWEST = 32


class Repository:
    """Finds, loads and saves conversations. A process has one, and gets every conversation from it.

    There is one object for each conversation, so all who hold it see the same messages and edits.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self._memory = Memory()
        # For each of the store's logs, the last row that has been taken in.
        self._seen: dict[str, int] = {}
        self._generation = 0
        self._lost: set[str] | None = None

    def in_memory(self) -> list[Conversation]:
        return [cached.conversation for cached in self._memory]

    def start(self) -> CacheEntry:
        cached = self._memory.use(CacheEntry(Conversation(secrets.token_hex(4))))
        self._memory.make_room()
        return cached

    def cache_entry(self, conversation: Conversation) -> CacheEntry:
        return self._memory.use(self._memory.get(conversation.id) or CacheEntry(conversation))

    async def load(self, id: str) -> Conversation:
        """A conversation with all that the store holds of it now."""
        [conversation] = await self.load_all([id])
        return conversation

    async def load_all(self, ids: Iterable[str]) -> list[Conversation]:
        loaded = [await self._load(id) for id in ids]
        # Other requests may have crowded the first ones out meanwhile.
        for cached in loaded:
            self._memory.use(cached).note_growth()
        self._memory.make_room(len(loaded))
        return [cached.conversation for cached in loaded]

    async def catch_up(self) -> None:
        """Take in the edits and purges that other processes have made."""
        await self._follow_file()
        for log in conversations.LOGS:
            seen, last = self._seen.get(log, 0), await conversations.last_row(self.database, log)
            if last != seen:
                changed = await conversations.changed_since(self.database, log, seen)
                await self.load_all(id for id in changed if self._memory.get(id))
                self._seen[log] = last

    async def lost_edits(self) -> set[str]:
        """The ids of the edits that were acknowledged, and that the store does not have."""
        await self._follow_file()
        if self._lost is None:
            # In this order, since an edit is committed before it is confirmed.
            known = self.database.index.confirmed()
            self._lost = known - (await conversations.of_edits(self.database)).keys()
        elif self._lost:
            self._lost &= self.database.index.confirmed()
        return self._lost

    async def mend_index(self) -> None:
        """Make good what a killed process, or a user who tidied up, has done to the index."""
        index = self.database.index
        intact = await anyio.to_thread.run_sync(index.intact)
        stored = await conversations.of_edits(self.database)
        for id in stored.keys() - intact:
            conversation = await self.load(stored[id])
            async with self.database.transaction() as writer:
                index.prepare(conversation, conversation.edits[id])
                writer.appended.append(id)
        if index.pending():
            # While this holds the lock, no pending edit is still on its way.
            async with self.database.transaction():
                index.forget(index.pending() - (await conversations.of_edits(self.database)).keys())

    async def locate(self, history: History) -> Alignment | None:
        """Where a request lies. The store is asked only when memory has no full answer.

        Raises `Ambiguous`.
        """
        await self.catch_up()
        if not history.messages:
            return None
        found = align(history, self._likely(history))
        if found and found.is_beyond_doubt(history):
            return found
        # A chat that fits better than one which explains it all has its newest messages too.
        is_explained = found and found.placed.exact and found.explains(history)
        telling = history.messages[-NEWEST:] if is_explained else history.messages
        known = await self.load_all(await self._candidates(history, telling))
        return align(history, dict.fromkeys([*self._likely(history), *known]))

    async def save(self, cached: CacheEntry) -> None:
        async with self.saving(cached):
            pass

    @asynccontextmanager
    async def saving(self, cached: CacheEntry, *, move_head: bool = True) -> AsyncIterator[Writer]:
        """A transaction that begins with all that is new in a conversation.

        Without `move_head`, one that has gained no message is left as the store has it: another
        process may have seen a later request.
        """
        taken = Unsaved()
        try:
            async with self.database.transaction() as writer:
                await self._follow_file()
                if self._memory.get(cached.conversation.id) is not cached:
                    raise StoreError(f"The store {self.database.path} has changed. Try again.")
                if move_head or cached.conversation.has_unsaved_nodes:
                    taken = cached.conversation.take_unsaved()
                    await conversations.save(writer, cached.conversation, taken)
                yield writer
        except BaseException:
            cached.conversation.put_back(taken)
            raise
        finally:
            cached.note_growth()
            self._memory.make_room()

    async def _load(self, id: str) -> CacheEntry:
        await self._follow_file()
        cached = self._memory.use(self._memory.get(id) or CacheEntry(Conversation(id)))
        try:
            await conversations.read_on(self.database, cached.conversation, cached.cursor)
        except MALFORMED as error:
            self._memory.forget(id)
            raise DamagedStore(self.database.path, f"conversation {id} is damaged") from error
        return cached

    async def _follow_file(self) -> None:
        """Start afresh if another file has taken the store's place."""
        await self.database.connect()
        if self._generation not in (0, self.database.generation):
            self._memory, self._seen, self._lost = Memory(), {}, None
        self._generation = self.database.generation

    def _likely(self, history: History) -> list[Conversation]:
        """Those in memory with the request's session, its newest reply, or its first messages."""
        messages = history.messages
        newest = messages[history.answered - 1].fingerprint if history.answered else 0
        return [
            conversation
            for conversation in self.in_memory()
            if not history.kin.isdisjoint(conversation.sessions)
            or newest in conversation.by_model
            or (
                (placed := conversation.last_placed).rewritten
                and messages[: len(placed.messages)] == placed.messages
            )
        ]

    async def _candidates(self, history: History, telling: Sequence[Message]) -> list[str]:
        is_long = len(telling) >= fingerprints.MANY
        hashes = await anyio.to_thread.run_sync(_hashes, telling) if is_long else _hashes(telling)
        # Any chat may read the same file.
        calls = [key for key, kind in hashes.items() if kind is Kind.CALL]
        holding = await conversations.holding(self.database, hashes, not_alone=calls)
        most = max((candidate.hits for candidate in holding), default=0)
        ids = [
            candidate.conversation
            for candidate in holding
            # A chat with no reply in common matters only if its first request is tried again.
            if (candidate.is_edited and (candidate.hits > 1 or most == 1))
            or (
                history.answered
                and candidate.author is not Author.OTHER
                and 2 * candidate.hits >= most
            )
        ]
        ids += await conversations.candidates(
            self.database,
            receipts=history.in_results,
            sessions=history.kin,
            nodes=_exact_places(history),
            # A chat that was purged before the store had `fingerprints` has only these.
            replies={m.fingerprint for m in history.replies} if not holding else (),
        )
        return list(dict.fromkeys(ids))


def _hashes(messages: Sequence[Message]) -> dict[int, Kind]:
    blocks = (block for message in messages for block in message.blocks)
    return {key: block.kind for block in blocks if (key := fingerprints.of_block(block))}


def _exact_places(history: History) -> list[int]:
    """The ids that the newest model-written messages have, if the host has rewritten nothing."""
    ids = [0]
    for message in history.messages:
        ids.append(node_id(ids[-1], message))
    pairs = zip(history.messages, ids[1:], strict=True)
    return [id for message, id in pairs if message.by_model][-_LOOKED_UP:]
