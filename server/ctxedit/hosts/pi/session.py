"""The messages of a Pi session, each with the id of its entry.

Source: docs/message-types.md and session-format.md in the package @earendil-works/pi-coding-agent.
"""

from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects import wire
from ctxedit.dialects.base import Piece, flatten, opaque_block, pieces, rewrite_content, text_block
from ctxedit.dialects.session import SessionFormat, result_parts, text_part
from ctxedit.dialects.wire import Json
from ctxedit.hosts import quirks

_SUMMARIES = ("compactionSummary", "branchSummary")
# Pi runs no call of such a reply, so none is waiting for a result.
BROKEN_OFF = ("error", "aborted")


class PiSession(SessionFormat):
    name = "pi-session"

    def read(self, item: Json) -> tuple[Role, list[Block]]:
        match item["role"]:
            case "user":
                return Role.USER, list(quirks.sort_user_text(_blocks(Role.USER, item)))
            case "assistant":
                return Role.ASSISTANT, _blocks(Role.ASSISTANT, item)
            case "toolResult":
                text = flatten(item["content"])
                return Role.TOOL, [
                    Block(Kind.RESULT, text, 0, item["toolCallId"], item["toolName"])
                ]
            case role if role in _SUMMARIES:
                return Role.USER, [Block(Kind.SUMMARY, item["summary"], 0)]
            case "bashExecution":
                return Role.USER, [Block(Kind.OTHER, f"$ {item['command']}\n{item['output']}", 0)]
        # An extension wrote it, so it is not the user's word.
        return Role.USER, [Block(Kind.OTHER, flatten(item.get("content")), 0)]

    def write(self, message: Message, item: Json) -> Json:
        kept, role = list(pieces(message)), item["role"]
        if role == "toolResult" and message.role is Role.TOOL:
            return item | {"content": result_parts(item["content"], kept[0])}
        if role == message.role:
            return item | {"content": rewrite_content(_parts(item), kept, _part)}
        if role in _SUMMARIES:
            return item | {"summary": "\n\n".join(piece.text for piece in kept)}
        content = [text_part(piece) for piece in kept]
        if role == "custom":
            is_whole = kept[-1].slot is not None and not kept[-1].is_changed
            return item | {"content": content[:-1] + _parts(item) if is_whole else content}
        return {"role": "user", "content": content, "timestamp": item["timestamp"]}


def _parts(item: Json) -> list[Json]:
    content = item["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _blocks(role: Role, item: Json) -> list[Block]:
    blocks = []
    for slot, part in enumerate(_parts(item)):
        match part["type"]:
            case "text":
                blocks += text_block(role, part["text"], slot)
            case "thinking":
                blocks.append(Block(Kind.REASONING, part["thinking"], slot))
            case "toolCall" if item.get("stopReason") not in BROKEN_OFF:
                arguments = wire.text_of(part["arguments"])
                blocks.append(Block(Kind.CALL, arguments, slot, part["id"], part["name"]))
            case other:
                kind = Kind.MEDIA if other == "image" else Kind.OTHER
                blocks.append(opaque_block(kind, other, part, slot))
    return blocks


def _part(part: Json | None, piece: Piece) -> Json:
    if part and piece.kind is Kind.CALL:
        return part | {"arguments": piece.arguments}
    return (part or {}) | text_part(piece)


FORMAT = PiSession()
