"""Finished calls that the gateway shortens by itself, and how that becomes part of a projection.

Trims are made in batches, and a `Route` carries each batch. They yield to the log: a call that has
since been pinned, restored, reworded or removed is left to that edit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum

from msgspec import Struct

from ctxedit.core.edits import Target
from ctxedit.core.gap_repair import Draft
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
    # Not shortened but filled in: the host answered "unchanged", of an output that is trimmed.
    UNCHANGED = "unchanged"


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
    stand_in: str = ""
    # Empty if they stay as they are.
    arguments: str = ""
    # The earlier result whose text is the stand-in. It is not stored, so that it follows edits.
    source: Target | None = None


class Batch(Struct, frozen=True):
    """The trims that were made for one request."""

    trims: tuple[Trim, ...]
    # None if it only fills in the newest results, which breaks no cache.
    occasion: Occasion | None = None
    # The depth of the first step that it changes, and of the one that the next batch starts from.
    start: int = 0
    frontier: int = 0


def shorten(
    draft: Draft,
    nodes: Sequence[Node | None],
    rewritten: Mapping[int, Rewritten],
    trims: Mapping[Target, Trim],
) -> None:
    """The last step on a draft. A call that an earlier step has changed stays as that left it."""
    places: dict[Target, Place] = {}
    trimmed = {target.node for target in trims}
    for index, node in enumerate(nodes):
        if index in rewritten:
            for position, origin in rewritten[index].origins.items():
                places[Target(origin.node.id, origin.address)] = index, position
        elif node and node.id in trimmed:
            for position, address in enumerate(draft.messages[index].addresses()):
                places[Target(node.id, address)] = index, position
    for target, trim in trims.items():
        if target == trim.result and trim.call in places and trim.result in places:
            texts = {places[trim.call]: trim.arguments, places[trim.result]: trim.stand_in}
            blocks = {place: draft.messages[place[0]].blocks[place[1]] for place in texts}
            if all(draft.at(place) == block for place, block in blocks.items()):
                for place in filter(texts.__getitem__, texts):
                    draft.put(place, replace(blocks[place], text=texts[place]))
