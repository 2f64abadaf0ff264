"""What is to be run: the arms, frozen, and what that will cost."""

import re
import secrets
import time
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from ctxedit.compare import agent, client, factors, statistics
from ctxedit.config import Config
from ctxedit.core import windows
from ctxedit.core.prices import Price
from ctxedit.dialects import settings
from ctxedit.service.editor import snapshots
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.snapshots import Snapshot
from ctxedit.service.results import Reason, Refusal
from ctxedit.store import snapshots as stored

MOST_ARMS, MOST_RUNS = 12, 1000
_GUESSED_OUTPUT = 500


class Wish(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each branch and snapshot is run with each prompt."""

    conversation: str = ""
    branches: tuple[str, ...] = ()
    snapshots: tuple[str, ...] = ()
    # None: the prompt that each context ends with.
    prompts: tuple[str, ...] = ()
    runs: int = 5
    # The check: a pattern that an answer must hold, and a command that must succeed.
    expect: str = ""
    check: str = ""
    # A host's command line. Each run is then that host at work in a worktree.
    agent: str = ""
    # In the place of each arm's own.
    upstream: str = ""
    # The variable that holds the key. Default: named after the upstream.
    key_env: str = ""
    price: Price | None = None
    timeout: float = 600

    @property
    def has_commands(self) -> bool:
        return bool(self.check or self.agent)


class Comparison(Struct, frozen=True):
    id: str
    made_at: float
    wish: Wish
    # Each one's name is its label.
    arms: list[Snapshot]
    factors: list[str]
    # Where commands run, and for an agent, the commit that each worktree starts from.
    folder: str
    commit: str = ""

    def price(self, arm: Snapshot, prices: Mapping[str, Price]) -> Price | None:
        return self.wish.price or windows.configured(arm.model, prices)


class Listed(Struct, frozen=True):
    id: str
    made_at: float
    arms: list[str]
    planned: int
    finished: int = 0


class Estimate(Struct, frozen=True):
    arms: list[str]
    runs: int
    # For all runs together. An agent makes many requests, and only the first is counted.
    input_tokens: int
    output_tokens: int
    # None: a price is unknown. `most`: if every answer ran to its output limit.
    cost: float | None
    most: float | None
    unpriced: list[str]
    is_floor: bool
    factors: list[str]
    # With fewer runs for each arm, no result could name a winner.
    fewest_runs: int | None


async def prepare(editor: Editor, wish: Wish, folder: Path) -> Comparison:
    """Freeze the arms. Nothing is sent, and nothing is kept until `save`."""
    _require_sound(wish)
    arms = await _arms(editor, wish)
    if wish.upstream:
        arms = [structs.replace(arm, upstream=wish.upstream) for arm in arms]
    commit = ""
    if wish.agent:
        arms = [arm.asking(snapshots.require_prompt(arm.prompt)) for arm in arms]
        agent.words_of(wish.agent)
        commit = await agent.starting_commit(folder)
    found = factors.differing(arms)
    return Comparison(secrets.token_hex(4), time.time(), wish, arms, found, str(folder), commit)


def routes(comparison: Comparison, config: Config) -> list[client.Endpoint]:
    """Refuses, before anything is spent, if an upstream or a key is missing."""
    wish = comparison.wish
    # An agent signs in by itself.
    key_env = None if wish.agent else wish.key_env
    return [client.route(arm, config.upstreams, key_env) for arm in comparison.arms]


def estimate(comparison: Comparison, prices: Mapping[str, Price]) -> Estimate:
    """With no help from the prompt cache."""
    arms, runs = comparison.arms, comparison.wish.runs
    limits = [settings.output_limit(arm.request()) for arm in arms]
    guesses = [min(limit or _GUESSED_OUTPUT, _GUESSED_OUTPUT) for limit in limits]
    known = [comparison.price(arm, prices) for arm in arms]

    def total(outputs: list[int] | list[int | None]) -> float | None:
        triples = zip(arms, known, outputs, strict=True)
        costs = [price.cost(arm.tokens, out) for arm, price, out in triples if price and out]
        return runs * sum(costs) if len(costs) == len(arms) else None

    is_judged = (comparison.wish.expect or comparison.wish.check) and len(arms) > 1
    return Estimate(
        arms=[arm.name for arm in arms],
        runs=runs,
        input_tokens=runs * sum(arm.tokens for arm in arms),
        output_tokens=runs * sum(guesses),
        cost=total(guesses),
        most=None if comparison.wish.agent else total(limits),
        unpriced=sorted({arm.model for arm, price in zip(arms, known, strict=True) if not price}),
        is_floor=bool(comparison.wish.agent),
        factors=comparison.factors,
        fewest_runs=statistics.fewest_runs(len(arms)) if is_judged else None,
    )


async def save(editor: Editor, comparison: Comparison) -> None:
    arms = comparison.arms
    labels, planned = [arm.name for arm in arms], len(arms) * comparison.wish.runs
    about = Listed(comparison.id, comparison.made_at, labels, planned)
    bodies = map(msgspec.json.encode, (about, comparison))
    sources = {arm.conversation for arm in arms}
    await stored.add_comparison(editor.database, comparison.id, sources, *bodies)


async def load(editor: Editor, id: str) -> Comparison:
    body = await stored.comparison(editor.database, id)
    if body is None:
        message = f"There is no comparison {id!r}. `ctxedit compare --list` shows them."
        raise Refusal(Reason.UNKNOWN_REFERENCE, message)
    return msgspec.json.decode(body, type=Comparison)


async def listing(editor: Editor) -> list[Listed]:
    return [
        structs.replace(msgspec.json.decode(about, type=Listed), finished=finished)
        for about, finished in await stored.comparisons(editor.database)
    ]


async def delete(editor: Editor, id: str) -> None:
    await stored.delete_comparison(editor.database, (await load(editor, id)).id)


async def _arms(editor: Editor, wish: Wish) -> list[Snapshot]:
    names = wish.branches or (() if wish.snapshots else ("",))
    workspace = await editor.open(wish.conversation) if names else None
    frozen = [await snapshots.load(editor, name) for name in wish.snapshots]
    arms = []
    for number, prompt in enumerate(wish.prompts or [None], 1):
        ending = f", prompt {number}" if len(wish.prompts) > 1 else ""
        for name in names:
            assert workspace is not None
            arm = snapshots.freeze(editor, workspace, name, prompt)
            arms.append(structs.replace(arm, name=arm.name + ending))
        for each in frozen:
            arm = each if prompt is None else each.asking(snapshots.require_prompt(prompt))
            arms.append(structs.replace(arm, name=f"snapshot {arm.name}{ending}"))
    return arms


def _require_sound(wish: Wish) -> None:
    contexts = len(wish.branches) + len(wish.snapshots)
    count = max(1, contexts) * max(1, len(wish.prompts))
    problem = ""
    if count == 1 and not wish.snapshots:
        problem = "There is nothing to compare. Give two branches or snapshots, or two prompts."
    elif count > MOST_ARMS:
        problem = f"That makes {count} arms, and {MOST_ARMS} is the most. Leave some out."
    elif len({*wish.branches}) + len({*wish.snapshots}) < contexts:
        problem = "A branch or a snapshot is given twice. Give each once."
    elif not 1 <= wish.runs <= MOST_RUNS:
        problem = f"The number of runs must be from 1 to {MOST_RUNS}."
    elif not 0 < wish.timeout < 10**6:
        problem = "The time limit must be a number of seconds above 0."
    try:
        re.compile(wish.expect)
        if wish.price:
            Price.of(structs.asdict(wish.price))
    except (re.error, OverflowError, RecursionError) as error:
        problem = f"The pattern is not a regular expression: {error}. Put \\ before a bracket."
    except ValueError as error:
        problem = f"The price is wrong: {error}."
    if problem:
        raise Refusal(Reason.INVALID_ARGUMENTS, problem)
