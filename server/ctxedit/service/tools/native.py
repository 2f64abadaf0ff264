"""A session of a host with a native adapter, kept as an ordinary conversation.

The adapter shows the session's whole active branch, so nothing has to be recognised. Each session
is a conversation of its own, and a fork starts with a copy of the edits that held when it was
made. Every edit hangs on a message, as those from the editor do, and so follows the branch.
"""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from http import HTTPStatus

from msgspec import structs

from ctxedit.core import forks, references, tokens
from ctxedit.core.conversation import Node
from ctxedit.core.edits import Actor, Edit, still_standing
from ctxedit.core.markers import Receipt
from ctxedit.core.messages import Kind, Message, Role, digest
from ctxedit.core.projection import project
from ctxedit.core.seams import Projection
from ctxedit.service import plans, typed
from ctxedit.service.chat import Chat
from ctxedit.service.library import Library
from ctxedit.service.memory import Tracked
from ctxedit.service.results import Effect, Refusal, Result, new_receipt
from ctxedit.service.tools.seat import Seat
from ctxedit.store import conversations, requests, search
from ctxedit.store.requests import Sent

_HINT = "Type /clear or /ctx undo, or /ctx to see and edit it all."


class Moment(StrEnum):
    """When a branch is shown."""

    # The chat is about to be sent to the model.
    REQUEST = "request"
    # No reply is on its way.
    REST = "rest"
    # Neither is known: a tool call, a command or a side request.
    ASIDE = "aside"


@dataclass(frozen=True)
class Branch:
    session: str
    # All that was said, in order, compacted or not.
    history: Sequence[Message]
    # What the host would send without ctxedit: some of those, perhaps shortened.
    context: Sequence[Message]
    forked_from: str = ""
    started_at: float = 0
    moment: Moment = Moment.ASIDE
    model: str = ""


def conversation_of(session: str) -> str:
    return f"{digest(session):016x}"[-12:]


async def record(library: Library, branch: Branch) -> "Native | None":
    """Bring the store up to date with a branch. None if nothing has been said on it."""
    conversation = await library.load(conversation_of(branch.session))
    # Only what was read back from the store counts, so a failed first write is done again in full.
    tracked = library.tracking(conversation)
    is_new = not tracked.cursor.node
    messages = [message for message in branch.history if message.numbered]
    path = _grow(tracked, messages)
    # Merely opening a purged chat must not store its text again.
    if branch.moment is Moment.REQUEST:
        tracked.revive(messages, path)
    if not path:
        return None
    if tracked.unsaved.nodes or conversation.head is not path[-1]:
        inherited = await _inherit(library, tracked, branch, path) if is_new else []
        conversation.move_head(path[-1], branch.session)
        conversation.note_use(time.time())
        async with library.saving(tracked) as writer:
            for edit in inherited:
                await conversations.append(writer, conversation, edit)
        await library.load(conversation.id)
    recorded = Native(library, tracked, branch, path)
    await recorded.note_request()
    return recorded


class Native:
    """A recorded branch."""

    def __init__(
        self, library: Library, tracked: Tracked, branch: Branch, path: list[Node]
    ) -> None:
        self.library = library
        self.conversation = tracked.conversation
        self._tracked = tracked
        self._branch = branch
        self._path = path
        by_fingerprint = {node.message.fingerprint: node for node in path}
        self._nodes = [by_fingerprint.get(message.fingerprint) for message in branch.context]

    def chat(self, stop: int | None = None) -> Chat:
        """The messages from `stop` on count as the reply in progress."""
        path = self._path[:stop]
        return Chat(
            self.conversation,
            path,
            {node.depth for node in self._nodes if node},
            self._branch.session,
            reply=[node.message for node in self._path[len(path) :]],
            compacted=any(Kind.SUMMARY in message.kinds for message in self._branch.context),
        )

    def projection(self) -> Projection:
        chat = self.chat()
        # The /clear command is no message, so until the next one the latest prompt is cleared too.
        is_current = chat.prompt is not None and chat.prompt.depth >= chat.outcome.cut
        keep_prompt = is_current and self._branch.moment is Moment.REQUEST
        nodes = _in_order(self._nodes)
        return project(self._branch.context, nodes, chat.outcome, keep_prompt=keep_prompt)

    def seat(self, call_id: str) -> Seat:
        """For a call in the model's latest reply."""
        replies = (node.depth for node in self._path[::-1] if node.message.role is Role.ASSISTANT)
        return _NativeSeat(self, self.chat(next(replies, None) or None), call_id)

    async def command(self, name: str) -> str:
        """The user's own `clear`, `undo` or `context`, given between turns."""
        chat = self.chat()
        if name == "context":
            return f"{typed.overview(chat, Effect.NATIVE)}\n{_HINT}"
        try:
            if name == "undo":
                plan = plans.undo(chat, plans.undoable(chat))
            else:
                plan = plans.cut(chat, len(chat.path), mending=True)
            if plan.changes:
                receipt = new_receipt(Receipt.CHANGE)
                await self.append(plan.edit(chat, receipt, Actor.USER, chat.path[-1]))
        except Refusal as refusal:
            return f"ctxedit: {refusal.result().message}"
        return f"ctxedit: {plans.report(plan, Effect.NATIVE)}"

    async def note_request(self) -> None:
        """Tell the editor what the host sends, and whether a reply is on its way."""
        database, id, moment = self.library.database, self.conversation.id, self._branch.moment
        last = next(iter(await requests.recent(database, id, 1)), None)
        if last and moment is Moment.ASIDE:
            return
        if last and last.status is None:
            await self._end_one_request_changes(last)
        now = self._as_sent()
        async with database.transaction() as writer:
            if last and moment is Moment.REST:
                now = structs.replace(last, shown=now.shown, compacted=now.compacted)
            if last:
                ended = structs.replace(
                    now if moment is Moment.REST else last, status=HTTPStatus.OK
                )
                await requests.amend(writer, id, ended)
            if last is None or moment is Moment.REQUEST:
                await requests.note(writer, id, secrets.token_hex(8), now)
        if moment is Moment.REST:
            await search.index_some(database)

    def _as_sent(self) -> Sent:
        branch, chat = self._branch, self.chat()
        return Sent(
            at=time.time(),
            effect=Effect.NATIVE,
            model=branch.model,
            session=branch.session,
            shown=references.spans(chat.shown),
            compacted=chat.compacted,
            status=None if branch.moment is Moment.REQUEST else HTTPStatus.OK,
            host_tokens=tokens.of_messages(branch.context),
            sent_tokens=tokens.of_messages(self.projection().messages),
        )

    async def _end_one_request_changes(self, request: Sent) -> None:
        """Only once it was answered: the host may send a failed request again."""
        later = self._path[request.shown[-1][1] if request.shown else 0 :]
        if any(node.message.role is Role.ASSISTANT and node.message.blocks for node in later):
            for edit in still_standing(self.chat().log):
                if edit.once and edit.made_at <= request.at:
                    await self.append(plans.expiry(edit))

    async def append(self, edit: Edit) -> None:
        async with self.library.saving(self._tracked) as writer:
            await conversations.append(writer, self.conversation, edit)
        await self.library.load(self.conversation.id)


class _NativeSeat(Seat):
    effect = Effect.NATIVE
    is_stored = True

    def __init__(self, native: Native, chat: Chat, call_id: str) -> None:
        self._native = native
        self.call_id = call_id
        self.chat = chat

    async def commit(self, receipt: str, edit: Edit | None) -> Result | None:
        if edit:
            # Not on the prompt: going back to an earlier step of this turn must lift it.
            await self._native.append(structs.replace(edit, anchor=edit.origin))
        return None

    async def scores(self, terms: list[str]) -> Mapping[int, float]:
        return await search.ranked(self._native.library.database, self.chat.conversation.id, terms)


def _grow(tracked: Tracked, messages: Sequence[Message]) -> list[Node]:
    path: list[Node] = []
    for message in messages:
        parent = path[-1] if path else None
        node = tracked.conversation.child(parent, message)
        if node is None:
            node = tracked.conversation.add(parent, message)
            tracked.unsaved.nodes[node.id] = node
        path.append(node)
    return path


async def _inherit(
    library: Library, tracked: Tracked, branch: Branch, path: list[Node]
) -> list[Edit]:
    """Copies of the parent's edits. They fit, since equal histories have equal node ids."""
    if not branch.forked_from:
        return []
    parent = await library.load(conversation_of(branch.forked_from))
    shared = [parent.nodes[node.id] for node in path if node.id in parent.nodes]
    log = [edit for edit in parent.entries_on(shared, "") if edit.made_at <= branch.started_at]

    for edit in log:
        _grow(tracked, [node.message for node in parent.nodes[edit.origin].path()])
    return [forks.copy_of(edit, tracked.conversation.id) for edit in log]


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
