"""The commands that read conversations, and change nothing."""

from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from ctxedit.cli._shared import files, options, printing
from ctxedit.cli._shared.script import Script, reads_chat, scripted
from ctxedit.errors import CtxeditError
from ctxedit.service import proof
from ctxedit.service.editor import inspection
from ctxedit.service.editor.export import export as exported
from ctxedit.service.editor.history import Entry, Subjects, subjects
from ctxedit.service.editor.inspection import Inspection
from ctxedit.service.editor.views import BlockView, Match
from ctxedit.service.finding import Filter, Version, terms_of
from ctxedit.store.conversations import Listed

group = click.Group()

_HEADING = f"{'ID':<12}  {'LAST ACTIVE':<16}  MESSAGES  EDITS  TITLE"


@group.command("list")
@click.option(
    "--limit", metavar="N", type=click.IntRange(1, 10**6), default=20, help="Default: 20."
)
@scripted
async def list_(script: Script, limit: int) -> None:
    """List the conversations, the most recently used first."""
    found = await script.editor.conversations(limit + 1)
    found, has_older = found[:limit], len(found) > limit
    nothing = "There is no conversation yet. `ctxedit doctor` says which hosts are connected."
    script.print(found, "\n".join([_HEADING, *map(_chat_row, found)]) if found else nothing)
    if has_older:
        click.echo(f"There are more than {limit}. A higher --limit lists older ones.", err=True)


def _chat_row(listed: Listed) -> str:
    active = printing.moment(listed.active_at)
    title = "(purged)" if listed.purged else printing.one_line(listed.title, 50)
    return f"{listed.id:<12}  {active}  {listed.messages:>8}  {listed.edits:>5}  {title}"


@group.command()
@click.argument("refs", metavar="[REF]...", nargs=-1)
@click.option("--history", is_flag=True, help="The changes, newest first.")
@click.option(
    "--request",
    type=click.Choice(list(inspection.BODIES)),
    help="The body as last sent, or a preview of the next.",
)
@reads_chat
async def show(script: Script, refs: tuple[str, ...], history: bool, request: str | None) -> None:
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
        script.print(whole, "\n".join([*_overview(found), "", *map(_block_row, blocks)]))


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


def _block_row(block: BlockView) -> str:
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


@group.command()
@click.argument("words", nargs=-1, required=True)
@options.kinds
@click.option(
    "--all", "everywhere", is_flag=True, help="In the 20 latest conversations that match."
)
@click.option("--sent", is_flag=True, help="Only in what the model receives.")
@reads_chat
async def search(
    script: Script, words: tuple[str, ...], kinds: tuple[Filter, ...], everywhere: bool, sent: bool
) -> None:
    """Find the blocks that hold all the words, removed ones included.

    A hit marked `original` is in text that an edit or trimming has replaced.
    Double quotes inside the query make a phrase: '"port 8080"'.
    """
    query = " ".join(words)
    notes = []
    if everywhere:
        groups = await script.editor.search_all(query, kinds)
        found = [(listed.id, match) for listed, matches in groups for match in matches]
    else:
        workspace = await script.open()
        matches = await script.editor.search(workspace, query, kinds)
        found = [(workspace.id, match) for match in matches]
        if not kinds and workspace.system_holds(terms_of(query)):
            notes.append("The system prompt holds that: `ctxedit show --request next` prints it.")
    found = [(id, hit) for id, hit in found if hit.sent or not sent]
    lines = [
        f"{f'{id}  ' * everywhere}{hit.ref:<7} {hit.kind:<10} {_hit_state(hit):<10} {hit.snippet}"
        for id, hit in found
    ]
    hits = [{"conversation": id} | msgspec.structs.asdict(match) for id, match in found]
    script.print(hits, "\n".join(lines + notes) or "No match.")


def _hit_state(hit: Match) -> str:
    if hit.version is not Version.CURRENT:
        return "included" if hit.sent else "original"
    return "cleared" if hit.cleared else hit.status


@group.command()
@click.option("--resolved", is_flag=True, help="As the model receives it, without removed text.")
@click.option("--document", is_flag=True, help="As the document that `edit --all --file` takes.")
@click.option(
    "--output", "-o", type=options.FILE, help="Write this file, with the text exactly as it is."
)
@options.force
@reads_chat
async def export(
    script: Script, resolved: bool, document: bool, output: Path | None, force: bool
) -> None:
    """Write a conversation as Markdown or JSON. By default it is raw: as the host sent it."""
    # Printing changes control characters, and saving the document would make that an edit.
    if document and (script.json or output is None):
        raise click.UsageError("--document needs --output, and is not JSON.")
    workspace = await script.open()
    if document:
        text = workspace.document()
    else:
        found = await inspection.inspect(script.editor, workspace)
        text = exported(workspace, found, "json" if script.json else "markdown", resolved)
    if output:
        files.write(output, text.encode("utf-8"), force)
        script.print({"status": "ok", "path": str(output)}, f"Wrote {output}")
    else:
        (printing.say_json if script.json else printing.say)(text.removesuffix("\n"))
