"""What the model may read about its own context: `inspect_context`, and two resources.

A report stays in the history, so it quotes the chat only by the marked excerpts in `sources`.

A resource is read with no sign of which chat is asking. So its address holds a key, which is the
receipt of an `inspect_context` result, and the key opens only the conversation in which the
gateway has since seen that receipt.
"""

import re
from dataclasses import replace

from ctxedit.config import Config
from ctxedit.core import edits
from ctxedit.core.markers import RECEIPT_DIGITS, Receipt
from ctxedit.core.messages import Kind
from ctxedit.service import (
    branches,
    calibration,
    finding,
    measuring,
    proof,
    routing,
    sources,
    suggestions,
)
from ctxedit.service.backends.base import Backend
from ctxedit.service.backends.stored import Stored
from ctxedit.service.blocks import BlockRef
from ctxedit.service.repository import Repository
from ctxedit.service.results import Effect, Reason, Refusal, Result, Status, stamped
from ctxedit.service.tools.arguments import ContextBranch
from ctxedit.service.usage import Category, Usage
from ctxedit.service.view import ConversationView

OUTLINE = "ctxedit://{key}/outline"
CHANGES = "ctxedit://{key}/changes"

_ADDRESS = re.compile(rf"ctxedit://(\w+)-([0-9a-f]{{{RECEIPT_DIGITS}}})/(outline|changes)")
_LATEST_CHANGES = 10
_OUTLINE_LINES = 500
# In tokens of tool results.
_WORTH_TRIMMING = 20_000


async def inspect(backend: Backend, config: Config, receipt: str) -> Result:
    view, effect, id = backend.view, backend.effect, backend.view.conversation.id
    database = backend.database if isinstance(backend, Stored) else None
    if database:
        view = replace(view, scale=await calibration.of_chat(database, view))
    usage = await measuring.usage_in_turn(database, view, config)
    blocks = list(view.received())
    found = sources.of(view)
    changes = [edit.phrase for edit in view.state.edits[-_LATEST_CHANGES:]]
    fill = f" of {usage.window:,} ({usage.percent}%)" if usage.window else "; window unknown"
    scope = "" if usage.whole else ", besides the system prompt and tools"
    count = len({block.node for block in blocks})
    lines = [
        f"[{receipt}] Context ({effect}): {'about ' * usage.estimated}{usage.used:,} tokens{scope}"
        f"{fill}. You receive {count} of {len(view.path)} messages.",
        "Estimates: " + ", ".join(f"{b.label} {b.tokens:,}" for b in usage.shares if b.tokens),
        *sources.lines(found),
        f"Changes in force: {'; '.join(changes) or 'none'}",
    ]
    if effect is Effect.SOFT:
        lines.append("This is from the app's transcript. Soft changes save no tokens.")
    elif (review := suggestions.review(view, routing.cache_of(config, 0))).suggestions:
        lines.append(suggestions.for_model(review))
    if effect is Effect.LIVE and (trimming := _on_trimming(view, config, usage)):
        lines.append(trimming)
    if database:
        key = f"{id}-{receipt[-RECEIPT_DIGITS:]}"
        lines.append(f"Resources: {OUTLINE.format(key=key)} and {CHANGES.format(key=key)}")
        lines.append("The user can see and edit it all with `ctxedit ui`.")
        if shown := await proof.of_chat(database, id, view.state):
            lines.append(proof.describe(shown))
    drawn = [
        {"ref": s.block.ref, "kind": s.block.kind, "tokens": s.tokens, "name": s.name}
        for s in found[: sources.LARGEST]
    ]
    picture = {"effect": effect, "usage": usage, "largest": drawn, "changes": changes}
    return Result(Status.OK, "\n".join(lines), picture=picture)


def _on_trimming(view: ConversationView, config: Config, usage: Usage) -> str:
    if count := len({trim.result for trim in view.trims.values()}):
        return f"Trimming has shortened {count:,} old tool call{'s' * (count != 1)}."
    results = sum(share.tokens for share in usage.shares if share.category is Category.RESULTS)
    if results > _WORTH_TRIMMING and not routing.trims(view.log, config):
        return "The user can type `ctx trim on` to have old tool outputs shortened from now on."
    return ""


def on_branches(view: ConversationView, call: ContextBranch, receipt: str) -> Result:
    text = branches.report(view) if call.action == "list" else branches.diff_report(view, call.name)
    return Result(Status.OK, stamped(text, receipt))


async def resource(repository: Repository, address: str) -> str:
    if (found := _ADDRESS.fullmatch(address)) and repository.database.path.exists():
        conversation, receipt = await repository.load(found[1]), Receipt.CHANGE + found[2]
        for node in conversation.nodes.values():
            if receipt in node.message.receipts:
                path = conversation.newest_below(node).path()
                view = ConversationView.of(conversation, path)
                view = replace(view, scale=await calibration.of_chat(repository.database, view))
                return _outline(view) if found[3] == "outline" else _changes(view)
    raise Refusal(
        Reason.UNKNOWN_REFERENCE,
        "Unknown resource. For this chat's outline or changes, call inspect_context, and in your"
        " next step read an address that it gave.",
    )


def _outline(view: ConversationView) -> str:
    nodes = view.path[-_OUTLINE_LINES:]
    lines = [f"The last {len(nodes)} of {len(view.path)} messages, with estimated tokens."]
    lines += [_line(view, block) for node in nodes for block in view.blocks(node)]
    return "\n".join(lines)


def _line(view: ConversationView, block: BlockRef) -> str:
    if block.removed:
        return f"{block.ref} ({finding.state_of(view, block)})"
    name = f" {block.original.name}" if block.kind is Kind.CALL else ""
    marks = " (edited)" * block.edited + " (pinned)" * view.is_pinned(block)
    return f"{block.ref} {block.kind}{name} {view.scale.part(block.tokens):,}{marks}"


def _changes(view: ConversationView) -> str:
    undone = edits.undone_in(view.log)
    lines = [
        f"{number}. The {edit.actor} {edit.label}: about {abs(edit.saved_tokens):,} tokens"
        f" {'added' if edit.saved_tokens < 0 else 'saved'}{' (undone)' * (edit.id in undone)}."
        for number, edit in enumerate(edits.on_active_branch(view.log), 1)
    ]
    return "\n".join(lines) or "No changes."
