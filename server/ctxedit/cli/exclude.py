"""`ctxedit exclude`."""

import click

from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.service import commands


@click.command("exclude")
@scripted
@options.refs
@click.option("--summary", default="", help="Text that stands in for them.")
@click.option("--instructions", is_flag=True, help="Switch off project instructions among them.")
@options.once
@options.changing
async def command(script: Script, refs: tuple[str, ...], summary: str, instructions: bool) -> None:
    """Stop sending messages or blocks. A call and its result go together."""
    await script.change(commands.Exclude(refs, summary, instructions))
