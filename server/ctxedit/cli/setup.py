"""`ctxedit setup`."""

import click

from ctxedit.setup import hosts, install, report
from ctxedit.setup.machine import Machine

_HOSTS = "\b\nHosts:" + "".join(f"\n  {host.name}" for host in hosts.every())


@click.command("setup", epilog=_HOSTS)
@click.argument("name", metavar="HOST")
@click.option("--undo", is_flag=True, help="Take out what setup put in.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option(
    "--native/--no-native",
    default=None,
    help="For Pi, and the default for OpenCode: install an adapter, and leave the base URL alone."
    " The choice is remembered.",
)
def command(name: str, undo: bool, dry_run: bool, native: bool | None) -> None:
    """Connect a host for good: the tools, the skill and the base URL."""
    host = hosts.named(name)
    if undo:
        outcome = install.undo(host, Machine(), dry_run=dry_run)
    else:
        outcome = install.set_up(host, Machine(), dry_run=dry_run, native=native)
    click.echo(report.outcome(host, outcome, dry_run=dry_run))
