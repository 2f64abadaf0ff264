"""Playing many stories, and judging the run as a whole."""

import asyncio
import math
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import repeat

from .checks import COUNTED
from .product import Product
from .story import ACTIONS, CHANGES, Failure, Options, Story

# A gateway that withheld every hard request would break no promise, and be of no use.
MOST_WITHHELD = 0.02


@dataclass
class Run:
    options: Options
    tally: Counter = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)
    withheld: list[int] = field(default_factory=list)

    def gaps(self):
        """Why the run proves too little, if it does."""
        tally, actions = self.tally, self.options.actions
        found = [f"{name} never ran" for name in actions if not tally[name]]
        changes = [name for name in actions if name in CHANGES]
        found += [f"{name} was never applied" for name in changes if not tally[f"{name}: applied"]]
        if len(self.withheld) > max(1, MOST_WITHHELD * tally["stories"]):
            found.append(f"a request was withheld in {len(self.withheld)} stories")
        return found

    def report(self, failure):
        lines = [failure.report, f"Replay: {command(f'--seed {failure.seed}', self.options)}"]
        if failure.earlier:
            seeds = f"--first {failure.seed - failure.earlier} --count {failure.earlier + 1}"
            lines.append(f"With the stories before it: {command(seeds, self.options)}")
        return "\n".join([*lines, ""])

    def summary(self):
        tally = self.tally
        lines = ["Actions:"]
        for name in self.options.actions:
            outcomes = [
                f"{times} {key.partition(': ')[2]}"
                for key, times in tally.most_common()
                if key.startswith(f"{name}: ")
            ]
            lines.append(f"  {tally[name]:7} {name:16} {', '.join(outcomes)}".rstrip())
        lines.append("Traffic:")
        counted = [*sorted(key for key in tally if key.startswith("requests")), *COUNTED.values()]
        lines += [f"  {tally[key]:7} {key}" for key in [*counted, "retried calls"]]
        lines.append(f"  {len(self.withheld):7} withheld{_seeds(self.withheld)}")
        lines.append(f"{tally['stories']} stories, {len(self.failures)} failed")
        for kind, times in Counter(failure.kind for failure in self.failures).most_common():
            alike = sorted((len(f.actions), f.seed) for f in self.failures if f.kind == kind)
            lines.append(f"  {times:7} {kind}{_seeds([seed for _, seed in alike])}")
        return "\n".join(lines)


def _seeds(seeds):
    return f" (seeds {' '.join(map(str, seeds[:10]))}{' ...' * (len(seeds) > 10)})" if seeds else ""


def command(which, options):
    words = [f".venv/bin/python -m tests.stories {which}"]
    if others := [name for name in ACTIONS if name not in options.actions]:
        only, without = f"--only {','.join(options.actions)}", f"--without {','.join(others)}"
        words.append(min(only, without, key=len))
    if options.sessions is not None:
        words.append("--sessions" if options.sessions else "--no-sessions")
    if options.skip:
        words.append(f"--skip {','.join(map(str, options.skip))}")
    return " ".join(words)


async def play(seeds, options):
    """Play stories one after another, on one gateway and one store."""
    run = Run(options)
    async with Product.running() as product:
        for seed in seeds:
            story = Story(product, seed, options)
            if failure := await story.play():
                run.failures.append(replace(failure, earlier=seeds.index(seed)))
            run.withheld += [seed] * story.tally["withheld"]
            run.tally += story.tally
    return run


def _play_share(seeds, options):
    return asyncio.run(play(seeds, options))


def play_in_processes(seeds, options, processes, per_store):
    """Each stretch of seeds has a store of its own, so that it can be played again by itself."""
    size, run = max(1, min(per_store, math.ceil(len(seeds) / processes))), Run(options)
    shares = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        for part in pool.map(_play_share, shares, repeat(options)):
            run.tally += part.tally
            run.failures += part.failures
            run.withheld += part.withheld
            print(f"{run.tally['stories']} of {len(seeds)}, {len(run.failures)} failed", flush=True)
    return run


async def play_alone(seed, options):
    """One story on an empty store, and its failure if it has one."""
    async with Product.running() as product:
        story = Story(product, seed, options)
        return story, await story.play()


async def shrink(seed, options):
    """The options that leave out each step without which the story fails in the same way."""
    story, failure = await play_alone(seed, options)
    for number in range(story.length, 0, -1) if failure else ():
        fewer = replace(options, skip=tuple(sorted({number, *options.skip})))
        _, again = await play_alone(seed, fewer)
        if again and again.kind == failure.kind:
            options = fewer
    return options
