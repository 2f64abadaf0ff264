"""A block as the editor shows it."""

from enum import StrEnum

from msgspec import Struct

from ctxedit.core.messages import Kind, Role
from ctxedit.service import finding
from ctxedit.service.blocks import BlockRef
from ctxedit.service.finding import Version
from ctxedit.service.view import ConversationView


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
    # A short stand-in is sent for it.
    TRIMMED = "trimmed"
    # It holds a skill, or lists skills or tools, that the branch has changed.
    OVERRIDDEN = "overridden"
    # Signed reasoning after a change: left out, or sent with a note for its text.
    DROPPED = "dropped"
    BLANKED = "blanked"


SENT = (Status.INCLUDED, Status.EDITED, Status.PROTECTED, Status.TRIMMED, Status.OVERRIDDEN)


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
    # While that is sent: the block at whose place it is, and all that it stands for.
    summary_at: str = ""
    summary_of: str = ""
    summary_tokens: int = 0
    # A queued clear removes it when the turn in progress ends.
    leaving: bool = False
    # The entry of the history that removed, changed or restored it.
    edit: str = ""
    # Why its text cannot be changed.
    read_only: str = ""
    # Why it is trimmed.
    trimmed: str = ""

    @property
    def whole(self) -> str:
        """The text that an edit starts from."""
        return self.original if self.trimmed and self.original is not None else self.text

    @property
    def is_removed(self) -> bool:
        return self.status in (Status.EXCLUDED, Status.SUMMARISED)

    @property
    def is_sent(self) -> bool:
        return self.status in SENT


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
    # The text at that block's place which matched, and whether the model receives that text.
    version: Version
    sent: bool


def status_of(view: ConversationView, block: BlockRef) -> Status:
    if block.removed:
        return Status.SUMMARISED if block.summary else Status.EXCLUDED
    if block.node.depth not in view.shown:
        return Status.AVAILABLE
    if block.node.depth in view.left_out and block.kind is not Kind.STANDING:
        return Status.LEFT_OUT
    if finding.stand_in(view, block):
        return Status.TRIMMED if block.stand_in else Status.OVERRIDDEN
    if block.edited:
        return Status.EDITED
    is_current = view.busy and block.node is view.prompt and block.is_users
    return Status.PROTECTED if is_current or block.kind is Kind.STANDING else Status.INCLUDED


def origin_of(block: BlockRef) -> str:
    if block.node.message.role is Role.ASSISTANT:
        return "model"
    return {Kind.RESULT: "tool", Kind.USER: "user", Kind.MEDIA: "user"}.get(block.kind, "host")
