"""`ctxedit edit`."""

import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from ctxedit.cli._shared import files, options
from ctxedit.cli._shared.script import Script, changes_chat
from ctxedit.errors import CtxeditError
from ctxedit.service import commands, document
from ctxedit.service.commands import Command
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.finding import Filter


@click.command("edit")
@click.argument("ref", required=False)
@click.option("--all", "whole", is_flag=True, help="The whole conversation, as one document.")
@click.option("--text", help="The new text.")
@click.option(
    "--file",
    type=click.Path(allow_dash=True, path_type=Path),
    help="Take the text or the document from this file. `-` is standard input.",
)
@click.option("--find", help="Replace this text wherever it stands, or in REF.")
@click.option("--replace", help="What to put in its place.")
@click.option("--ignore-case", is_flag=True, help="With --find.")
@options.kinds
@options.once
@changes_chat
async def command(
    script: Script,
    ref: str | None,
    whole: bool,
    text: str | None,
    file: Path | None,
    find: str | None,
    replace: str | None,
    ignore_case: bool,
    kinds: tuple[Filter, ...],
) -> None:
    """Change the text of a message, or of the whole conversation.

    With no --text, --file or --find, it opens in $VISUAL or $EDITOR. If the change is then refused,
    what you typed is kept in a file, and the error names it.
    """
    if sum(value is not None for value in (text, file, find)) > 1 or (ref and whole):
        raise click.UsageError("Give REF or --all, and at most one of --text, --file and --find.")
    if (find is None) != (replace is None) or (find is None and (kinds or ignore_case)):
        raise click.UsageError("--replace, --kind and --ignore-case go with --find and --replace.")
    if find is not None and replace is not None:
        scope = (ref,) if ref else ()
        await script.change(commands.ReplaceAll(find, replace, not ignore_case, kinds, scope))
    elif whole and text is None:
        workspace = await script.open()
        await _rewrite(script, workspace, file, workspace.document(), commands.Rewrite, "--all")
    elif not ref:
        raise click.UsageError("Give a REF such as m3, or --all without --text.")
    elif text is not None:
        await script.change(commands.Reword(ref, text))
    else:
        workspace = await script.open()
        block = workspace.editable(ref)

        def edited(saved: str) -> Command:
            return commands.Reword(block.ref, document.as_typed(saved, block.whole))

        await _rewrite(script, workspace, file, block.whole, edited, block.ref)


async def _rewrite(
    script: Script,
    workspace: Workspace,
    file: Path | None,
    text: str,
    action: Callable[[str], Command],
    target: str,
) -> None:
    if file:
        await script.change(action(files.read(file)), workspace)
        return
    written = text.encode("utf-8")
    with tempfile.NamedTemporaryFile(prefix="ctxedit-", suffix=".txt", delete=False) as draft:
        draft.write(written)
    path, is_saved = Path(draft.name), False
    try:
        click.edit(filename=str(path))
        await script.change(action(files.read(path)), workspace)
        is_saved = not script.dry_run
    except click.ClickException as error:
        raise CtxeditError(f"{error.message}. Set $EDITOR to your editor's command.") from error
    finally:
        if is_saved or not path.exists() or path.read_bytes() == written:
            path.unlink(missing_ok=True)
        else:
            name = shlex.quote(script.conversation or workspace.id)
            again = f"ctxedit edit {target} -c {name} --file {path}"
            click.echo(f"Your text is kept in {path}. To apply it: {again}", err=True)
