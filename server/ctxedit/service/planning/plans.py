"""A change that has been worked out, and not yet made."""

import time
from dataclasses import dataclass, field

from ctxedit.core import references
from ctxedit.core.edits import (
    EVERY,
    ORIGINAL,
    Actor,
    Change,
    Drop,
    Edit,
    EveryBranch,
    Fork,
    Switch,
    Undo,
)
from ctxedit.core.nodes import Node, shared_length
from ctxedit.core.tokens import Scale
from ctxedit.phrases import Phrase
from ctxedit.service.blocks import BlockRef, depths_of, in_order
from ctxedit.service.policy import Policy
from ctxedit.service.results import Effect, Reason, Refusal
from ctxedit.service.view import ConversationView


@dataclass
class Plan:
    """The changes that a command comes to, with all that a preview or a report says of them."""

    # Empty when things are as asked already.
    changes: tuple[Change, ...]
    # Neither quotes the chat, since both outlive the text that they are about.
    label: str
    remarks: list[str] = field(default_factory=list)
    # The blocks that the model would stop receiving as they are.
    blocks: list[BlockRef] = field(default_factory=list)
    # The planner's estimate, until `execute` puts the backend's figure here. The edit stores that,
    # so a preview, a report and the history all give the same one.
    saved_tokens: int = 0
    # The blocks that it would receive as they were written again.
    returning: list[BlockRef] = field(default_factory=list)
    queued: bool = False
    # Messages that a clear takes whole. There may be thousands, so `blocks` leaves them out.
    whole: list[Node] = field(default_factory=list)
    # The depth of the first message that a switch of branches changes.
    differs_from: int | None = None

    def all_blocks(self, view: ConversationView) -> list[BlockRef]:
        """`blocks`, with those of the messages that it takes whole, in order."""
        return in_order([*(b for node in self.whole for b in view.blocks(node)), *self.blocks])

    def estimated_saving(self, scale: Scale) -> int:
        """In the provider's tokens, from the blocks that it names. Quicker than measuring."""
        # The planner of an undo gives back the stored figure, which has been scaled.
        is_undo = self.changes and isinstance(self.changes[0], Undo)
        return self.saved_tokens if is_undo else scale.part(self.saved_tokens)

    def branch(self, view: ConversationView) -> str | EveryBranch:
        """The branch that its entry belongs to."""
        match self.changes:
            case [] | [Fork() | Switch() | Drop(), *_]:
                return EVERY
            case [Undo(id)] if (old := view.conversation.edits.get(id)) and old.branch == EVERY:
                return EVERY
        if view.branches.active == ORIGINAL:
            raise Refusal(Reason.PROTECTED, Phrase("refusal.original"))
        return view.branches.active

    def anchor(self, view: ConversationView, policy: Policy) -> Node:
        """The message that the edit hangs on: it ends when the host rewinds past that.

        It is the message that asked. Where none did, it is as early as it can be without reaching
        a fork, so that no rewind lifts the edit.
        """
        conversation, path = view.conversation, view.path
        if policy.in_chat:
            # Without the gateway no receipt marks the step that made the call, so the anchor does.
            return view.prompt if view.exchange and view.prompt else path[-1]
        if isinstance(first := self.changes[0], Undo):
            return conversation.nodes[conversation.edits[first.edit].anchor]
        if self.queued:
            return view.prompt or path[0]
        forks = (head for session, head in conversation.heads.items() if session != view.session)
        shared = max((shared_length(path, head) for head in forks), default=0)
        return path[min(shared, len(path) - 1)]

    def edit(self, view: ConversationView, policy: Policy, id: str, actor: Actor) -> Edit:
        return Edit(
            id=id,
            changes=self.changes,
            actor=actor,
            anchor=self.anchor(view, policy).id,
            origin=view.path[-1].id,
            label=str(self.label),
            label_data=self.label.data if isinstance(self.label, Phrase) else None,
            made_at=time.time(),
            took=references.spans(depths_of(self.blocks) | {node.depth for node in self.whole}),
            saved_tokens=self.saved_tokens,
            exchange=view.exchange,
            session=view.session,
            queued=self.queued,
            after_queued=not view.busy and any(edit.queued for edit in view.log),
            branch=self.branch(view),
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
        kept if plan.blocks or plan.whole else "",
    ]
    return " ".join(filter(None, sentences))
