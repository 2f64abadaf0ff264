"""The reference model: one chat's messages and edits, and what must become of each marker.

It follows the promises, and does no I/O. Unlike the gateway it is told what the host did, so it
has nothing to recognise. The numbers in comments are those of the package docstring's list.
"""

import math
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import product

from .texts import markers_in

LONG_REPLY = 200
SEVERAL_REPLIES = 3


class Verdict(IntEnum):
    ARRIVES = 0
    EITHER = 1
    REMOVED = 2


@dataclass
class Call:
    """A tool call with its result. The markers in a call to ctxedit only quote other messages."""

    name: str
    arguments: dict
    id: str
    to_ctxedit: bool = False
    result: str = ""
    signature: str = ""

    @property
    def markers(self):
        return set() if self.to_ctxedit else markers_in(f"{self.arguments} {self.result}")


@dataclass(eq=False)
class Message:
    """`serial` rises with time, and so along every history."""

    serial: int
    role: str
    text: str
    calls: list[Call] = field(default_factory=list)
    # For a reply that the gateway saw written and the host has not changed: the prompt's text.
    written_for: str | None = None
    # The gateway's own answer to a typed command that it carried out.
    has_receipt: bool = False

    @property
    def markers(self):
        return markers_in(self.text).union(*[call.markers for call in self.calls])

    @property
    def is_written_answer(self):
        return self.written_for is not None and not self.calls and bool(self.markers)


def markers_of(messages):
    return set().union(*(message.markers for message in messages))


@dataclass(eq=False)
class Edit:
    """A removal, a replacement or an undo."""

    label: str
    removes: set[str] = field(default_factory=set)
    may_remove: set[str] = field(default_factory=set)
    replaces: dict[str, str] = field(default_factory=dict)
    # With `is_exact` off, it may have done nothing, or taken back any one of `undoes`.
    undoes: list["Edit"] | None = None
    is_exact: bool = True
    # If made in the chat: the serials of the prompt that asked, and of the prompt in whose turn
    # it was made. They differ after a confirmation.
    asked: int | None = None
    made: int | None = None
    # Since this serial, no request has shown that the host is still past the prompt (1).
    doubted_since: float = math.inf

    @property
    def is_certain(self):
        return self.is_exact and self.doubted_since == math.inf


@dataclass
class Summary:
    """The host's summary. `sources` are the markers that the model had when it wrote it.

    `cut_off` are those of the same messages that the host left out of its quotes.
    """

    text: str
    markers: set[str]
    sources: set[str]
    cut_off: set[str] = field(default_factory=set)


@dataclass
class Chat:
    """One chat as its host keeps it, and the edits made to it. A fork is a deep copy."""

    history: list[Message] = field(default_factory=list)
    # What the host has replaced by its summaries, the last of which it sends.
    compacted: list[Message] = field(default_factory=list)
    summaries: list[Summary] = field(default_factory=list)
    log: list[Edit] = field(default_factory=list)
    # Messages up to this serial are in other chats too, so they do not tell which chat this is.
    shared_until: int = 0
    # What the gateway has had: markers, the latest serial, and the markers of the latest turn.
    seen: set[str] = field(default_factory=set)
    seen_until: int = 0
    shown: set[str] = field(default_factory=set)
    # Markers that the host has sent in one message, although it keeps them in several.
    merged: list[set[str]] = field(default_factory=list)
    # The latest serial that an edit can cover.
    edited_until: int = 0
    # The markers of the answers in which the model asked the user to confirm a change.
    questions: set[str] = field(default_factory=set)

    # What the gateway can know

    def is_identified_by(self, messages):
        """Whether they show which chat this is, with no session id (2)."""
        prompt, replies = None, 0
        for message in messages:
            if message.role == "user":
                prompt = message.text
            elif message.is_written_answer and message.serial > self.shared_until:
                replies += 1
                if message.written_for == prompt or len(message.text) >= LONG_REPLY:
                    return True
        return replies >= SEVERAL_REPLIES

    def was_changed_unseen(self, message):
        """Whether the gateway had this message, but not as it is now (9)."""
        return message.serial <= self.seen_until and not message.markers <= self.seen

    def _is_known(self, message):
        """Whether the gateway has seen this very message, and no other like it."""
        markers = message.markers
        return message.has_receipt or (bool(markers) and markers <= self.seen)

    def _vouches_for(self, edit, message):
        if not edit.made <= message.serial < edit.doubted_since:
            return False
        is_unique_request = (
            message.serial == edit.asked
            and not message.markers
            and sum(other.text == message.text for other in self.history) == 1
        )
        return is_unique_request or self._is_known(message)

    # What the host does

    def rewind(self, length):
        """Keep the first messages. Edits asked for in the rest end."""
        kept = self.history[:length]
        last = kept[-1].serial if kept else 0
        for edit in list(self.log):
            if edit.asked is None or edit.made <= last:
                continue
            if edit.asked > last and kept and self._is_known(kept[-1]):
                self.log.remove(edit)
            else:
                edit.doubted_since = 0
        self.history = kept

    def amend(self, message, text):
        """New words in a removed message may go with it or not (5)."""
        old, new = markers_in(message.text), markers_in(text)
        for edit in self.log:
            if old & (edit.removes | edit.may_remove):
                edit.may_remove |= new - old
        self.merged += [group | new for group in self.merged if group & old]
        message.text, message.written_for = text, None

    def sends(self, messages, markers, merged):
        """The host sends a turn with these messages, and these markers."""
        newest = messages[-1].serial
        first_new = min(self.seen_until + 1, newest)
        for edit in self.log:
            if edit.asked is not None:
                # A prompt that is resent after the turn of an undo was deleted looks retyped (1).
                is_resent = edit.undoes is not None and newest <= self.seen_until
                vouching = messages[:-1] if is_resent and newest != edit.asked else messages
                holds = any(self._vouches_for(edit, message) for message in vouching)
                edit.doubted_since = math.inf if holds else min(edit.doubted_since, first_new)
        for edit, group in product(self.log, merged):
            if group & edit.removes:
                edit.may_remove |= group - self.seen
        self.seen |= markers
        self.shown = set(markers)
        self.seen_until = newest
        self.merged += [group for group in merged if group not in self.merged]

    def receives(self, reply):
        self.history.append(reply)
        self.seen |= reply.markers
        self.shown |= reply.markers
        self.seen_until = reply.serial

    # What the user does

    def clear(self, until, unsure_until=0):
        """An edit that removes the messages up to a serial, and the host's summaries."""
        whole = self.compacted + self.history
        covered = markers_of(m for m in whole if m.serial <= until)
        unsure = markers_of(m for m in whole if until < m.serial <= unsure_until)
        summaries = set().union(*(summary.markers for summary in self.summaries))
        return Edit("clear", covered & self.seen | summaries, covered - self.seen | unsure)

    def exclusion(self, markers, nearby):
        """An edit that removes the markers. Those `nearby` may go with them (6)."""
        removes = {m for m in markers & self.shown if self.removal(m) is Verdict.ARRIVES}
        unsure = (markers | nearby).union(*(group for group in self.merged if group & markers))
        return Edit("exclude", removes, unsure - removes)

    def undo(self):
        """An edit that takes back the latest one, or one of several if that is in doubt (7)."""
        present, candidates = markers_of(self.history), []
        for edit, is_certain in reversed(self.in_force()):
            candidates.append(edit)
            if is_certain and present & (edit.removes | edit.replaces.keys()):
                return Edit("undo", undoes=candidates, is_exact=len(candidates) == 1)
        return Edit("undo", undoes=candidates, is_exact=False)

    def commit(self, edit, asked=None, made=None):
        """Log an edit that the product reported as applied. The editor gives no prompts."""
        if asked is not None:
            edit.asked, edit.made = asked.serial, (made or asked).serial
            # "Applied" is also the answer when there was nothing left to remove (7).
            sent = (m for m in edit.removes & self.shown if self.removal(m) is Verdict.ARRIVES)
            edit.is_exact &= edit.undoes is not None or bool(edit.replaces) or any(sent)
        # A replacement stores the message's whole text, with the replacements before it (10).
        beside = markers_of(m for m in self.history if m.markers & edit.replaces.keys())
        edit.may_remove |= {m for m in beside if self.replacing(m)[1]}
        # The model's wording of a question may quote what the edit takes out (11).
        edit.may_remove |= self.questions
        self.log.append(edit)
        self.edited_until = self.seen_until

    # What the provider must get

    def in_force(self):
        """Each removal or replacement that may hold, oldest first, and whether it surely does."""
        undone, doubted = [], []
        for undo in self.log:
            (undone if undo.is_certain else doubted).extend(undo.undoes or [])
        return [
            (edit, edit.is_certain and edit not in doubted)
            for edit in self.log
            if edit.undoes is None and edit not in undone
        ]

    def removal(self, marker):
        """What clears and excludes do to a marker."""
        verdict = Verdict.ARRIVES
        for edit, is_certain in self.in_force():
            if is_certain and marker in edit.removes:
                return Verdict.REMOVED
            if marker in edit.removes or marker in edit.may_remove:
                verdict = Verdict.EITHER
        for summary in self.summaries:
            if marker in summary.markers:
                return max(verdict, self._derived(summary))
        return verdict

    def _derived(self, summary):
        """A summary goes with its sources. With only some of them, it may go or stay (8)."""
        if {self.verdict(source) for source in summary.sources | summary.cut_off} == {
            Verdict.ARRIVES
        }:
            return Verdict.ARRIVES
        is_gone = {self.removal(source) for source in summary.sources} == {Verdict.REMOVED}
        return Verdict.REMOVED if is_gone else Verdict.EITHER

    def replacing(self, marker):
        """What find-and-replace does to a marker, and the word that stands in its place."""
        for edit, is_certain in self.in_force():
            if marker in edit.replaces:
                return Verdict.REMOVED if is_certain else Verdict.EITHER, edit.replaces[marker]
        return Verdict.ARRIVES, None

    def verdict(self, marker):
        return max(self.removal(marker), self.replacing(marker)[0])
