"""Taking removed text out of a side request that holds a chat as plain text."""

from collections.abc import Sequence
from typing import Any

import anyio

from ctxedit.core import notes, removed
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Cut, EditState
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
from ctxedit.core.passages import Kept, Passage, Passages
from ctxedit.core.second_pass import SecondPass
from ctxedit.dialects import extras, wire
from ctxedit.dialects.base import Request
from ctxedit.errors import CtxeditError
from ctxedit.hosts import quirks
from ctxedit.service.traffic.quotes import Quoted
from ctxedit.service.view import ConversationView


async def redact(
    request: Request, sources: Sequence[Quoted], receipts: Sequence[str]
) -> bytes | None:
    """The body without what these chats have removed, or None if it holds none of that."""
    edited = []
    for source in sources:
        conversation, logs = source.conversation, []
        for path in source.paths if conversation.edits else ():
            if (log := ConversationView.of(conversation, path, "", receipts).log) in logs:
                continue
            logs.append(log)
            derived = removed.derived_from_removed(conversation, log, path)
            second_pass = SecondPass(conversation, log, derived, path)
            if second_pass.is_active:
                _require_text(conversation, second_pass.state)
                edited.append((second_pass, path))

    def rewrite() -> bytes | None:
        before = after = wire.loads_exact(request.body)
        for second_pass, path in edited:
            after = _cleaned(after, request, second_pass, path)
        return None if after == before else wire.dumps(after)

    return await anyio.to_thread.run_sync(rewrite) if edited else None


def _require_text(conversation: Conversation, state: EditState) -> None:
    is_removing = state.targeted or any(isinstance(e.changes[0], Cut) for e in state.edits)
    if is_removing and conversation.head and conversation.head.message.purged:
        raise CtxeditError(
            "This chat's text was purged from ctxedit's store, so its edits cannot be applied to"
            " a summary or title request. Send one ordinary message first."
        )


def _cleaned(document: Any, request: Request, second_pass: SecondPass, path: list[Node]) -> Any:
    key, envelope = request.prompt_key or request.dialect.key, request.envelope

    def in_prompt(text: str) -> str:
        return second_pass.in_any_text(_without_cleared_summary(text, second_pass.state, path))

    def in_fields(holder: dict[str, Any]) -> dict[str, Any]:
        prompts = {k: v for k, v in holder.items() if k in (key, *extras.SYSTEM_FIELDS)}
        rest = {k: v for k, v in holder.items() if k not in (*prompts, envelope)}
        cleaned = extras.everywhere(rest, second_pass.in_setting)
        return {**holder, **cleaned, **extras.everywhere(prompts, in_prompt)}

    inner = {envelope: in_fields(document[envelope])} if envelope else {}
    return in_fields(document) | inner


def _without_cleared_summary(text: str, state: EditState, path: list[Node]) -> str:
    """A known host's earlier summary is older than the messages beside it, so it goes if one did.

    This holds also for a summary that the gateway did not see written.
    """
    rest = quirks.replace_prior_summary(text, notes.REMOVED)
    if rest == text:
        return text

    def texts(nodes: list[Node]) -> list[str]:
        blocks = (block for node in nodes for block in node.message.blocks)
        return [block.text for block in blocks if block.kind in (Kind.USER, Kind.ANSWER)]

    kept = list(map(Kept, texts(path[state.cut :])))
    cleared = Passages(list(map(Passage, texts(path[: state.cut]))), lambda: kept)
    return text if cleared.redact(rest) == rest else rest
