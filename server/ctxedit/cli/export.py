"""`ctxedit export`."""

from pathlib import Path

import click

from ctxedit.cli._shared import files, options, printing
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.service.editor.export import export
from ctxedit.service.editor.inspection import inspect


@click.command("export")
@scripted
@click.option("--resolved", is_flag=True, help="As the model receives it, without removed text.")
@click.option("--document", is_flag=True, help="As the document that `edit --all --file` takes.")
@click.option(
    "--output", "-o", type=options.FILE, help="Write this file, with the text exactly as it is."
)
@options.force
@options.conversation
async def command(
    script: Script, resolved: bool, document: bool, output: Path | None, force: bool
) -> None:
    """Write a conversation as Markdown or JSON. By default it is raw: as the host sent it."""
    # Printing changes control characters, and saving the document would make that an edit.
    if document and (script.json or output is None):
        raise click.UsageError("--document needs --output, and is not JSON.")
    workspace = await script.open()
    if document:
        text = workspace.document()
    else:
        found = await inspect(script.editor, workspace)
        text = export(workspace, found, "json" if script.json else "markdown", resolved)
    if output:
        files.write(output, text.encode("utf-8"), force)
        script.print({"status": "ok", "path": str(output)}, f"Wrote {output}")
    else:
        (printing.say_json if script.json else printing.say)(text.removesuffix("\n"))
