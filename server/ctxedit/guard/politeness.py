"""Reads an indirect request as a direct one.

"I was hoping you could ..." and "it would be great if you cleared ..." are made of words that
elsewhere ask a question, set a condition or tell of the past. Around a WISH they only say "please".
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from ctxedit.guard.clauses import Clause, Word, roles_of
from ctxedit.guard.roles import ACTIONS, COURTESY, OTHER_VERBS, Role

_FRAMING = frozenset({Role.WISH, Role.FRAME})
_VERBS = ACTIONS | OTHER_VERBS | {Role.INFLECTED}
_PLEASE = frozenset({Role.PLEASE, Role.ASK})


def made_direct(clauses: Sequence[Clause]) -> Iterator[Clause]:
    wished_in = None  # The sentence, after a clause such as "Ich wäre dir dankbar,".
    for clause in clauses:
        words = clause.words
        start, end = _frame_length(words), len(words) - _frame_length(words[::-1])
        if clause.verb_first and Role.WISH not in roles_of(words[end:]):
            end = len(words)
        signs, is_all_frame = roles_of(words[:start] + words[end:]), start == len(words)
        if is_all_frame:
            is_wish = Role.WISH in signs
        else:
            is_wanted = wished_in == clause.sentence or bool(signs & {Role.WISH, Role.ASK})
            is_wish = is_wanted and clause.has(*_VERBS)
        if is_wish:
            plain = (word if start <= at < end else _plain(word) for at, word in enumerate(words))
            clause = replace(clause, words=tuple(plain))
        if wished_in == clause.sentence and is_wish and clause.is_question:
            clause = replace(clause, mark=".")
        wished_in = clause.sentence if is_wish and is_all_frame else None
        yield _as_order(clause, start if is_wish and Role.IF in signs else 0)


def _frame_length(words: Sequence[Word]) -> int:
    frame = takewhile(lambda word: word.fits(_FRAMING | COURTESY) and not word.fits(_VERBS), words)
    return sum(1 for _ in frame)


def _plain(word: Word) -> Word:
    return Word(word.text, _PLEASE | word.roles & {Role.WISH}) if word.fits(_FRAMING) else word


def _as_order(clause: Clause, condition_end: int) -> Clause:
    """A past form orders in "if you cleared it" and "I want it cleared", not "the cleared chat"."""
    words = list(clause.words)
    at = next((i for i, word in enumerate(words) if Role.INFLECTED in word.roles), None)
    if at is None or clause.has(*OTHER_VERBS, *ACTIONS) or not clause.has(*_PLEASE):
        return clause
    is_framed = at == condition_end > 0 and Role.FILLER not in words[at - 1].roles
    is_wanted = words[0].fits(_PLEASE) and clause.cut(at + 1).is_only(COURTESY)
    if is_framed or is_wanted:
        words.insert(0, Word(words.pop(at).text, frozenset({Role.WIPE})))
    return replace(clause, words=tuple(words))
