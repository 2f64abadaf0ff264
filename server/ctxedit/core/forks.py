"""A fork: a new conversation that starts as a copy of another, and shares nothing afterwards."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import structs

from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Edit, Undo
from ctxedit.core.nodes import Node


def copy_of(edit: Edit, fork: str) -> Edit:
    """An edit under an id of its own, for the conversation with this id."""

    def own(id: str) -> str:
        return f"{id.partition('/')[0]}/{fork}"

    changes = tuple(Undo(own(c.edit)) if isinstance(c, Undo) else c for c in edit.changes)
    return structs.replace(edit, id=own(edit.id), changes=changes)


def copy_into(
    fork: Conversation,
    session: str,
    original: Conversation,
    log: Sequence[Edit],
    ends: Iterable[Node],
) -> None:
    """Copy these entries of the log, and the messages down to each end. Node ids stay the same."""
    ids = {edit.id for edit in log}
    numbers = [number for number, id in enumerate(original.edits) if id in ids]
    for end in [*(original.nodes[edit.origin] for edit in log), *ends]:
        _copy_path(fork, end, numbers)
    for aside in original.asides:
        if aside.parent and aside.parent.id in fork.nodes:
            _copy_path(fork, aside, numbers)
    for edit in log:
        fork.add_edit(structs.replace(copy_of(edit, fork.id), session=session))
    fork.add_prefix_hashes(original.prefix_hashes)
    for route in original.routes.values():
        if route.anchor in fork.nodes:
            fork.add_route(route)


def _copy_path(fork: Conversation, end: Node, numbers: list[int]) -> None:
    for node in end.path():
        if node.id in fork.nodes:
            continue
        parent = fork.nodes[node.parent.id] if node.parent else None
        before = None if node.edits_before is None else bisect_left(numbers, node.edits_before)
        fork.add_node(replace(node, parent=parent, edits_before=before))
