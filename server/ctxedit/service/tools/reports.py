"""What the model may read about its own context: `inspect_context`, and two resources.

None of it quotes the chat. A report stays in the history, where a later edit could not reach it.

A resource is read with no sign of which chat is asking. So its address holds a key, which is the
receipt of an `inspect_context` result, and the key opens only the conversation in which the
gateway has since seen that receipt.
"""

import re
from heapq import nlargest
from typing import Any

from ctxedit.core import edits
from ctxedit.core.markers import RECEIPT_DIGITS, Receipt
from ctxedit.core.messages import Kind
from ctxedit.service import finding
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.library import Library
from ctxedit.service.results import Effect, Reason, Refusal
from ctxedit.service.usage import Usage

OUTLINE = "ctxedit://{key}/outline"
CHANGES = "ctxedit://{key}/changes"

_ADDRESS = re.compile(rf"ctxedit://(\w+)-([0-9a-f]{{{RECEIPT_DIGITS}}})/(outline|changes)")
_LARGEST = 5
_LATEST_CHANGES = 10
_OUTLINE_LINES = 500


def context(chat: Chat, usage: Usage, effect: Effect, receipt: str, *, is_stored: bool) -> str:
    spots = [spot for spot in chat.sent() if spot.node.depth not in chat.left_out]
    fill = f" of {usage.window:,} ({usage.percent}%)" if usage.window else "; window unknown"
    scope = "" if usage.whole else ", besides the system prompt and tools"
    largest, changes = _largest(spots), _in_force(chat)
    key = f"{chat.conversation.id}-{receipt[-RECEIPT_DIGITS:]}"
    lines = [
        f"[{receipt}] Context ({effect}): {'about ' * usage.estimated}{usage.used:,} tokens{scope}"
        f"{fill}. You receive {len({spot.node for spot in spots})} of {len(chat.path)} messages.",
        "Estimates: " + ", ".join(f"{s.label} {s.tokens:,}" for s in usage.shares if s.tokens),
        "Largest: " + ", ".join(f"{s.ref} {s.block.kind} {s.tokens:,}" for s in largest),
        f"Changes in force: {'; '.join(changes) or 'none'}",
    ]
    if effect is Effect.SOFT:
        lines.append("This is from the app's transcript. Soft changes save no tokens.")
    if is_stored:
        lines.append(f"Resources: {OUTLINE.format(key=key)} and {CHANGES.format(key=key)}")
        lines.append("The user can see and edit it all with `ctxedit ui`.")
    return "\n".join(lines)


def picture(chat: Chat, usage: Usage, effect: Effect) -> dict[str, Any]:
    """The same facts as `context`, to be drawn."""
    spots = _largest(list(chat.sent()))
    largest = [{"ref": s.ref, "kind": s.block.kind, "tokens": s.tokens} for s in spots]
    return {"effect": effect, "usage": usage, "largest": largest, "changes": _in_force(chat)}


async def resource(library: Library, address: str) -> str:
    if (found := _ADDRESS.fullmatch(address)) and library.database.path.exists():
        conversation, receipt = await library.load(found[1]), Receipt.CHANGE + found[2]
        for node in conversation.nodes.values():
            if receipt in node.message.receipts:
                path = conversation.newest_below(node).path()
                chat = Chat(conversation, path, set(range(len(path))))
                return _outline(chat) if found[3] == "outline" else _changes(chat)
    raise Refusal(
        Reason.UNKNOWN_REFERENCE,
        "Unknown resource. For this chat's outline or changes, call inspect_context, and in your"
        " next step read an address that it gave.",
    )


def _largest(spots: list[Spot]) -> list[Spot]:
    return nlargest(_LARGEST, spots, key=lambda spot: spot.tokens)


def _in_force(chat: Chat) -> list[str]:
    return [edit.phrase for edit in chat.outcome.edits[-_LATEST_CHANGES:]]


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
