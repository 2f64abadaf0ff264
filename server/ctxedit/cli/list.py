"""`ctxedit list`."""

import click

from ctxedit.cli._shared import printing
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.store.conversations import Listed

_HEADING = f"{'ID':<12}  {'LAST ACTIVE':<16}  MESSAGES  EDITS  TITLE"


@click.command("list")
@scripted
@click.option(
    "--limit", metavar="N", type=click.IntRange(1, 10**6), default=20, help="Default: 20."
)
async def command(script: Script, limit: int) -> None:
    """List the conversations, the most recently used first."""
    found = await script.editor.conversations(limit + 1)
    found, has_older = found[:limit], len(found) > limit
    nothing = "There is no conversation yet. `ctxedit doctor` says which hosts are connected."
    script.print(found, "\n".join([_HEADING, *map(_row, found)]) if found else nothing)
    if has_older:
        click.echo(f"There are more than {limit}. A higher --limit lists older ones.", err=True)


def _row(listed: Listed) -> str:
    active = printing.moment(listed.active_at)
    title = "(purged)" if listed.purged else printing.one_line(listed.title, 50)
    return f"{listed.id:<12}  {active}  {listed.messages:>8}  {listed.edits:>5}  {title}"
