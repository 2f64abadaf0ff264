import gc
from typing import TYPE_CHECKING

import anyio
import click

from ctxedit import config

if TYPE_CHECKING:
    from ctxedit.service.tools.going_live import Switch


@click.command("mcp")
@click.option("--http", is_flag=True, help="Serve Streamable HTTP at /mcp, with a bearer token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="With --http. Default: 8478. 0 picks a free one."
)
def command(http: bool, port: int | None) -> None:
    """Run the MCP server: on stdin and stdout for a host that starts it, or over HTTP."""
    if http:
        _serve_http(config.load(config.config_path()).mcp_port if port is None else port)
    elif port is not None:
        raise click.UsageError("--port needs --http.")
    else:
        _serve_stdio()


def _serve_stdio() -> None:
    # Imports make many objects and no garbage, and a host is waiting for the tools.
    gc.disable()
    from ctxedit.mcp.server import serve
    from ctxedit.service import memory
    from ctxedit.setup.daemon import keep_in_background

    memory.collect_seldom()
    gc.enable()
    keep_in_background()
    anyio.run(serve, config.home(), _switch_for)


def _switch_for(client: str) -> "Switch | None":
    """Setup is loaded only by a call that needs it."""
    from ctxedit.setup.switch import switch_for

    return switch_for(client)


def _serve_http(port: int) -> None:
    import os

    from ctxedit import mcp_token
    from ctxedit.cli._shared.serving import run_until_stopped
    from ctxedit.mcp import http
    from ctxedit.service import memory
    from ctxedit.setup import daemon

    home = config.home().absolute()

    def announce(url: str) -> None:
        is_given = os.environ.get(mcp_token.VARIABLE, "").strip()
        source = mcp_token.VARIABLE if is_given else home / mcp_token.FILE_NAME
        click.echo(f"ctxedit MCP server on {url}{http.PATH}")
        click.echo(f"Its bearer token is in {source}")
        daemon.keep_in_background([daemon.GATEWAY])

    run_until_stopped(http.serve(home, port), announce, prepare=memory.collect_seldom)
