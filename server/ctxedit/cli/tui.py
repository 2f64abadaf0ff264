"""`ctxedit tui`."""

import asyncio
import gc
import sys

import click

from ctxedit import config
from ctxedit.cli._shared import options
from ctxedit.errors import CtxeditError


@click.command("tui")
@options.conversation
@click.option("--language", type=click.Choice(["en", "zh"]), help="Default: that of the locale.")
def command(conversation: str, language: str | None) -> None:
    """See and edit what the model receives, in the terminal. `?` lists the keys."""
    # A long conversation is many small objects that stay, and collecting them stalls the screen.
    gc.set_threshold(50_000, 20, 100)
    asyncio.run(_run(conversation, language))


async def _run(name: str, language: str | None) -> None:
    # `ctxedit --help` imports every command, and should not wait for Textual.
    from ctxedit.cli._shared.script import first_shown
    from ctxedit.service.editor.opening import Editor
    from ctxedit.tui.app import ContextManager

    async with Editor.at(config.home()) as editor:
        name = await first_shown(editor, name)
        workspace = await editor.open(name) if name or await editor.conversations(1) else None
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise CtxeditError("`ctxedit tui` needs a terminal. In a script, use `ctxedit show`.")
        app = ContextManager(editor, workspace, language)
        await app.run_async()
    sys.exit(app.return_code)
