"""A session of a host with a native adapter, kept as an ordinary conversation.

The adapter shows the session's whole current path, so nothing has to be recognised. Each session
is a conversation of its own, and a fork starts with a copy of the edits that held when it was
made. Every edit hangs on a message, as those from the editor do, and so follows the path.
"""

import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from http import HTTPStatus

from msgspec import Struct, structs

from ctxedit.core import forks, notes, references, tokens
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Cut, still_standing
from ctxedit.core.gap_repair import Draft, Projection, close_gaps
from ctxedit.core.messages import Kind, Message, Role, digest
from ctxedit.core.nodes import Node
from ctxedit.core.projection import project
from ctxedit.service import summaries, typed
from ctxedit.service.backends.stored import Stored
from ctxedit.service.memory import CacheEntry
from ctxedit.service.planning.undo import expiry
from ctxedit.service.repository import Repository
from ctxedit.service.results import Effect
from ctxedit.service.view import ConversationView
from ctxedit.store import requests, search
from ctxedit.store.requests import Sent


class Moment(StrEnum):
    """When the adapter shows a session."""

    # The chat is about to be sent to the model.
    REQUEST = "request"
    # No reply is on its way.
    REST = "rest"
    # Neither is known: a tool call, a command or a side request.
    ASIDE = "aside"


class Session(Struct):
    """What an adapter tells of a session, besides its messages."""

    host: str
    session: str = ""
    forked_from: str = ""
    started_at: float = 0
    moment: Moment = Moment.ASIDE
    model: str = ""

    @property
    def name(self) -> str:
        return f"{self.host}:{self.session}"

    @property
    def kin(self) -> list[str]:
        """Its name, and for a fork then its parent's."""
        return [self.name, f"{self.host}:{self.forked_from}"] if self.forked_from else [self.name]


def conversation_of(session: str) -> str:
    return f"{digest(session):016x}"[-12:]


async def record(
    repository: Repository, given: Session, history: Sequence[Message], context: Sequence[Message]
) -> "Native | None":
    """Bring the store up to date with a session. None if nothing has been said in it.

    `history` is all that was said on the host's current path, compacted or not. `context` is what
    the host would send without ctxedit: some of those messages, perhaps shortened.
    """
    origin = conversation = await repository.load(conversation_of(given.name))
    cached = repository.cache_entry(conversation)
    # Only what was read back from the store counts, so a failed first write is done again in full.
    if given.forked_from and not cached.cursor.node:
        origin = await repository.load(conversation_of(given.kin[-1]))
    messages = _with_deleted([message for message in history if message.numbered], origin)
    path = _grow(conversation, messages)
    # Merely opening a purged chat must not store its text again.
    if given.moment is Moment.REQUEST:
        conversation.revive(messages, path)
    if not path:
        return None
    if conversation.has_unsaved_nodes or conversation.head is not path[-1]:
        if origin is not conversation:
            _inherit(origin, conversation, path, given.started_at)
        conversation.move_head(path[-1], given.name)
        conversation.note_use(time.time())
        await repository.save(cached)
        await repository.load(conversation.id)
    recorded = Native(repository, cached, given, context, path)
    await recorded.note_request()
    return recorded


class Native:
    """A session that has been recorded, with what an adapter can ask of it."""

    def __init__(
        self,
        repository: Repository,
        cached: CacheEntry,
        given: Session,
        context: Sequence[Message],
        path: list[Node],
    ) -> None:
        self._repository = repository
        self.conversation = cached.conversation
        self._cached = cached
        self._given = given
        self._context = context
        self._path = path
        by_fingerprint = {node.message.fingerprint: node for node in path}
        self._nodes = [by_fingerprint.get(message.fingerprint) for message in context]

    def view(self, stop: int | None = None) -> ConversationView:
        """The messages from `stop` on count as the reply in progress."""
        path = self._path[:stop]
        shown = references.spans(node.depth for node in self._nodes if node)
        return replace(
            ConversationView.of(self.conversation, path, self._given.name, shown=shown),
            busy=stop is not None or self._given.moment is Moment.REQUEST,
            reply=[node.message for node in self._path[len(path) :]],
            compacted=any(Kind.SUMMARY in message.kinds for message in self._context),
        )

    def projection(self) -> Projection:
        view = self.view()
        # The /clear command is no message, so until the next one the latest prompt is cleared too.
        is_current = view.prompt is not None and view.prompt.depth >= view.state.cut
        keep_prompt = is_current and self._given.moment is Moment.REQUEST
        nodes = _in_order(self._nodes)
        projection = project(self._context, nodes, view.state, keep_prompt=keep_prompt)
        if not (view.compacted and view.state.edits):
            return projection
        self._carry_over(view, projection.draft)
        return close_gaps(projection.draft)

    def _carry_over(self, view: ConversationView, draft: Draft) -> None:
        """What the edits had kept of the messages that the host has compacted is still sent."""
        index = next(i for i, m in enumerate(draft.messages) if Kind.SUMMARY in m.kinds)
        node = self._nodes[index]
        if node and not view.state.singles_out(node) and _sums_up_what_stayed(view, node):
            draft.changed[index] = list(draft.messages[index].blocks)
        for summary in summaries.in_force(view):
            # It was folded into a message that the host kept, so the host's summary lacks it.
            if summary.is_stranded:
                draft.changed[index] = draft.blocks(index)
                draft.notes.setdefault(index, []).append(notes.summary(summary.text))

    def backend(self, call_id: str) -> Stored:
        """For a call in the model's latest reply."""
        replies = (node.depth for node in self._path[::-1] if node.message.role is Role.ASSISTANT)
        view = replace(self.view(next(replies, None) or None), busy=True)
        return Stored(self._repository, view, Effect.NATIVE, call_id)

    async def command(self, name: str) -> str:
        """The user's own `clear`, `undo` or `context`, given between turns."""
        text, _ = await typed.run(name, Stored(self._repository, self.view(), Effect.NATIVE))
        return text

    async def note_request(self) -> None:
        """Tell the editor what the host sends, and whether a reply is on its way."""
        database, id, moment = self._repository.database, self.conversation.id, self._given.moment
        last = next(iter(await requests.recent(database, id, 1)), None)
        if last and moment is Moment.ASIDE:
            return
        if last and last.status is None:
            await self._end_one_request_changes(last)
        now = self._as_sent()
        if last and moment is Moment.REST:
            last = structs.replace(last, shown=now.shown, compacted=now.compacted)
        async with database.transaction() as writer:
            if last:
                await requests.amend(writer, id, structs.replace(last, status=HTTPStatus.OK))
            if last is None or moment is Moment.REQUEST:
                requests.note(writer, id, secrets.token_hex(8), now)
        if moment is Moment.REST:
            await search.index_some(database)

    def _as_sent(self) -> Sent:
        given, view = self._given, self.view()
        return Sent(
            at=time.time(),
            effect=Effect.NATIVE,
            model=given.model,
            session=given.name,
            shown=view.shown_spans,
            compacted=view.compacted,
            status=None if given.moment is Moment.REQUEST else HTTPStatus.OK,
            host_tokens=tokens.of_messages(self._context),
            sent_tokens=tokens.of_messages(self.projection().messages),
        )

    async def _end_one_request_changes(self, request: Sent) -> None:
        """End the edits that were for one request, once that has an answer. It may be retried."""
        later = self._path[request.shown[-1][1] if request.shown else 0 :]
        if any(node.message.role is Role.ASSISTANT and node.message.blocks for node in later):
            for edit in still_standing(self.view().log):
                if edit.once and edit.made_at <= request.at:
                    self.conversation.add_edit(expiry(edit))
                    await self._repository.save(self._cached)


def _sums_up_what_stayed(view: ConversationView, summary: Node) -> bool:
    """Whether a host's summary was written after every clear, from blocks that these had left."""
    conversation = view.conversation
    earlier = [edit for edit in view.log if conversation.nodes[edit.origin].depth < summary.depth]
    held = conversation.state(earlier).edits
    if any(isinstance(edit.changes[0], Cut) and edit not in held for edit in view.state.edits):
        return False
    compacted = (node for node in view.path[: view.state.cut] if node.depth not in view.shown)
    blocks = (b for node in compacted if view.state.singles_out(node) for b in view.blocks(node))
    return any(not block.removed and block.kind is not Kind.STANDING for block in blocks)


def _grow(conversation: Conversation, messages: Sequence[Message]) -> list[Node]:
    path: list[Node] = []
    for message in messages:
        path.append(conversation.add(path[-1] if path else None, message))
    return path


def _with_deleted(messages: Sequence[Message], known: Conversation) -> list[Message]:
    """Put back those that the host deleted from among them, or the edits below would end."""
    before = [node.message for node in known.head.path()] if known.head else []
    depths = {message.fingerprint: depth for depth, message in enumerate(before)}
    whole: list[Message] = []
    for position, message in enumerate(messages):
        depth = depths.get(message.fingerprint, -1)
        if depth < len(whole):
            return [*whole, *messages[position:]]
        whole += [*before[len(whole) : depth], message]
    return whole


def _inherit(parent: Conversation, fork: Conversation, path: list[Node], forked_at: float) -> None:
    """Copy the edits that held at the fork. They fit, since equal histories have equal node ids."""
    shared = [parent.nodes[node.id] for node in path if node.id in parent.nodes]
    log = [e for e in ConversationView.of(parent, shared).entries if e.made_at <= forked_at]
    for edit in log:
        _grow(fork, [node.message for node in parent.nodes[edit.origin].path()])
    for edit in log:
        # After a write that failed, the copy is still waiting to be saved.
        if (copy := forks.copy_of(edit, fork.id)).id not in fork.edits:
            fork.add_edit(copy)


def _in_order(nodes: Sequence[Node | None]) -> list[Node | None]:
    """A summary is written after the messages that it is sent before. It counts as lying there."""
    ordered: list[Node | None] = []
    below: Node | None = None
    for node in reversed(nodes):
        if node and below and node.depth >= below.depth:
            node = replace(node, depth=below.depth - 1)
        below = node or below
        ordered.append(node)
    return ordered[::-1]
