"""`ctxedit hook`. It runs before every prompt, so anything slow is imported where it is used.

Claude Code counts its context by the last reply, and so does not notice an edit made since. At its
limit it sends nothing, and shortly before that it compacts.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ctxedit.errors import CtxeditError
from ctxedit.hosts.claude_code.tail import Stopped, how_stopped

# This close to the end of a window it sends nothing, so a compaction must not be put off.
_WINDOWS, _HELD_BACK = (200_000, 1_000_000), 24_000
_WAY_OUT = (
    "Claude Code goes by its own count, so send /compact to go on. It sums up only what is left."
)


@click.command("hook")
def command() -> None:
    """Answer one of Claude Code's hooks. Setup installs them."""
    event = host_event()
    if not event:
        raise click.UsageError("Claude Code runs this, with an event as JSON on standard input.")
    is_full = how_stopped(Path(str(event.get("transcript_path")))) is Stopped.AT_LIMIT
    # There are two cases to answer: a prompt at the limit, and an automatic compaction before it.
    # A compaction at the limit must go ahead, since the chat is stuck without it.
    if is_full != (event.get("trigger") == "auto"):
        import asyncio

        click.echo(json.dumps(asyncio.run(_answer(event))))


def host_event() -> dict[str, Any]:
    """The JSON object that Claude Code gives a hook or a status line, or an empty one."""
    with suppress(ValueError, RecursionError):
        event = json.loads(sys.stdin.buffer.read()) if sys.stdin and not sys.stdin.isatty() else {}
        return event if isinstance(event, dict) else {}
    return {}


async def _answer(event: dict[str, Any]) -> dict[str, str]:
    from ctxedit import config
    from ctxedit.service import typed
    from ctxedit.service.editor.opening import Editor
    from ctxedit.store import sessions

    session, prompt = str(event.get("session_id")), str(event.get("prompt", ""))
    try:
        async with Editor.at(config.home()) as editor:
            if not await sessions.position(editor.database, session):
                return {}
            if event.get("hook_event_name") == "PreCompact":
                chat = await editor.open(session)
                fresh = (edit for edit in chat.view.state.edits if edit.made_at > chat.last.at)
                count = chat.last.input_tokens or 0
                can_go_on = not any(size - _HELD_BACK <= count <= size for size in _WINDOWS)
                if can_go_on and any(edit.saved_tokens > 0 for edit in fresh):
                    return {"decision": "block", "reason": "ctxedit has just made room."}
                return {}
            if clear := typed.clear_in(prompt):
                said = (await editor.apply(session, clear)).message
            else:
                said = (
                    "To clear the chat first, send `ctx clear`, or `ctx clear 3` to keep 3 turns."
                )
            return {"systemMessage": f"ctxedit: {said} {_WAY_OUT}"}
    except CtxeditError as error:
        return {"systemMessage": f"ctxedit: Nothing was changed. {error}"}
