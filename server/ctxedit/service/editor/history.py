"""The changes so far, and which of them undo and redo would take."""

from collections.abc import Sequence

from msgspec import Struct

from ctxedit.core import edits
from ctxedit.core.edits import Actor, Edit
from ctxedit.phrases import Phrase
from ctxedit.service import plans
from ctxedit.service.chat import Chat
from ctxedit.service.plans import Plan
from ctxedit.service.results import Reason, Refusal


class Entry(Struct, frozen=True):
    """A line of the history."""

    id: str
    label: str
    actor: Actor
    # Where it was asked for: chat or editor.
    place: str
    made_at: float
    saved_tokens: int
    # in force, queued, next request only, undone, or undo.
    state: str


def log_of(chat: Chat) -> list[Edit]:
    """The active branch's log, with what is still queued."""
    return edits.on_active_branch(chat.conversation.entries_on(chat.path, chat.session))


def entries(chat: Chat, log: Sequence[Edit]) -> list[Entry]:
    """Newest first."""
    undone, due = edits.undone_in(log), {edit.id for edit in chat.log}

    def state(edit: Edit) -> str:
        if edit.is_undo or edit.id in undone:
            return "undo" if edit.is_undo else "undone"
        if edit.id not in due:
            return "queued"
        return "next request only" if edit.once else "in force"

    return [
        Entry(e.id, e.phrase, e.actor, _place(e), e.made_at, e.saved_tokens, state(e))
        for e in reversed(log)
    ]


def redoable(log: Sequence[Edit]) -> Edit | None:
    """The latest undo that still holds, unless a new change has come since."""
    undone, undos = edits.undone_in(log), {edit.id for edit in log if edit.is_undo}
    for edit in reversed(log):
        if not edit.is_undo:
            break
        is_redo = any(isinstance(c, edits.Undo) and c.edit in undos for c in edit.changes)
        if edit.id not in undone and not is_redo and not edit.once:
            return edit
    return None


def undo(chat: Chat, id: str) -> Plan:
    standing = [edit for edit in edits.still_standing(log_of(chat)) if id in ("", edit.id)]
    if not standing:
        cause = Phrase("refusal.noSuchChange") if id else Phrase("refusal.noUndo")
        raise Refusal(Reason.NOTHING_TO_UNDO, cause)
    return plans.undo(chat, standing[-1])


def redo(chat: Chat) -> Plan:
    last = redoable(log_of(chat))
    if last is None:
        raise Refusal(Reason.NOTHING_TO_UNDO, Phrase("refusal.noRedo"))
    [undone] = (change.edit for change in last.changes if isinstance(change, edits.Undo))
    label = Phrase("did.redo", change=chat.conversation.edits[undone].phrase)
    return Plan((edits.Undo(last.id),), label, [], [], -last.saved_tokens)


def _place(edit: Edit) -> str:
    return "chat" if edit.exchange or edit.call_id else "editor"
