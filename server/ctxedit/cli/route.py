"""`ctxedit route`."""

import click

from ctxedit.cli._shared import options, printing
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.service import commands
from ctxedit.service.editor import savings
from ctxedit.service.editor.savings import Routed, RoutedTurn


@click.command("route")
@scripted
@click.argument("prompt", nargs=-1)
@click.option("--on/--off", default=None, help="Switch the router for this conversation.")
@click.option("--fresh", is_flag=True, help="Choose as if the prompt cache had expired.")
@options.changing
async def command(script: Script, prompt: tuple[str, ...], on: bool | None, fresh: bool) -> None:
    """Preview which turns the router sends with a prompt, and why; or switch it."""
    if on is not None:
        if prompt:
            raise click.UsageError("Give a prompt to preview, or --on or --off, but not both.")
        await script.change(commands.SetRouting(on))
        return
    workspace = await script.open()
    found = savings.routed(script.editor, workspace, " ".join(prompt), fresh=fresh)
    script.print(found, "\n".join([*map(_line, found.turns), *_totals(found)]))


def _line(turn: RoutedTurn) -> str:
    words = f" ({', '.join(turn.words)})" if turn.words else ""
    return (
        f"{turn.refs:<11} {'send' if turn.sent else 'skip'} {turn.tokens:>7,}"
        f"  {printing.one_line(turn.opening, 32):<32}  {turn.reason}{words}"
    )


def _totals(found: Routed) -> list[str]:
    lines = [f"About {found.sent_tokens:,} of {found.full_tokens:,} tokens. {found.message}"]
    if not found.live:
        lines.append("The router works only in a chat that goes through the gateway.")
    elif not found.on:
        lines.append("The router is off here. `ctxedit route --on` switches it on.")
    return lines
