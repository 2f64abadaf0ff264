"""Finished calls that the gateway shortens by itself, and how that becomes part of a projection.

Trims are made in batches, and a `Route` carries each batch. They yield to the log: a call that has
since been pinned, restored or removed is left to that edit. One whose result is reworded keeps its
shortened arguments.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from ctxedit.core.edits import Target
from ctxedit.core.gap_repair import Draft
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node, Rewritten
from ctxedit.core.pairs import Place


class TrimReason(StrEnum):
    """Why a call is shortened."""

    # It is about no file, and no longer recent.
    OLD = "old"
    # No step has used its file for a while.
    IDLE = "idle"
    # Its file is read again later.
    SUPERSEDED = "superseded"
    # A change to a file that is still in use. Its new text stays.
    APPLIED = "applied"


class Occasion(StrEnum):
    """Why a batch of calls was shortened just then."""

    PAYS = "pays"
    EXPIRED = "expired"
    ROOM = "room"


class Trim(Struct, frozen=True, omit_defaults=True):
    """What is sent of one call and its result."""

    call: Target
    result: Target
    reason: TrimReason
    stand_in: str
    # Empty if they stay as they are.
    arguments: str = ""


class Batch(Struct, frozen=True):
    """The trims that were made for one request."""

    trims: tuple[Trim, ...]
    occasion: Occasion
    # The depth of the first step that it changes, and of the one that the next batch starts from.
    start: int
    frontier: int


def shorten(
    draft: Draft,
    nodes: Sequence[Node | None],
    rewritten: Mapping[int, Rewritten],
    trims: Mapping[Target, Trim],
) -> None:
    """The last step on a draft. A call that the host or an earlier step has changed stays so."""
    places = dict(_untouched(draft, nodes, rewritten, {target.node for target in trims}))
    for target, trim in trims.items():
        is_intact = all(each in places for each in (trim.call, trim.result) if each in trims)
        text = trim.stand_in if target == trim.result else trim.arguments
        if is_intact and text:
            draft.put_text(places[target], text)


def _untouched(
    draft: Draft, nodes: Sequence[Node | None], rewritten: Mapping[int, Rewritten], ids: set[int]
) -> Iterator[tuple[Target, Place]]:
    """Where the request has the blocks of these nodes, if they are still as they were stored."""
    for index, node in enumerate(nodes):
        message = draft.messages[index]
        if index in rewritten:
            origins = rewritten[index].origins.items()
            found = [(at, Target(each.node.id, each.address), each.block) for at, each in origins]
        elif node and node.id in ids:
            stored, named = node.message.by_address(), enumerate(message.addresses())
            found = [(at, Target(node.id, key), stored[key]) for at, key in named if key in stored]
        else:
            continue
        for position, target, original in found:
            block = message.blocks[position]
            # Hosts fill in a call's defaults, so only a result's text has to be the same.
            is_same = block.kind is Kind.CALL or block.text.strip() == original.text.strip()
            if is_same and draft.at((index, position)) == block:
                yield target, (index, position)
