"""A clear that keeps something: "clear everything above but keep the plan".

The words for what stays are taken out, and the remainder has to pass as a request to clear.
"""

from dataclasses import dataclass, replace

from ctxedit.guard.clauses import Clause, Word
from ctxedit.guard.clear import OTHER_TOOLS, Verdict, judge_clauses, read_requests
from ctxedit.guard.request import ACCOUNTED
from ctxedit.guard.roles import ACTIONS, COURTESY, HEDGES, OTHER_OBJECTS, SPEECH, VERBS, Role
from ctxedit.guard.vetoes import sums_up

_MARKERS = frozenset({Role.KEEP, Role.KEPT})
_NOT_READ = OTHER_TOOLS | {Role.PART}
_TURNS = (Role.TURN, Role.MESSAGE, Role.RECORD, Role.CHAT)
_COUNTING = ACCOUNTED | _MARKERS | {*_TURNS, Role.LATEST, Role.NUMBER, Role.ONLY}
_SINGLE = frozenset({Role.MESSAGE, Role.RECORD})  # "Messages" has both roles.
_VAGUE = COURTESY | {Role.ALL, Role.POINTER, Role.ONLY}
_IN_A_CHAT = frozenset({Role.CHAT, Role.REFERENCE, Role.SUMMARY, Role.GIST})


@dataclass(frozen=True)
class Keeping:
    """What a request to clear wants to stay. With neither field, it is a part that it names."""

    turns: int = 0
    summary: bool = False


def keeping_in(message: str) -> Keeping | None:
    """None unless the message plainly asks to clear this chat but for something."""
    clauses = read_requests(message, ignoring=_NOT_READ)
    if len(clauses) > 1 and sums_up(clauses[0]):
        is_repeated = any(each.has(*_MARKERS) and each.has(Role.SUMMARY) for each in clauses)
        clauses[:1] = [] if is_repeated else [_with(clauses[0].cut(0, 0), Role.KEEP, Role.SUMMARY)]
    index = next((i for i, each in enumerate(clauses) if each.has(*_MARKERS)), None)
    if index is None:
        return None
    clause = clauses[index]
    kept, remainder = _divided(clause)
    is_open = clause.is_question and not any(each.has(Role.ASK) for each in clauses[: index + 1])
    if is_open or kept.is_only(_VAGUE) or _is_doubtful(kept):
        return None
    found = Keeping(_turns_in(kept), kept.has(Role.SUMMARY))
    others = [*clauses[:index], remainder, *clauses[index + 1 :]]
    if not any(each.has(*ACTIONS) for each in others):
        if not (clause.has(Role.ONLY) and (found != Keeping() or kept.has(Role.CHAT, *SPEECH))):
            return None
        # "Keep only the last 3 turns" says as much as "start over" does.
        others[index] = _with(remainder, Role.RESTART)
    elif any(each.has(*ACTIONS) and each.line > clause.line for each in others):
        return None  # The keeping may be a line of a paste.
    others = [_as_whole(each) for each in others if each.words]
    is_elsewhere = any(w.fits(OTHER_OBJECTS) and not w.fits(_IN_A_CHAT) for w in kept.words)
    if (
        found.turns
        or kept.has(*SPEECH, Role.MESSAGE)
        or (kept.has(*_IN_A_CHAT) and not is_elsewhere)
    ):
        others = [_aimed_at_chat(each, is_plain=found != Keeping()) for each in others]
    if others and not index:
        others[0] = replace(others[0], joiner=frozenset())
    return found if judge_clauses(others) is Verdict.ALLOW else None


def mentions_keeping(message: str) -> bool:
    return any(clause.has(Role.EXCEPT) for clause in read_requests(message))


def _divided(clause: Clause) -> tuple[Clause, Clause]:
    """The words for what stays, and the clause without them."""
    words = clause.words
    marks = [i for i, word in enumerate(words) if word.fits(_MARKERS)]
    at = marks[0]
    is_after = Role.KEEP in words[at].roles and not clause.cut(at + 1).is_only(COURTESY)
    verbs = [i for i, word in enumerate(words) if word.fits(ACTIONS)]
    if not is_after:  # 計画だけ残して全部消して
        start, end = max((i + 1 for i in verbs if i < at), default=0), marks[-1] + 1
    elif clause.verb_first or not verbs or verbs[-1] < at:
        start, end = at, len(words)
    else:  # alles außer dem Plan löschen
        start, end = at, verbs[-1]
        while words[end - 1].fits(COURTESY | {Role.ALL, Role.REST}):
            end -= 1
    kept = tuple(word for word in words[start:end] if not word.fits(_MARKERS))
    remainder = tuple(w for w in words[:start] + words[end:] if Role.ONLY not in w.roles)
    if Role.ALL in words[at].roles:  # everything but
        remainder += (Word("", frozenset({Role.ALL})),)
    return replace(clause, words=kept), replace(clause, words=remainder)


def _is_doubtful(kept: Clause) -> bool:
    doubts = HEDGES | {Role.RETRACT, Role.MENTION, Role.EXCEPT}
    names = _COUNTING | {Role.SUMMARY, Role.GIST}
    return any(word.fits(doubts) and not word.fits(names) for word in kept.words)


def _with(clause: Clause, *roles: Role) -> Clause:
    """The clause, with a silent word for each role."""
    return replace(clause, words=(*clause.words, *(Word("", frozenset({r})) for r in roles)))


def _as_whole(clause: Clause) -> Clause:
    """Once what stays is out, "the rest" is all."""
    whole = frozenset({Role.ALL})
    words = (Word(w.text, whole) if Role.REST in w.roles else w for w in clause.words)
    return replace(clause, words=tuple(words))


def _aimed_at_chat(clause: Clause, *, is_plain: bool) -> Clause:
    """What stays is in the chat, so "clear everything" is about the chat too."""
    empties = clause.has(Role.WIPE, Role.FORGET) and clause.has(Role.ALL, Role.RECORD)
    is_aimed = empties or (is_plain and clause.has(*VERBS))
    return _with(clause, Role.ALL, Role.CHAT) if is_aimed else clause


def _turns_in(kept: Clause) -> int:
    """How many of the last turns these words name, or 0."""
    words = [word for word in kept.words if not word.text.isdecimal()]
    if not (kept.has(Role.LATEST) and kept.has(*_TURNS)) or kept.has(*OTHER_OBJECTS):
        return 0
    if not all(word.fits(_COUNTING) for word in words):
        return 0
    digits = [int(word.text[:6]) for word in kept.words if word.text.isdecimal()]
    is_one = any(Role.TURN in w.roles or w.roles & _SINGLE == {Role.MESSAGE} for w in words)
    return max(digits or _numbers(kept) or [int(is_one)])


def _numbers(clause: Clause) -> list[int]:
    words = [word.text for word in clause.words if Role.NUMBER in word.roles]
    return [language.number(word) for language in clause.languages for word in words]
