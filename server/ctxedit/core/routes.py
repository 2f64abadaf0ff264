"""The router's choices, and how one becomes part of a projection.

A route is not in the log: nobody undoes it, and the next one replaces it. It holds on every path
through the prompt that it was made for, and yields to the log: a turn that has since been pinned,
restored, reworded or summarised is sent.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from ctxedit.core import notes
from ctxedit.core.edits import (
    Actor,
    BlockEdit,
    Branches,
    Edit,
    EditState,
    Exclude,
    LeaveOut,
    Replace,
    Restore,
    Target,
)
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
from ctxedit.core.references import Spans


class Route(Struct, frozen=True):
    """The turns that the router leaves out, from one prompt on."""

    # The node of the prompt that it was made for.
    anchor: int
    # The depths of each turn that it leaves out.
    turns: Spans = ()
    # What routing had saved by then, less what it had cost; see `router.cache`.
    credit: float = 0


def held_on(path: Sequence[Node], routes: Mapping[int, Route]) -> Route | None:
    if not routes:
        return None
    return next((routes[node.id] for node in reversed(path) if node.id in routes), None)


def left_out(route: Route | None, path: Sequence[Node], state: EditState) -> list[Node]:
    if not (route and route.turns):
        return []
    claimed = claimed_nodes(state)
    turns = (path[max(start, state.cut) : stop] for start, stop in route.turns)
    return [node for turn in turns if claimed.isdisjoint(n.id for n in turn) for node in turn]


def claimed_nodes(state: EditState) -> set[int]:
    """The nodes that an edit says the model should receive."""
    return {target.node for target in state.pinned} | {
        node
        for node, block_edits in state.targeted.items()
        if any(_claims(address, block_edit) for address, block_edit in block_edits.items())
    }


def on_top_of(log: Sequence[Edit], nodes: Sequence[Node]) -> Sequence[Edit]:
    """The log, and one more edit that leaves these nodes out."""
    if not nodes:
        return log
    change = LeaveOut(tuple(Target(node.id) for node in nodes), notes.LEFT_OUT)
    first = nodes[0].id
    edit = Edit(
        id="",
        changes=(change,),
        actor=Actor.MODEL,
        anchor=first,
        origin=first,
        label="",
        made_at=0,
        branch=Branches(log).active,
    )
    return [*log, edit]


def _claims(address: str, block_edit: BlockEdit) -> bool:
    match block_edit.change:
        case Exclude(summary=summary):
            return bool(summary)
        case Replace():
            # Shortening a tool's output is tidying, and no sign that its turn matters.
            return not address.startswith(Kind.RESULT)
    return isinstance(block_edit.change, Restore)
