"""Commands that the user types into the chat. They need no MCP, no tools and no model."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from ctxedit import guard
from ctxedit.core import wrapping
from ctxedit.core.edits import Edit
from ctxedit.core.messages import Kind
from ctxedit.core.wrapping import Wrapped
from ctxedit.dialects.base import Request
from ctxedit.dialects.responses_items import REFERENCE
from ctxedit.hosts import quirks
from ctxedit.phrases import Phrase
from ctxedit.service import calibration, commands, planning, policy, proof, sources
from ctxedit.service.backends.stored import Stored
from ctxedit.service.commands import Command
from ctxedit.service.execute import execute
from ctxedit.service.results import Effect, Refusal
from ctxedit.service.view import ConversationView

_CHANGES: dict[str, Command] = {
    "clear": commands.Clear(),
    "undo": commands.Undo(),
    "redo": commands.Redo(),
    "trim on": commands.SetTrimming(on=True),
    "trim off": commands.SetTrimming(on=False),
}
# In ASCII, or Turkish `İ` and `ı` would match `i`, and give a name that is no command's.
_WORDS = rf"clear +\d{{1,4}}|(?a:{'|'.join(_CHANGES)})|context|help"
# Hosts have a /help and a /redo of their own, so only clear, undo and context need no `ctx`.
_COMMAND = re.compile(rf"(?:/(?=clear|undo|context)|/?ctx[ :])({_WORDS}) ?[.!。！]?", re.IGNORECASE)
_THEN = re.compile(
    r"(/?ctx[ :]clear(?: +(\d{1,4}))?[\s,;.，]+(?:and +)?then\b[\s,:]*+)\S", re.IGNORECASE
)
_HELP = """ctxedit: send one of these as a whole message.
- `ctx clear` clears everything above, and `ctx clear 3` keeps the last 3 turns.
- `ctx clear, then ...` clears, and sends the rest to the model.
- `ctx undo` takes back the latest change, and `ctx redo` makes it again.
- `ctx trim on` shortens old tool outputs from now on, to save tokens; `ctx trim off` ends that.
- `ctx context` says how much the model receives, and whether a clear held.
`ctxedit ui` shows it all in the browser."""
_HINTS = {
    Effect.LIVE: "Type `ctx help` for the commands, or run `ctxedit ui` to see and edit it all.",
    Effect.NATIVE: "Type /ctx clear or /ctx undo, or /ctx to see and edit it all.",
}


def command_in(request: Request, wrappings: Callable[[], Sequence[Wrapped]] = tuple) -> str | None:
    """`wrappings` gives what the host wrapped around the user's earlier messages."""
    last = request.last
    words = [block.text for block in last.blocks if block.kind is Kind.USER] if last else []
    if not any(map(_COMMAND.search, words)):
        return None
    known = [*wrappings(), *quirks.WRAPPINGS]
    # An earlier block may be an unanswered message. A later one may be the host's.
    replies = [wrapping.reply_in(text, known) for text in (words[-1], "\n".join(words))]
    # One that got no answer comes again, with the next message joined to it.
    for text in filter(_THEN.search, reversed(words)):
        if _THEN.match(reply := wrapping.reply_in(text, known)):
            return reply
    found = next(filter(None, map(_COMMAND.fullmatch, replies)), None)
    # A host that sends answers back by their ids would name one that the provider never gave.
    if not found or request.dialect.remote_history(request) == REFERENCE:
        return None
    return found[1].lower()


def command_named(text: str) -> str | None:
    """The command in a message that has not joined its chat yet."""
    if then := _THEN.match(text.strip()):
        return f"clear {then[2] or 0}"
    found = _COMMAND.fullmatch(text.strip())
    return found[1].lower() if found else None


async def run(name: str, backend: Stored) -> tuple[str, Edit | None]:
    """The answer, and the edit that was made. With no answer, the message goes to the model."""
    view, effect = backend.view, backend.effect
    if name == "help":
        return _HELP, None
    if name == "context":
        shown = await proof.of_chat(backend.database, view.conversation.id, view.state)
        checked = [proof.describe(shown)] if shown else []
        view = replace(view, scale=await calibration.of_chat(backend.database, view))
        return "\n".join([_overview(view, effect), *checked, _HINTS[effect]]), None
    if then := _THEN.match(name):
        command: Command = commands.Clear(int(then[2] or 0), typed_words=then[1])
        # No answer will bear its receipt, so it hangs on the prompt, as one from the editor would.
        backend.view = replace(view, exchange=None)
    else:
        command = _CHANGES.get(name) or commands.Clear(int(name.removeprefix("clear")))
    if isinstance(command, commands.SetTrimming) and effect is not Effect.LIVE:
        return f"ctxedit: {Phrase('trim.gateway')}", None
    try:
        done = await execute(command, backend, policy.TYPED)
    except Refusal as refusal:
        return f"ctxedit: {refusal.result().message}", None
    if then:
        return "", done.edit
    # The gateway knows the chat by its receipt.
    receipt = f" [{done.receipt}]" if effect is Effect.LIVE else ""
    return f"ctxedit: {planning.report(done.plan, effect)}{receipt}", done.edit


def clear_in(words: str) -> commands.Clear | None:
    """The clear that a message asks for beyond any doubt, as a command or in plain words."""
    found = _COMMAND.fullmatch(words.strip())
    if found and found[1].lower().startswith("clear"):
        return commands.Clear(int(found[1].partition(" ")[2] or 0))
    return commands.Clear() if guard.judge_clear(words) is guard.Verdict.ALLOW else None


async def clear_if_asked(backend: Stored) -> Edit | None:
    """For a host with no MCP: clear, if its newest message asks for that beyond any doubt."""
    view = backend.view
    if view.prompt is view.path[-1] and guard.judge_clear(view.words) is guard.Verdict.ALLOW:
        with suppress(Refusal):
            return (await execute(commands.Clear(), backend, policy.SPOKEN)).edit
    return None


def _overview(view: ConversationView, effect: Effect) -> str:
    sizes: Counter[Kind] = Counter()
    nodes = set()
    for block in view.received():
        sizes[block.kind] += block.tokens
        nodes.add(block.node)
    parts = ", ".join(f"{kind} {view.scale.part(size):,}" for kind, size in sizes.most_common())
    largest = "\n".join(sources.lines(sources.of(view)))
    changes = "; ".join(edit.label for edit in view.state.edits[-10:]) or "none"
    calls = {trim.result for trim in view.trims.values()}
    trimmed = f"\nTrimming has shortened {len(calls)} old tool call(s)." if calls else ""
    return (
        f"ctxedit: the model receives {len(nodes)} of {len(view.path)} messages, about"
        f" {view.scale.part(sizes.total()):,} tokens (estimate: {parts}), besides the system"
        f" prompt and tools.\n{largest}\nChanges in force ({effect}): {changes}.{trimmed}"
    )
