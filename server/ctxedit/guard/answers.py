"""The confirmation flow: the model's question, and the user's yes."""

from collections.abc import Iterator, Sequence

from ctxedit.guard.clauses import Word, read, roles_of, tag
from ctxedit.guard.lexicon import languages, unjudged
from ctxedit.guard.roles import ACTIONS, COURTESY, GRAMMAR, KEPT_THINGS, OBJECTS, Role
from ctxedit.guard.text import UNIT, own_words, without_quote_marks

_LONGEST_YES = 200  # characters
_THUMBS_UP = frozenset("👍👌✅✔🆗")
_MISGIVINGS = frozenset("?؟👎❌🚫🛑🤔")
_NOT_READ = KEPT_THINGS | {Role.HINT, Role.REDO, Role.WISH, Role.FRAME, Role.RETHINK, Role.DONE}
_REFUSING = frozenset({Role.NOT, Role.RETRACT, Role.IDIOM, Role.LATER})
_REPEATED = ACTIONS | OBJECTS | {Role.UNDO, Role.EDIT, Role.REFERENCE, Role.MESSAGE}
_AGREEABLE = (
    _REPEATED
    | (COURTESY | GRAMMAR) - {Role.REMARK, Role.SPEAKER}
    | {Role.YES, Role.THANKS, Role.AND, Role.REAPPLY, Role.PIN, Role.UNPIN, Role.MEDIA}
)


def is_yes(message: str) -> bool:
    """Is the message a plain yes? It may repeat what was asked, and add nothing else."""
    text = own_words(message)
    if len(text) > _LONGEST_YES or _MISGIVINGS.intersection(text):
        return False
    units = UNIT.findall(text)
    if not units:
        return bool(_THUMBS_UP.intersection(text))
    if not any(_agrees(words) for words in _readings(units)):
        return False
    # The "no" of "yeah no" must not pass for Portuguese.
    alone = (roles_of(tag(units, [each], _NOT_READ)) for each in languages().values())
    return not any(Role.YES in roles and roles & _REFUSING - {Role.IDIOM} for roles in alone)


def _readings(units: Sequence[str]) -> Iterator[list[Word]]:
    """A word or two do not tell their language, so each gets a try."""
    english = languages()["en"]
    for language in (*languages().values(), unjudged()):
        yield list(tag(units, [language, english], ignoring=_NOT_READ))


def _agrees(words: Sequence[Word]) -> bool:
    roles = roles_of(words)
    if Role.YES not in roles or roles & _REFUSING:
        return False
    return all(word.fits(_AGREEABLE) for word in words)


def mentions_clearing(text: str) -> bool:
    """Does a model's answer speak of clearing the conversation, in quotes or not?"""
    for clause in read(without_quote_marks(text), ignoring={Role.YES, Role.HINT, *KEPT_THINGS}):
        strange = [word.text for word in clause.words if not word.roles]
        roles = clause.roles | roles_of(tag(strange, [unjudged()]))
        if roles & {Role.RESTART, Role.RESET}:
            return True
        chat = roles & {Role.CHAT, Role.RECORD, Role.TALK} or roles >= {Role.ALL, Role.EARLIER}
        if chat and roles & {Role.WIPE, Role.FORGET, Role.BYGONE, Role.REMOVED}:
            return True
    return False
