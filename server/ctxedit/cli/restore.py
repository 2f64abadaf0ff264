"""`ctxedit restore`."""

import click

from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.service import commands


@click.command("restore")
@scripted
@options.refs
@options.once
@options.changing
async def command(script: Script, refs: tuple[str, ...]) -> None:
    """Send cleared, excluded or edited blocks as they were written."""
    await script.change(commands.Restore(refs))
