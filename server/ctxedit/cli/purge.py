"""`ctxedit purge`."""

import sys

import click
import msgspec

from ctxedit import terminal
from ctxedit.cli._shared import options
from ctxedit.cli._shared.script import NamedChat, Script, scripted
from ctxedit.service.editor import purging
from ctxedit.service.editor.purging import Purge
from ctxedit.service.results import Reason, Refusal


@click.command("purge")
@click.argument("conversation", metavar="ID")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@options.dry_run
@scripted
async def command(script: Script, yes: bool) -> None:
    """Delete a conversation's text from ctxedit's store, for good.

    Its edits stay, and hold if the host resumes the chat. The host and the provider keep their own
    copies, and what the host resends is stored again. Its snapshots and comparisons are deleted.
    """
    if not script.conversation.strip():
        raise Refusal(Reason.INVALID_ARGUMENTS, "The id is empty. `ctxedit list` shows the ids.")
    workspace = await script.open()
    chat = NamedChat.of(workspace)
    purge = await purging.preview(script.editor, workspace)
    what = f"the text of {purge.messages:,} message(s) of {workspace.id}"
    if script.dry_run:
        text = f"Dry run: this would delete {what}. {_what_stays(purge)}"
    else:
        if not yes:
            name = chat.title or chat.host or "untitled"
            _ask(f"Delete {what} ({name}) for good? {_what_stays(purge)}")
        purge = await purging.run(script.editor, workspace)
        text = f"Deleted {what}. {_what_stays(purge)}"
    about = {"status": "ok" if script.dry_run else "applied", "message": text, "chat": chat}
    script.print(about | msgspec.structs.asdict(purge), f"{text}\n{chat}")


def _ask(question: str) -> None:
    click.echo(f"{terminal.safe(question)} [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Refusal(Reason.DECLINED, "Nothing was deleted. Answer yes, or add --yes.")


def _what_stays(purge: Purge) -> str:
    sentences = ["The host and the provider keep their own copies."]
    if purge.shared:
        sentences.append(f"{purge.shared:,} message(s) stay in other conversations that hold them.")
    if purge.kept_texts:
        sentences.append(f"The {purge.kept_texts:,} text(s) that edits put in stay with the edits.")
    return " ".join(sentences)
