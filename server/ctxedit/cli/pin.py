"""`ctxedit pin`."""

import click

from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.service import commands


@click.command("pin")
@scripted
@options.refs
@click.option("--off", is_flag=True, help="Unpin them.")
@options.changing
async def command(script: Script, refs: tuple[str, ...], off: bool) -> None:
    """Keep messages or blocks through later clears."""
    await script.change(commands.Pin(refs, not off))
