"""The changes so far, as the editor lists them."""

from msgspec import Struct

from ctxedit.core import edits
from ctxedit.core.edits import WHOLE, Actor, Edit, Replace, Target
from ctxedit.core.messages import Kind
from ctxedit.service import labels
from ctxedit.service.blocks import BlockRef
from ctxedit.service.view import ConversationView

_MOST_SUBJECTS = 3
# More than the widest row shows.
_EXCERPT = 200
# Of an edited text, so much is shown before the first character that differs.
_LEAD = 24


class Subject(Struct, frozen=True):
    """A block that a change was made to."""

    ref: str
    kind: Kind
    # For a call, the tool's name.
    name: str
    # As it reads with its rewording, whether or not it is sent.
    excerpt: str


class Subjects(Struct, frozen=True):
    first: list[Subject]
    more: int


class Entry(Struct, frozen=True):
    """A line of the history. It quotes nothing, so an export may hold it."""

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
        Entry(
            e.id,
            labels.of(view.conversation, e),
            e.actor,
            "chat" if e.exchange or e.call_id else "editor",
            e.made_at,
            e.saved_tokens,
            state(e),
        )
        for e in reversed(log)
    ]


def subjects(view: ConversationView) -> dict[str, Subjects]:
    """By an entry's id, the blocks that it changed. These quote removed text."""
    found: dict[str, Subjects] = {}
    wordings: dict[Target, str] = {}
    for edit in edits.on_active_branch(view.entries):
        match edit.changes[0]:
            case edits.Undo(id):
                found[edit.id] = found.get(id, Subjects([], 0))
            case edits.Cut() | edits.CutAtNextTurn():
                # Its label has the range. Its other changes are what it spared.
                found[edit.id] = Subjects([], 0)
            case _:
                written = {c.target: c.text for c in edit.changes if isinstance(c, Replace)}
                blocks = _blocks(view, edit)
                first = [
                    _subject(view, block, wordings.get(block.target), written.get(block.target))
                    for block in blocks[:_MOST_SUBJECTS]
                ]
                found[edit.id] = Subjects(first, len(blocks) - len(first))
                wordings |= written
    return found


def _blocks(view: ConversationView, edit: Edit) -> list[BlockRef]:
    targets = (target for change in edit.changes for target in labels.targets_of(change))
    return [
        block
        for target in targets
        for block in view.blocks(view.conversation.nodes[target.node])
        if block.target == target or (target.block == WHOLE and block.kind is not Kind.STANDING)
    ]


def _subject(
    view: ConversationView, block: BlockRef, before: str | None, written: str | None
) -> Subject:
    """For a change that wrote a text, the part of it that differs from the text before."""
    if block.node.message.purged:
        text = ""
    elif written is None:
        rewording = view.state.rewordings.get(block.target)
        text = rewording.text_of(block.original) if rewording else block.original.text
    else:
        pairs = enumerate(zip(before or block.original.text, written, strict=False))
        same = next((index for index, (old, new) in pairs if old != new), 0)
        text = f"…{written[same - _LEAD :]}" if same > 2 * _LEAD else written
    excerpt = " ".join(text[: 4 * _EXCERPT].split())[:_EXCERPT]
    return Subject(block.ref, block.kind, block.tool, excerpt)
