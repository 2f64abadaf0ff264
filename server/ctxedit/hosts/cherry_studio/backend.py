"""Which topic a call from Cherry Studio belongs to, and how a clear takes effect there.

The app names no topic, so it must be one in which a reply is being written, and for a clear the one
whose newest user message is the request. A clear is the app's own divider, put above the message
that asked: one below it would cut off that message and its answer too. The app has nothing for an
exclude or an edit, so those are soft.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
import platformdirs

from ctxedit import guard
from ctxedit.core import references
from ctxedit.core.edits import Actor, Cut, Edit, Undo
from ctxedit.core.messages import Kind
from ctxedit.hosts.cherry_studio import HOST, CherryError, places
from ctxedit.hosts.cherry_studio.dividers import add_divider, remove_divider
from ctxedit.hosts.cherry_studio.topics import (
    PendingTurn,
    Row,
    is_agent_at_work,
    messages_of,
    turns,
)
from ctxedit.hosts.transcripts import Transcript
from ctxedit.phrases import Phrase
from ctxedit.service.backends import soft
from ctxedit.service.backends.base import Backend, Done
from ctxedit.service.backends.soft import Soft
from ctxedit.service.caller import Caller
from ctxedit.service.results import Effect, Reason, Refusal, Result, Status, stamped
from ctxedit.service.tools import arguments
from ctxedit.service.tools.arguments import Arguments
from ctxedit.service.tools.transcript import chat_of
from ctxedit.service.view import ConversationView

_CLEARED = Phrase("did.clear")
_ALWAYS_SOFT = (
    arguments.ExcludeRange,
    arguments.EditMessage,
    arguments.RestoreRange,
    arguments.PinRange,
)


@dataclass
class _Topic:
    turn: PendingTurn
    view: ConversationView
    # The row that each message is from.
    rows: list[Row]


class Finder:
    def __init__(self) -> None:
        # The user's messages for which a divider was taken out. Each model that answers one, and
        # each regenerated answer, calls undo anew but means the same undo.
        self._undone_for: set[str] = set()

    async def __call__(self, call: Arguments, caller: Caller) -> Backend | None:
        if caller.client != HOST.client:
            return None
        try:
            topic = await anyio.to_thread.run_sync(_find, call)
        except (CherryError, Refusal):
            if isinstance(call, _ALWAYS_SOFT):
                return None
            raise
        if topic is None:
            return None
        is_undo = isinstance(call, arguments.UndoLatest)
        # A divider takes all that is above it.
        keeps = isinstance(call, arguments.ClearConversation) and bool(call.keep or call.summary)
        if keeps or isinstance(call, _ALWAYS_SOFT) or (is_undo and _has_newer_soft_change(topic)):
            return Soft(topic.view)
        if is_undo:
            _require_our_divider(topic)
        return _Dividers(topic, self._undone_for)


class _Dividers(Backend):
    """Clears and undoes by adding and removing the app's own divider."""

    def __init__(self, topic: _Topic, undone_for: set[str]) -> None:
        super().__init__(topic.view, Effect.NATIVE)
        self._topic, self._undone_for = topic, undone_for

    async def commit(self, receipt: str, edit: Edit | None) -> None:
        match edit and edit.changes[0]:
            case Cut(depth):
                await self._clear(depth)
            case Undo(divider):
                await self._undo(divider)

    def result(self, done: Done, caller: Caller) -> Result:
        plan = done.plan
        match plan.changes:
            case [Cut(), *_]:
                what = (
                    f"{plan.label} with Cherry Studio's own divider, above the message that asked."
                    " It holds from the user's next message: the app still sends the earlier"
                    " messages for the rest of this answer, so disregard them until then. After"
                    f" that, up to about {plan.saved_tokens:,} fewer tokens a request (estimate)."
                    " The originals stay in the app, and undo brings them back."
                )
            case [Undo()]:
                what = (
                    "took ctxedit's divider out of this topic. It holds from the user's next"
                    " message: you do not receive the earlier messages until then."
                )
            case _:
                return super().result(done, caller)
        message = (
            f"Done (native): {what} Tell the user from when it holds, and that the app may show"
            " the change only once it reloads the topic. Carry on with anything else they asked."
        )
        return Result(Status.APPLIED, stamped(message, done.receipt), Effect.NATIVE)

    async def _clear(self, depth: int) -> None:
        topic = self._topic
        if any(row.is_summarised for row in topic.rows[depth:]):
            raise Refusal(
                Reason.COMPACTED,
                "Cherry Studio has since put the message that asked into a summary, which a divider"
                " above it would leave in place. The user can ask for the clear again.",
            )
        await anyio.to_thread.run_sync(add_divider, topic.turn.database, topic.rows[depth].id)

    async def _undo(self, divider: str) -> None:
        topic = self._topic
        asking = topic.rows[(self.view.prompt or self.view.path[-1]).depth].id
        if asking in self._undone_for:
            raise Refusal(
                Reason.NOTHING_TO_UNDO,
                "A clear has already been undone for this message. To undo the one before it, the"
                " user can ask again in a new message.",
            )
        self._undone_for.add(asking)
        try:
            await anyio.to_thread.run_sync(remove_divider, topic.turn.database, divider)
        except CherryError:
            self._undone_for.discard(asking)
            raise


def _find(call: Arguments) -> _Topic | None:
    """None if the chat is not a topic: a temporary one, an agent's, or one of version 1."""
    default = platformdirs.user_config_path(places.FOLDER, appauthor=False, roaming=True)
    databases = places.databases(default, Path.home(), os.environ)
    topics = [topic for path in databases for topic in map(_topic_of, turns(path)) if topic]
    if not topics:
        return None
    if isinstance(call, arguments.ClearConversation):
        topics = _asking(topics, call.request)
    elif any(map(is_agent_at_work, databases)):
        raise _ambiguous()
    if len(topics) > 1:
        raise _ambiguous()
    return topics[0]


def _asking(topics: list[_Topic], request: str) -> list[_Topic]:
    """The topics whose newest user message is the request.

    Failing that, the message before it: the model may quote that after a yes, and does not know of
    one that the user sent while it was answering. The guard reads the newest all the same.
    """
    if newest := [topic for topic in topics if guard.supplies(topic.view.words, request)]:
        return newest
    if earlier := [topic for topic in topics if guard.supplies(_words_before(topic.view), request)]:
        return earlier
    raise Refusal(
        Reason.UNIDENTIFIED_CHAT,
        "No topic that Cherry Studio is answering has `request` as its newest user message. Call"
        " again with the user's latest message, word for word. If it was, this chat is not a saved"
        " topic, and the user can start a new one.",
    )


def _words_before(view: ConversationView) -> str:
    before = view.prompt_before(view.prompt.depth) if view.prompt else None
    return view.words_of(before) if before else ""


def _ambiguous() -> Refusal:
    return Refusal(
        Reason.UNIDENTIFIED_CHAT,
        "Cherry Studio is answering in several chats that could be this one, and ctxedit does not"
        " guess. The user can ask again once the others have finished.",
    )


def _topic_of(turn: PendingTurn) -> _Topic | None:
    transcript, rows, dividers = Transcript(), list[Row](), {}
    # For each divider, its depth and the messages that the app sent until then.
    took, start = {}, 0
    for row in turn.rows:
        if row.is_divider:
            dividers[row.id], took[row.id] = len(rows), references.spans(range(start, len(rows)))
            start = len(rows)
            continue
        for message in messages_of(row):
            transcript.add(message)
        rows += [row] * (len(transcript.messages) - len(rows))
        if row.is_summarised:
            start, transcript.dropped = len(rows), set(range(len(rows)))
    if not transcript.has_latest_words:
        return None
    view = chat_of(turn.topic, transcript)
    clears = []
    for id, depth in dividers.items():
        anchor = view.path[min(depth, len(view.path) - 1)].id
        clear = Edit(
            id=id,
            changes=(Cut(depth),),
            actor=Actor.USER,
            anchor=anchor,
            origin=anchor,
            label=str(_CLEARED),
            label_data=_CLEARED.data,
            made_at=0,
            took=took[id],
        )
        clears.append(clear)
    view.conversation.load(clears)
    return _Topic(turn, replace(view, entries=clears), rows)


def _has_newer_soft_change(topic: _Topic) -> bool:
    view = topic.view
    results = (
        block.text
        for node in view.path[view.state.cut :]
        for block in view.blocks(node)
        if block.kind is Kind.RESULT and (node.depth, block.index) in view.ours
    )
    return soft.any_standing(results)


def _require_our_divider(topic: _Topic) -> None:
    last = next((row for row in reversed(topic.turn.rows) if row.is_divider), None)
    if last and not last.is_ours:
        raise Refusal(
            Reason.NOTHING_TO_UNDO,
            "The latest divider in this topic was not written by ctxedit, so it stays. The user"
            " can remove it in Cherry Studio.",
        )
