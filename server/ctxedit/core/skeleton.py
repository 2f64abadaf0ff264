"""A message without its text: all that recognising a chat and applying its edits rest on."""

from msgspec import Struct

from ctxedit.core import markers
from ctxedit.core.messages import CARRY_RECEIPTS, Block, Kind, Message, Role

PURGED = "[purged]"


class _Bone(Struct, frozen=True, array_like=True):
    """A block without its text."""

    kind: Kind
    call_id: str
    # For a call, the tool's name.
    name: str
    # ctxedit's own receipts and tool names, which mark where an edit holds.
    marks: tuple[str, ...]


class Skeleton(Struct, frozen=True, array_like=True):
    role: Role
    fingerprint: int
    blocks: tuple[_Bone, ...]

    @classmethod
    def of(cls, message: Message) -> "Skeleton":
        bones = tuple(_Bone(b.kind, b.call_id, b.name, _marks(b)) for b in message.blocks)
        return cls(message.role, message.fingerprint, bones)

    def message(self) -> Message:
        blocks = tuple(
            Block(bone.kind, " ".join([PURGED, *bone.marks]), slot, bone.call_id, bone.name)
            for slot, bone in enumerate(self.blocks)
        )
        message = Message(self.role, blocks, purged=True)
        message.fingerprint = self.fingerprint
        return message


def _marks(block: Block) -> tuple[str, ...]:
    if block.kind in CARRY_RECEIPTS:
        return tuple(markers.receipts_in(block.text))
    wrapped = markers.tools_wrapped(block.text) if block.kind is Kind.CALL else []
    return tuple(f"ctxedit.{tool}" for tool in wrapped)
