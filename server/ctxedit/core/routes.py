"""What the gateway chooses by itself to send: the router's turns, and trimming's batches.

A route is not in the log: nobody undoes it, and the next one replaces it. It holds on every path
through the request that it was made for, and yields to the log: a turn that has since been pinned,
restored, reworded or summarised is sent.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile

from msgspec import Struct, structs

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
from ctxedit.core.trims import Batch, Trim


class Route(Struct, frozen=True):
    """What is left out and shortened, from one request on."""

    # The node that the request ended with.
    anchor: int
    # The depths of each turn that it leaves out.
    turns: Spans = ()
    # What such choices had saved by then, less what they had cost; see `router.cache`.
    credit: float = 0
    # The tokens that trimming takes from each request. 0 ends all earlier batches.
    trimmed: int = 0
    # It adds to those of the routes before it.
    batch: Batch | None = None

    def moved_to(self, anchor: int) -> "Route":
        return self if anchor == self.anchor else structs.replace(self, anchor=anchor, batch=None)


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


def batches_on(
    path: Sequence[Node], routes: Mapping[int, Route], latest: Route | None
) -> dict[int, Batch]:
    """Those that hold, by the depth of their anchor, oldest first. `latest` may not be stored."""
    if not (latest and latest.trimmed):
        return {}
    found: list[tuple[int, Batch]] = []
    for node in dropwhile(lambda node: node.id != latest.anchor, reversed(path)):
        route = latest if node.id == latest.anchor else routes.get(node.id)
        if route and not route.trimmed:
            break
        if route and route.batch:
            found.append((node.depth, route.batch))
    return dict(reversed(found))


def trims_in_force(
    batches: Iterable[Batch], nodes: Mapping[int, Node], state: EditState
) -> dict[Target, Trim]:
    """Each under the blocks that it shortens. A later trim of a call replaces an earlier one."""
    found: dict[Target, Trim] = {}
    for trim in {t.result: t for batch in batches for t in batch.trims}.values():
        if not is_unclaimed(trim.call, nodes[trim.call.node], state):
            continue
        if is_unclaimed(trim.result, nodes[trim.result.node], state):
            found[trim.call] = found[trim.result] = trim
        elif trim.arguments and trim.result in state.rewordings and trim.result not in state.pinned:
            # New words for the result are no reason to send the call's bulky arguments again.
            found[trim.call] = trim
    return found


def is_unclaimed(target: Target, node: Node, state: EditState) -> bool:
    """Whether no edit has a say in a block of this node."""
    is_named = target.block in state.targeted.get(node.id, ()) or target in state.pinned
    return not (is_named or state.of_message(node) or node.message.purged)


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
