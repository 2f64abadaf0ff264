"""The trigger guard: did the user really ask for this change?

    text.py        the user's own words: no quotes or code, one spelling, cut into units
    roles.py       what a word can mean to the guard
    lexicon.py     words and their roles, from languages/*.toml
    clauses.py     a message as clauses of such words
    politeness.py  an indirect request as a direct one
    request.py     whether one clause, taken alone, asks for a clear
    vetoes.py      what the clauses around it can do to a request
    clear.py       the verdict
    keeping.py     a clear that keeps something
    changes.py     the lighter check for the other tools
    branches.py    the check for switching and deleting a branch, from branches.toml
    answers.py     the confirmation flow

Every function is pure. Language data is read on first use.
"""

from ctxedit.guard.answers import is_yes, mentions_clearing
from ctxedit.guard.branches import asks_for_branch
from ctxedit.guard.changes import Change, asks_for, supplies
from ctxedit.guard.clear import Verdict, judge_clear
from ctxedit.guard.keeping import Keeping, keeping_in, mentions_keeping

__all__ = [
    "Change",
    "Keeping",
    "Verdict",
    "asks_for",
    "asks_for_branch",
    "is_yes",
    "judge_clear",
    "keeping_in",
    "mentions_clearing",
    "mentions_keeping",
    "supplies",
]
