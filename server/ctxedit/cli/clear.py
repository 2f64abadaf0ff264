"""`ctxedit clear`."""

import click

from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.service import commands


@click.command("clear")
@scripted
@click.option(
    "--keep", metavar="N", type=click.IntRange(0), default=0, help="Keep the last N turns."
)
@options.once
@options.changing
async def command(script: Script, keep: int) -> None:
    """Stop sending the conversation so far.

    While a turn is in progress, the clear is queued until it ends.
    """
    await script.change(commands.Clear(keep))
