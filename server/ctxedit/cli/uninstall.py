"""`ctxedit uninstall`."""

from pathlib import Path

import click

from ctxedit.errors import CtxeditError
from ctxedit.setup import daemon, hosts, install, ledger, report, state
from ctxedit.setup.files import Files
from ctxedit.setup.machine import Machine


@click.command("uninstall")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
def command(dry_run: bool) -> None:
    """Undo every setup and stop the servers, so that the package can be removed.

    The stored chats stay. Any chat that you go on with is then sent whole.
    """
    problems = []
    for record in ledger.load(Files()).records:
        try:
            host = hosts.named(record.host)
            outcome = install.undo(host, Machine(), dry_run=dry_run, folder=Path(record.folder))
        except CtxeditError as error:
            problems.append(str(error))
            continue
        if not record.tools:
            outcome.steps.append(f"In {host.title}, remove the ctxedit server that you added.")
        click.echo(report.outcome(host, outcome, dry_run=dry_run))
    if problems:
        raise CtxeditError("\n".join([*problems, "Some hosts still need ctxedit, so keep it."]))
    if dry_run:
        click.echo("The servers would be stopped.")
        return
    for line in daemon.stop_all():
        click.echo(line)
    click.echo(
        "No host is set up now. Run `uv tool uninstall ctxedit` or `pip uninstall ctxedit`.\n"
        f"Your chats are still in {report.printable(str(state.state_folder()))}: delete it to be"
        " rid of them."
    )
