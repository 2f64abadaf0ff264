"""`ctxedit branch`."""

from pathlib import Path

import click

from ctxedit import terminal
from ctxedit.cli._shared import files, options, printing
from ctxedit.cli._shared.script import Script, changes_chat, reads_chat
from ctxedit.service import branches, commands
from ctxedit.service.branches import Difference
from ctxedit.service.editor import branch_list, tools_and_skills
from ctxedit.service.editor.tools_and_skills import OverrideRequest


@click.group("branch")
def command() -> None:
    """Keep several sets of edits for one conversation. The active one is what the model gets."""


@command.command("list")
@reads_chat
async def list_(script: Script) -> None:
    """List the branches. The active one has a star."""
    found = branch_list.listing(await script.open())
    width = max(len(branch.name) for branch in found)
    rows = (
        f"{'*' if b.active else ' '} {b.name:<{width}}  {f'~{b.tokens:,}':>9} tokens"
        f"  {printing.one_line('; '.join(b.changes), 70) or 'no edits'}"
        for b in found
    )
    script.print(found, "\n".join(rows))


@command.command()
@click.argument("name")
@click.option("--from", "base", metavar="BRANCH", default="", help="Default: the active one.")
@click.option("--stay", is_flag=True, help="Do not switch to it.")
@changes_chat
async def create(script: Script, name: str, base: str, stay: bool) -> None:
    """Copy a branch, and switch to the copy."""
    await script.change(commands.CreateBranch(name, base, not stay))


@command.command()
@click.argument("name")
@changes_chat
async def switch(script: Script, name: str) -> None:
    """Send this branch from the next request on. `original` has no edits."""
    await script.change(commands.SwitchBranch(name))


@command.command()
@click.argument("name")
@changes_chat
async def delete(script: Script, name: str) -> None:
    """Delete a branch. `ctxedit undo` brings it back."""
    await script.change(commands.DeleteBranch(name))


@command.command()
@click.argument("first")
@click.argument("second", required=False)
@reads_chat
async def diff(script: Script, first: str, second: str | None) -> None:
    """Show what two branches send differently. With one name, the active branch comes first."""
    view = (await script.open()).view
    names = (branches.active(view), first) if second is None else (first, second)
    found = branches.diff(view, *names)
    lines = [f"--- {names[0]}", f"+++ {names[1]}", *(line for d in found for line in _lines(d))]
    script.print(found, "\n".join(lines) if found else "They send the same.")


@command.command()
@reads_chat
async def gear(script: Script) -> None:
    """List the skills and tools, as the active branch sends them."""
    found = tools_and_skills.listing(await script.open())
    width = max((len(each.name) for each in found), default=0)
    rows = [f"{e.kind:<5}  {e.name:<{width}}  {f'~{e.tokens:,}':>7}  {e.state}" for e in found]
    script.print(found, "\n".join(rows) or "The gateway has seen no skill or tool in this chat.")


@command.command()
@click.argument("name")
@click.option("--off", is_flag=True, help="Stop sending it.")
@click.option("--reset", is_flag=True, help="Send it as the host does.")
@click.option("--description", default="", help="In the place of its line in the list of skills.")
@click.option("--file", type=options.FILE, help="Its instructions: a SKILL.md, or plain text.")
@changes_chat
async def skill(
    script: Script, name: str, off: bool, reset: bool, description: str, file: Path | None
) -> None:
    """Switch off, edit or add a skill on the active branch."""
    if off + reset + bool(description or file) != 1:
        raise click.UsageError(
            "Give --off, or --reset, or one or both of --description and --file."
        )
    wish = OverrideRequest("skill", name, "off" if off else "reset")
    if description or file:
        wish = OverrideRequest(
            "skill", name, "write", description or None, files.read(file) if file else None
        )
    await _override(script, wish)


@command.command()
@click.argument("name")
@click.option("--off/--reset", default=None, help="Stop sending it, or send it again.")
@changes_chat
async def tool(script: Script, name: str, off: bool | None) -> None:
    """Switch off a tool's definition on the active branch."""
    if off is None:
        raise click.UsageError("Give --off or --reset.")
    await _override(script, OverrideRequest("tool", name, "off" if off else "reset"))


async def _override(script: Script, wish: OverrideRequest) -> None:
    workspace = await script.open()
    await script.change(tools_and_skills.command(workspace, wish), workspace)


def _lines(found: Difference) -> list[str]:
    body = [
        line for line in terminal.diff(found.before, found.after)[2:] if not line.startswith("@@")
    ]
    return [f"@@ {found.ref}: {found.before_state} -> {found.after_state}", *body]
