"""Commands that the gateway answers itself, so that they need no MCP, no tools and no model."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from ctxedit import guard
from ctxedit.core import wrapping
from ctxedit.core.edits import Actor, Edit
from ctxedit.core.markers import Receipt
from ctxedit.core.messages import Kind
from ctxedit.core.wrapping import Wrapped
from ctxedit.dialects.request import Request
from ctxedit.dialects.responses_items import REFERENCE
from ctxedit.hosts import quirks
from ctxedit.service import plans, proof
from ctxedit.service.chat import Chat
from ctxedit.service.proof import Proof
from ctxedit.service.results import Effect, Refusal, new_receipt

# The second spelling is for hosts that keep the slash for themselves.
_COMMAND = re.compile(r"(?:/|/?ctx[ :])(clear|undo|context)", re.IGNORECASE)
_HINT = "Type `ctx clear` or `ctx undo`, or run `ctxedit ui` to see and edit it all."


def command_in(request: Request, wrappings: Callable[[], Sequence[Wrapped]] = tuple) -> str | None:
    """`wrappings` gives what the host wrapped around the user's earlier messages."""
    last = request.last
    words = [block.text for block in last.blocks if block.kind is Kind.USER] if last else []
    if not any(map(_COMMAND.search, words)):
        return None
    known = [*wrappings(), *quirks.WRAPPINGS]
    # An earlier block may be an unanswered message. A later one may be the host's.
    replies = (wrapping.reply_in(text, known) for text in (words[-1], "\n".join(words)))
    found = next(filter(None, map(_COMMAND.fullmatch, replies)), None)
    # A host that sends answers back by their ids would name one that the provider never gave.
    if not found or request.dialect.remote_history(request) == REFERENCE:
        return None
    return found[1].lower()


def run(command: str, chat: Chat, shown: Proof | None = None) -> tuple[str, Edit | None]:
    """The answer, and the edit to commit before it is given."""
    prompt = chat.prompt
    assert prompt is not None
    try:
        if command == "context":
            lines = [
                overview(chat, Effect.LIVE),
                *([proof.describe(shown)] if shown else []),
                _HINT,
            ]
            return "\n".join(lines), None
        plans.require_editable(chat)
        if command == "undo":
            plan = plans.undo(chat, plans.undoable(chat))
        else:
            own = max(i for i, block in enumerate(prompt.message.blocks) if block.kind is Kind.USER)
            plan = plans.clear(chat, prompt, left_over=own, mending=True)
        receipt = new_receipt(Receipt.CHANGE)
        edit = plan.edit(chat, receipt, Actor.USER, prompt) if plan.changes else None
    except Refusal as refusal:
        return f"ctxedit: {refusal.result().message}", None
    return f"ctxedit: {plans.report(plan, Effect.LIVE)} [{receipt}]", edit


def plain_clear(chat: Chat) -> Edit | None:
    """For a host with no MCP: the clear that its newest message asks for, beyond any doubt."""
    prompt = chat.prompt
    if prompt is not chat.path[-1] or guard.judge_clear(chat.words) is not guard.Verdict.ALLOW:
        return None
    try:
        plans.require_editable(chat)
        plan = plans.clear(chat, prompt, mending=True)
        return (
            plan.edit(chat, new_receipt(Receipt.CHANGE), Actor.USER, prompt)
            if plan.changes
            else None
        )
    except Refusal:
        return None


def overview(chat: Chat, effect: Effect) -> str:
    """Quotes nothing, since it stays in the chat."""
    sizes: Counter[Kind] = Counter()
    nodes = set()
    for spot in chat.sent():
        sizes[spot.block.kind] += spot.tokens
        nodes.add(spot.node)
    parts = ", ".join(f"{kind} {size:,}" for kind, size in sizes.most_common())
    changes = "; ".join(edit.label for edit in chat.outcome.edits[-10:]) or "none"
    return (
        f"ctxedit: the model receives {len(nodes)} of {len(chat.path)} messages, about"
        f" {sizes.total():,} tokens (estimate: {parts}), besides the system prompt and tools.\n"
        f"Changes in force ({effect}): {changes}."
    )
