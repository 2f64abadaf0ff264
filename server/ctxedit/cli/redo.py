"""`ctxedit redo`."""

import click

from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.service import commands


@click.command("redo")
@scripted
@options.changing
async def command(script: Script) -> None:
    """Make the change that was last undone again."""
    await script.change(commands.Redo())
