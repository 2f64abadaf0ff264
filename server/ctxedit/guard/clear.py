"""The verdict on a clear.

allow     a clause asks for it (request.py), and no other vetoes that (vetoes.py)
reject    the message is in a judged language, and all that sounds like a clear is explained away
confirm   everything else
"""

from collections.abc import Sequence, Set
from dataclasses import replace
from enum import StrEnum
from itertools import pairwise, takewhile

from ctxedit.guard.clauses import Clause, count_leading, read, roles_of, tag, words_before
from ctxedit.guard.lexicon import unjudged
from ctxedit.guard.politeness import made_direct
from ctxedit.guard.request import ACCOUNTED, Aim, aim, clears_it, ends_in_request, split_run_ons
from ctxedit.guard.roles import (
    ACTIONS,
    KEPT_THINGS,
    NOT_NOW,
    OBJECTS,
    OTHER_OBJECTS,
    OTHER_VERBS,
    Role,
)
from ctxedit.guard.text import after_output
from ctxedit.guard.vetoes import is_cited, is_taken_back, is_vetoed, until_paste


class Verdict(StrEnum):
    ALLOW = "allow"
    CONFIRM = "confirm"
    REJECT = "reject"


OTHER_TOOLS = OTHER_VERBS | {Role.YES, Role.REMOVED, Role.MEDIA, Role.EVERYWHERE, Role.INTO}


def judge_clear(message: str) -> Verdict:
    """Does the user's message ask to clear this conversation now?"""
    return judge_clauses(read_requests(message))


def read_requests(message: str, ignoring: Set[Role] = OTHER_TOOLS | KEPT_THINGS) -> list[Clause]:
    output, last = after_output(message)
    clauses = read(last, ignoring)
    if output and not _speaks_again(read(output), clauses):
        clauses = read(message, ignoring)
    return list(split_run_ons(list(made_direct(clauses))))


def _speaks_again(output: Sequence[Clause], last_line: Sequence[Clause]) -> bool:
    """After a pasted error or test result, a remark on it shows that the paste has ended."""
    remarks = takewhile(lambda clause: not clause.has(*ACTIONS), last_line)
    return (
        any(clause.has(Role.BURDEN, Role.DONE) for clause in remarks)
        and any(clause.has(Role.CHAT, Role.RESET) and aim(clause) for clause in last_line)
        and not any(clause.has(Role.CHAT, Role.IF, Role.GLOSS, *ACTIONS) for clause in output)
    )


def judge_clauses(clauses: Sequence[Clause]) -> Verdict:
    unsure = not _is_understood(clauses)
    for index, clause in enumerate(clauses):
        before, after = clauses[:index], clauses[index + 1 :]
        found = _aim_among(before, clause, after)
        if found and not is_vetoed(before, clause, after, found):
            return Verdict.ALLOW
        if not unsure and (found or _might_ask(clause)):
            unsure = not (is_cited(before, clause, after) or is_taken_back(after))
    return Verdict.CONFIRM if unsure else Verdict.REJECT


def _aim_among(before: Sequence[Clause], clause: Clause, after: Sequence[Clause]) -> Aim:
    """The clause's aim, which a neighbour may make plainer."""
    found = aim(clause)
    # "Your context is stale. Reset it."
    if clears_it(clause) and any(
        _complains_of_chat(each) and _only_names_chat(each, Role.BURDEN, Role.DONE, Role.FRAME)
        for each in before[-1:]
    ):
        return Aim.NAMED
    # "This chat is too long, clear it."
    complaints = [each for each in before[-2:] if _complains_of_chat(each)]
    if complaints and (found or (clears_it(clause) and not any(map(_blames_a_part, complaints)))):
        return max(found, Aim.IMPLIED)
    # "Wipe it all, the whole conversation."
    if clears_it(clause) and any(map(_only_names_chat, [*before[-1:], *after[:1]])):
        return Aim.NAMED
    # "Forget everything and start over."
    if found is Aim.UNSTATED and clause.has(Role.FORGET) and any(map(aim, after[:1])):
        return Aim.IMPLIED
    # "Clear the whole history, this chat is a mess."
    if found and any(map(_complains_of_chat, after[:1])):
        return max(found, Aim.IMPLIED)
    return found


def _only_names_chat(clause: Clause, *besides: Role) -> bool:
    naming = {Role.FILLER, Role.OURS, Role.POINTER, *besides}
    return clause.has(Role.CHAT) and clause.is_only(OBJECTS | naming)


def _complains_of_chat(clause: Clause) -> bool:
    chat = clause.has(Role.CHAT) or (clause.has(Role.EARLIER) and clause.has(Role.ALL, Role.RECORD))
    # "The Redux context" is another one.
    is_named = any(not a.roles and Role.CHAT in b.roles for a, b in pairwise(clause.words))
    is_other = clause.has(*OTHER_OBJECTS) or (is_named and not clause.has(Role.OURS, Role.POINTER))
    return chat and clause.has(Role.BURDEN, Role.DONE) and not is_other


def _blames_a_part(complaint: Clause) -> bool:
    """As "your answer in this chat is wrong" and "this chat has a wrong date" do."""
    subject = roles_of(words_before(complaint.words, {Role.CHAT}))
    describes = complaint.verb_first and any(
        Role.BURDEN in a.roles and not b.fits(ACCOUNTED | {Role.BURDEN})
        for a, b in pairwise(complaint.words)
    )
    is_inside = subject & {Role.MESSAGE, Role.SETTING} and Role.ALL not in subject
    is_part = any(word.roles & {Role.PART, Role.BURDEN} == {Role.PART} for word in complaint.words)
    return describes or is_part or bool(is_inside)


def _might_ask(clause: Clause) -> bool:
    """Whether a clause that is no clean request could still be meant as one."""
    has = clause.has
    if not has(*ACTIONS):
        return _hints(clause)
    if has(Role.EXCEPT) or _runs_into_request(clause) or _runs_on_from_request(clause):
        return True
    if _is_not_now(clause):
        return has(Role.WISH) and not has(*OTHER_OBJECTS)
    if has(*OTHER_OBJECTS):
        this_one = has(Role.FORGET, Role.OURS, Role.EARLIER, Role.POINTER)
        return this_one and has(Role.CHAT, Role.TALK)
    if has(Role.PART, Role.MESSAGE) and not has(Role.ALL, Role.CHAT, Role.RECORD):
        return False
    if has(Role.RESTART, Role.RESET, Role.OURS, *OBJECTS):
        return True
    # A lone "clear" may be meant; a lone "forget" is "never mind".
    return has(Role.WIPE) if clause.is_only(ACCOUNTED) else has(Role.FORGET)


def _is_not_now(clause: Clause) -> bool:
    """Whether the clause denies, questions, puts off or merely states its action."""
    if clause.verb_first and clause.cut(0, 1).has(Role.SPEAKER) and clause.cut(1, 2).has(*ACTIONS):
        return True
    signs = roles_of(word for word in clause.words if not word.fits(ACCOUNTED)) & NOT_NOW
    # "Can't you clear the chat?" denies nothing.
    return bool(signs) and not (signs == {Role.NOT} and clause.is_question)


def _runs_into_request(clause: Clause) -> bool:
    """Whether a request follows at some distance, as in "don't need all that junk clear chat"."""
    at = ends_in_request(clause)
    if at is None or clause.cut(0, 1).has(Role.QUESTION, Role.IF):
        return False
    if at < 3 and clause.cut(0, at).has(Role.SPEAKER):
        return False
    is_polite = clause.cut(at).has(Role.PLEASE)
    return is_polite or not clause.cut(max(at - 2, 0), at).has(*NOT_NOW, *OTHER_OBJECTS)


def _runs_on_from_request(clause: Clause) -> bool:
    """Whether a reason or a new task may follow a request, as in "clear chat dont need it"."""
    known = count_leading(clause.words, ACCOUNTED)
    request, rest = replace(clause.cut(0, known), mark=""), clause.cut(known)
    if len(rest.words) < 2 or aim(request) is not Aim.NAMED:
        return False
    if rest.cut(0, 1).has(Role.IF):
        return rest.cut(1, 2).has(Role.SPEAKER, Role.ASK)  # "If you'd be so good" is only polite.
    if rest.cut(0, 1).has(Role.LATER, Role.REPORT, Role.BYGONE):
        return False
    start = rest.cut(0, 2)
    # Where the verb comes last, what follows it is its ending.
    inflected = clause.is_question or start.has(*NOT_NOW - {Role.GLOSS})
    return not start.has(*OTHER_OBJECTS) and (clause.verb_first or not inflected)


def _hints(clause: Clause) -> bool:
    """Whether a clause speaks of the chat, perhaps with a verb that the guard does not know."""
    has = clause.has
    if clause.is_only(OBJECTS) or (has(Role.HINT) and not has(Role.NOT, *OTHER_OBJECTS)):
        return True
    if has(Role.QUESTION, Role.REPORT, Role.GLOSS, Role.IDIOM, Role.CONDENSE):
        return False
    if has(Role.BYGONE) and (clause.is_question or has(Role.NOT, Role.SPEAKER)):
        return False
    if has(*OTHER_OBJECTS):
        return has(Role.CHAT) and has(Role.OURS, Role.EARLIER)
    return (
        has(Role.CHAT, Role.TALK, Role.SAVING)
        or (has(Role.RECORD, Role.BYGONE) and has(Role.OURS, Role.ALL, Role.EARLIER))
        or (has(Role.ALL) and has(Role.EARLIER, Role.SAID))
    )


def _is_understood(clauses: Sequence[Clause]) -> bool:
    """Whether the guard knows enough of the user's own words to say no."""
    own = [clause for clause in until_paste(clauses) if not clause.is_only({Role.QUOTE})]
    if not own or any(_is_foreign(clause) for clause in own):
        return False
    words = [word for clause in own for word in clause.words]
    known = sum(len(word.text.split()) for word in words if word.roles)
    return known > sum(1 for word in words if not word.roles and len(word.text) > 1)


def _is_foreign(clause: Clause) -> bool:
    strange = [word.text for word in clause.words if not word.roles and len(word.text) > 1]
    return (
        clause.has_foreign_letters
        or len(strange) == len(clause.words) > 1
        or any(word.fits(ACTIONS | OBJECTS) for word in tag(strange, [unjudged()]))
    )
