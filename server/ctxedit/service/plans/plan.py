"""A change that has been worked out, and not yet made."""

import time
from dataclasses import dataclass, field

from ctxedit.core import references
from ctxedit.core.conversation import Node
from ctxedit.core.edits import (
    EVERY,
    ORIGINAL,
    Actor,
    Change,
    Drop,
    Edit,
    Fork,
    Switch,
    Undo,
)
from ctxedit.phrases import Phrase
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.plans.spots import (
    depths_of,
)
from ctxedit.service.results import Effect, Reason, Refusal


@dataclass
class Plan:
    # Empty when things are as asked already.
    changes: tuple[Change, ...]
    # Neither quotes the chat, since both outlive the text that they are about.
    label: str
    remarks: list[str] = field(default_factory=list)
    # The blocks that the model would stop receiving as they are.
    spots: list[Spot] = field(default_factory=list)
    saved_tokens: int = 0
    # The blocks that it would receive as they were written again.
    returning: list[Spot] = field(default_factory=list)
    queued: bool = False
    # Messages that a clear takes whole. There may be thousands, so `spots` leaves them out.
    whole: list[Node] = field(default_factory=list)
    # The depth of the first message that a switch of branches changes.
    differs_from: int | None = None

    def branch(self, chat: Chat) -> str:
        """The branch that its entry belongs to."""
        match self.changes:
            case [] | [Fork() | Switch() | Drop(), *_]:
                return EVERY
            case [Undo(id)] if (old := chat.conversation.edits.get(id)) and old.branch == EVERY:
                return EVERY
        if chat.branches.active == ORIGINAL:
            raise Refusal(Reason.PROTECTED, Phrase("refusal.original"))
        return chat.branches.active

    def edit(self, chat: Chat, id: str, actor: Actor, anchor: Node, call_id: str = "") -> Edit:
        return Edit(
            id=id,
            changes=self.changes,
            actor=actor,
            anchor=anchor.id,
            origin=chat.path[-1].id,
            label=str(self.label),
            label_data=self.label.data if isinstance(self.label, Phrase) else None,
            made_at=time.time(),
            took=references.spans(depths_of(self.spots, self.whole)),
            saved_tokens=self.saved_tokens,
            exchange=chat.exchange,
            session=chat.session,
            call_id=call_id,
            queued=self.queued,
            branch=self.branch(chat),
        )


def require_editable(chat: Chat) -> None:
    if chat.remote_history:
        raise Refusal(
            Reason.SERVER_SIDE_HISTORY, Phrase("refusal.remote", field=chat.remote_history)
        )


def saving(saved: int) -> str:
    """A sentence, or nothing if the size stays the same."""
    way, unit = "fewer" if saved > 0 else "more", "token" if abs(saved) == 1 else "tokens"
    return f"About {abs(saved):,} {way} {unit} a request (estimate)." if saved else ""


def report(plan: Plan, effect: Effect) -> str:
    """What was done, for the model and the user."""
    kept = "The originals stay in the app and in ctxedit, and undo brings them back."
    sentences = [
        f"Done ({effect}): {plan.label}.",
        *plan.remarks,
        saving(plan.saved_tokens),
        kept if plan.spots or plan.whole else "",
    ]
    return " ".join(filter(None, sentences))
