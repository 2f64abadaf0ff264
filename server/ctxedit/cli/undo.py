"""`ctxedit undo`."""

import click

from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.service import commands


@click.command("undo")
@scripted
@click.argument("change", default="")
@options.changing
async def command(script: Script, change: str) -> None:
    """Take back the latest change, or one that `show --history` lists."""
    await script.change(commands.Undo(change))
