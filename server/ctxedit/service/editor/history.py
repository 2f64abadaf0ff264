"""The changes so far, as the editor lists them."""

from msgspec import Struct

from ctxedit.core import edits
from ctxedit.core.edits import Actor, Edit
from ctxedit.service.view import ConversationView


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


def entries(view: ConversationView) -> list[Entry]:
    """Those of the active branch, newest first."""
    log = edits.on_active_branch(view.entries)
    undone, due = edits.undone_in(log), {edit.id for edit in view.log}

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


def _place(edit: Edit) -> str:
    return "chat" if edit.exchange or edit.call_id else "editor"
