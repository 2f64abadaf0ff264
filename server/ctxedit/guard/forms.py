"""Requests of one fixed form. A message that says more, or says it otherwise, leads to a question.

clear everything above but keep the plan      keep only the last 3 turns
drop the images      replace Acme by Initech everywhere      redo
"""

from collections.abc import Set
from dataclasses import dataclass

from ctxedit.guard.clauses import Clause, read
from ctxedit.guard.clear import OTHER_TOOLS, Verdict, judge_clauses
from ctxedit.guard.request import split_run_ons
from ctxedit.guard.roles import COURTESY, HEDGES, OBJECTS, OTHER_OBJECTS, VERBS, Role

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_TURNS = (Role.MESSAGE, Role.RECORD, Role.CHAT)
_AROUND = COURTESY | {Role.POINTER, Role.MINE, Role.OURS, Role.ALL, Role.EARLIER, Role.SOURCE}
# The most words that "the last 3 turns of this chat" or 最近3轮对话 has.
_LONGEST_COUNT = 6


@dataclass(frozen=True)
class Keeping:
    """What a request to clear wants to stay. With neither field, it is a part that it names."""

    turns: int = 0
    summary: bool = False


def keeping_in(message: str) -> Keeping | None:
    """None unless the message plainly asks to clear this chat but for something."""
    clauses = list(split_run_ons(read(message, ignoring=OTHER_TOOLS)))
    index = next((i for i, each in enumerate(clauses) if each.has(Role.KEEP, Role.KEEP_ONLY)), None)
    if index is None:
        return None
    clause, after = clauses[index], clauses[index + 1 :]
    at = next(i for i, word in enumerate(clause.words) if word.fits({Role.KEEP, Role.KEEP_ONLY}))
    kept = clause.cut(at + 1)
    is_open = clause.is_question and not any(each.has(Role.ASK) for each in clauses[: index + 1])
    if not kept.words or is_open or kept.has(*HEDGES, Role.RETRACT, Role.MENTION, Role.EXCEPT):
        return None
    found = Keeping(_turns_in(kept), kept.has(Role.SUMMARY))
    before = [each for each in (*clauses[:index], clause.cut(0, at)) if not each.is_only(COURTESY)]
    if not before:
        return found if found.turns and clause.has(Role.KEEP_ONLY) and not after else None
    # A lone "clear" is plain enough before these two.
    is_lone = len(before) == 1 and before[0].is_only(COURTESY | {Role.WIPE}) and not after
    if is_lone and found != Keeping():
        return found
    return found if judge_clauses([*before, *after]) is Verdict.ALLOW else None


def mentions_keeping(message: str) -> bool:
    return any(clause.has(Role.EXCEPT, Role.KEEP_ONLY) for clause in read(message))


def asks_to_drop_media(message: str) -> bool:
    clause = _only_order(message, VERBS)
    allowed = _AROUND | OBJECTS | VERBS | {Role.MEDIA}
    return bool(clause and clause.has(Role.MEDIA) and clause.is_only(allowed))


def asks_to_replace_everywhere(message: str) -> bool:
    clause = _only_order(message, {Role.EDIT})
    return bool(clause and clause.has(Role.EVERYWHERE) and not clause.has(Role.PLACE))


def asks_to_redo(message: str) -> bool:
    clause = _only_order(message, {Role.REAPPLY})
    return bool(clause and clause.is_only(_AROUND | {Role.REAPPLY, Role.REMOVED, Role.WIPE}))


def _only_order(message: str, verbs: Set[Role]) -> Clause | None:
    """The message's one clause, if that is an order with such a verb."""
    clauses = [clause for clause in read(message) if not clause.is_only(COURTESY)]
    if len(clauses) != 1 or not (clause := clauses[0]).has(*verbs):
        return None
    first = next(word for word in clause.words if not word.fits(COURTESY) or word.fits(verbs))
    is_open = clause.is_question and not clause.has(Role.ASK)
    is_order = first.fits(verbs) or not clause.verb_first
    return clause if is_order and not (is_open or clause.has(*HEDGES)) else None


def _turns_in(kept: Clause) -> int:
    """How many of the last turns these words name, or 0."""
    is_count = kept.has(Role.LATEST) and kept.has(*_TURNS) and len(kept.words) <= _LONGEST_COUNT
    if not is_count or kept.has(*OTHER_OBJECTS):
        return 0
    for word in kept.words:
        if word.text.isdecimal():
            return int(word.text[:6])
        if word.text in _NUMBERS:
            return _NUMBERS.index(word.text) + 1
    return 1 if kept.has(Role.MESSAGE) and len(kept.words) == 2 else 0
