"""The lighter check, for the tools other than the clear. False only means "ask the user".

A request needs the right kind of verb, as an order, and an object that is part of the chat. The
verbs are everyday ones, so the object decides: "my first message" is, "the error message" is not.
"""

import re
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import dropwhile, groupby

from ctxedit.guard.clauses import Clause, Word, read, roles_of, words_before
from ctxedit.guard.politeness import made_direct
from ctxedit.guard.roles import (
    COURTESY,
    GRAMMAR,
    HEDGES,
    KEPT_THINGS,
    OBJECTS,
    OTHER_OBJECTS,
    SPEECH,
    VERBS,
    Role,
)
from ctxedit.guard.text import without_quote_marks
from ctxedit.guard.vetoes import is_called_off


class Change(StrEnum):
    EXCLUDE = "exclude"
    DROP_MEDIA = "drop_media"
    EDIT = "edit"
    REPLACE_EVERYWHERE = "replace_everywhere"
    UNDO = "undo"
    REDO = "redo"
    READ_REMOVED = "read_removed"
    PIN = "pin"
    UNPIN = "unpin"


_NOT_READ = KEPT_THINGS | {Role.HINT, Role.RESET, Role.REDO, Role.CONTENT, Role.YES, Role.OPENER}
_NOUNS = frozenset({Role.CHAT, Role.RECORD, Role.MESSAGE, Role.REFERENCE})
_DESCRIBING = COURTESY | GRAMMAR | OBJECTS | _NOUNS | {Role.PART, Role.ABOUT, Role.REMOVED}
_MESSAGES = frozenset({Role.MESSAGE, Role.RECORD})
_REDOING = (_DESCRIBING | VERBS | {Role.REAPPLY, Role.UNDO, Role.EDIT}) - _MESSAGES
_EVERYDAY = (Change.DROP_MEDIA, Change.REPLACE_EVERYWHERE, Change.REDO)
_OF_THE_CHAT = SPEECH | {Role.CHAT, Role.RECORD, Role.OUTPUT, Role.SAVING, Role.REMOVED}
_EDGES = " .,;:!?¿¡。、…()*"
_SPACED_LETTER = re.compile("[a-z0-9à-ɏа-ӿ]")


def asks_for(change: Change, message: str) -> bool:
    """Does the user's message, in their own words, ask for this kind of change to the chat?"""
    clauses = list(made_direct(read(message, ignoring=_NOT_READ)))
    for index, clause in enumerate(clauses):
        before, after = clauses[:index], clauses[index + 1 :]
        if _CHECKS[change](clause, before):
            # With no word of the chat, "drop the images" may be about whatever else is mentioned.
            others = [*before, *after] if change in _EVERYDAY else before
            if not clause.has(*_OF_THE_CHAT, *_NOUNS) and any(map(_names_a_rival, others)):
                return False
            return not (_is_for_later(change, clause) or is_called_off(before, clause, after))
    return False


def supplies(message: str, words: str) -> bool:
    """Does the message hold these words, give or take case, spacing, quotes and end marks?"""
    wanted = _spaced(words).strip(_EDGES)
    if not wanted:
        return False
    # Where a script has spaces, a part of a word is another word: "safe" is not in "unsafe".
    letter = _SPACED_LETTER.pattern
    start = f"(?<!{letter})" if _SPACED_LETTER.match(wanted[0]) else ""
    end = f"(?!{letter})" if _SPACED_LETTER.match(wanted[-1]) else ""
    return re.search(start + re.escape(wanted) + end, _spaced(message)) is not None


def _spaced(text: str) -> str:
    """One space between two words, and none anywhere else."""
    letter = _SPACED_LETTER.pattern
    return re.sub(f"(?<!{letter}) | (?!{letter})", "", " ".join(without_quote_marks(text).split()))


def _is_for_later(change: Change, clause: Clause) -> bool:
    """As "drop m3 once we ship" is. A topic or a new wording may hold any word."""
    own = words_before(clause.words, {Role.ABOUT, *SPEECH})
    if change in (Change.EDIT, Change.REPLACE_EVERYWHERE):
        own = words_before((word for word in own if Role.LATER not in word.roles), {Role.INTO})
    return any(word.fits({Role.IF, Role.LATER}) and not word.fits(_DESCRIBING) for word in own)


def _names_a_rival(clause: Clause) -> bool:
    is_rival = any(
        w.fits(OTHER_OBJECTS | {Role.REDO}) and Role.MEDIA not in w.roles for w in clause.words
    )
    return is_rival and not clause.has(*_OF_THE_CHAT - {Role.REMOVED})


def _drops(kind: Role, clause: Clause, before: Sequence[Clause]) -> bool:
    plain = clause.is_only(_DESCRIBING | VERBS | {kind, Role.SETTING}) and _orders(clause, VERBS)
    # "The images are eating tokens, drop them."
    is_bare = not clause.has(*_NOUNS) or clause.roles >= {Role.POINTER, Role.SOURCE}
    named = [c for c in before[-1:] if is_bare and (c.roles | clause.roles) & _OF_THE_CHAT]
    return plain and any(each.has(kind) for each in (clause, *named))


def _replaces_everywhere(clause: Clause, before: Sequence[Clause]) -> bool:
    # "In the whole chat, change Bob to Rob."
    located = [c for c in before[-1:] if c.has(Role.EVERYWHERE) or c.is_only(_DESCRIBING)]
    if not _orders(clause, {Role.EDIT}) or any(c.has(*OTHER_OBJECTS) for c in (*located, clause)):
        return False
    return clause.has(Role.INTO) and any(map(_spans_the_chat, (*located, clause)))


def _spans_the_chat(clause: Clause) -> bool:
    for phrase in _phrases(clause, {Role.EDIT, Role.EVERYWHERE}):
        is_object = phrase.verb_first and Role.EDIT in phrase.roles
        is_whole = phrase.roles & {Role.ALL, Role.OURS, Role.POINTER, Role.EVERYWHERE}
        if Role.CHAT in phrase.roles and is_whole and not (is_object or phrase.is_compound):
            return True
    # "Everywhere", but not "everywhere in the shop".
    after = list(dropwhile(lambda word: Role.EVERYWHERE not in word.roles, clause.words))
    elsewhere = roles_of(after[1:2]) & {Role.FILLER} and not all(
        w.fits(_DESCRIBING) for w in after[1:]
    )
    return bool(after) and not (clause.verb_first and elsewhere)


def _redoes(clause: Clause, before: Sequence[Clause]) -> bool:
    named = _MESSAGES if clause.has(Role.UNDO, *VERBS) else frozenset()
    if not (clause.is_only(_REDOING | named) and _orders(clause, {Role.REAPPLY})):
        return False
    # A word that also means "repeat" has to stand alone, or to name the change.
    is_everyday = any(word.roles >= {Role.REAPPLY, Role.COMMON} for word in clause.words)
    return not is_everyday or len(clause.words) == 1 or clause.has(Role.REMOVED, Role.UNDO, *VERBS)


def _excludes(clause: Clause, before: Sequence[Clause]) -> bool:
    if _drops(Role.OUTPUT, clause, before):
        return True
    if _orders(clause, VERBS):
        return _aims_at_chat(clause, VERBS) or _forgets_a_topic(clause)
    # "Swap the part about the trip for a summary."
    if clause.has(Role.SAVING) and _orders(clause, {Role.EDIT}) and not clause.has(Role.CONDENSE):
        return _aims_at_chat(clause, {Role.EDIT})
    if not _orders(clause, {Role.CONDENSE}):
        return False
    # "Summarise our conversation" wants an answer, not a change.
    if clause.has(Role.SAVING) and clause.is_only(_DESCRIBING | {Role.CONDENSE}):
        return True
    earlier_messages = clause.roles >= {Role.EARLIER, Role.MESSAGE}
    some = earlier_messages or clause.has(Role.PART, Role.REFERENCE, Role.SAVING)
    rewords = clause.has(Role.EDIT) and not clause.has(Role.SAVING)
    return some and not rewords and _aims_at_chat(clause, {Role.CONDENSE})


def _forgets_a_topic(clause: Clause) -> bool:
    """Only what was said can be forgotten, so "forget the part about X" needs no more."""
    topic = clause.has(Role.PART, Role.ALL) and clause.has(Role.ABOUT)
    said = clause.has(*SPEECH) or clause.roles >= {Role.EARLIER, Role.CONTENT}
    return clause.has(Role.FORGET) and (topic or said)


def _edits(clause: Clause, before: Sequence[Clause]) -> bool:
    if not _orders(clause, {Role.EDIT}):
        return False
    # "In m1, replace green with blue."
    located = [each for each in before[-1:] if each.is_only(_DESCRIBING)]
    return any(
        phrase.names_messages
        for each in (*located, clause)
        for phrase in _phrases(each, {Role.EDIT})
    )


def _undoes(clause: Clause, before: Sequence[Clause]) -> bool:
    if not _orders(clause, {Role.UNDO}):
        return False
    return clause.is_only(_DESCRIBING | VERBS | {Role.UNDO}) or _aims_at_chat(clause, {Role.UNDO})


def _pins(verb: Role, clause: Clause, before: Sequence[Clause]) -> bool:
    named = clause.has(Role.GIST, Role.ALL) and clause.is_only(_DESCRIBING | {verb, Role.GIST})
    # No other message or answer is pinned, unless the user says where it is.
    if clause.roles >= {Role.PLACE, Role.SETTING} and not clause.has(Role.CHAT, Role.REFERENCE):
        return False
    is_other = clause.has(Role.THING) and not clause.has(Role.ABOUT)
    is_message = not (is_other or clause.has(Role.PLACE, Role.SETTING)) and any(
        Role.MESSAGE in phrase.roles and not phrase.is_compound
        for phrase in _phrases(clause, {verb})
    )
    is_it = clause.is_only(COURTESY | {verb, Role.POINTER}) and clause.has(Role.POINTER)
    is_it = is_it and all(each.has(Role.MESSAGE, Role.REMARK, *SPEECH) for each in before[-1:])
    return _orders(clause, {verb}) and (
        named or is_message or is_it or _aims_at_chat(clause, {verb})
    )


def _reads_removed(clause: Clause, before: Sequence[Clause]) -> bool:
    what_was = Role.CONTENT in clause.words[0].roles and clause.has(Role.SETTING)
    asks = clause.is_question and (clause.has(*SPEECH) or what_was)
    if not (asks or _orders(clause, {Role.LOOK})) or clause.has(Role.NOT):
        return False
    return any(
        Role.REMOVED in phrase.roles
        and not phrase.is_compound
        and (
            phrase.roles & (_NOUNS | SPEECH | {Role.SPEAKER})
            or len(phrase.words) == len(clause.words)
        )
        for phrase in _phrases(clause, {Role.LOOK, Role.QUESTION})
    )


_CHECKS: dict[Change, Callable[[Clause, Sequence[Clause]], bool]] = {
    Change.EXCLUDE: _excludes,
    Change.DROP_MEDIA: partial(_drops, Role.MEDIA),
    Change.EDIT: _edits,
    Change.REPLACE_EVERYWHERE: _replaces_everywhere,
    Change.UNDO: _undoes,
    Change.REDO: _redoes,
    Change.READ_REMOVED: _reads_removed,
    Change.PIN: partial(_pins, Role.PIN),
    Change.UNPIN: partial(_pins, Role.UNPIN),
}


def _orders(clause: Clause, verbs: Set[Role]) -> bool:
    """Whether the clause has such a verb, as a request."""
    if not clause.has(*verbs) or (clause.is_question and not clause.has(Role.ASK)):
        return False
    if clause.verb_first:
        lead = words_before(clause.words, verbs)
        return all(word.fits(COURTESY | {Role.YES, Role.REFERENCE}) for word in lead)
    return not any(word.fits(HEDGES) and not word.fits(_DESCRIBING) for word in clause.words)


def _aims_at_chat(clause: Clause, verbs: Set[Role]) -> bool:
    return any(
        phrase.names_messages or (phrase.names_chat and not clause.has(Role.PLACE))
        for phrase in _phrases(clause, verbs)
    )


@dataclass(frozen=True)
class _Phrase:
    """A stretch of words that could all describe a part of the chat."""

    words: Sequence[Word]
    following: Word | None
    verb_first: bool
    governed: bool
    """Whether it is the verb's own object, as far as word order tells."""

    @property
    def roles(self) -> frozenset[Role]:
        return roles_of(self.words)

    @property
    def is_compound(self) -> bool:
        """As in "the context manager" or "the deleted files"."""
        last, following = self.words[-1], self.following
        if following is None:
            return False
        if not self.verb_first:
            return following.fits(OTHER_OBJECTS) and not last.fits({Role.ABOUT, Role.EDIT})
        modifies = last.fits(_NOUNS | {Role.REMOVED})
        return modifies and (following.fits(OTHER_OBJECTS) or not following.roles)

    @property
    def is_elsewhere(self) -> bool:
        """As in "the first message in the queue"."""
        roles = roles_of(words_before(reversed(self.words), _NOUNS | SPEECH))
        if self.following is None or Role.ABOUT in roles:
            return False
        if self.roles >= {Role.CHAT, Role.SAID} and not self.following.roles:
            return False  # Quita del chat lo que dije de mi jefe.
        return Role.SOURCE in roles or (
            Role.SETTING in roles and self.following.fits(OTHER_OBJECTS)
        )

    @property
    def names_messages(self) -> bool:
        roles = self.roles
        if self.is_compound:
            return False
        owners = roles_of(words_before(self.words, {Role.MESSAGE}))
        if Role.REFERENCE in roles or (Role.MESSAGE in roles and owners & {Role.MINE, Role.OURS}):
            return True
        if not self.governed or self.is_elsewhere:
            return False
        which = roles & {Role.PART, Role.EARLIER, Role.ABOUT, Role.REMOVED, Role.OUTPUT}
        return bool(roles & SPEECH or (Role.MESSAGE in roles and which))

    @property
    def names_chat(self) -> bool:
        roles = self.roles
        ours = Role.RECORD in roles and roles & {Role.OURS, Role.EARLIER, Role.REMOVED}
        # "... from the context", but not "the React context".
        is_this = roles & {Role.SOURCE, Role.OURS} or roles >= {Role.PART, Role.POINTER}
        placed = not self.is_elsewhere if self.governed else is_this
        return bool((Role.CHAT in roles or ours) and placed) and not self.is_compound


def _phrases(clause: Clause, verbs: Set[Role]) -> Iterator[_Phrase]:
    end = 0
    for describes, run in groupby(
        clause.words, key=lambda word: word.fits(_DESCRIBING | verbs) or word.text.isdigit()
    ):
        words = tuple(run)
        end += len(words)
        if describes:
            following = clause.words[end] if end < len(clause.words) else None
            unrivalled = not clause.verb_first and not clause.has(*OTHER_OBJECTS)
            governed = unrivalled or bool(roles_of(words) & verbs)
            yield _Phrase(words, following, clause.verb_first, governed)
