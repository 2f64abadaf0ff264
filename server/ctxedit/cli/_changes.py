"""The commands that only make one change."""

import click

from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import Script, changes_chat
from ctxedit.service import commands

group = click.Group()


@group.command()
@click.option(
    "--keep", metavar="N", type=click.IntRange(0), default=0, help="Keep the last N turns."
)
@options.once
@changes_chat
async def clear(script: Script, keep: int) -> None:
    """Stop sending the conversation so far.

    While a turn is in progress, the clear is queued until it ends.
    """
    await script.change(commands.Clear(keep))


@group.command()
@options.refs
@click.option("--summary", default="", help="Text that stands in for them.")
@click.option("--instructions", is_flag=True, help="Switch off project instructions among them.")
@options.once
@changes_chat
async def exclude(script: Script, refs: tuple[str, ...], summary: str, instructions: bool) -> None:
    """Stop sending messages or blocks. A call and its result go together."""
    await script.change(commands.Exclude(refs, summary, instructions))


@group.command()
@options.refs
@click.option("--keep-edits", is_flag=True, help="Bring them back as they read when removed.")
@options.once
@changes_chat
async def restore(script: Script, refs: tuple[str, ...], keep_edits: bool) -> None:
    """Send cleared, excluded or edited blocks as they were written."""
    await script.change(commands.Restore(refs, keep_edits))


@group.command()
@options.refs
@click.option("--off", is_flag=True, help="Unpin them.")
@changes_chat
async def pin(script: Script, refs: tuple[str, ...], off: bool) -> None:
    """Keep messages or blocks through later clears."""
    await script.change(commands.Pin(refs, not off))


@group.command()
@click.argument("change", default="")
@changes_chat
async def undo(script: Script, change: str) -> None:
    """Take back the latest change, or one that `show --history` lists."""
    await script.change(commands.Undo(change))


@group.command()
@changes_chat
async def redo(script: Script) -> None:
    """Make the change that was last undone again."""
    await script.change(commands.Redo())
