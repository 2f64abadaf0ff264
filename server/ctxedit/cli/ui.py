"""`ctxedit ui`."""

import contextlib
import gc
import json
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator

import click

from ctxedit import config, web
from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import first_shown
from ctxedit.cli._shared.serving import run_until_stopped
from ctxedit.service.editor.opening import Editor


@click.command("ui")
@options.conversation
@click.option(
    "--port", type=click.IntRange(0, 65535), help="Default: 8478, else 8479, else a free one."
)
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option("--json", "as_json", is_flag=True, help='Print {"url": ...} and open no browser.')
@click.option(
    "--embed-in",
    multiple=True,
    metavar="ORIGIN",
    help="Let a page on this machine show the UI in a frame.",
)
def command(
    conversation: str, port: int | None, no_browser: bool, as_json: bool, embed_in: tuple[str, ...]
) -> None:
    """See and edit what the model receives, in the browser."""

    def announce(url: str) -> None:
        gc.freeze()
        words = f"The Context Manager is at {url}\nPress Ctrl+C to stop it."
        click.echo(json.dumps({"url": url}) if as_json else words)
        if not (no_browser or as_json):
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    # Long chats are many small objects that stay, and a full collection would stall a search.
    gc.set_threshold(50_000, 20, 100)
    # A search waits this long for its turn, several times over, while a preview is worked out.
    sys.setswitchinterval(0.0005)
    run_until_stopped(_serve(conversation, port, embed_in), announce)


@contextlib.asynccontextmanager
async def _serve(name: str, port: int | None, embed_in: tuple[str, ...]) -> AsyncIterator[str]:
    async with Editor.at(config.home()) as editor:
        name = await first_shown(editor, name)
    async with web.serve(config.home(), port=port, conversation=name, embed_in=embed_in) as url:
        yield url
