"""The commands for the three ways to save tokens: the router, trimming and suggestions."""

import click

from ctxedit.cli._shared import printing
from ctxedit.cli._shared.script import Script, changes_chat
from ctxedit.phrases import Phrase
from ctxedit.router.stand_ins import file_name
from ctxedit.service import commands
from ctxedit.service.editor import savings
from ctxedit.service.editor.savings import Routed, RoutedTurn, Trimmed, TrimmedCall
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.suggestions import Suggestion

group = click.Group()


@group.command()
@click.argument("prompt", nargs=-1)
@click.option("--on/--off", default=None, help="Switch the router for this conversation.")
@click.option("--fresh", is_flag=True, help="Choose as if the prompt cache had expired.")
@changes_chat
async def route(script: Script, prompt: tuple[str, ...], on: bool | None, fresh: bool) -> None:
    """Preview which turns the router sends with a prompt, and why; or switch it."""
    if on is not None:
        if prompt:
            raise click.UsageError("Give a prompt to preview, or --on or --off, but not both.")
        await script.change(commands.SetRouting(on))
        return
    workspace = await script.open()
    found = savings.routed(script.editor, workspace, " ".join(prompt), fresh=fresh)
    script.print(found, "\n".join([*map(_turn_line, found.turns), *_route_totals(found)]))


def _turn_line(turn: RoutedTurn) -> str:
    words = f" ({', '.join(turn.words)})" if turn.words else ""
    return (
        f"{turn.refs:<11} {'send' if turn.sent else 'skip'} {turn.tokens:>7,}"
        f"  {printing.one_line(turn.opening, 32):<32}  {turn.reason}{words}"
    )


def _route_totals(found: Routed) -> list[str]:
    lines = [f"About {found.sent_tokens:,} of {found.full_tokens:,} tokens. {found.message}"]
    if not found.live:
        lines.append("The router works only in a chat that goes through the gateway.")
    elif not found.on:
        lines.append("The router is off here. `ctxedit route --on` switches it on.")
    return lines


@group.command()
@click.option("--on/--off", default=None, help="Switch trimming for this conversation.")
@changes_chat
async def trim(script: Script, on: bool | None) -> None:
    """List the old tool calls that trimming has shortened, and why; or switch it."""
    if on is not None:
        await script.change(commands.SetTrimming(on))
        return
    found = savings.trimmed(script.editor, await script.open())
    script.print(found, "\n".join([*map(_call_line, found.calls), *_trim_totals(found)]))


def _call_line(call: TrimmedCall) -> str:
    subject = call.subject if " " in call.subject else file_name(call.subject)
    about = printing.one_line(f"{call.tool} {subject}", 36)
    return f"{call.ref:<8} {call.saved_tokens:>7,}  {about:<36}  {Phrase(f'trim.{call.reason}')}"


def _trim_totals(found: Trimmed) -> list[str]:
    if not found.live:
        return [Phrase("trim.gateway")]
    if not found.on:
        return ["Trimming is off here. `ctxedit trim --on` switches it on."]
    lines: list[str] = [found.message]
    if found.occasion:
        lines += [Phrase(f"occasion.{found.occasion}"), "`ctxedit restore REF` sends one whole."]
    return lines


@group.command()
@click.option("--apply", is_flag=True, help="Drop them as one edit, if that pays for the cache.")
@click.option("--anyway", is_flag=True, help="Drop them even if it does not.")
@changes_chat
async def suggest(script: Script, apply: bool, anyway: bool) -> None:
    """List the tool outputs that are safe to drop, with the reason and saving for each."""
    workspace = await script.open()
    found = savings.suggested(script.editor, workspace)
    if not (apply or anyway):
        lines = [*map(_suggestion_line, found.suggestions), found.verdict()]
        script.print(found, "\n".join(lines) if found.suggestions else Phrase("tidy.none"))
    elif found.pays or anyway or not found.suggestions:
        await script.change(commands.Tidy(), workspace)
    else:
        raise Refusal(Reason.UNCONFIRMED, f"{found.verdict()} To drop them now, add --anyway.")


def _suggestion_line(found: Suggestion) -> str:
    call = printing.one_line(f"{found.tool} {found.subject}", 36)
    by = f" ({found.by})" if found.by else ""
    return f"{found.ref:<8} {found.saved_tokens:>7,}  {call:<36}  {found.reason}{by}"
