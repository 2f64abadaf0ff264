"""`ctxedit snapshot`."""

from pathlib import Path

import click

from ctxedit.cli._shared import files, options, printing
from ctxedit.cli._shared.script import NamedChat, Script, reads_chat, scripted
from ctxedit.service.editor import sharing, snapshots
from ctxedit.service.editor.snapshots import Snapshot


@click.group("snapshot")
def command() -> None:
    """Freeze a request, to compare or replay it later, here or elsewhere."""


@command.command()
@click.argument("name")
@click.option("--branch", "-b", default="", help="Default: the active one.")
@click.option("--prompt", "-p", help="Freeze the request that this would make next.")
@reads_chat
async def create(script: Script, name: str, branch: str, prompt: str | None) -> None:
    """Freeze the chat's latest request, as a branch sends it."""
    workspace = await script.open()
    frozen = snapshots.freeze(script.editor, workspace, branch, prompt)
    saved = await snapshots.save(script.editor, frozen, name)
    chat, remarks = NamedChat.of(workspace), snapshots.remarks_on(saved, prompt)
    lines = [f"Froze {_row(saved)}", *remarks, str(chat)]
    script.print(saved.about() | {"chat": chat, "remarks": remarks}, "\n".join(lines))


@command.command("list")
@scripted
async def list_(script: Script) -> None:
    """List the snapshots, the newest first."""
    found = await snapshots.listing(script.editor)
    nothing = "There is no snapshot yet. `ctxedit snapshot create NAME` makes one."
    script.print([each.about() for each in found], "\n".join(map(_row, found)) or nothing)


@command.command()
@click.argument("name")
@scripted
async def show(script: Script, name: str) -> None:
    """Print a snapshot's request."""
    found = await snapshots.load(script.editor, name)
    script.print(found, found.body)


@command.command()
@click.argument("name")
@click.argument("file", type=options.FILE)
@options.force
@scripted
async def export(script: Script, name: str, file: Path, force: bool) -> None:
    """Write a snapshot to one file. It holds the chat's text, and no credentials."""
    files.write(file, sharing.write(await snapshots.load(script.editor, name)), force)
    script.print({"status": "ok", "path": str(file)}, f"Wrote {file}")


@command.command("import")
@click.argument("file", type=options.FILE)
@click.option("--name", default="", help="Default: the name that it was exported with.")
@scripted
async def import_(script: Script, file: Path, name: str) -> None:
    """Add a snapshot from a file."""
    found = sharing.read(files.read(file), str(file))
    saved = await snapshots.save(script.editor, found, name or found.name)
    script.print(saved.about(), f"Imported {_row(saved)}")


@command.command()
@click.argument("name")
@scripted
async def delete(script: Script, name: str) -> None:
    """Delete a snapshot for good."""
    await snapshots.delete(script.editor, name)
    script.print({"status": "ok"}, f"Deleted {name}")


def _row(snapshot: Snapshot) -> str:
    made = printing.moment(snapshot.made_at)
    return (
        f"{snapshot.name}  {made}  {snapshot.model} at {snapshot.upstream}"
        f"  ~{snapshot.tokens:,} tokens  {printing.one_line(snapshot.prompt, 40)}"
    )
