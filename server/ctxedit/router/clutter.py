"""Which tool outputs are safe to drop.

An output that another is dropped in favour of is never itself dropped as unused.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum

from ctxedit.core import tokens
from ctxedit.router.runs import Run

# Anything smaller is hardly larger than the note that would stand for it.
_SMALL = 60
_BIG = 1000
# The model may yet come back to the outputs of this many steps.
_FRESH_STEPS = 10
_RETRY_STEPS = 6
_ALIKE = 0.6


class Cause(StrEnum):
    SUPERSEDED = "superseded"
    DUPLICATE = "duplicate"
    RETRIED = "retried"
    UNUSED = "unused"


@dataclass(frozen=True)
class Finding:
    run: Run
    cause: Cause
    # The later run that makes it needless.
    by: Run | None = None


def find(runs: Sequence[Run], is_used: Callable[[Run], bool]) -> list[Finding]:
    """`runs` are in order. `is_used`: whether anything later draws on a run's output."""
    found: dict[Run, Finding] = {}
    outputs: dict[str, Run] = {}
    reads: defaultdict[str, list[Run]] = defaultdict(list)
    for position in reversed(range(len(runs))):
        run = runs[position]
        if finding := _needless(run, runs[position + 1 : position + 50], outputs, reads):
            found[run] = finding
            continue
        outputs[run.output] = run
        if run.reading and not run.has_failed:
            reads[run.reading[0]].append(run)
    relied_on = {finding.by for finding in found.values()}
    for run in runs:
        is_idle = run.age > _FRESH_STEPS and run not in found and run not in relied_on
        if is_idle and tokens.estimate(run.output) >= _BIG and not is_used(run):
            found[run] = Finding(run, Cause.UNUSED)
    return [found[run] for run in runs if run in found]


def _needless(
    run: Run, following: Sequence[Run], outputs: dict[str, Run], reads: dict[str, list[Run]]
) -> Finding | None:
    if run.has_failed and (retry := next((r for r in following if _retries(r, run)), None)):
        return Finding(run, Cause.RETRIED, retry)
    if tokens.estimate(run.output) < _SMALL:
        return None
    for later in reads.get(run.reading[0], []) if run.reading else []:
        if later.supersedes(run):
            return Finding(run, Cause.SUPERSEDED, later)
    copy = outputs.get(run.output)
    return Finding(run, Cause.DUPLICATE, copy) if copy else None


def _retries(later: Run, failed: Run) -> bool:
    if later.name != failed.name or later.has_failed or later.path != failed.path:
        return False
    if not 0 < failed.age - later.age <= _RETRY_STEPS:
        return False
    if failed.command:
        # `pytest a.py` passing says nothing of `pytest b.py`: a retry only adds words.
        return set(failed.command.split()) <= set(later.command.split())
    first, second = (re.findall(r"\w+", str([*r.values.values()]))[:200] for r in (failed, later))
    return SequenceMatcher(None, first, second, autojunk=False).ratio() >= _ALIKE
