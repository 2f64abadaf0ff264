"""The command line: a long run, or one story again."""

import argparse
import asyncio
import sys

from . import runner
from .story import ACTIONS, CHANGES, Options


def _actions(text):
    names = [n for word in text.split(",") for n in (CHANGES if word == "changes" else [word])]
    if unknown := [name for name in names if name not in ACTIONS]:
        raise argparse.ArgumentTypeError(f"no action {unknown[0]!r}. Use: {', '.join(ACTIONS)}")
    return names


def _numbers(text):
    return tuple(map(int, text.split(",")))


def _parser():
    about = f"Actions: {', '.join(ACTIONS)}. `changes` stands for the last {len(CHANGES)}."
    parser = argparse.ArgumentParser("python -m tests.stories", epilog=about)
    add = parser.add_argument
    add("--count", type=int, default=100, help="how many stories to play")
    add("--first", type=int, default=0, help="the first seed")
    add("--processes", type=int, default=1)
    add("--per-store", type=int, default=250, help="how many stories share a store")
    add("--show", type=int, default=3, help="how many failures to print in full, shortest first")
    add("--only", type=_actions, default=list(ACTIONS), help="these actions, with commas between")
    add("--without", type=_actions, default=[], help="not these actions")
    add("--sessions", action=argparse.BooleanOptionalAction, help="default: in half the stories")
    add("--seed", type=int, help="play this one story, and print its script")
    add("--skip", type=_numbers, default=(), help="with --seed: leave out these steps")
    add("--shrink", action="store_true", help="with --seed: leave out the steps that do not matter")
    return parser


async def _replay(seed, options, shrinks):
    if shrinks:
        options = await runner.shrink(seed, options)
    story, failure = await runner.play_alone(seed, options)
    print(runner.Run(options).report(failure) if failure else "\n".join([*story.script, "Passed."]))
    return bool(failure)


def main():
    given = _parser().parse_args()
    actions = tuple(name for name in ACTIONS if name in given.only and name not in given.without)
    options = Options(actions, given.sessions, given.skip)
    if given.seed is not None:
        return asyncio.run(_replay(given.seed, options, given.shrink))
    seeds = range(given.first, given.first + given.count)
    run = runner.play_in_processes(seeds, options, given.processes, given.per_store)
    for failure in sorted(run.failures, key=lambda failure: len(failure.actions))[: given.show]:
        print(run.report(failure))
    print(run.summary(), *(f"Not enough: {gap}." for gap in run.gaps()), sep="\n")
    return bool(run.failures or run.gaps())


if __name__ == "__main__":
    sys.exit(main())
