"""Whether one clause, taken alone, asks for a clear.

It does when every word is accounted for, the words stand as in a request, and its object is the
whole chat. One stray word ("line", "don't", "tomorrow") is enough to fail, listed or not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import dropwhile, groupby, islice, takewhile

from ctxedit.guard.clauses import Clause, Word, count_leading, roles_of, words_before
from ctxedit.guard.roles import (
    ACTIONS,
    COURTESY,
    GRAMMAR,
    HEDGES,
    NOT_NOW,
    OBJECTS,
    OTHER_OBJECTS,
    SPEECH,
    VERBS,
    Role,
)

ACCOUNTED = ACTIONS | OBJECTS | COURTESY | GRAMMAR
_POLITE = frozenset({Role.PLEASE, Role.THANKS})
_LONGEST_REQUEST = 20  # words


class Aim(IntEnum):
    """How surely a request is about the chat."""

    NONE = 0
    UNSTATED = 1  # start over
    IMPLIED = 2  # delete everything above
    NAMED = 3  # clear the conversation


def aim(clause: Clause) -> Aim:
    if not (clause.has(*ACTIONS) and clause.is_only(ACCOUNTED) and _reads_as_request(clause)):
        return Aim.NONE
    if _picks_a_part(clause):
        return Aim.NONE
    if clause.has(Role.RESET):
        return Aim.NAMED
    found = _object(clause) if clause.has(*VERBS) else Aim.NONE
    if found or not clause.has(Role.RESTART):
        return found
    if clause.has(Role.CHAT):
        return Aim.NAMED
    return Aim.NONE if clause.has(Role.POINTER, Role.MINE) else Aim.UNSTATED


def clears_it(clause: Clause) -> bool:
    """Whether the clause is a request with no object but "it"."""
    bare = clause.is_only(COURTESY | {Role.WIPE, Role.FORGET, Role.POINTER, Role.ALL, Role.ASPECT})
    return bare and clause.has(Role.WIPE, Role.FORGET) and _reads_as_request(clause)


def _object(clause: Clause) -> Aim:
    has = clause.has
    casual = not has(Role.WIPE, Role.FORGET)
    if has(Role.CHAT):
        return Aim.NONE if casual and not has(Role.ALL, Role.EARLIER, Role.OURS) else Aim.NAMED
    if has(Role.MINE):
        return Aim.NONE
    if has(Role.TALK) or (has(Role.SAID) and has(Role.ALL)):
        return Aim.NAMED
    if has(Role.RECORD) and has(Role.EARLIER, Role.OURS):
        return Aim.NAMED if has(Role.FORGET, Role.OURS) else Aim.IMPLIED
    if has(Role.EARLIER) and has(Role.ALL):
        return Aim.NAMED if has(Role.FORGET) else Aim.IMPLIED
    if has(Role.EARLIER) and has(Role.CONTENT) and not casual:
        return Aim.IMPLIED
    forgets = has(Role.FORGET) and has(Role.ALL, Role.RECORD) and not has(Role.POINTER)
    empties = has(Role.WIPE) and has(Role.ALL) and has(Role.RECORD)
    return Aim.UNSTATED if forgets or empties else Aim.NONE


def _picks_a_part(clause: Clause) -> bool:
    """Whether the object is only something in the chat, as in "remove that from the chat"."""
    words = clause.words
    if any(_points_alone(words, index) for index in range(len(words))):
        return True
    if clause.has(Role.ALL, Role.TALK):
        return False
    if clause.has(Role.SAID) or (clause.has(Role.MINE) and clause.has(Role.MESSAGE)):
        return True
    if clause.has(Role.SOURCE) and not (clause.verb_first or clause.has(Role.FORGET)):
        # 会話から消して names where to delete, and not what.
        return sum(names for names, _ in groupby(word.fits(OBJECTS) for word in words)) < 2
    # FORGET may take its object with "from": "olvídate de la conversación".
    before = roles_of(words_before(words, {Role.SOURCE}))
    return (
        clause.has(Role.SOURCE) and bool(before & VERBS) and not before & (OBJECTS | {Role.FORGET})
    )


def _points_alone(words: Sequence[Word], index: int) -> bool:
    """A pointer is fine in "this chat" and "all of this", but not as an object of its own."""
    if Role.POINTER not in words[index].roles or words[index].fits(COURTESY):
        return False
    following = dropwhile(lambda word: Role.MODIFIER in word.roles, words[index + 1 :])
    determines = any(word.fits(OBJECTS) for word in islice(following, 1))
    return not determines and Role.ALL not in roles_of(words[max(index - 2, 0) : index + 1])


def _reads_as_request(clause: Clause) -> bool:
    if clause.is_question and not clause.has(Role.ASK):
        return False
    if clause.has(Role.ASPECT) and not clause.has(Role.PLEASE, Role.ASK):
        return False
    before = words_before(clause.words, ACTIONS)
    if any(word.fits({Role.IF}) for word in before):
        return False
    # "Everything above clear" is no order.
    may_lead = COURTESY | {Role.ALL} if clause.has(Role.RESET) else COURTESY
    if clause.verb_first and not all(word.fits(may_lead) for word in before):
        return False
    # In "clear everything we have so far", the "we" belongs to the object.
    is_relative = clause.verb_first and clause.has(Role.ALL)
    return not _has_subject(clause.words[: len(before) + 1] if is_relative else clause.words)


def _has_subject(words: Sequence[Word]) -> bool:
    """Whether "I" or "you" does the forgetting, rather than the saying of what is forgotten."""
    if len(words) > 1 and Role.SPEAKER in words[0].roles and words[1].fits(VERBS):
        return True
    waiting = spoken = False
    for word in words:
        if word.fits(ACTIONS) and waiting:
            return True
        if word.fits(SPEECH):
            waiting, spoken = False, True
        elif Role.SPEAKER in word.roles and not word.fits(ACCOUNTED - {Role.SPEAKER}):
            waiting = not spoken
    return waiting


def split_run_ons(clauses: Sequence[Clause]) -> Iterator[Clause]:
    """Puts in the commas that "this is useless please clear the chat tell me a joke" lacks."""
    for clause in clauses:
        if at := _start_of_request(clause):
            yield replace(clause.cut(0, at), mark="")
            clause = replace(clause.cut(at), joiner=frozenset())
        if at := _end_of_request(clause):
            yield replace(clause.cut(0, at), mark="")
            linked = Role.LINK in clause.words[at - 1].roles
            clause = replace(clause.cut(at), joiner=frozenset({Role.AND} if linked else ()))
        yield clause


def ends_in_request(clause: Clause) -> int | None:
    """Where a request starts that has other words before it, and none after."""
    known = count_leading(reversed(clause.words), ACCOUNTED)
    first = max(len(clause.words) - min(known, _LONGEST_REQUEST), 1)
    return next((at for at in range(first, len(clause.words)) if aim(clause.cut(at))), None)


def _start_of_request(clause: Clause) -> int | None:
    """Something new is sure to start only at a "please", or after a complaint's last word."""
    at = None if clause.is_only(ACCOUNTED) else ends_in_request(clause)
    if at is None or clause.words[at - 1].fits(NOT_NOW | SPEECH | OTHER_OBJECTS):
        return None
    opening = takewhile(lambda word: word.fits(COURTESY), clause.words[at:])
    last, reasons = clause.words[at - 1], {Role.BURDEN, Role.DONE}
    complains = at > 1 and (last.fits(reasons) or (not last.roles and clause.has(*reasons)))
    is_order = clause.words[at].fits(ACTIONS) or not clause.verb_first
    is_plain = complains and is_order and not clause.cut(0, at).has(*HEDGES - {Role.NOT})
    return at if is_plain or Role.ASK in roles_of(opening) else None


def _end_of_request(clause: Clause) -> int | None:
    words = clause.words
    known = count_leading(words, ACCOUNTED)
    if known == len(words) or not clause.cut(0, known).has(*ACTIONS):
        return None
    for at in range(known, max(known - 6, 0), -1):
        linked = Role.LINK in words[at - 1].roles and not _is_ending(words[at])
        # A "please" or a "thanks" closes the request, or opens what comes next.
        is_polite = any(word.fits(_POLITE) for word in words[at - 1 : at + 1])
        goes_on = _is_ending(words[at]) or Role.OPENER in words[at - 1].roles
        is_break = is_polite and len(words) - at > 2 and not goes_on
        # 清空之后 ("after clearing") is an order only before another order.
        if linked and Role.IF in words[at - 1].roles and not _is_order(clause.cut(at)):
            return None
        starts = linked or is_break or Role.OPENER in words[at].roles
        if starts and aim(replace(clause.cut(0, at), mark="")):
            return at
    return None


def _is_order(clause: Clause) -> bool:
    is_open = clause.is_question or clause.has(Role.QUESTION, Role.ASPECT, Role.BYGONE)
    return clause.has(Role.OPENER, Role.PLEASE, *ACTIONS) and not is_open


def _is_ending(word: Word) -> bool:
    """Whether the word goes on with the verb before it. Unknown hiragana usually does."""
    hiragana = "ぁ" <= word.text[0] <= "ゖ"
    return word.fits(NOT_NOW - {Role.GLOSS}) or (hiragana and Role.OPENER not in word.roles)
