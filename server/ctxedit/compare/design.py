"""What is to be run: the arms, frozen, and what that will cost."""

import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from ctxedit import models
from ctxedit.compare import agent, client, factors, statistics
from ctxedit.config import Config
from ctxedit.core import notes
from ctxedit.core.prices import Price
from ctxedit.dialects import settings
from ctxedit.phrases import Phrase, PhraseData
from ctxedit.service import branches, summaries
from ctxedit.service.editor import snapshots
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.snapshots import Snapshot
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView
from ctxedit.store import snapshots as stored

MOST_ARMS, MOST_RUNS = 12, 1000
_GUESSED_OUTPUT = 500
_LISTED_PROMPT = 200


class Wish(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the user asks to compare. Each branch and snapshot, with each prompt, makes one arm."""

    conversation: str = ""
    branches: tuple[str, ...] = ()
    snapshots: tuple[str, ...] = ()
    # Empty: the prompt that each context ends with.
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

    @property
    def branch_names(self) -> tuple[str, ...]:
        """With nothing named, the active branch."""
        return self.branches or (() if self.snapshots else ("",))


class Comparison(Struct, frozen=True):
    """A wish with its arms frozen, as the store keeps it. Its runs are stored beside it."""

    id: str
    made_at: float
    wish: Wish
    # Each one's name is its label.
    arms: list[Snapshot]
    factors: list[str]
    # Where commands run, and for an agent, the commit that each worktree starts from.
    folder: str
    commit: str = ""
    # Warnings about what an arm leaves out.
    remarks: list[PhraseData] = []

    @property
    def conversations(self) -> list[str]:
        """Those that the arms were frozen from. An imported snapshot's is not in this store."""
        return sorted({arm.conversation for arm in self.arms})

    @property
    def prompts(self) -> list[str]:
        return list(dict.fromkeys(arm.prompt for arm in self.arms))

    def prices(self, config: Config) -> list[Price | None]:
        """For each arm. Beside a price in the user's own currency, one in dollars is unknown."""
        found = [
            self.wish.price or models.price_of(arm.model, config, arm.upstream, prompt=arm.tokens)
            for arm in self.arms
        ]
        return [
            price if price and price.currency == currency_of(found) else None for price in found
        ]


def currency_of(prices: Iterable[Price | None]) -> str:
    """The user's own, which has no name, if any price is in that."""
    return min((price.currency for price in prices if price), default="")


class Listed(Struct, frozen=True):
    id: str
    made_at: float
    arms: list[str]
    planned: int
    finished: int = 0
    conversations: list[str] = []
    # How the first arm's prompt begins.
    prompt: str = ""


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
    # The comparison that it is for.
    id: str
    prompts: list[str]
    remarks: list[Phrase]
    # USD for list prices; empty for the user's own.
    currency: str


async def prepare(editor: Editor, wish: Wish, folder: Path = Path()) -> Comparison:
    """Freeze the arms. Nothing is sent, and nothing is kept until `save`."""
    _require_sound(wish)
    try:
        folder = folder.absolute() if wish.has_commands else folder
    except FileNotFoundError:
        message = "The current folder has been deleted, so no command can run in it. Go to another."
        raise Refusal(Reason.INVALID_ARGUMENTS, message) from None
    made_at = time.time()
    arms, remarks = await _arms(editor, wish)
    if wish.upstream:
        arms = [structs.replace(arm, upstream=wish.upstream) for arm in arms]
    commit = ""
    if wish.agent:
        arms = [arm.reworded(snapshots.require_prompt(arm.prompt)) for arm in arms]
        agent.words_of(wish.agent)
        commit = await agent.starting_commit(folder)
    found, said = factors.differing(arms), [remark.data for remark in dict.fromkeys(remarks)]
    return Comparison(secrets.token_hex(4), made_at, wish, arms, found, str(folder), commit, said)


def routes(comparison: Comparison, config: Config) -> list[client.Endpoint]:
    """Refuses, before anything is spent, if an upstream or a key is missing."""
    wish = comparison.wish
    # An agent signs in by itself.
    key_env = None if wish.agent else wish.key_env
    return [client.route(arm, config.upstreams, key_env) for arm in comparison.arms]


def estimate(comparison: Comparison, config: Config) -> Estimate:
    """With no help from the prompt cache."""
    arms, runs = comparison.arms, comparison.wish.runs
    limits = [settings.output_limit(arm.request()) for arm in arms]
    guesses = [min(limit or _GUESSED_OUTPUT, _GUESSED_OUTPUT) for limit in limits]
    known = comparison.prices(config)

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
        id=comparison.id,
        prompts=comparison.prompts,
        remarks=list(map(Phrase.of, comparison.remarks)),
        currency=currency_of(known),
    )


async def save(editor: Editor, comparison: Comparison) -> None:
    """Keep the arms as they were estimated, unless some of their text has since been removed."""
    await _require_nothing_removed(editor, comparison)
    arms = comparison.arms
    labels, planned = [arm.name for arm in arms], len(arms) * comparison.wish.runs
    prompt = arms[0].prompt[:_LISTED_PROMPT]
    about = Listed(comparison.id, comparison.made_at, labels, planned, prompt=prompt)
    bodies = map(msgspec.json.encode, (about, comparison))
    await stored.add_comparison(editor.database, comparison.id, comparison.conversations, *bodies)


async def load(editor: Editor, id: str) -> Comparison:
    body = await stored.comparison(editor.database, id)
    if body is None:
        raise Refusal(Reason.UNKNOWN_REFERENCE, Phrase("versus.unknown", id=repr(id)))
    return msgspec.json.decode(body, type=Comparison)


async def listing(editor: Editor) -> list[Listed]:
    return [
        structs.replace(
            msgspec.json.decode(about, type=Listed), finished=finished, conversations=sources
        )
        for about, finished, sources in await stored.comparisons(editor.database)
    ]


async def delete(editor: Editor, id: str) -> None:
    await stored.delete_comparison(editor.database, (await load(editor, id)).id)


async def _arms(editor: Editor, wish: Wish) -> tuple[list[Snapshot], list[Phrase]]:
    """For each prompt, the branches and then the snapshots; and what to say of them."""
    workspace = await editor.open(wish.conversation) if wish.branch_names else None
    frozen = [await snapshots.load(editor, name) for name in wish.snapshots]
    arms, remarks = [], []
    for number, prompt in enumerate(wish.prompts or [None], 1):
        ending = f", prompt {number}" if len(wish.prompts) > 1 else ""
        for name in wish.branch_names:
            assert workspace is not None
            arm = snapshots.freeze(editor, workspace, name, prompt)
            arms.append(structs.replace(arm, name=arm.name + ending, next_body=""))
            remarks += snapshots.remarks_on(arm, prompt)
        for each in frozen:
            arm = each if prompt is None else each.asking(snapshots.require_prompt(prompt))
            arms.append(structs.replace(arm, name=f"snapshot {arm.name}{ending}", next_body=""))
            remarks += [] if prompt is None or each.next_body else _what_it_lacks(each)
    return arms, remarks


def _what_it_lacks(frozen: Snapshot) -> list[Phrase]:
    """For a snapshot whose own prompt is replaced."""
    remarks = [Phrase("versus.replacesTurn", name=frozen.name)]
    if any(notes.LEFT_OUT in b.text for m in frozen.request().messages for b in m.blocks):
        remarks.append(Phrase("versus.routedBefore", name=frozen.name))
    return remarks


async def _require_nothing_removed(editor: Editor, comparison: Comparison) -> None:
    """The user may think about an estimate for long, and edit or purge the chat meanwhile."""

    def kept(view: ConversationView) -> set[object]:
        blocks = ((block.target, block.text) for block in view.kept())
        return {*blocks, *(summary.text for summary in summaries.in_force(view))}

    for name in comparison.wish.snapshots:
        await snapshots.load(editor, name)
    for arm in comparison.arms[: len(comparison.wish.branch_names)]:
        workspace = await editor.open(arm.conversation)
        view, key = workspace.view, branches.key_of(workspace.view, arm.branch)
        before = replace(view, entries=[e for e in view.entries if e.made_at <= comparison.made_at])
        then, now = before.with_branch(key), view.with_branch(key)
        is_whole = kept(then) <= kept(now) and then.state.overrides == now.state.overrides
        if not (is_whole and workspace.latest):
            raise Refusal(Reason.STALE, Phrase("versus.editedSince", name=arm.branch))


def _require_sound(wish: Wish) -> None:
    contexts = len(wish.branches) + len(wish.snapshots)
    count = max(1, contexts) * max(1, len(wish.prompts))
    problem = ""
    if count == 1 and not wish.snapshots:
        problem = Phrase("versus.tooFew")
    elif count > MOST_ARMS:
        problem = Phrase("versus.tooMany", n=count, most=MOST_ARMS)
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
        problem = Phrase("versus.badPattern", cause=str(error))
    except ValueError as error:
        problem = f"The price is wrong: {error}."
    if problem:
        raise Refusal(Reason.INVALID_ARGUMENTS, problem)
