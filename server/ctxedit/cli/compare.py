"""`ctxedit compare`."""

import asyncio
import sys
from itertools import count
from typing import Any

import click
from msgspec import structs

from ctxedit.cli._shared import printing
from ctxedit.cli._shared.script import Script, reads_chat
from ctxedit.compare import design, report, running, text
from ctxedit.compare.client import Halted, Wait
from ctxedit.compare.design import Comparison, Wish
from ctxedit.core.prices import Price
from ctxedit.errors import CtxeditError
from ctxedit.phrases import Phrase


def _price(_: click.Context, __: click.Parameter, given: str | None) -> Price | None:
    if given is None:
        return None
    try:
        rates = zip(("input", "cached", "output"), map(float, given.split(",")), strict=True)
        return Price.of(dict(rates))
    except ValueError:
        raise click.BadParameter("Give three numbers, 0 or more, like 3,0.3,15.") from None


@click.command("compare")
@click.argument("branches", metavar="[BRANCH]...", nargs=-1)
@click.option(
    "--snapshot", "-s", "snapshots", metavar="NAME", multiple=True, help="Can be repeated."
)
@click.option(
    "--prompt",
    "-p",
    "prompts",
    multiple=True,
    help="Can be repeated. Default: ask each context's latest prompt again.",
)
@click.option("--runs", "-n", metavar="N", default=5, help="For each arm. Default: 5.")
@click.option("--expect", metavar="REGEX", default="", help="An answer passes if it holds this.")
@click.option(
    "--check",
    metavar="COMMAND",
    default="",
    help="An answer passes if this succeeds. It gets the answer on standard input.",
)
@click.option(
    "--agent", metavar="COMMAND", default="", help="Run this host in a git worktree for each run."
)
@click.option(
    "--price",
    metavar="IN,CACHED,OUT",
    callback=_price,
    help="Per million tokens. Default: [prices] in config.toml, else the list price.",
)
@click.option("--upstream", metavar="NAME", default="", help="Default: each arm's own.")
@click.option("--key-env", metavar="VARIABLE", default="", help="Default: <UPSTREAM>_API_KEY.")
@click.option("--timeout", metavar="SECONDS", default=600.0, help="For each run. Default: 600.")
@click.option(
    "--jobs",
    "-j",
    metavar="N",
    type=click.IntRange(1, 32),
    default=1,
    help="Runs at once. Default: 1.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask before spending.")
@click.option("--dry-run", is_flag=True, help="Give the estimate, and run nothing.")
@click.option("--resume", metavar="ID", help="Make the runs that a comparison still lacks.")
@click.option("--show", metavar="ID", help="Print a comparison again.")
@click.option("--delete", metavar="ID", help="Delete a comparison for good.")
@click.option("--list", "listing", is_flag=True, help="List the comparisons.")
@reads_chat
async def command(
    script: Script,
    jobs: int,
    yes: bool,
    resume: str | None,
    show: str | None,
    delete: str | None,
    listing: bool,
    **wished: Any,
) -> None:
    """Run one prompt on several branches or snapshots, or several prompts on one.

    The runs go straight to the provider, cost money, and never enter the chat.
    """
    editor, wish = script.editor, Wish(conversation=script.conversation, **wished)
    modes = listing + sum(id is not None for id in (resume, show, delete))
    if modes and (modes > 1 or script.dry_run or wish != Wish(conversation=script.conversation)):
        raise click.UsageError("--resume, --show, --delete and --list each stand alone.")
    if listing:
        found = await design.listing(editor)
        script.print(found, "\n".join(map(_row, found)) or "There is no comparison yet.")
    elif delete is not None:
        await design.delete(editor, delete)
        script.print({"status": "ok"}, f"Deleted {delete}")
    elif show is not None:
        await _print(script, await design.load(editor, show))
    elif resume is not None:
        comparison = await design.load(editor, resume)
        printing.tell(Phrase("versus.asFrozen"))
        await _run(script, comparison, jobs)
    else:
        if wish.branches or not wish.snapshots:
            wish = structs.replace(wish, conversation=await script.chat_name())
        await _start(script, await design.prepare(editor, wish), jobs, yes)


async def _start(script: Script, comparison: Comparison, jobs: int, yes: bool) -> None:
    config = script.editor.config.current()
    estimate = design.estimate(comparison, config)
    if script.dry_run:
        script.print(estimate, text.estimate(estimate))
        return
    design.routes(comparison, config)
    printing.tell(text.estimate(estimate))
    if not (yes or sys.stdin.isatty()):
        raise CtxeditError("Nothing was run, as nobody is here to agree to the cost. Add --yes.")
    if not (yes or click.confirm("Run them?", err=True)):
        raise CtxeditError("Nothing was run.")
    await design.save(script.editor, comparison)
    await _run(script, comparison, jobs)


async def _run(script: Script, comparison: Comparison, jobs: int) -> None:
    before = await report.of(script.editor, comparison)
    numbers = count(before.finished + 1)
    resume = f"Finished runs are kept. To go on: ctxedit compare --resume {comparison.id}"

    def progress(run: running.Run) -> None:
        label = comparison.arms[run.arm].name
        printing.tell(f"[{next(numbers)}/{before.planned}] {label}: {text.outcome(run)}")

    def waiting(wait: Wait) -> None:
        printing.tell(text.waiting(wait))

    try:
        await running.run(script.editor, comparison, jobs=jobs, on_run=progress, on_wait=waiting)
    except Halted as halt:
        raise CtxeditError(f"{halt} {resume}") from None
    except asyncio.CancelledError:
        printing.tell(resume)
        raise
    done = await _print(script, comparison)
    if done.finished < done.planned:
        printing.tell(f"{done.planned - done.finished} of {done.planned} runs failed. {resume}")
        sys.exit(1)


async def _print(script: Script, comparison: Comparison) -> report.Report:
    found = await report.of(script.editor, comparison)
    script.print(found, text.report(found))
    return found


def _row(listed: design.Listed) -> str:
    made = printing.moment(listed.made_at)
    return (
        f"{listed.id}  {made}  {listed.finished}/{listed.planned} runs  {' | '.join(listed.arms)}"
        f"  chat {', '.join(listed.conversations)}  {printing.one_line(listed.prompt, 40)}"
    )
