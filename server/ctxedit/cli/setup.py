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
@click.option(
    "--status-line/--no-status-line",
    default=None,
    help="For Claude Code: show `ctxedit status` below the prompt, unless you have a status line.",
)
@click.option(
    "--allow-tools/--no-allow-tools",
    default=None,
    help="For Claude Code: allow ctxedit's tools in every folder. The guard still checks calls.",
)
def command(
    name: str, undo: bool, dry_run: bool, native: bool | None, **flags: bool | None
) -> None:
    """Connect a host for good: the tools, the skill and the base URL."""
    host = hosts.named(name)
    chosen = {flag.replace("_", "-"): on for flag, on in flags.items() if on is not None}
    for flag in chosen.keys() - host.options:
        raise click.UsageError(f"{host.title} has no --{flag}. Leave it out.")
    if undo:
        outcome = install.undo(host, Machine(), dry_run=dry_run)
    else:
        outcome = install.set_up(host, Machine(options=chosen), dry_run=dry_run, native=native)
        if host.options and outcome.changes and not chosen:
            more = " and ".join(f"--{flag}" for flag in host.options)
            outcome.notes.append(f"Setup also offers {more}. See `ctxedit setup --help`.")
    click.echo(report.outcome(host, outcome, dry_run=dry_run))
