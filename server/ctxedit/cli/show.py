"""`ctxedit show`."""

from collections.abc import Iterator

import click
import msgspec

from ctxedit.cli._shared import options, printing
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.errors import CtxeditError
from ctxedit.service import proof
from ctxedit.service.editor import inspection
from ctxedit.service.editor.history import Entry, Subjects, subjects
from ctxedit.service.editor.inspection import Inspection
from ctxedit.service.editor.views import BlockView


@click.command("show")
@scripted
@click.argument("refs", metavar="[REF]...", nargs=-1)
@click.option("--history", is_flag=True, help="The changes, newest first.")
@click.option(
    "--request",
    type=click.Choice(list(inspection.BODIES)),
    help="The body as last sent, or a preview of the next.",
)
@options.conversation
async def command(
    script: Script, refs: tuple[str, ...], history: bool, request: str | None
) -> None:
    """Show what fills the context and each block's state, or some blocks in full."""
    if bool(refs) + history + bool(request) > 1:
        raise click.UsageError("Give only one of REF, --history and --request.")
    workspace = await script.open()
    if request:
        body = inspection.BODIES[request](workspace)
        if body is None:
            raise CtxeditError(
                "No request of this conversation is stored: it is purged, or does not pass through"
                " the gateway. `ctxedit export --resolved` gives its messages."
            )
        printing.say_json(body.text if script.json else body.indented())
    elif history:
        entries, changed = workspace.history(), subjects(workspace.view)
        lines = (_entry(entry) + _kinds(changed[entry.id]) for entry in entries)
        script.print(entries, "\n".join(lines) or "No changes.")
    elif refs:
        blocks = workspace.blocks_of(refs)
        script.print(blocks, "\n\n".join(map(_in_full, blocks)))
    else:
        found, blocks = await inspection.inspect(script.editor, workspace), workspace.blocks()
        whole = msgspec.structs.asdict(found) | {"title": workspace.title, "blocks": blocks}
        script.print(whole, "\n".join([*_overview(found), "", *map(_row, blocks)]))


def _overview(found: Inspection) -> Iterator[str]:
    usage = found.usage
    yield "  ".join(filter(None, [found.conversation, found.model, found.effect]))
    used = f"{'About ' * usage.estimated}{usage.used:,} tokens"
    used += "" if usage.whole else " in the messages"
    if usage.window:
        yield f"{used} of {usage.window:,} ({usage.percent}%)."
    else:
        yield f"{used}. {inspection.window_hint(found)}"
    if found.saved_tokens:
        yield f"Edits save about {found.saved_tokens:,} tokens a request."
    if found.bill:
        yield " ".join(found.bill.sentences)
    if found.proof:
        yield proof.describe(found.proof)
    yield ""
    for share in usage.shares:
        if share.tokens:
            yield f"{share.label:<22}{f'~{share.tokens:,}':>11}{share.percent:>7}%"


def _row(block: BlockView) -> str:
    text = printing.one_line(f"{block.name} {block.text}", 48)
    return f"{block.ref:<7} {block.kind:<10} {_state(block):<17} {f'~{block.tokens:,}':>8}  {text}"


def _in_full(block: BlockView) -> str:
    kind = f"{block.kind} {block.name}".strip()
    lines = [f"--- {block.ref} {kind}, {_state(block)}, ~{block.tokens:,} tokens", block.text]
    if block.original is not None:
        lines += [f"--- {block.ref} as it was written", block.original]
    if block.summary:
        lines += [f"--- the summary that stands for {block.summary_of or block.ref}", block.summary]
    return "\n".join(lines)


def _state(block: BlockView) -> str:
    marks = ", pinned" * block.pinned + ", clear queued" * block.leaving
    return ("cleared" if block.cleared else block.status) + marks


def _kinds(changed: Subjects) -> str:
    """With no excerpts: a model may be the one that runs the command."""
    named = [f"{block.ref} {block.kind} {block.name}".strip() for block in changed.first]
    named += [f"{changed.more} more"] if changed.more else []
    return f" [{', '.join(named)}]" if named else ""


def _entry(entry: Entry) -> str:
    made = printing.moment(entry.made_at)
    size = entry.saved_tokens
    saved = f" ({'saves' if size > 0 else 'adds'} ~{abs(size):,} tokens)" if size else ""
    return f"{entry.id}  {made}  {entry.actor:<5}  {entry.state:<8}  {entry.label}{saved}"
