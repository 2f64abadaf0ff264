"""The entries of the append-only log, and what they add up to.

An undo is one more entry. Among the rest, the latest change of a target wins.

Each entry is made on one branch, and counts there and on the branches that are copied from it
later. The entries that create, switch and delete branches count on every branch.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from ctxedit.core.messages import Block, Kind
from ctxedit.core.nodes import Node
from ctxedit.core.references import Spans
from ctxedit.phrases import Phrase, PhraseData

WHOLE = ""

# The keys of the two branches that are always there.
MAIN, ORIGINAL = "main", "original"


class EveryBranch(Struct, frozen=True):
    """In place of a branch's key, for an entry that counts on all of them."""


EVERY = EveryBranch()


class Target(Struct, frozen=True, array_like=True):
    node: int
    # One of `Message.addresses()`.
    block: str = WHOLE


class Cut(Struct, frozen=True, tag="cut"):
    """Removes every message that lies above this depth, except what is pinned."""

    depth: int


class CutAtNextTurn(Struct, frozen=True, tag="cut_at_next_turn"):
    """In a queued edit. It becomes a `Cut` once the next turn has begun."""


class Exclude(Struct, frozen=True, tag="exclude"):
    targets: tuple[Target, ...]
    summary: str = ""


class LeaveOut(Exclude, frozen=True, tag="leave_out"):
    """The router's choice. It is never in the log, and what it leaves out is no secret."""


class Replace(Struct, frozen=True, tag="replace"):
    target: Target
    text: str


class Restore(Struct, frozen=True, tag="restore", omit_defaults=True):
    targets: tuple[Target, ...]
    # A block that was reworded comes back reworded, and not as it was written.
    keeps_edits: bool = False


class Pin(Struct, frozen=True, tag="pin"):
    targets: tuple[Target, ...]
    on: bool = True


class Routing(Struct, frozen=True, tag="routing"):
    """Switches the router for this conversation, whatever the config says."""

    on: bool


class Trimming(Struct, frozen=True, tag="trimming"):
    """Switches trimming for this conversation, whatever the config says."""

    on: bool


class Undo(Struct, frozen=True, tag="undo"):
    edit: str


OverrideKind = Literal["skill", "tool"]


class Override(Struct, frozen=True, tag="equip", omit_defaults=True):
    """How a skill or a tool definition is sent. With only a name: as the host sends it."""

    kind: OverrideKind
    name: str
    off: bool = False
    # For a skill: in the place of its entry in the host's list, and of its instructions.
    description: str = ""
    text: str = ""
    # The host does not have it.
    added: bool = False

    @property
    def state(self) -> str:
        if self.off or self.added:
            return "off" if self.off else "added"
        return "edited" if self.description or self.text else "as written"


class Fork(Struct, frozen=True, tag="fork"):
    """Starts a branch as a copy of another. A name can be used again; a key cannot."""

    key: str
    name: str
    base: str


class Switch(Struct, frozen=True, tag="switch"):
    key: str


class Drop(Struct, frozen=True, tag="drop"):
    key: str


Change = (
    Cut
    | CutAtNextTurn
    | Exclude
    | Replace
    | Restore
    | Pin
    | Routing
    | Trimming
    | Undo
    | Override
    | Fork
    | Switch
    | Drop
)


class Actor(StrEnum):
    USER = "user"
    MODEL = "model"


class Edit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One entry of a conversation's log: some changes, and where and on whose word they were made.

    It is stored as JSON and never changed, so a field may be added but not renamed.
    """

    # The receipt in the result that reported it. In a fork's copy, `/` and the fork's id follow.
    id: str
    changes: tuple[Change, ...]
    # On whose word it was made.
    actor: Actor
    # The node that it hangs on, and the newest node at the time.
    anchor: int
    origin: int
    # What it did, in a few words that quote nothing: in English, and to translate.
    label: str
    label_data: PhraseData | None = None
    made_at: float
    # The depths of the messages that it took from the host's request.
    took: Spans = ()
    saved_tokens: int = 0
    # The request through the gateway whose turn asked for it, if one did.
    exchange: str | None = None
    session: str = ""
    call_id: str = ""
    # Holds only once the turn that was in progress has ended.
    queued: bool = False
    # It was made when a queued edit already held, so it counts as the later of the two.
    after_queued: bool = False
    # The gateway undoes it after one request.
    once: bool = False
    # The key of the branch that it was made on.
    branch: str | EveryBranch = MAIN

    @property
    def receipt(self) -> str:
        """The same for an edit and for a fork's copy of it."""
        return self.id.partition("/")[0]

    @property
    def phrase(self) -> str:
        """The label for a UI. It is plain English if another version wrote it in other terms."""
        try:
            return Phrase.of(self.label_data) if self.label_data else self.label
        except KeyError:
            return self.label

    @property
    def is_undo(self) -> bool:
        return any(isinstance(change, Undo) for change in self.changes)


class Branches:
    """The branches that a log holds, by key, and which of them is active."""

    def __init__(self, log: Sequence[Edit]) -> None:
        self.names = {MAIN: MAIN, ORIGINAL: ORIGINAL}
        self.active = MAIN
        shared = [edit for edit in log if edit.branch == EVERY]
        undone = _undone(shared)
        for change in (c for edit in shared if edit.id not in undone for c in edit.changes):
            match change:
                case Fork(key, name):
                    self.names[key] = name
                case Switch(key) if key in self.names:
                    self.active = key
                case Drop(key) if key != self.active:
                    self.names.pop(key, None)

    def named(self, name: str) -> str | None:
        wanted = name.casefold()
        return next(
            (k for k, own in reversed(self.names.items()) if own.casefold() == wanted), None
        )


def on_active_branch(log: Sequence[Edit]) -> list[Edit]:
    """Going back in time from the active branch, each fork leads over to its base."""
    branch, entries = Branches(log).active, []
    made = {c.key for e in log if e.branch == EVERY for c in e.changes if isinstance(c, Fork)}
    for edit in reversed(log):
        if edit.branch in (branch, EVERY):
            entries.append(edit)
            if isinstance(fork := edit.changes[0], Fork) and fork.key == branch:
                # A rewind can take the base away. What was removed on main then stays removed.
                branch = fork.base if fork.base in made or fork.base == ORIGINAL else MAIN
    return entries[::-1]


def undone_in(log: Sequence[Edit]) -> set[str]:
    return _undone(on_active_branch(log))


def _undone(log: Sequence[Edit]) -> set[str]:
    """An undo can be undone in its turn, which is a redo."""
    undone: set[str] = set()
    for edit in reversed(log):
        if edit.id not in undone:
            undone.update(change.edit for change in edit.changes if isinstance(change, Undo))
    return undone


def still_standing(log: Sequence[Edit]) -> list[Edit]:
    """The active branch's edits that are not undone, oldest first, without the undos."""
    entries = on_active_branch(log)
    undone = _undone(entries)
    return [edit for edit in entries if edit.id not in undone and not edit.is_undo]


def is_on(switch: type[Routing | Trimming], log: Sequence[Edit], default: bool) -> bool:
    """The active branch's latest switch outranks the default. `original` has all switched off."""
    changes = (change for edit in reversed(still_standing(log)) for change in edit.changes)
    on = next((change.on for change in changes if isinstance(change, switch)), default)
    return on and Branches(log).active != ORIGINAL


@dataclass(frozen=True, slots=True)
class BlockEdit:
    """What became of a block, and through which change."""

    edit: Edit
    change: Change

    @property
    def removed(self) -> bool:
        return isinstance(self.change, Cut | Exclude)

    @property
    def summary(self) -> str:
        """The text that is sent in the place of the removed block and its range, if any."""
        return self.change.summary if isinstance(self.change, Exclude) else ""

    @property
    def is_routers(self) -> bool:
        return isinstance(self.change, LeaveOut)

    def text_of(self, block: Block) -> str:
        return self.change.text if isinstance(self.change, Replace) else block.text


class EditState:
    """What a list of standing edits does to each block. It never changes once it is made.

    `cut` is the depth above which all is cleared. `targeted` has what edits do to single messages
    and blocks, by node and address, and outranks the cut.
    """

    def __init__(
        self, edits: Sequence[Edit], nodes: Mapping[int, Node], switched_at: int = -1
    ) -> None:
        """`switched_at`: the depth that the chat had reached when it last changed branches."""
        # Those that change what is sent, apart from the router's.
        self.edits = [
            e for e in edits if e.branch != EVERY and not isinstance(e.changes[0], LeaveOut)
        ]
        self.overrides: dict[tuple[OverrideKind, str], Override] = {}
        self._switched_at = switched_at
        self.cut = 0
        self.targeted: dict[int, dict[str, BlockEdit]] = {}
        self.pinned: dict[Target, BlockEdit] = {}
        # Also those of blocks that were removed afterwards.
        self.rewordings: dict[Target, BlockEdit] = {}
        # By their text, since a host sends them again in another message after it has compacted.
        self._standing: dict[str, BlockEdit] = {}
        self._nodes = nodes
        self._cuts: list[tuple[int, BlockEdit]] = []
        for edit in edits:
            for change in edit.changes:
                self._apply(BlockEdit(edit, change))

    def of_message(self, node: Node) -> BlockEdit | None:
        return self.targeted.get(node.id, {}).get(WHOLE) or self.cleared(node.depth)

    def of_block(self, node: Node, address: str, block: Block) -> BlockEdit | None:
        own = self.targeted.get(node.id, {}).get(address)
        if block.kind is Kind.RESULT and node.depth == self.cut > 0:
            own = own or self.of_message(node) or self._cleared_with_call(node, address)
        if block.kind is Kind.STANDING:
            # They go only when they are named themselves.
            return self._standing.get(_undated(block), own) if self._standing else own
        return own or self.of_message(node)

    def cleared(self, depth: int) -> BlockEdit | None:
        return next((block_edit for cut, block_edit in self._cuts if depth < cut), None)

    def override(self, kind: OverrideKind, name: str) -> Override:
        return self.overrides.get((kind, name), Override(kind, name))

    def _cleared_with_call(self, node: Node, address: str) -> BlockEdit | None:
        """A result just below a cut goes too, if it ends a turn that was stopped."""
        clear = self.cleared(node.depth - 1)
        came_later = clear and self._nodes[clear.edit.origin].depth < node.depth
        is_over = node.message.is_prompt or came_later
        return clear if is_over and Target(node.id, address) not in self.pinned else None

    def singles_out(self, node: Node) -> bool:
        """Whether an edit names this message or one of its blocks."""
        if self._standing and Kind.STANDING in node.message.kinds:
            return True
        return node.id in self.targeted

    def touches(self, node: Node) -> bool:
        """Whether any edit may change a block of this message."""
        return node.depth < self.cut or self.singles_out(node)

    def made_after(self, depth: int) -> list[Edit]:
        """The edits that were made when the chat had reached this depth, or later."""
        # What was written before a switch may have been written without any of them.
        if self._switched_at >= depth >= 0:
            return self.edits
        return [edit for edit in self.edits if self._nodes[edit.origin].depth >= depth]

    def _apply(self, block_edit: BlockEdit) -> None:
        match block_edit.change:
            case Cut(depth):
                self._cut(depth, block_edit)
            case Pin(targets, on=True):
                self.pinned |= dict.fromkeys(targets, BlockEdit(block_edit.edit, Restore(targets)))
            case Pin(targets):
                for target in targets:
                    self.pinned.pop(target, None)
            case Replace(target):
                self._set([target], block_edit)
                self.rewordings[target] = block_edit
            case Exclude(targets):
                self._set(targets, block_edit)
            case Restore(targets, keeps_edits):
                self._set(targets, block_edit)
                reworded = [o for o in self.rewordings if o in targets or Target(o.node) in targets]
                for old in reworded:
                    if keeps_edits:
                        self._set([old], self.rewordings[old])
                    else:
                        del self.rewordings[old]
            case Override(kind, name) as change:
                self.overrides[kind, name] = change
                if change == Override(kind, name):
                    del self.overrides[kind, name]

    def _cut(self, depth: int, block_edit: BlockEdit) -> None:
        spared = {}
        for target, pin in self.pinned.items():
            node = self._nodes[target.node]
            now = self.targeted.get(node.id, {}).get(target.block) or self.of_message(node)
            if node.depth < depth and not (now and now.removed and not now.summary):
                spared[target] = now or pin
        self.cut = max(self.cut, depth)
        self._cuts.append((depth, block_edit))
        for id in [id for id in self.targeted if self._nodes[id].depth < depth]:
            self._forget(id)
        for target, kept in spared.items():
            self._set([target], kept)

    def _set(self, targets: Iterable[Target], block_edit: BlockEdit) -> None:
        for target in targets:
            if target.block == WHOLE:
                self._forget(target.node)
            elif target.block.startswith(Kind.STANDING):
                block = self._nodes[target.node].message.by_address().get(target.block)
                if block and block.text:
                    self._standing[_undated(block)] = block_edit
            self.targeted.setdefault(target.node, {})[target.block] = block_edit

    def _forget(self, node: int) -> None:
        old = self.targeted.pop(node, {})
        if kept := {key: old[key] for key in old if key.startswith(Kind.STANDING)}:
            self.targeted[node] = kept


def _undated(block: Block) -> str:
    """A host may put today's date beside its standing instructions."""
    return re.sub(r"\d{4}-\d\d-\d\d", "", block.text).strip()
