"""One conversation as the editor shows it at one moment. Nothing here changes anything."""

import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from ctxedit.core import edits, references
from ctxedit.core.conversation import Conversation, Node, is_on, turn_start
from ctxedit.core.edits import Target
from ctxedit.core.messages import Kind
from ctxedit.phrases import Phrase
from ctxedit.service import finding, plans
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.editor import actions, document, history, planning, previews, selecting, views
from ctxedit.service.editor.actions import Action
from ctxedit.service.editor.history import Entry
from ctxedit.service.editor.previews import Preview
from ctxedit.service.editor.views import BlockView, Match, Place
from ctxedit.service.plans import Plan
from ctxedit.service.results import Effect, Reason, Refusal
from ctxedit.store.requests import Sent

# A reply that has not ended by now belongs to a gateway that was killed.
_LONGEST_REPLY_SECONDS = 3600


class Workspace:
    """The path to `head`, by default the conversation's newest, whose last request was `last`."""

    def __init__(
        self,
        conversation: Conversation,
        title: str,
        last: Sent,
        hidden: frozenset[Target],
        head: Node | None = None,
    ) -> None:
        head = head or conversation.head
        assert head is not None
        self.id = conversation.id
        self.title = title
        self.last = last
        self.hidden = hidden
        self.effect = Effect(last.effect)
        path = head.path()
        # The reply to the last request is not in it, but will be in the next.
        replied = range(last.shown[-1][1] if last.shown else 0, len(path))
        self.chat = Chat(
            conversation,
            path,
            references.depths_in(last.shown).union(replied),
            last.session,
            compacted=last.compacted,
            remote_history=last.remote_history,
        )
        # The conversation is shared and moves on, so what is in force is worked out now.
        self._log = history.log_of(self.chat)
        self._edit_count = len(conversation.edits)
        _ = self.chat.outcome
        self.version = f"{self._edit_count}-{path[-1].id}"
        streaming = last.status is None and time.time() - last.at < _LONGEST_REPLY_SECONDS
        self.busy = streaming or Kind.CALL in path[-1].message.kinds

    def __len__(self) -> int:
        """The number of messages."""
        return len(self.chat.path)

    def blocks(self, start: int = 0, stop: int | None = None) -> list[BlockView]:
        """The blocks of a slice of the messages, which are counted from 0 here."""
        chat = self.chat
        return [self._view(spot) for node in chat.path[start:stop] for spot in chat.spots(node)]

    def blocks_of(self, refs: Iterable[str]) -> list[BlockView]:
        return [self._view(spot) for spot in selecting.spots_of(self.chat, refs)]

    def block(self, ref: str) -> BlockView:
        return self._view(selecting.spots_of(self.chat, [ref])[0])

    def editable(self, ref: str) -> BlockView:
        """The one block that a reference names and whose text can be changed."""
        texts = selecting.texts_of(self.chat, ref)
        if len(texts) > 1:
            names = ", ".join(spot.ref for spot in texts[:10])
            message = f"{ref} has several texts. Name one: {names}."
            raise Refusal(Reason.AMBIGUOUS_REFERENCE, message)
        return self._view(texts[0])

    def places(self) -> list[Place]:
        marked = {target.node for target in self.hidden}
        hidden = {
            (node.depth, spot.index)
            for node in self.chat.path
            if node.id in marked
            for spot in self.chat.spots(node)
            if spot.target in self.hidden
        }
        return [
            Place((node.depth + 1, index), turn, block.kind, (node.depth, index) in hidden)
            for node, turn in zip(self.chat.path, self._turns, strict=True)
            for index, block in enumerate(node.message.blocks)
        ]

    def continues(self, earlier: "Workspace") -> bool:
        """Whether each reference of an earlier view still names the same message."""
        return is_on(self.chat.path, earlier.chat.path[-1])

    def history(self) -> list[Entry]:
        """Newest first."""
        return history.entries(self.chat, self._log)

    @property
    def can_undo(self) -> bool:
        return bool(edits.still_standing(self._log))

    @property
    def can_redo(self) -> bool:
        return history.redoable(self._log) is not None

    def document(self) -> str:
        return document.write(self.chat)

    def preview(self, action: Action) -> Preview:
        return previews.describe(self.chat, self.plan(action), self.effect)

    def plan(self, action: Action) -> Plan:
        plans.require_editable(self.chat)
        plan = planning.plan(self.chat, action, busy=self.busy)
        # A preview is refused where the change would be.
        plan.branch(self.chat)
        return plan

    def matches(
        self, terms: list[str], kinds: Sequence[finding.Filter], scores: Mapping[int, float]
    ) -> list[Match]:
        scope = finding.Scope(self.chat, self.chat.path, finding.kinds_of(kinds), removed_too=True)
        return [
            Match(
                spot.ref,
                spot.node.depth + 1,
                spot.block.kind,
                views.status_of(self.chat, spot, busy=self.busy),
                finding.snippet(spot, text, terms),
                spot.cleared,
            )
            for spot, text in (finding.matches(scope, terms, scores) if terms else [])
        ]

    def holding(self, terms: list[str], kinds: Sequence[finding.Filter]) -> list[str]:
        """The references of the blocks that hold the terms as typed. Quick enough for each key."""
        wanted, found = finding.kinds_of(kinds), self.searchable if terms else []
        for term in terms:
            found = [entry for entry in found if term in entry[2]]
        return [ref for ref, kind, _ in found if kind in wanted]

    @cached_property
    def searchable(self) -> list[tuple[str, Kind, str]]:
        scope = finding.Scope(self.chat, self.chat.path, finding.kinds_of(()), removed_too=True)
        return [
            (spot.ref, spot.block.kind, "\n".join([spot.block.name, *set(texts)]).casefold())
            for node in self.chat.path
            for spot, texts in scope.texts(node)
        ]

    def snippet(self, ref: str, terms: list[str]) -> str:
        spot = selecting.spots_of(self.chat, [ref])[0]
        return finding.snippet(spot, spot.text, terms)

    def targets(self, refs: Iterable[str] | None) -> frozenset[Target]:
        spots = selecting.spots_of(self.chat, [f"m1-m{len(self)}"] if refs is None else refs)
        return frozenset(spot.target for spot in spots)

    def require_fresh(self, version: str, action: Action) -> None:
        """A chat that has only grown still means the same by each reference.

        A clear counts turns, so for that it must not have gained one.
        """
        count, _, head = version.partition("-")
        seen = self.chat.conversation.nodes.get(int(head)) if head.isdecimal() else None
        holds = seen and is_on(self.chat.path, seen) and count == str(self._edit_count)
        is_clear = isinstance(action, actions.Clear)
        if not holds or (is_clear and seen and self._turns[seen.depth] != self._turns[-1]):
            raise _stale()

    def require_edit_count(self, count: int) -> None:
        if count != self._edit_count:
            raise _stale()

    @cached_property
    def _turns(self) -> list[int]:
        """For each message, the number of its turn."""
        starts = {turn_start(node) for node in self.chat.path if node.message.is_prompt}
        turns, turn = [], 0
        for depth in range(len(self)):
            turn += depth in starts
            turns.append(max(turn, 1))
        return turns

    def _view(self, spot: Spot) -> BlockView:
        hidden = bool(self.hidden) and spot.target in self.hidden
        turn = self._turns[spot.node.depth]
        return views.view_of(self.chat, spot, turn=turn, busy=self.busy, hidden=hidden)


def _stale() -> Refusal:
    return Refusal(Reason.STALE, Phrase("refusal.stale"))
