"""Ollama's own chat API. Content is always a string, and replies stream unless told not to."""

from typing import ClassVar

from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects import base, wire
from ctxedit.dialects.base import Call, Dialect, Piece, Purpose, Reply, Request
from ctxedit.dialects.openai_chat import is_call, role_of
from ctxedit.dialects.wire import Json

# An image's or a call's slot is its index in its own list, after these two.
_THINKING, _CONTENT, _FIRST_IMAGE = range(3)
# With a fraction, as Ollama writes it: some clients parse no other form.
_CREATED_AT = "1970-01-01T00:00:00.000000Z"


class Ollama(Dialect):
    name = "ollama"
    has_system_outputs = True
    routes: ClassVar = {"/api/chat": Purpose.CHAT}

    def read(self, item: Json) -> tuple[Role, list[Block]]:
        role, content = role_of(item), item.get("content") or ""
        if role is Role.TOOL:
            call_id = base.pairing_id(item.get("tool_call_id"))
            name = item.get("tool_name") or item.get("name") or ""
            return role, [Block(Kind.RESULT, content, _CONTENT, call_id, name)]
        thinking = item.get("thinking")
        blocks = [Block(Kind.REASONING, thinking, _THINKING)] if thinking else []
        if role:
            blocks += base.text_block(role, content, _CONTENT)
        elif content:
            blocks.append(Block(Kind.OTHER, content, _CONTENT))
        for slot, image in enumerate(item.get("images") or [], _FIRST_IMAGE):
            blocks.append(base.opaque_block(Kind.MEDIA, "image", image, slot))
        for slot, call in enumerate(map(_call, _calls(item)), _first_call(item)):
            blocks.append(Block(Kind.CALL, call.arguments, slot, call.id, call.name))
        return role or Role.USER, blocks

    def write(self, message: Message, item: Json | None) -> list[Json]:
        item = item or {"role": message.role.value}
        written = base.without(item, "thinking", "images", "tool_calls")
        texts = []
        for piece in base.pieces(message):
            if piece.slot == _THINKING:
                written["thinking"] = piece.text
            elif piece.kind is Kind.CALL:
                written.setdefault("tool_calls", []).append(_write_call(item, piece))
            elif piece.kind is Kind.MEDIA and piece.slot and not piece.is_changed:
                written.setdefault("images", []).append(item["images"][piece.slot - _FIRST_IMAGE])
            else:
                texts.append(piece.text)
                if piece.kind is Kind.RESULT and piece.added and item.get("images"):
                    written["images"] = item["images"]
        return [written | {"content": "\n\n".join(texts)}]

    def reply(self) -> Reply:
        return _Reply()

    def answer(self, request: Request, path: str, text: str) -> tuple[str, bytes]:
        head = {"model": self.model(request, path), "created_at": _CREATED_AT}
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": 0, "eval_count": 0}
        said = head | {"message": {"role": "assistant", "content": text}}
        if request.field("stream") is False:
            return "application/json", wire.dumps(said | end)
        # Some hosts ignore the message of the last line.
        lines = (
            said | {"done": False},
            head | end | {"message": {"role": "assistant", "content": ""}},
        )
        return "application/x-ndjson", b"".join(wire.dumps(line) + b"\n" for line in lines)

    def error(self, status: int, message: str) -> Json:
        return {"error": message}


def _first_call(item: Json) -> int:
    return _FIRST_IMAGE + len(item.get("images") or [])


def _calls(item: Json) -> list[Json]:
    return list(filter(is_call, item.get("tool_calls") or []))


def _call(call: Json) -> Call:
    """Ollama gives calls ids, but its own Python client does not send them back."""
    function = call["function"]
    arguments = wire.text_of(function.get("arguments") or {})
    return Call(base.pairing_id(call.get("id")), function["name"], arguments)


def _write_call(item: Json, piece: Piece) -> Json:
    assert piece.slot is not None
    call = _calls(item)[piece.slot - _first_call(item)]
    if not piece.is_changed:
        return call
    return call | {"function": call["function"] | {"arguments": piece.arguments}}


class _Reply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._texts = {"thinking": "", "content": ""}
        self._calls: list[Json] = []

    def feed(self, event: Json) -> None:
        message = event.get("message") or {}
        for key in self._texts:
            self._texts[key] += message.get(key) or ""
        for call in _calls(message):
            self.calls.append(_call(call))
            self._calls.append(call)
        if event.get("done"):
            self.done = True
            self.usage.input = base.count(event, "prompt_eval_count")
            self.usage.output = base.count(event, "eval_count")

    def items(self) -> list[Json]:
        parts = {**self._texts, "tool_calls": self._calls}
        item = {key: value for key, value in parts.items() if value}
        return [{"role": "assistant", "content": ""} | item] if item else []
