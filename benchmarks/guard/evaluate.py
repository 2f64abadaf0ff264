"""Scores the guard on labelled messages. Prints totals only, so a held-out set stays unseen.

    python benchmarks/guard/evaluate.py [FILE ...]

Each line of a file is a JSON object:

    text    the user's whole message
    lang    its language, such as "en" or "zh-TW"
    tool    a key of CHECKS; "clear" if left out
    label   "request" (or "clear"), "other" (or "keep") or "unsure"
    kind    "ordinary" for an everyday message, which is also tried against every other tool
    keep    for a request to clear_keeping: a number of turns, "summary" or "part"
    find, replace   for replace_everywhere
    name    for switch_branch and delete_branch
"""

import argparse
import json
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ctxedit import guard
from ctxedit.guard import Change, Keeping, Verdict
from ctxedit.guard.lexicon import languages

Case = dict[str, Any]
Tally = Counter[tuple[str, Verdict]]

LABELS = {"clear": "request", "keep": "other"} | {x: x for x in ("request", "other", "unsure")}
COLUMNS = {
    "Requests allowed": ("request", Verdict.ALLOW),
    "Requests rejected": ("request", Verdict.REJECT),
    "Ordinary allowed": ("ordinary", Verdict.ALLOW),
    "Tricky allowed": ("tricky", Verdict.ALLOW),
    "Tricky rejected": ("tricky", Verdict.REJECT),
    "Unsure allowed": ("unsure", Verdict.ALLOW),
}


def keeps(case: Case) -> bool:
    """A request counts only if the guard also reads rightly what is to stay."""
    found, keep = guard.keeping_in(case["text"]), case.get("keep")
    if keep is None or LABELS[case["label"]] != "request":
        return found is not None
    return found == Keeping(int(keep) if str(keep).isdecimal() else 0, keep == "summary")


def replaces(case: Case) -> bool:
    given = (case[field] for field in ("find", "replace") if case.get(field))
    is_asked = guard.asks_for(Change.REPLACE_EVERYWHERE, case["text"])
    return is_asked and all(guard.supplies(case["text"], words) for words in given)


def asks(change: Change) -> Callable[[Case], bool]:
    return lambda case: guard.asks_for(change, case["text"])


CHECKS: dict[str, Callable[[Case], Verdict | bool]] = {
    "clear": lambda case: guard.judge_clear(case["text"]),
    "clear_keeping": keeps,
    **{change.value: asks(change) for change in Change},
    "drop_outputs": asks(Change.EXCLUDE),
    "replace_everywhere": replaces,
    "switch_branch": lambda case: guard.asks_for_branch("switch", case["name"], case["text"]),
    "delete_branch": lambda case: guard.asks_for_branch("delete", case["name"], case["text"]),
    "yes": lambda case: guard.is_yes(case["text"]),
}


def judge(case: Case) -> Verdict:
    """Only a clear is ever rejected. For the other tools, all but a request leads to a question."""
    found = CHECKS[case["tool"]](case)
    return found if isinstance(found, Verdict) else Verdict.ALLOW if found else Verdict.CONFIRM


def group(case: Case) -> str:
    if (label := LABELS[case["label"]]) != "other":
        return label
    return "ordinary" if case.get("kind") == "ordinary" else "tricky"


def load(path: Path) -> Iterator[Case]:
    """An error names the line's number, and never its text."""
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        if not line.strip():
            continue
        try:
            case = {"tool": "clear", "name": "short"} | json.loads(line)
            is_text = all(isinstance(case[field], str) for field in ("text", "lang"))
            is_valid = is_text and case["tool"] in CHECKS and case["label"] in LABELS
        except (ValueError, KeyError, TypeError):
            is_valid = False
        if not is_valid:
            raise SystemExit(f"{path}, line {number}, is not a case. See --help for the format.")
        is_for_all = group(case) == "ordinary" and case["tool"] != "yes"
        tools = [tool for tool in CHECKS if tool != "yes"] if is_for_all else [case["tool"]]
        yield from (case | {"tool": tool} for tool in tools)


def share(tally: Tally, name: str, verdict: Verdict) -> str:
    total = sum(tally[name, each] for each in Verdict)
    count = tally[name, verdict]
    return f"{count}/{total} ({count / total:.1%})" if total else "-"


def print_table(heading: str, rows: dict[str, Tally]) -> None:
    print(f"| {heading} |", " | ".join(COLUMNS), "|")
    print("|---" * (len(COLUMNS) + 1) + "|")
    for name, tally in rows.items():
        print(f"| {name} |", " | ".join(share(tally, *cell) for cell in COLUMNS.values()), "|")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=f"{__doc__}\nTools: {', '.join(CHECKS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    default = [Path(__file__).with_name("unseen.jsonl")]
    parser.add_argument("files", nargs="*", type=Path, default=default)
    try:
        cases = [case for path in parser.parse_args().files for case in load(path)]
    except (OSError, UnicodeError) as error:
        parser.error(str(error))
    if not cases:
        parser.error("there are no cases in it")

    by_tool: dict[str, Tally] = {tool: Counter() for tool in CHECKS}
    by_language: dict[str, Tally] = defaultdict(Counter)
    seconds = []
    for case in cases:
        start = time.perf_counter()
        outcome = group(case), judge(case)
        seconds.append(time.perf_counter() - start)
        code = case["lang"].split("-")[0]
        by_tool[case["tool"]][outcome] += code in languages()
        if case["tool"] == "clear":
            by_language[code if code in languages() else "unjudged"][outcome] += 1

    print_table("Tool, in judged languages", {k: v for k, v in by_tool.items() if v.total()})
    print_table("Clear, by language", dict(sorted(by_language.items())))
    median, slow = statistics.median(seconds), sorted(seconds)[len(seconds) * 99 // 100]
    print(
        f"{len(cases)} checks. Per call: median {median * 1e3:.2f} ms, 99th percentile "
        f"{slow * 1e3:.2f} ms, slowest (loads the data) {max(seconds) * 1e3:.0f} ms."
    )


if __name__ == "__main__":
    main()
