"""An edit's label as a phrase that a UI can translate, also where it was stored as English alone.

Older versions stored no phrase. It is made again from the edit's changes, and used only if it
reads exactly as the stored label does.
"""

from collections.abc import Iterator

from ctxedit.core import edits, references
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import MAIN, ORIGINAL, Change, Edit, Target
from ctxedit.phrases import Phrase

_WITH_REFS = ("exclude", "summarise", "edit", "restore", "pin", "unpin", "clearRefs")


def of(conversation: Conversation, edit: Edit) -> str:
    # A new undo may quote an old label.
    if edit.label_data and not edit.is_undo:
        return edit.phrase
    return next((p for p in _candidates(conversation, edit) if p == edit.label), edit.phrase)


def targets_of(change: Change) -> tuple[Target, ...]:
    match change:
        case edits.Replace(target):
            return (target,)
        case edits.Exclude(targets) | edits.Restore(targets) | edits.Pin(targets):
            return targets
    return ()


def _candidates(conversation: Conversation, edit: Edit) -> Iterator[Phrase]:
    match edit.changes[0]:
        case edits.Undo(id) if undone := conversation.edits.get(id):
            if isinstance(first := undone.changes[0], edits.Undo):
                undone = conversation.edits.get(first.edit, undone)
            change = of(conversation, undone)
            yield from (Phrase(f"did.{id}", change=change) for id in ("undo", "redo", "expire"))
        case edits.Fork(_, name, key):
            base = _branch_name(conversation, key)
            yield from (
                Phrase(f"did.{id}", name=name, base=base) for id in ("fork", "forkAndSwitch")
            )
        case edits.Switch(key) | edits.Drop(key):
            name = _branch_name(conversation, key)
            yield from (Phrase(f"did.{id}", name=name) for id in ("switch", "drop"))
        case edits.Override(kind, name) as override:
            yield Phrase(f"did.{kind}.{override.state}", name=name)
        case edits.Routing(on):
            yield Phrase("did.routerOn" if on else "did.routerOff")
        case _:
            yield Phrase("did.clear")
            yield Phrase("did.tidy", n=len(edit.changes))
            for refs in _references(conversation, edit):
                yield from (Phrase(f"did.{id}", refs=refs) for id in _WITH_REFS)


def _references(conversation: Conversation, edit: Edit) -> Iterator[str]:
    """The ways in which a label may name what an edit changed."""
    nodes = [conversation.nodes[t.node] for change in edit.changes for t in targets_of(change)]
    yield references.describe(node.depth for node in nodes)
    yield references.describe(references.depths_in(edit.took))
    for node in nodes[:1]:
        yield from (f"{node.ref}.{index + 1}" for index in range(len(node.message.blocks)))


def _branch_name(conversation: Conversation, key: str) -> str:
    changes = (change for edit in conversation.edits.values() for change in edit.changes)
    names = (c.name for c in changes if isinstance(c, edits.Fork) and c.key == key)
    return key if key in (MAIN, ORIGINAL) else next(names, key)
