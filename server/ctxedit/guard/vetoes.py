"""What the clauses around a request can do to it.

A lead-in or a follow-up may be about anything, so its words cannot all be known. These rules look
for the ways in which one can govern the request: cite it, put it off, take it back, narrow it, or
give it another object. The less plainly a request names the chat, the less it tolerates.
"""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

from ctxedit.guard.clauses import Clause, roles_of
from ctxedit.guard.request import ACCOUNTED, Aim, aim
from ctxedit.guard.roles import ACTIONS, COURTESY, HEDGES, NOT_NOW, OTHER_OBJECTS, VERBS, Role

_LONGEST_LEAD_IN = 60  # words; more than that before a request looks like a paste
_SHORT = 4  # words; too few for a verb of their own
_CITING = (Role.GLOSS, Role.REPORT, Role.MENTION)
_BIDDING = (Role.OPENER, Role.PLEASE, Role.RESTART)
_SMALL_TALK = COURTESY | {Role.YES, Role.ASIDE}
_SMALL_WORDS = ACCOUNTED | NOT_NOW | {Role.RETRACT, Role.SETTING, Role.YES, Role.IDIOM, Role.OPENER}
_PARTS = frozenset({Role.MESSAGE, Role.PART, Role.REFERENCE, Role.ABOUT, Role.REMOVED})
_DISMISSING = _SMALL_WORDS | {Role.MESSAGE, Role.PART}


def is_vetoed(
    before: Sequence[Clause], request: Clause, after: Sequence[Clause], found: Aim
) -> bool:
    return (
        _vetoes_before(before, request, found)
        or _vetoes_after(request, after, found)
        or _is_asked_about(before, after)
        # The first of many steps is from a manual or a bug report.
        or (any(map(_is_number, before)) and sum(map(_is_number, after)) > 1)
    )


def is_cited(before: Sequence[Clause], request: Clause, after: Sequence[Clause]) -> bool:
    """Whether the request is in what "translate this:" or "he wrote:" announces."""
    intro = next((each for each in before if each.introduces and each.has(*_CITING)), None)
    if intro is None or any(clause.has(Role.QUOTE) for clause in before):
        return False
    # On the last line after a paste, the user may be speaking again.
    return request.line <= intro.line + 1 or any(clause.line > request.line for clause in after)


def is_taken_back(after: Sequence[Clause]) -> bool:
    """Whether all that follows is an "actually no, keep it"."""
    return any(clause.has(Role.RETRACT) for clause in after) and all(
        _is_bare(clause) and not clause.has(Role.IDIOM) and not aim(clause) for clause in after
    )


def is_called_off(before: Sequence[Clause], request: Clause, after: Sequence[Clause]) -> bool:
    """For the changes other than a clear: whether it is cited, put off or taken back."""
    lead_in = [clause for clause in before if not clause.is_only(ACCOUNTED | _PARTS)]
    if looks_pasted(lead_in, request) or any(map(_withholds, lead_in)):
        return True
    own = [] if request.introduces else until_paste(after)
    follow_up = [clause for clause in own if not _is_small_talk(clause)]
    return (
        is_taken_back(after)
        or has_second_thoughts(request, after)
        or any(_retracts(clause) or _keeps_it(clause) for clause in follow_up)
        or any(_postpones(clause, request) for clause in follow_up[:1])
    )


def _withholds(clause: Clause) -> bool:
    return clause.has(Role.REPORT, Role.GLOSS) or clause.words[0].fits({Role.IF, Role.LATER})


def _keeps_it(clause: Clause) -> bool:
    return clause.has(Role.EXCEPT) and clause.is_only(_SMALL_WORDS | {Role.EXCEPT})


def _postpones(clause: Clause, request: Clause) -> bool:
    """As "but only once we are done" and "tomorrow, I mean" do."""
    if Role.AND in clause.joiner or clause.words[0].fits({Role.OPENER}):
        return False
    if clause.has(Role.IF, Role.LATER) and (_is_bare(clause) or Role.BUT in clause.joiner):
        return True
    return clause.sentence == request.sentence and clause.words[0].fits({Role.IF, Role.LATER})


def sums_up(clause: Clause) -> bool:
    """Whether it is a "summarise our chat". Before a clear, that summary is meant to stay."""
    return clause.has(Role.CONDENSE) and clause.is_only(ACCOUNTED | {Role.CONDENSE})


def until_paste(clauses: Sequence[Clause]) -> Sequence[Clause]:
    """The clauses up to a colon: the text after "review this:" says nothing about the clear."""
    piece = next((clause.piece for clause in clauses if clause.introduces), None)
    return [clause for clause in clauses if piece is None or clause.piece <= piece]


def _is_asked_about(before: Sequence[Clause], after: Sequence[Clause]) -> bool:
    """Whether the request is in a text that "is this any good?" points to."""
    if not before or all(map(_is_small_talk, before)):
        return False
    return any(
        each.is_question and each.cut(0, 1).has(Role.QUESTION) and _points(each)
        for each in (before[0], *after[-1:])
    )


def _points(question: Clause) -> bool:
    return question.has(Role.POINTER) and not question.has(Role.QUOTE, Role.BURDEN)


def _vetoes_before(before: Sequence[Clause], request: Clause, found: Aim) -> bool:
    lead_in = [clause for clause in before if not (clause.is_only(_SMALL_TALK) or aim(clause))]
    if looks_pasted(lead_in, request) or Role.LATER in request.joiner:
        return True
    for clause in lead_in:
        if (
            clause.has(Role.GLOSS, Role.MENTION, Role.EXCEPT, Role.PIN)
            or clause.has_foreign_letters
        ):
            return True
        # "It says that the context is full." has had its say.
        if clause.has(Role.REPORT) and not (
            _complains(clause) and clause.sentence < request.sentence
        ):
            return True
        if sums_up(clause) or (clause.words[0].fits({Role.SETTING}) and clause.has(Role.PLACE)):
            return True
        if _puts_off(clause) and Role.SO not in request.joiner:
            return True
        if _governs(clause, request, before):
            return True
        if found is not Aim.NAMED and _offers_another_object(clause, found):
            return True
    return False


def looks_pasted(lead_in: Sequence[Clause], request: Clause) -> bool:
    return (
        any(clause.introduces for clause in lead_in)
        # A heading or a list item has no full stop.
        or any(_is_heading(clause, clause is lead_in[0]) for clause in lead_in)
        or sum(len(clause.words) for clause in lead_in) > _LONGEST_LEAD_IN
        or len({clause.line for clause in lead_in} - {request.line}) > 1
    )


def _is_heading(clause: Clause, is_first: bool) -> bool:
    if _is_number(clause):
        return not is_first
    spoken = clause.has(Role.SPEAKER, Role.REMARK, Role.BURDEN) or clause.is_only({Role.QUOTE})
    return clause.mark.startswith("\n") and not spoken


def _is_number(clause: Clause) -> bool:
    return len(clause.words) == 1 and clause.words[0].text.isdigit()


def _puts_off(clause: Clause) -> bool:
    first = clause.words[0]
    opens = first.fits({Role.IF, Role.LATER}) and not (
        clause.is_question or Role.OPENER in first.roles
    )
    return opens or (clause.has(Role.IF, Role.LATER) and _is_bare(clause))


def _governs(clause: Clause, request: Clause, before: Sequence[Clause]) -> bool:
    """Whether the request is part of what an earlier clause says."""
    # "I want to quit my job and start over", "run the tests. Then clear the chat."
    if Role.AND in request.joiner and clause.sentence == before[-1].sentence:
        return not _is_request_too(clause) and not _complains(clause)
    if clause.sentence != request.sentence:
        return False
    if Role.SO in request.joiner:
        return clause.words[0].fits({Role.IF})
    edge = clause.words[0] if clause.verb_first else clause.words[-1]
    # "You always get the file wrong, ..." gives a reason, and no time or place.
    is_reason = clause.has(Role.BURDEN, Role.DONE) and not _is_bare(clause)
    has_subject = clause.has(Role.SPEAKER) or clause.words[0].roles >= {Role.OPENER, Role.LATER}
    is_statement = has_subject and not _is_bare(clause)
    return (
        clause.has(Role.IF)
        or (clause.has(Role.PLACE) and not is_reason)
        or (clause.has(Role.LATER) and not (is_reason or is_statement))
        or clause.words[0].fits({Role.SETTING})
        or (clause.words[0].fits({Role.QUESTION}) and (request.is_question or not is_reason))
        or edge.fits({Role.SETTING})
        or (clause.has(Role.NOT) and clause.is_only(COURTESY | {Role.NOT}))
    )


def _is_request_too(clause: Clause) -> bool:
    """As the first half of "clear and reset the context" is."""
    stated = clause.words[0].fits({Role.SPEAKER}) or clause.has(Role.POINTER)
    return clause.is_only(ACCOUNTED) and not stated


def _complains(clause: Clause) -> bool:
    return clause.has(Role.BURDEN) and not clause.has(Role.IF, Role.LATER, *OTHER_OBJECTS)


def _offers_another_object(clause: Clause, found: Aim) -> bool:
    """Whether "start over" or "everything above" could be about something in this clause."""
    if clause.has(Role.PLACE, Role.QUOTE):
        return not (found is Aim.IMPLIED and clause.has(Role.DONE))
    if found is Aim.IMPLIED:
        is_ours = clause.has(Role.CHAT, Role.SPEAKER, Role.EARLIER, Role.DONE)
        return clause.has(Role.THING) and clause.has(Role.BURDEN) and not is_ours
    return clause.has(Role.THING) or not (clause.has(Role.CHAT) or _is_bare(clause))


def _vetoes_after(request: Clause, after: Sequence[Clause], found: Aim) -> bool:
    # "If you could forget it all, would you?"
    asks_on = any(each.is_question and not each.joiner for each in after[:1])
    if has_second_thoughts(request, after) or (request.has(Role.SUPPOSE) and asks_on):
        return True
    follow_up = until_paste([each for each in after if not (_is_small_talk(each) or aim(each))])
    if not follow_up:
        return False
    sentence = [clause for clause in after if clause.sentence == request.sentence]
    return (
        _narrows(request, follow_up[0], after)
        or _tells_a_story(request, sentence)
        or any(_disowns(clause) for clause in follow_up)
        or _spares_something(follow_up[0], request)
        or any(map(_cites, takewhile(lambda each: not each.has(Role.NAME), follow_up)))
        or any(_hedges(clause, clause is after[-1]) for clause in takewhile(_is_bare, follow_up))
        or any(_describes_a_thing(clause) for clause in follow_up if clause.piece == request.piece)
        or _continues_the_task(follow_up, request, found)
    )


def has_second_thoughts(request: Clause, after: Sequence[Clause]) -> bool:
    """Whether anything later goes back on the request. The last line counts even after a paste."""
    own = {id(clause) for clause in until_paste(after)}
    for clause in after:
        is_own = id(clause) in own
        if aim(clause) or not (is_own or clause.line == after[-1].line):
            continue
        is_apart = clause.sentence > request.sentence
        # "Scrap that", "ignore my first line".
        dismisses = clause.has(*VERBS, Role.NOT) and clause.is_only(_DISMISSING)
        if (
            (clause.has(Role.RETHINK) and (is_apart or not _is_small_talk(clause)))
            or (Role.HESITATION in clause.words[0].roles and clause.line > request.line and is_own)
            or (is_apart and dismisses and (clause.has(*VERBS) or len(clause.words) < 4))
            or (clause.has(Role.RETRACT, Role.MENTION) and _is_bare(clause) and not is_own)
        ):
            return True
    return False


def _is_small_talk(clause: Clause) -> bool:
    return clause.is_only(_SMALL_TALK) and not clause.has(Role.RETRACT)


def _narrows(request: Clause, clause: Clause, after: Sequence[Clause]) -> bool:
    """Whether the very next clause says when, where or which, or asks about the request."""
    if Role.BUT in clause.joiner:
        return True
    if clause.has(*OTHER_OBJECTS) and clause.is_only(ACCOUNTED | OTHER_OBJECTS | {Role.MESSAGE}):
        return not (clause.introduces or clause.has(Role.PLEASE, Role.ASK, Role.POINTER))
    if Role.AND in clause.joiner:
        return False
    runs_on = clause.piece == request.piece and not clause.joiner
    is_task = clause.words[0].fits({Role.OPENER}) and not clause.has(Role.QUESTION, Role.POINTER)
    if runs_on and (clause.has(Role.IF) or (clause.has(Role.PLACE) and not is_task)):
        return True
    if runs_on and clause.has(Role.QUESTION) and clause.has(Role.POINTER, *ACTIONS):
        return True
    if clause.has_foreign_letters and clause.sentence == request.sentence:
        return True
    if clause.is_question and clause.has(Role.QUESTION) and clause.has(Role.POINTER):
        return clause is after[-1] and not clause.has(Role.QUOTE)
    first = next(dropwhile(lambda word: word.fits(_SMALL_TALK), clause.words), clause.words[0])
    asks = Role.QUESTION in first.roles and clause.is_question
    # "I'm going to change projects" gives a reason.
    conditional = first.fits({Role.IF, Role.LATER}) and not (asks or Role.OPENER in first.roles)
    if clause.sentence != request.sentence:
        # "If you know a joke, tell it" has a main clause of its own.
        return conditional and sum(each.sentence == clause.sentence for each in after) == 1
    says_which = clause.words[0].fits({Role.SETTING, Role.SAID}) and not is_task
    return conditional or says_which or clause.has(Role.REPORT)


def _tells_a_story(request: Clause, sentence: Sequence[Clause]) -> bool:
    """A linking form has no mood of its own: the end of the sentence makes it an order, or not."""
    if not sentence or request.verb_first or request.has(Role.PLEASE):
        return False
    last = sentence[-1].words[-1]
    if Role.LINK not in request.words[-1].roles:
        return Role.ASPECT in last.roles and Role.AND in sentence[-1].joiner
    bids = last.fits({Role.LINK, Role.ASK}) or any(each.has(*_BIDDING) for each in sentence)
    return not bids or last.fits({Role.BYGONE, Role.NOT})


def _disowns(clause: Clause) -> bool:
    """Whether it says "but keep the plan" or "just kidding"."""
    denies = clause.has(Role.NOT) and clause.has(*ACTIONS)
    return clause.has(Role.EXCEPT) or denies or _retracts(clause)


def _retracts(clause: Clause) -> bool:
    # "No" and "wait" have other uses, so they take something back only on their own.
    retractions = [word for word in clause.words if Role.RETRACT in word.roles]
    plain = any(not word.fits({Role.NOT, Role.FILLER, Role.COMMON}) for word in retractions)
    return plain or (bool(retractions) and _is_bare(clause))


def _spares_something(clause: Clause, request: Clause) -> bool:
    """Whether it keeps something with no word for keeping: "not the plan", "summary only"."""
    goes_too = Role.AND in clause.joiner and clause.words[0].fits({Role.GIST})
    if clause.has(Role.BURDEN, Role.DONE) or clause.introduces or goes_too:
        return False
    is_denial = (
        Role.NOT in roles_of([clause.words[-1], *clause.words[:2]]) and len(clause.words) <= _SHORT
    )
    if (
        is_denial
        and clause.sentence == request.sentence
        and not clause.has(Role.SPEAKER, Role.OPENER)
    ):
        return True
    has_own_topic = _is_new(clause) and not all(word.roles for word in clause.words)
    return clause.has(Role.GIST, Role.SUMMARY) and not has_own_topic


def _cites(clause: Clause) -> bool:
    """Whether it says "what does that mean", with nothing else for "that" to be."""
    return clause.has(Role.MENTION) and not (clause.has(Role.QUOTE) or clause.introduces)


def _hedges(clause: Clause, last: bool) -> bool:
    """With no topic of its own, "not now" or "translate that" is about the request."""
    if clause.has(Role.MINE, Role.TALK, Role.CONTENT) or clause.introduces:
        return False
    is_task = clause.words[0].fits({Role.OPENER}) and Role.AND in clause.joiner
    hedges = HEDGES if last and not is_task else HEDGES - {Role.GLOSS}
    return any(word.fits(hedges) and not word.fits(COURTESY) for word in clause.words)


def _describes_a_thing(clause: Clause) -> bool:
    """Where nouns come last, "clear the chat and ..." may turn out to describe a function."""
    rest = dropwhile(lambda word: Role.MODIFIER not in word.roles, clause.words)
    is_task = clause.words[0].fits({Role.OPENER})
    return not is_task and any(word.fits(OTHER_OBJECTS) for word in rest)


def _continues_the_task(follow_up: Sequence[Clause], request: Clause, found: Aim) -> bool:
    """As in "delete everything above and save the file" or "start over, this time in C"."""
    if found is Aim.IMPLIED:
        first = follow_up[0]
        at_hand = first.has(Role.PLACE) and not (first.has(Role.NAME) or _is_new(first))
        return at_hand and first.sentence == request.sentence
    if found is Aim.NAMED:
        return False
    return _finds_fault(follow_up[0], request) or any(
        clause.has(Role.REDO)
        or (clause.has(*OTHER_OBJECTS) and (clause.has(Role.POINTER) or not _is_new(clause)))
        for clause in follow_up
    )


def _finds_fault(clause: Clause, request: Clause) -> bool:
    """A remark after a bare "start over" is likely to be about the last answer."""
    if clause.has(Role.CHAT, Role.RECORD, Role.HINT):
        return False
    appended = clause.sentence == request.sentence and Role.AND not in clause.joiner
    return clause.has(Role.BURDEN) or (appended and not _is_new(clause))


def _is_new(task: Clause) -> bool:
    opening = task.cut(0, 1) if task.verb_first else task
    return opening.has(Role.OPENER, Role.QUESTION) or task.introduces


def _is_bare(clause: Clause) -> bool:
    """Whether the clause has only small words, and so no topic of its own."""
    return clause.is_only(_SMALL_WORDS)
