"""A block as the editor shows it."""

from enum import StrEnum

from msgspec import Struct

from ctxedit.core import tokens
from ctxedit.core.messages import Kind, Role
from ctxedit.service.blocks import Spot
from ctxedit.service.view import Chat


class Status(StrEnum):
    INCLUDED = "included"
    EDITED = "edited"
    SUMMARISED = "summarised"
    EXCLUDED = "excluded"
    PROTECTED = "protected"
    # In the store, but the host itself no longer sends it.
    AVAILABLE = "available"
    # Held back by the router, for now.
    LEFT_OUT = "left_out"


class BlockView(Struct, frozen=True, omit_defaults=True):
    ref: str
    message: int
    turn: int
    role: Role
    kind: Kind
    # Who it comes from: user, model, tool or host.
    origin: str
    status: Status
    # As the model receives it, or would.
    text: str
    # Estimates: for that text, and for the original.
    tokens: int
    original_tokens: int
    # Only where it differs from `text`.
    original: str | None = None
    # For a call, the tool's name.
    name: str = ""
    cleared: bool = False
    pinned: bool = False
    hidden: bool = False
    # What stands in for the range that it is in.
    summary: str = ""
    # The entry of the history that removed, changed or restored it.
    edit: str = ""
    # Why its text cannot be changed.
    read_only: str = ""

    @property
    def is_removed(self) -> bool:
        return self.status in (Status.EXCLUDED, Status.SUMMARISED)

    @property
    def is_sent(self) -> bool:
        return self.status in (Status.INCLUDED, Status.EDITED, Status.PROTECTED)


class Place(Struct, frozen=True, gc=False):
    """Where a block stands. All of them together cost far less than their views."""

    # The number of its message, and its index there.
    key: tuple[int, int]
    turn: int
    kind: Kind
    hidden: bool


class Match(Struct, frozen=True):
    ref: str
    message: int
    kind: Kind
    status: Status
    snippet: str
    cleared: bool


def status_of(chat: Chat, spot: Spot) -> Status:
    if spot.removed:
        return Status.SUMMARISED if spot.summary else Status.EXCLUDED
    if spot.node.depth not in chat.shown:
        return Status.AVAILABLE
    if spot.node.depth in chat.left_out and spot.block.kind is not Kind.STANDING:
        return Status.LEFT_OUT
    if spot.edited:
        return Status.EDITED
    is_current = chat.busy and spot.node is chat.prompt and spot.is_users
    return Status.PROTECTED if is_current or spot.block.kind is Kind.STANDING else Status.INCLUDED


def view_of(chat: Chat, spot: Spot, *, turn: int, hidden: bool) -> BlockView:
    block, size = spot.block, tokens.of_block(spot.block)
    return BlockView(
        ref=spot.ref,
        message=spot.node.depth + 1,
        turn=turn,
        role=spot.node.message.role,
        kind=block.kind,
        origin=_origin(spot),
        status=status_of(chat, spot),
        text=spot.text,
        tokens=spot.tokens if spot.edited else size,
        original_tokens=size,
        original=block.text if spot.edited else None,
        name=block.name if block.kind is Kind.CALL else "",
        cleared=spot.cleared,
        pinned=chat.is_pinned(spot),
        hidden=hidden,
        summary=spot.summary,
        edit=spot.fate.edit.id if spot.fate else "",
        read_only=spot.read_only,
    )


def _origin(spot: Spot) -> str:
    if spot.node.message.role is Role.ASSISTANT:
        return "model"
    return {Kind.RESULT: "tool", Kind.USER: "user", Kind.MEDIA: "user"}.get(spot.block.kind, "host")
