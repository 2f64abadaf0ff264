"""`ctxedit suggest`."""

import click

from ctxedit.cli._shared import options, printing
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.phrases import Phrase
from ctxedit.service import commands
from ctxedit.service.editor import savings
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.suggestions import Suggestion


@click.command("suggest")
@scripted
@click.option("--apply", is_flag=True, help="Drop them as one edit, if that pays for the cache.")
@click.option("--anyway", is_flag=True, help="Drop them even if it does not.")
@options.changing
async def command(script: Script, apply: bool, anyway: bool) -> None:
    """List the tool outputs that are safe to drop, with the reason and saving for each."""
    workspace = await script.open()
    found = savings.suggested(script.editor, workspace)
    if not (apply or anyway):
        lines = [*map(_line, found.suggestions), found.verdict()]
        script.print(found, "\n".join(lines) if found.suggestions else Phrase("tidy.none"))
    elif found.pays or anyway or not found.suggestions:
        await script.change(commands.Tidy(), workspace)
    else:
        raise Refusal(Reason.UNCONFIRMED, f"{found.verdict()} To drop them now, add --anyway.")


def _line(found: Suggestion) -> str:
    call = printing.one_line(f"{found.tool} {found.subject}", 36)
    by = f" ({found.by})" if found.by else ""
    return f"{found.ref:<8} {found.saved_tokens:>7,}  {call:<36}  {found.reason}{by}"
