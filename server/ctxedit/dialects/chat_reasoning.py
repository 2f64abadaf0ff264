"""Reasoning in Chat Completions, where each server has fields and rules of its own for it.

- DeepSeek wants `reasoning_content` on every assistant message of a chat with tools, so a note
  stands in for reasoning that is removed.
- Gemini wants its signature with the first call of a step, whichever that now is. Its own
  endpoint has it in that call. OpenRouter has it in `reasoning_details`, under the call's id.
- Claude's signature in `reasoning_details` binds it to all that precedes it; see `core.reasoning`.
"""

from ctxedit.core import notes
from ctxedit.core.gap_repair import Projection
from ctxedit.core.messages import Block, Kind, Role
from ctxedit.dialects import base
from ctxedit.dialects.base import Piece
from ctxedit.dialects.wire import Json

SLOT = -1
CONTENT, DETAILS = "reasoning_content", "reasoning_details"

_KEYS = (CONTENT, "reasoning", DETAILS, "thinking_blocks")


def read(item: Json) -> list[Block]:
    found = next(filter(None, map(item.get, _KEYS)), None)
    if found is None:
        return []
    signatures = (
        detail.get("signature") or detail.get("data") for detail in _of("anthropic", item)
    )
    text = found if isinstance(found, str) else ""
    return [Block(Kind.REASONING, text, SLOT, signature=next(filter(None, signatures), ""))]


def write(written: Json, item: Json, piece: Piece | None) -> Json:
    """`written` is what has become of `item` so far. `piece` is its reasoning, if it has any."""
    if piece is None or piece.is_changed:
        signatures = [d for d in _of("google", item) if d.get("data") and "tool_calls" in written]
        written = base.without(written, *filter(item.get, _KEYS))
        if signatures:
            written[DETAILS] = signatures
        if item.get(CONTENT) or (piece and not piece.before):
            written[CONTENT] = piece.text if piece else notes.REMOVED
    return _with_first_call_signed(written, item) if "tool_calls" in written else written


def give_to_stand_ins(projection: Projection) -> None:
    """A message that stands in for one with DeepSeek's reasoning needs some too."""
    messages, sent = projection.draft.messages, projection.messages
    for position, note in enumerate(sent):
        if not (note.raw or note.source) and note.role is Role.ASSISTANT:
            earlier = (messages[index] for index in reversed(range(projection.origins[position])))
            lost = next((message for message in earlier if message.role is Role.ASSISTANT), note)
            if is_deepseeks(lost.raw):
                reasoning = Block(Kind.REASONING, notes.REMOVED, SLOT)
                sent[position] = note.with_blocks([reasoning, *note.blocks])


def is_deepseeks(raw: bytes) -> bool:
    """Whether a message or a body has the field. Within a string its quotes would be escaped."""
    return b'"reasoning_content"' in raw


def grow(details: list[Json], piece: Json) -> None:
    """A text or a summary is streamed in pieces, and a signature ends it."""
    key = str(piece.get("type")).removeprefix("reasoning.")
    last = details[-1] if details else {}
    if key in ("text", "summary") and key in last and not last.get("signature"):
        text = (last[key] or "") + (piece.get(key) or "")
        details[-1] = last | {name: value for name, value in piece.items() if value} | {key: text}
    else:
        details.append(piece)


def details_in(item: Json) -> list[Json]:
    details = item.get(DETAILS)
    return [d for d in details if isinstance(d, dict)] if isinstance(details, list) else []


def _of(maker: str, item: Json) -> list[Json]:
    return [detail for detail in details_in(item) if str(detail.get("format")).startswith(maker)]


def _with_first_call_signed(written: Json, item: Json) -> Json:
    old, (new, *others) = item["tool_calls"][0], written["tool_calls"]
    if "extra_content" in old:
        written = written | {"tool_calls": [{"extra_content": old["extra_content"]} | new, *others]}
    if old.get("id") != new.get("id") and _of("google", written):
        moved = {"id": new.get("id")}
        details = [d | moved if d.get("id") == old.get("id") else d for d in details_in(written)]
        written = written | {DETAILS: details}
    return written
