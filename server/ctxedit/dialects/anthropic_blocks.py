"""One message of Anthropic Messages, read as blocks and written back.

Besides thinking, two things are signed (see `core.reasoning`), as each is right only for the
messages that the model had: a summary that the provider made of them, and citations, which quote
documents and number them by their order.
"""

from dataclasses import replace
from typing import Any

from ctxedit.core import notes
from ctxedit.core.messages import Block, Kind, Message, Role, digest
from ctxedit.core.reasoning import is_unsigned, made_up_signature
from ctxedit.dialects import base, third_party, wire
from ctxedit.dialects.base import Piece
from ctxedit.dialects.wire import Json

MARKER = "cache_control"

# The slot of the one block that stands for all of a message's citations.
_CITATIONS = -1


def read(item: Json) -> tuple[Role, list[Block]]:
    role = Role(item["role"])
    if role is Role.SYSTEM:
        return role, _read_system(item)
    content = item["content"]
    if isinstance(content, str):
        return role, base.text_block(role, content, 0)
    blocks = [block for slot, part in enumerate(content) for block in _read(role, part, slot)]
    cited = [part for part in content if part["type"] == "text" and part.get("citations")]
    if cited and role is Role.ASSISTANT:
        signature = str(digest(*map(_cited, cited)))
        blocks.append(Block(Kind.REMINDER, "[citations]", _CITATIONS, signature=signature))
    return role, blocks


def write(message: Message, item: Json | None) -> Json:
    item = item or {"role": message.role.value, "content": []}
    if message.source and Kind.REASONING not in message.kinds:
        lost = filter(third_party.has_their_form, message.source.blocks[:1])
        message = message.with_blocks([*map(note_for, lost), *message.blocks])
    content = parts_of(item) if message.is_signed else item["content"]
    every = list(base.pieces(message))
    kept = [piece for piece in every if piece.slot != _CITATIONS]
    if message.role is Role.ASSISTANT and len(kept) == len(every) and isinstance(content, list):
        content = [base.without(part, "citations") for part in content]
    # A message may be neither empty nor end in thinking.
    if not kept or kept[-1].kind is Kind.REASONING:
        kept.append(Piece(None, [Block(Kind.ANSWER, notes.REMOVED)]))
    return item | {"content": base.rewrite_content(content, kept, _write)}


def note_for(thinking: Block) -> Block:
    """A thinking block that keeps the signature of a removed one."""
    return replace(thinking, text=notes.REMOVED, slot=None)


def parts_of(item: Json) -> list[Json]:
    content = item.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def is_for_one_turn(item: Json) -> bool:
    return item.get("clear_at") == "next_user_message"


def _read_system(item: Json) -> list[Block]:
    """All but a remark for one turn outlives a clear: later turns rest on its tools and effort."""
    kind = Kind.REMINDER if is_for_one_turn(item) else Kind.STANDING
    blocks = [
        Block(kind, part["text"] if part["type"] == "text" else f"[{part['type']}]", slot)
        for slot, part in enumerate(parts_of(item))
    ]
    return [block for block in blocks if block.text] or [Block(kind, "[output_config]", 0)]


def _read(role: Role, part: Json, slot: int) -> list[Block]:
    match kind := part["type"]:
        case "text":
            return base.text_block(role, part["text"], slot)
        case "tool_use":
            arguments = wire.text_of(part.get("input", {}))
            return [Block(Kind.CALL, arguments, slot, part["id"], part["name"])]
        case "tool_result":
            content = part.get("content")
            text, tools = base.flatten(content), _loaded(content)
            return [Block(Kind.RESULT, text, slot, part["tool_use_id"], loads=tools)]
        case "thinking" | "redacted_thinking":
            text = part.get("thinking") or ""
            signature = part.get("signature") or part.get("data") or made_up_signature(text)
            return [Block(Kind.REASONING, text, slot, name=kind, signature=signature)]
        case "image" | "document":
            return [base.opaque_block(Kind.MEDIA, kind, part.get("source"), slot)]
        case "compaction" if part.get("content"):
            # A signed one has replaced the messages that it sums up, so it cannot go stale.
            signature = "" if part.get("signature") else str(digest(part["content"]))
            return [Block(Kind.SUMMARY, part["content"], slot, signature=signature)]
        case _:
            # A server tool's call and result share an id, and so one address: they go together.
            call_id = part.get("tool_use_id") or part.get("id") or ""
            signature = part.get("signature", "") if kind == "connector_text" else ""
            tools = _loaded(part.get("content"))
            return [Block(Kind.OTHER, f"[{kind}]", slot, call_id, signature=signature, loads=tools)]


def _cited(part: Json) -> str:
    """Of a citation's fields, those that hosts send back as they got them."""
    fields = ("cited_text", "document_index", "search_result_index")
    return repr([part.get("text"), *(each.get(f) for each in part["citations"] for f in fields)])


def _loaded(content: Any) -> str:
    """The deferred tools that a search has found, whether the host or the provider ran it."""
    found = content.get("tool_references") if isinstance(content, dict) else content
    parts = found if isinstance(found, list) else []
    return " ".join(p["tool_name"] for p in parts if isinstance(p, dict) and "tool_name" in p)


def _write(part: Json | None, piece: Piece) -> Json:
    block = piece.blocks[0]
    if part is None and block.signature:
        if block.name == "thinking":
            signature = "" if is_unsigned(block) else block.signature
            return {"type": "thinking", "thinking": block.text, "signature": signature}
        return {"type": block.name, "data": block.signature}
    if part is None:
        return {"type": "text", "text": piece.text}
    if piece.kind is Kind.CALL:
        return part | {"input": piece.arguments}
    if piece.kind is Kind.RESULT:
        return part | {"content": piece.text}
    marker = {MARKER: part[MARKER]} if MARKER in part else {}
    if piece.kind is Kind.SUMMARY and block.signature:
        return {"type": "compaction", "content": piece.text} | marker
    return {"type": "text", "text": piece.text} | marker
