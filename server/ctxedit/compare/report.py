"""The arms side by side, and whether the results are enough to name a winner."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ctxedit.compare import running, statistics
from ctxedit.compare.design import Comparison, currency_of
from ctxedit.compare.running import Run
from ctxedit.compare.statistics import Interval
from ctxedit.core.prices import Price
from ctxedit.phrases import Phrase
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.snapshots import Snapshot


class Arm(Struct, frozen=True):
    label: str
    model: str
    prompt: str
    finished: int
    failed: int
    # Of the runs that were checked.
    passes: int
    checked: int
    pass_rate: Interval | None
    # Means for one run. None: there is no run, or for the cost, no price.
    input_tokens: Interval | None
    output_tokens: Interval | None
    cost: Interval | None
    seconds: Interval | None
    # Some counts, and so the cost, are estimates.
    estimated: bool
    # The number of the run to show: the first with the most common answer.
    typical: int | None
    runs: list[Run]


class Conclusion(Struct, frozen=True):
    kind: Literal["winner", "undecided", "unfinished", "unchecked", "single"]
    winner: str | None = None
    # Against the closest rival, and what it has to be under.
    p: float | None = None
    threshold: float | None = None


class Report(Struct, frozen=True):
    id: str
    planned: int
    finished: int
    factors: list[str]
    has_commands: bool
    arms: list[Arm]
    verdict: Conclusion
    made_at: float
    conversations: list[str]
    prompts: list[str]
    # What an answer was checked with: a pattern, and a command.
    expect: str
    check: str
    remarks: list[Phrase]
    # USD for list prices; empty for the user's own.
    currency: str


async def of(editor: Editor, comparison: Comparison) -> Report:
    runs = await running.runs_of(editor, comparison)
    prices = comparison.prices(editor.config.current())
    arms = [
        _arm(arm, [run for run in runs if run.arm == index], prices[index])
        for index, arm in enumerate(comparison.arms)
    ]
    wish = comparison.wish
    return Report(
        id=comparison.id,
        planned=len(arms) * wish.runs,
        finished=sum(arm.finished for arm in arms),
        factors=comparison.factors,
        has_commands=wish.has_commands,
        arms=arms,
        verdict=_verdict(arms, wish.runs),
        made_at=comparison.made_at,
        conversations=comparison.conversations,
        prompts=comparison.prompts,
        expect=wish.expect,
        check=wish.check,
        remarks=list(map(Phrase.of, comparison.remarks)),
        currency=currency_of(prices),
    )


def _arm(arm: Snapshot, runs: list[Run], price: Price | None) -> Arm:
    good = [run for run in runs if not run.error]
    verdicts = [run.passed for run in good if run.passed is not None]
    alike = Counter((run.answer, run.code_diff) for run in good)
    typical = max(good, key=lambda run: alike[run.answer, run.code_diff], default=None)
    return Arm(
        label=arm.name,
        model=arm.model,
        prompt=arm.prompt,
        finished=len(good),
        failed=len(runs) - len(good),
        passes=sum(verdicts),
        checked=len(verdicts),
        pass_rate=statistics.rate(sum(verdicts), len(verdicts)) if verdicts else None,
        input_tokens=statistics.mean([run.input_tokens for run in good]),
        output_tokens=statistics.mean([run.output_tokens for run in good]),
        cost=statistics.mean([_cost(run, price) for run in good] if price else []),
        seconds=statistics.mean([run.seconds for run in good]),
        estimated=any(run.estimated for run in good),
        typical=typical.number if typical else None,
        runs=runs,
    )


def _cost(run: Run, price: Price) -> float:
    return price.cost(run.input_tokens, run.output_tokens, run.cached_tokens, run.written_tokens)


def _verdict(arms: Sequence[Arm], runs: int) -> Conclusion:
    # Looking before the end, or without the runs that failed, would find winners by chance.
    if any(arm.finished < runs for arm in arms):
        return Conclusion("unfinished")
    if len(arms) == 1:
        return Conclusion("single")
    if any(arm.checked < runs for arm in arms):
        return Conclusion("unchecked")
    best, p = statistics.leader([(arm.passes, arm.checked) for arm in arms])
    threshold = statistics.threshold(len(arms))
    if p < threshold:
        return Conclusion("winner", arms[best].label, p, threshold)
    return Conclusion("undecided", None, p, threshold)
