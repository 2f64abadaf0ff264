"""`ctxedit doctor`."""

import click

from ctxedit import config
from ctxedit.setup import diagnose, hosts, report
from ctxedit.setup.machine import Machine
from ctxedit.store import health


@click.command("doctor")
@click.argument("names", metavar="[HOST]...", nargs=-1)
def command(names: tuple[str, ...]) -> None:
    """Say whether each host is live, native or soft, why, and what fixes it.

    Changes nothing. Exits with 1 if something that was set up no longer works.
    """
    machine = Machine()
    asked = [hosts.named(name) for name in names]
    found = asked or [host for host in hosts.every() if diagnose.is_present(host, machine)]
    for label, lines in (
        ("gateway", diagnose.examine_gateway(machine)),
        ("HTTP MCP server", diagnose.examine_mcp()),
        ("state folder", diagnose.examine_state_folder(machine)),
    ):
        if lines:
            click.echo(report.section(label, lines))
    if problem := health.examine(config.home()).problem:
        click.echo(report.printable(f"store: {problem}"))
    findings = [(host, diagnose.examine(host, machine)) for host in found]
    for host, finding in findings:
        click.echo(report.finding(host, finding))
    if not asked and (absent := [host.name for host in hosts.every() if host not in found]):
        click.echo(f"\nNot found: {', '.join(absent)}. To add one: ctxedit setup HOST")
    if problem or any(finding.broken for _, finding in findings):
        raise SystemExit(1)
