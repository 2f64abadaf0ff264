"""`ctxedit search`."""

import click
import msgspec

from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import Script, scripted
from ctxedit.service.editor.views import Match
from ctxedit.service.finding import Filter, Version, terms_of


@click.command("search")
@scripted
@click.argument("words", nargs=-1, required=True)
@options.kinds
@click.option(
    "--all", "everywhere", is_flag=True, help="In the 20 latest conversations that match."
)
@click.option("--sent", is_flag=True, help="Only in what the model receives.")
@options.conversation
async def command(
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
        f"{f'{id}  ' * everywhere}{hit.ref:<7} {hit.kind:<10} {_state(hit):<10} {hit.snippet}"
        for id, hit in found
    ]
    hits = [{"conversation": id} | msgspec.structs.asdict(match) for id, match in found]
    script.print(hits, "\n".join(lines + notes) or "No match.")


def _state(hit: Match) -> str:
    if hit.version is not Version.CURRENT:
        return "included" if hit.sent else "original"
    return "cleared" if hit.cleared else hit.status
