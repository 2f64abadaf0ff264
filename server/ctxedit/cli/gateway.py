import click

from ctxedit import config
from ctxedit.cli._shared.serving import run_until_stopped
from ctxedit.gateway.server import serve
from ctxedit.gateway.tuning import tune
from ctxedit.setup import daemon


@click.command("gateway")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8477. 0 picks a free one.")
def command(port: int | None) -> None:
    """Run the gateway that a host uses as its model URL."""
    port = config.load(config.config_path()).port if port is None else port
    run_until_stopped(serve(config.home().absolute(), port), _announce, prepare=tune)


def _announce(url: str) -> None:
    click.echo(f"ctxedit gateway on {url}")
    click.echo(f"Base URLs: {url}/anthropic, {url}/openai/v1, {url}/<upstream>")
    daemon.keep_in_background([daemon.MCP])
