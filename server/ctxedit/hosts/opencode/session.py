"""The messages of an OpenCode session, as the items that `adapter/session.js` makes of them."""

from dataclasses import replace

from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects import wire
from ctxedit.dialects.base import Piece, flatten, opaque_block, pieces, rewrite_content, text_block
from ctxedit.dialects.session import SessionFormat, result_parts, text_part
from ctxedit.dialects.wire import Json
from ctxedit.hosts import quirks


class OpenCodeSession(SessionFormat):
    name = "opencode-session"

    def read(self, item: Json) -> tuple[Role, list[Block]]:
        parts = list(enumerate(item["parts"]))
        if item["role"] == "summary":
            texts = [(slot, part["text"]) for slot, part in parts if part["type"] == "text"]
            return Role.USER, [Block(Kind.SUMMARY, text, slot) for slot, text in texts]
        role = Role(item["role"])
        return role, [block for slot, part in parts for block in _blocks(role, part, slot)]

    def write(self, message: Message, item: Json) -> Json:
        parts = rewrite_content(item["parts"], list(pieces(message)), _part)
        return {"id": item["id"], "role": message.role, "parts": parts}


def _blocks(role: Role, part: Json, slot: int) -> list[Block]:
    match part["type"]:
        case "text" if role is Role.USER and part.get("synthetic"):
            # OpenCode or a plugin wrote it, so it is never the user's word.
            found = quirks.sort_user_text(text_block(role, part["text"], slot))
            return [replace(b, kind=Kind.ATTACHMENT) if b.kind is Kind.USER else b for b in found]
        case "text":
            return text_block(role, part["text"], slot)
        case "reasoning":
            return [Block(Kind.REASONING, part["text"], slot)]
        case "call":
            return [Block(Kind.CALL, wire.text_of(part["input"]), slot, part["id"], part["name"])]
        case "result":
            return [Block(Kind.RESULT, flatten(part["content"]), slot, part["id"], part["name"])]
        case "file":
            return [opaque_block(Kind.MEDIA, part["mime"], part, slot)]
    return [opaque_block(Kind.OTHER, part["type"], part, slot)]


def _part(part: Json | None, piece: Piece) -> Json:
    if part and piece.kind is Kind.CALL:
        return part | {"input": piece.arguments}
    if part and piece.kind is Kind.RESULT:
        return part | {"content": result_parts(part["content"], piece), "changed": True}
    return text_part(piece) | {"changed": True}


FORMAT = OpenCodeSession()
