"""The messages of a DeepSeek Harness session. Each names its source, so nothing is guessed.

Until its session format 4, every message was the user's or the assistant's, and a result was a
part of one. Since then there are system, developer and tool messages. Both are read.

Source: packages/llm/llm/src/message.ts and types.ts in deepseek-ai/deepseek-harness.
"""

from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects.base import Piece, flatten, opaque_block, pieces, rewrite_content, without
from ctxedit.dialects.session import SessionFormat, result_parts, text_part
from ctxedit.dialects.wire import Json

_ROLES = {"model": Role.ASSISTANT, "tool": Role.TOOL}
# What a text is, by the plugin that wrote it or else by the kind of its source.
_TEXTS = {
    "user": Kind.USER,
    "model": Kind.ANSWER,
    "compact": Kind.SUMMARY,
    "compact-checkpoint": Kind.SUMMARY,
    "agent-instructions": Kind.STANDING,
    "skill-catalog": Kind.STANDING,
    # The sandbox, approval and plan rules in force.
    "@deepseek-ai/dsh-system-prompt": Kind.STANDING,
    "runtime-context": Kind.STANDING,
    "plan-mode": Kind.STANDING,
    "user-approval": Kind.STANDING,
    "time-context": Kind.REMINDER,
    "tmux-context": Kind.REMINDER,
}


class DshSession(SessionFormat):
    name = "dsh-session"

    def read(self, item: Json) -> tuple[Role, list[Block]]:
        source = item["source"]
        if item["role"] in ("system", "developer"):
            return Role.SYSTEM, [Block(Kind.STANDING, flatten(item["content"]), 0)]
        if item["role"] == "tool":
            return Role.TOOL, [Block(Kind.RESULT, flatten(item["content"]), 0, item["toolCallId"])]
        text = _TEXTS.get(source.get("plugin", source["kind"]), Kind.OTHER)
        blocks = [_block(part, slot, text) for slot, part in enumerate(item["content"])]
        return _ROLES.get(source["kind"], Role.USER), blocks

    def write(self, message: Message, item: Json) -> Json:
        kept = list(pieces(message))
        if item["role"] == "tool" and message.role is Role.TOOL:
            return item | {"content": result_parts(item["content"], kept[0])}
        content = rewrite_content(item["content"], kept, _part)
        if message.source is None and message.role is Role.USER:
            source = {"kind": "plugin", "plugin": "ctxedit"}
            return {"id": item["id"], "role": "user", "content": content, "source": source}
        # An adapter's replay state describes the blocks as the model wrote them.
        return item | {"content": content, "source": without(item["source"], "replayState")}


def _block(part: Json, slot: int, text: Kind) -> Block:
    match part["type"]:
        case "text":
            return Block(text, part["text"], slot)
        case "reasoning":
            return Block(Kind.REASONING, part["text"], slot)
        case "tool-call":
            return Block(Kind.CALL, part["arguments"], slot, part["id"], part["name"])
        case "tool-result":
            return Block(Kind.RESULT, flatten(part["content"]), slot, part["toolCallId"])
    # Media would make a message count as a prompt, which only the user's own may.
    kind = Kind.MEDIA if part["type"] == "image" and text is Kind.USER else Kind.OTHER
    return opaque_block(kind, part["type"], part, slot)


def _part(part: Json | None, piece: Piece) -> Json:
    if part and piece.kind is Kind.CALL:
        return part | {"arguments": piece.text}
    if part and piece.kind is Kind.RESULT:
        return part | {"content": result_parts(part["content"], piece)}
    return text_part(piece)


FORMAT = DshSession()
