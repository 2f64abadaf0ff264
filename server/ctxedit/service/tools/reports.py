"""What the model may read about its own context: `inspect_context`, and two resources.

None of it quotes the chat. A report stays in the history, where a later edit could not reach it.

A resource is read with no sign of which chat is asking. So its address holds a key, which is the
receipt of an `inspect_context` result, and the key opens only the conversation in which the
gateway has since seen that receipt.
"""

import re
from heapq import nlargest

from ctxedit.config import Config
from ctxedit.core import edits
from ctxedit.core.markers import RECEIPT_DIGITS, Receipt
from ctxedit.core.messages import Kind
from ctxedit.service import branches, finding, measuring, proof, routing, suggestions
from ctxedit.service.backends.base import Backend
from ctxedit.service.backends.stored import Stored
from ctxedit.service.blocks import Spot
from ctxedit.service.library import Library
from ctxedit.service.results import Effect, Reason, Refusal, Result, Status, stamped
from ctxedit.service.tools.arguments import Branch
from ctxedit.service.view import Chat

OUTLINE = "ctxedit://{key}/outline"
CHANGES = "ctxedit://{key}/changes"

_ADDRESS = re.compile(rf"ctxedit://(\w+)-([0-9a-f]{{{RECEIPT_DIGITS}}})/(outline|changes)")
_LARGEST = 5
_LATEST_CHANGES = 10
_OUTLINE_LINES = 500


async def inspect(backend: Backend, config: Config, receipt: str) -> Result:
    chat, effect, id = backend.chat, backend.effect, backend.chat.conversation.id
    database = backend.database if isinstance(backend, Stored) else None
    usage = await measuring.usage_in_turn(database, chat, config.windows)
    spots = list(chat.received())
    largest = nlargest(_LARGEST, spots, key=lambda spot: spot.tokens)
    changes = [edit.phrase for edit in chat.outcome.edits[-_LATEST_CHANGES:]]
    fill = f" of {usage.window:,} ({usage.percent}%)" if usage.window else "; window unknown"
    scope = "" if usage.whole else ", besides the system prompt and tools"
    lines = [
        f"[{receipt}] Context ({effect}): {'about ' * usage.estimated}{usage.used:,} tokens{scope}"
        f"{fill}. You receive {len({spot.node for spot in spots})} of {len(chat.path)} messages.",
        "Estimates: " + ", ".join(f"{s.label} {s.tokens:,}" for s in usage.shares if s.tokens),
        "Largest: " + ", ".join(f"{s.ref} {s.block.kind} {s.tokens:,}" for s in largest),
        f"Changes in force: {'; '.join(changes) or 'none'}",
    ]
    if effect is Effect.SOFT:
        lines.append("This is from the app's transcript. Soft changes save no tokens.")
    elif (review := suggestions.review(chat, routing.cache_of(config, 0))).suggestions:
        lines.append(suggestions.for_model(review))
    if database:
        key = f"{id}-{receipt[-RECEIPT_DIGITS:]}"
        lines.append(f"Resources: {OUTLINE.format(key=key)} and {CHANGES.format(key=key)}")
        lines.append("The user can see and edit it all with `ctxedit ui`.")
        if shown := await proof.of_chat(database, id, chat.outcome):
            lines.append(proof.describe(shown))
    drawn = [{"ref": s.ref, "kind": s.block.kind, "tokens": s.tokens} for s in largest]
    picture = {"effect": effect, "usage": usage, "largest": drawn, "changes": changes}
    return Result(Status.OK, "\n".join(lines), picture=picture)


def on_branches(chat: Chat, call: Branch, receipt: str) -> Result:
    text = branches.report(chat) if call.action == "list" else branches.diff_report(chat, call.name)
    return Result(Status.OK, stamped(text, receipt))


async def resource(library: Library, address: str) -> str:
    if (found := _ADDRESS.fullmatch(address)) and library.database.path.exists():
        conversation, receipt = await library.load(found[1]), Receipt.CHANGE + found[2]
        for node in conversation.nodes.values():
            if receipt in node.message.receipts:
                path = conversation.newest_below(node).path()
                chat = Chat.of(conversation, path)
                return _outline(chat) if found[3] == "outline" else _changes(chat)
    raise Refusal(
        Reason.UNKNOWN_REFERENCE,
        "Unknown resource. For this chat's outline or changes, call inspect_context, and in your"
        " next step read an address that it gave.",
    )


def _outline(chat: Chat) -> str:
    nodes = chat.path[-_OUTLINE_LINES:]
    lines = [f"The last {len(nodes)} of {len(chat.path)} messages, with estimated tokens."]
    lines += [_line(chat, spot) for node in nodes for spot in chat.spots(node)]
    return "\n".join(lines)


def _line(chat: Chat, spot: Spot) -> str:
    if spot.removed:
        return f"{spot.ref} ({finding.state_of(chat, spot)})"
    name = f" {spot.block.name}" if spot.block.kind is Kind.CALL else ""
    marks = " (edited)" * spot.edited + " (pinned)" * chat.is_pinned(spot)
    return f"{spot.ref} {spot.block.kind}{name} {spot.tokens:,}{marks}"


def _changes(chat: Chat) -> str:
    undone = edits.undone_in(chat.log)
    lines = [
        f"{number}. The {edit.actor} {edit.label}: about {abs(edit.saved_tokens):,} tokens"
        f" {'added' if edit.saved_tokens < 0 else 'saved'}{' (undone)' * (edit.id in undone)}."
        for number, edit in enumerate(edits.on_active_branch(chat.log), 1)
    ]
    return "\n".join(lines) or "No changes."
