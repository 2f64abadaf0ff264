"""Closing the gaps that edits leave, so that a provider still accepts the messages.

- Notes, summaries and the standing instructions of removed messages are folded into a neighbour.
- A message is added only where roles would otherwise not alternate, or the user's side would no
  longer come first or last.
- A system message in a gap moves to just after the next user message.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ctxedit.core import notes
from ctxedit.core.messages import PASSING, Block, Kind, Message, Role
from ctxedit.core.pairs import Place

_NOT_CONTENT = PASSING | {Kind.STANDING}
_FIRST = {Kind.RESULT, Kind.REASONING}


@dataclass
class Draft:
    """Which blocks survive. Only what differs from the host's messages is written down."""

    messages: Sequence[Message]
    # Messages before this index keep only their standing instructions, unless they are `changed`.
    cut: int = 0
    # Parallel to a message's blocks; None for a removed one.
    changed: dict[int, list[Block | None]] = field(default_factory=dict)
    notes: dict[int, list[str]] = field(default_factory=dict)
    # The roads by which removed text had come back, before the second pass took it out.
    taken_out: set[str] = field(default_factory=set)

    @staticmethod
    def standing_only(message: Message) -> list[Block | None]:
        return [block if block.kind is Kind.STANDING else None for block in message.blocks]

    def blocks(self, index: int) -> list[Block | None]:
        if index in self.changed:
            return self.changed[index]
        message = self.messages[index]
        return self.standing_only(message) if index < self.cut else list(message.blocks)

    def at(self, place: Place) -> Block | None:
        return self.blocks(place[0])[place[1]]

    def kept(self, indexes: Iterable[int]) -> list[tuple[Place, Block]]:
        """The surviving blocks of these messages."""
        return [((i, p), block) for i in indexes for p, block in enumerate(self.blocks(i)) if block]

    def put(self, place: Place, block: Block | None) -> None:
        self.changed.setdefault(place[0], self.blocks(place[0]))[place[1]] = block

    def put_text(self, place: Place, text: str) -> None:
        """Give a surviving block another text."""
        if (block := self.at(place)) and text != block.text:
            self.put(place, block.with_text(text))

    def is_emptied(self, index: int) -> bool:
        blocks = self.blocks(index)
        if all(blocks) and index >= self.cut and (blocks or index not in self.changed):
            return False
        return all(block is None or block.kind in _NOT_CONTENT for block in blocks)


@dataclass
class Projection:
    """The messages that are sent, and the draft that they were made from."""

    draft: Draft
    messages: list[Message]
    # For each message, its index in the request; for an added one, that of the message after it.
    origins: list[int]
    # Stands for the changes outside the messages, and after `reasoning` for all. 0: there are none.
    prefix_hash: int = 0

    @property
    def is_identity(self) -> bool:
        return self.messages == self.draft.messages


def close_gaps(draft: Draft) -> Projection:
    messages = draft.messages
    cleared = [i for i, m in enumerate(messages[: draft.cut]) if Kind.STANDING in m.kinds]
    repair = _GapRepair(draft)
    position = 0
    for index in sorted({*cleared, *draft.changed}):
        repair.untouched(position, index)
        repair.touched(index)
        position = index + 1
    repair.untouched(position, len(messages))
    repair.finish()
    return Projection(draft, repair.sent, repair.origins)


class _GapRepair:
    """Walks a draft in order. A removed message opens a gap, and the next kept one closes it."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.sent: list[Message] = []
        self.origins: list[int] = []
        # What the open gap holds: whose messages were lost, and what must still be placed.
        self.lost: set[Role] = set()
        self.standing: list[str] = []
        self.notes: list[str] = []
        self.systems: list[tuple[Message, int]] = []
        self.noted_clear = False

    def untouched(self, start: int, stop: int) -> None:
        messages, cut = self.draft.messages, self.draft.cut
        if cleared := messages[start : min(cut, stop)]:
            self._note_clear()
            self.lost.update(map(_side, {message.role for message in cleared}))
            start += len(cleared)
        while start < stop and (self.lost or self.systems or self.notes):
            self._keep(messages[start], start)
            start += 1
        self.sent += messages[start:stop]
        self.origins += range(start, stop)

    def touched(self, index: int) -> None:
        draft = self.draft
        message = draft.messages[index]
        kept = [block for block in draft.blocks(index) if block]
        own_notes = draft.notes.get(index, [])
        if message.role is Role.SYSTEM:
            if kept:
                self._keep(message.with_blocks(kept), index)
        elif draft.is_emptied(index):
            if index < draft.cut and message.kinds != {Kind.STANDING}:
                self._note_clear()
            self.lost.add(_side(message.role))
            self.standing += [block.text for block in kept if block.kind is Kind.STANDING]
            self.notes += own_notes
        else:
            self._keep(_opened_with(message.with_blocks(kept), own_notes), index)

    def finish(self) -> None:
        if self.lost:
            self._close(None, len(self.draft.messages))
        self._release_systems()

    def _note_clear(self) -> None:
        if not self.noted_clear:
            self.noted_clear = True
            self.notes.append(notes.CLEARED)

    def _keep(self, message: Message, index: int) -> None:
        if message.role is Role.SYSTEM:
            if self.lost or self.systems:
                self.systems.append((message, index))
                return
        else:
            if self.lost:
                message = self._close(message, index) or message
            if message.role is Role.ASSISTANT and self._last_side() is Role.USER:
                self._release_systems()
        self._append(message, index)

    def _close(self, following: Message | None, index: int) -> Message | None:
        """Place what the gap holds. Returns the following message, with its share folded in."""
        before = self._last_side()
        after = _side(following.role) if following else Role.ASSISTANT
        standing, remarks, lost = self.standing, self.notes, self.lost
        self.standing, self.notes, self.lost = [], [], set()
        if before is after is Role.USER and Role.ASSISTANT in lost:
            self._release_systems()
            self._append(_note(Role.ASSISTANT, remarks), index)
            remarks = []
        elif after is Role.ASSISTANT and (
            before is None or (before is Role.ASSISTANT and Role.USER in lost)
        ):
            self._append(_note(Role.USER, standing + remarks), index)
            return following
        if following and following.role is Role.USER:
            return _opened_with(following, standing + remarks)
        if standing or remarks:
            self._fold_back(standing + remarks, index)
        return following

    def _fold_back(self, texts: list[str], index: int) -> None:
        position = self._last_position()
        if position is None:
            self._append(_note(Role.USER, texts), index)
        else:
            self.sent[position] = _ended_with(self.sent[position], texts)

    def _release_systems(self) -> None:
        for message, index in self.systems:
            self._append(message, index)
        self.systems = []

    def _append(self, message: Message, index: int) -> None:
        self.sent.append(message)
        self.origins.append(index)

    def _last_position(self) -> int | None:
        positions = range(len(self.sent) - 1, -1, -1)
        return next((p for p in positions if self.sent[p].role is not Role.SYSTEM), None)

    def _last_side(self) -> Role | None:
        position = self._last_position()
        return None if position is None else _side(self.sent[position].role)


def _side(role: Role) -> Role:
    return Role.USER if role is Role.TOOL else role


def _texts(role: Role, texts: list[str]) -> list[Block]:
    return [Block(Kind.ANSWER if role is Role.ASSISTANT else Kind.USER, text) for text in texts]


def _note(role: Role, texts: list[str]) -> Message:
    return Message(role, tuple(_texts(role, texts or [notes.REMOVED])))


def _opened_with(message: Message, texts: list[str]) -> Message:
    """Results, reasoning and a summary that the provider wrote must stay first."""
    if not texts:
        return message
    blocks = list(message.blocks)
    first = _FIRST | {Kind.SUMMARY} if message.role is Role.ASSISTANT else _FIRST
    start = 0
    while start < len(blocks) and blocks[start].kind in first:
        start += 1
    blocks[start:start] = _texts(message.role, texts)
    return message.with_blocks(blocks)


def _ended_with(message: Message, texts: list[str]) -> Message:
    """A tool message holds results and nothing else, and calls must stay last."""
    if message.role is Role.TOOL:
        *others, last = message.blocks
        return message.with_blocks([*others, last.with_text("\n\n".join([last.text, *texts]))])
    if Kind.CALL in message.kinds:
        return _opened_with(message, texts)
    return message.with_blocks([*message.blocks, *_texts(message.role, texts)])
