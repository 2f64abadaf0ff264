"""`ctxedit trim`."""

import click

from ctxedit.cli._shared import options, printing
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.phrases import Phrase
from ctxedit.router.stand_ins import file_name
from ctxedit.service import commands
from ctxedit.service.editor import savings
from ctxedit.service.editor.savings import Trimmed, TrimmedCall


@click.command("trim")
@scripted
@click.option("--on/--off", default=None, help="Switch trimming for this conversation.")
@options.changing
async def command(script: Script, on: bool | None) -> None:
    """List the old tool calls that trimming has shortened, and why; or switch it."""
    if on is not None:
        await script.change(commands.SetTrimming(on))
        return
    found = savings.trimmed(script.editor, await script.open())
    script.print(found, "\n".join([*map(_line, found.calls), *_totals(found)]))


def _line(call: TrimmedCall) -> str:
    subject = call.subject if " " in call.subject else file_name(call.subject)
    about = printing.one_line(f"{call.tool} {subject}", 36)
    return f"{call.ref:<8} {call.saved_tokens:>7,}  {about:<36}  {Phrase(f'trim.{call.reason}')}"


def _totals(found: Trimmed) -> list[str]:
    if not found.live:
        return [Phrase("trim.gateway")]
    if not found.on:
        return ["Trimming is off here. `ctxedit trim --on` switches it on."]
    lines: list[str] = [found.message]
    if found.occasion:
        lines += [Phrase(f"occasion.{found.occasion}"), "`ctxedit restore REF` sends one whole."]
    return lines
