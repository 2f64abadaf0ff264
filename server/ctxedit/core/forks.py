"""A fork: a new conversation that starts as a copy of another, and shares nothing afterwards."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from msgspec import structs

from ctxedit.core.conversation import Conversation, Node
from ctxedit.core.edits import Edit, Undo


def copy_of(edit: Edit, fork: str) -> Edit:
    """An edit under an id of its own, for the conversation with this id."""

    def own(id: str) -> str:
        return f"{id.partition('/')[0]}/{fork}"

    changes = tuple(Undo(own(c.edit)) if isinstance(c, Undo) else c for c in edit.changes)
    return structs.replace(edit, id=own(edit.id), changes=changes)


def copy_into(
    fork: Conversation, original: Conversation, log: Sequence[Edit], ends: Iterable[Node]
) -> None:
    """Copy these entries of the log, and the messages down to each end. Node ids stay the same."""
    ids = {edit.id for edit in log}
    numbers = [number for number, id in enumerate(original.edits) if id in ids]
    for end in [*(original.nodes[edit.origin] for edit in log), *ends]:
        _copy_path(fork, end, numbers)
    for aside in original.asides:
        if aside.parent and aside.parent.id in fork.nodes:
            _copy_path(fork, aside, numbers)
    copies = (copy_of(edit, fork.id) for edit in log)
    fork.edits.update({edit.id: edit for edit in copies})
    fork.views.update(original.views)
    fork.routes.update({id: route for id, route in original.routes.items() if id in fork.nodes})


def _copy_path(fork: Conversation, end: Node, numbers: list[int]) -> None:
    for node in end.path():
        if node.id in fork.nodes:
            continue
        parent = fork.nodes[node.parent.id] if node.parent else None
        copy = fork.add(parent, node.message, node.id, aside=node.is_aside)
        fork.swap(copy, node.message)
        before = node.edits_before
        copy.edits_before = None if before is None else bisect_left(numbers, before)
        copy.echoes_system, copy.sources = node.echoes_system, node.sources
        if node.observed:
            fork.observe(copy, node.inherited)
