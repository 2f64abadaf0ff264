"""Estimates and reports for a terminal."""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil

from ctxedit import terminal
from ctxedit.compare.client import Wait
from ctxedit.compare.design import Estimate
from ctxedit.compare.report import Arm, Report
from ctxedit.compare.running import Run
from ctxedit.compare.statistics import Interval
from ctxedit.phrases import Phrase


def estimate(found: Estimate) -> str:
    about = "At least" if found.is_floor else "About"
    if found.cost is None:
        cost = f"Cost: unknown. Give --price, or add {', '.join(found.unpriced)} to [prices]."
    else:
        money = partial(_money, currency=found.currency)
        most = f" ({money(found.most)} if every answer is as long as allowed)" if found.most else ""
        cost = f"Cost: {about.lower()} {money(found.cost)}{most}."
    lines = [
        f"Arms: {' | '.join(found.arms)}. Runs for each: {found.runs}.",
        f"{about} {found.input_tokens:,} input and {found.output_tokens:,} output tokens"
        " (estimate).",
        cost,
        *["An agent makes many requests in a run, and this counts only the first."]
        * found.is_floor,
        *_factors(found.factors, len(found.arms)),
        *found.remarks,
    ]
    if found.fewest_runs and found.runs < found.fewest_runs:
        lines.append(f"Warning: with fewer than {found.fewest_runs} runs, no arm can win.")
    return "\n".join(lines)


def outcome(run: Run) -> str:
    verdict = {True: "passed", False: "did not pass", None: "done"}[run.passed]
    return f"no result. {run.error}" if run.error else f"{verdict} in {run.seconds:.1f} s"


def waiting(wait: Wait) -> str:
    return Phrase("versus.waiting", cause=wait.cause, n=ceil(wait.seconds))


def report(found: Report) -> str:
    parts = [
        "\n".join(_heading(found)),
        "\n".join(_table(found.arms, found.currency)),
        f"Means for one run, with 95% intervals. ~ marks an estimate.\n{_verdict(found)}",
        *_problems(found.arms),
        *_answers(found.arms),
    ]
    return "\n\n".join(parts)


def _heading(found: Report) -> list[str]:
    checks = {"Pattern": found.expect, "Check": found.check}
    return [
        f"Comparison {found.id} of the chat {', '.join(found.conversations)}",
        *(f"Prompt: {prompt}" for prompt in found.prompts),
        *(f"{name}: {given}" for name, given in checks.items() if given),
        *_factors(found.factors, len(found.arms)),
        *found.remarks,
    ]


def _factors(factors: list[str], arms: int) -> list[str]:
    if len(factors) > 1:
        return [
            f"Warning: the arms differ in {len(factors)} factors ({', '.join(factors)}), so a"
            " difference cannot be put down to any one."
        ]
    if factors:
        return [f"The arms differ in one factor: {factors[0]}."]
    return ["Warning: the arms send the same, so any difference is chance."] if arms > 1 else []


def _table(arms: list[Arm], currency: str) -> Iterator[str]:
    def cells(arm: Arm) -> list[str]:
        mark = "~" * (arm.estimated and arm.finished > 0)
        passes = f"{arm.passes}/{arm.checked} = " * bool(arm.checked)
        return [
            arm.label,
            f"{arm.finished}" + f" ({arm.failed} failed)" * bool(arm.failed),
            passes + _interval(arm.pass_rate, "{:.0%}".format),
            mark + _interval(arm.input_tokens, "{:,.0f}".format),
            mark + _interval(arm.output_tokens, "{:,.0f}".format),
            mark + _interval(arm.cost, partial(_money, currency=currency))
            if arm.cost or not arm.finished
            else "unknown",
            _interval(arm.seconds, "{:.2f}".format),
        ]

    titles = ["", "Runs", "Passed", "Input tokens", "Output tokens", "Cost", "Seconds"]
    columns = [titles, *map(cells, arms)]
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        yield "   ".join(map(str.ljust, row, widths)).rstrip()


def _interval(found: Interval | None, show: Callable[[float], str]) -> str:
    if found is None:
        return "-"
    if found.low is None or found.high is None or show(found.low) == show(found.high):
        return show(found.value)
    return f"{show(found.value)} ({show(found.low)} to {show(found.high)})"


def _money(amount: float, currency: str) -> str:
    """One run can cost far less than a cent."""
    places = 2 if amount >= 1 else 4 if amount >= 0.001 else 6
    return f"{'$' * bool(currency)}{amount:,.{places}f}"


def _verdict(found: Report) -> str:
    verdict = found.verdict
    if verdict.kind == "unchecked":
        return "No winner is named unless every answer is checked (--expect or --check)."
    p, threshold = f"{verdict.p or 0:.2g}", f"{verdict.threshold or 0:.2g}"
    return Phrase(
        f"versus.verdict.{verdict.kind}", name=verdict.winner or "", p=p, threshold=threshold
    )


def _problems(arms: list[Arm]) -> list[str]:
    problems = (
        f"{arm.label}: {run.error or run.check_output}"
        for arm in arms
        for run in arm.runs
        if run.error or (run.passed is None and run.check_output)
    )
    return list(dict.fromkeys(problems))


def _answers(arms: list[Arm]) -> Iterator[str]:
    """Each arm's most common answer, and how the later ones differ from the first."""
    shown = [(arm, run) for arm in arms for run in arm.runs if run.number == arm.typical]
    for arm, run in shown:
        yield f"== {arm.label}, run {run.number}: {outcome(run)}\n{run.answer}"
        if run.code_diff:
            yield f"-- code diff\n{run.code_diff.rstrip()}"
        if run.check_output:
            yield f"-- check\n{run.check_output}"
    for arm, run in shown[1:]:
        first, base = shown[0]
        lines = terminal.diff(base.answer, run.answer, (first.label, arm.label))
        yield "\n".join(lines) or f"{first.label} and {arm.label} gave the same answer."
