"""The options that mean the same in every command."""

from pathlib import Path
from typing import get_args

import click

from ctxedit.phrases import LANGUAGES
from ctxedit.service import finding

FILE = click.Path(dir_okay=False, path_type=Path)

conversation = click.option(
    "--conversation",
    "-c",
    metavar="ID",
    default="",
    help="An id, the start of one, or a host's session. Default: the chat of the host whose shell"
    " this is, else the latest.",
)
dry_run = click.option("--dry-run", is_flag=True, help="Say what it would do, and change nothing.")
force = click.option("--force", is_flag=True, help="Replace the file if it exists.")
language = click.option(
    "--language", type=click.Choice(LANGUAGES), help="Default: that of the locale."
)
once = click.option("--once", is_flag=True, help="Hold for the next request only.")
refs = click.argument("refs", metavar="REF...", nargs=-1, required=True)
kinds = click.option(
    "--kind",
    "kinds",
    type=click.Choice(get_args(finding.Filter)),
    multiple=True,
    help="Only blocks of this kind. Can be repeated.",
)
json = click.option("--json", is_flag=True, help="Print JSON, for a refusal too.")
version = click.option(
    "--if-version",
    "version",
    metavar="VERSION",
    help="Refuse if there has been an edit since `show --json` gave this version.",
)
