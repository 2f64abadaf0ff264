"""OpenAI Chat Completions, and the many servers that are more or less compatible with it."""

from typing import Any, ClassVar

from ctxedit.core import notes
from ctxedit.core.gap_repair import Projection
from ctxedit.core.messages import Block, Kind, Message, Role, digest, is_distinctive
from ctxedit.core.reasoning import PrefixHashes, drop_invalid_reasoning
from ctxedit.dialects import base, chat_reasoning, chat_usage, stream, wire
from ctxedit.dialects.base import Call, Dialect, Piece, Purpose, Reply, Request
from ctxedit.dialects.wire import Json

# Local servers hand any role to the model's template, and templates have names of their own.
_ROLES = {
    **dict.fromkeys(("system", "developer", "control"), Role.SYSTEM),
    **dict.fromkeys(("assistant", "model"), Role.ASSISTANT),
    **dict.fromkeys(("tool", "function", "ipython"), Role.TOOL),
    "user": Role.USER,
}
_MEDIA = ("image_url", "input_audio", "file")
# Fields that repeat an answer. By `audio` the provider finds the one that it spoke.
_COPIES = ("audio", "annotations", "parsed", "refusal")
# Content parts have their index as their slot. Calls count down from here.
_FIRST_CALL_SLOT = chat_reasoning.SLOT - 1


class OpenAIChat(Dialect):
    name = "openai-chat"
    has_system_outputs = True
    routes: ClassVar = {
        "/chat/completions": Purpose.CHAT,
        # Mistral
        "/agents/completions": Purpose.CHAT,
        # llama.cpp
        "/chat/completions/input_tokens": Purpose.COUNT,
        "/apply-template": Purpose.COUNT,
        # vLLM
        "/chat/completions/render": Purpose.COUNT,
        "/tokenize": Purpose.COUNT,
    }
    # llama.cpp's `/tokenize` has `content`.
    prompt_keys = ("prompt", "content")

    def read(self, item: Json) -> tuple[Role, list[Block]]:
        role, content = role_of(item), item.get("content")
        parts = content if isinstance(content, list) else [content] if content else []
        if role is None:
            return Role.USER, [Block(Kind.OTHER, base.flatten([p]), n) for n, p in enumerate(parts)]
        if role is Role.TOOL:
            call_id, name = item.get("tool_call_id") or "", item.get("name") or ""
            return role, [Block(Kind.RESULT, base.flatten(content), 0, call_id, name)]
        blocks = chat_reasoning.read(item)
        for slot, part in enumerate(parts):
            blocks += _read(role, part, slot)
        for position, call in enumerate(_calls(item)):
            function = _function(call)
            arguments = wire.text_of(function.get("arguments") or function.get("input") or "")
            slot, call_id = _FIRST_CALL_SLOT - position, call.get("id") or ""
            blocks.append(Block(Kind.CALL, arguments, slot, call_id, function.get("name") or ""))
        return role, blocks

    def write(self, message: Message, item: Json | None) -> list[Json]:
        item = item or {"role": message.role.value}
        kept, old = list(base.pieces(message)), item.get("content")
        if message.role is Role.TOOL:
            if isinstance(old, list) and kept and (note := kept[0].added):
                return [item | {"content": [*old, {"type": "text", "text": note}]}]
            return [item | {"content": message.text_of(Kind.RESULT)}]
        written = base.without(item, "tool_calls", "function_call")
        if _has_lost_content(message):
            written = base.without(written, *_COPIES)
        content = [piece for piece in kept if piece.slot is None or piece.slot >= 0]
        calls = [_write_call(_calls(item), piece) for piece in kept if piece.kind is Kind.CALL]
        if content or old or not calls:
            # A message of nothing but reasoning is left empty when that is no longer valid.
            empty = None if calls else notes.REMOVED
            written["content"] = base.rewrite_content(old, content, _write) or empty
        if calls and any(map(is_call, item.get("tool_calls") or [])):
            written["tool_calls"] = calls
        elif calls:
            written["function_call"] = calls[0]["function"]
        reasoning = next((piece for piece in kept if piece.slot == chat_reasoning.SLOT), None)
        return [chat_reasoning.write(written, item | {"tool_calls": _calls(item)}, reasoning)]

    def mend(self, request: Request, projection: Projection, hashes: PrefixHashes) -> Json:
        chat_reasoning.give_to_stand_ins(projection)
        drop_invalid_reasoning(projection, hashes)
        return {}

    def has_tools(self, request: Request) -> bool:
        return request.has("tools") or request.has("functions")

    def reply(self) -> Reply:
        return _Reply()

    def answer(self, request: Request, path: str, text: str) -> tuple[str, bytes]:
        message = {"role": "assistant", "content": text}
        if chat_reasoning.is_deepseeks(request.body):
            message[chat_reasoning.CONTENT] = ""
        head = {
            "id": f"chatcmpl-ctxedit{digest(text):x}",
            "created": 0,
            "model": self.model(request, path),
        }
        usage = {"usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}}
        if not request.field("stream"):
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            whole = head | usage | {"object": "chat.completion", "choices": [choice]}
            return "application/json", wire.dumps(whole)
        head["object"] = "chat.completion.chunk"
        events = wire.sse(
            head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            head | usage | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        )
        return "text/event-stream", events + b"data: [DONE]\n\n"

    def error(self, status: int, message: str) -> Json:
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": "ctxedit"}}


def role_of(item: Json) -> Role | None:
    """None for a role that is not known. Its message is history, but never the user's word."""
    return _ROLES.get(item["role"].lower())


def is_call(entry: Json | None) -> bool:
    """Some servers put a blank entry beside a plain answer, and hosts may send it back."""
    return bool(entry and (entry.get("id") or _function(entry).get("name")))


def _function(call: Json) -> Json:
    return call.get("function") or call.get("custom") or {}


def _entries(item: Json) -> list[Json]:
    """The calls of a message or the pieces of calls in a delta, blank ones included."""
    listed = [entry for entry in item.get("tool_calls") or [] if entry]
    legacy = item.get("function_call")
    return listed if not legacy or any(map(is_call, listed)) else [*listed, {"function": legacy}]


def _calls(item: Json) -> list[Json]:
    return list(filter(is_call, _entries(item)))


def _read(role: Role, part: Any, slot: int) -> list[Block]:
    """vLLM also takes a bare string, and media with no type."""
    if isinstance(part, str):
        return base.text_block(role, part, slot)
    match kind := part.get("type") or next(iter(part), None):
        case "text":
            return base.text_block(role, "" if part["text"] is None else part["text"], slot)
        case "thinking":
            return [Block(Kind.REASONING, base.flatten(part.get(kind)), slot)]
        case _:
            known = Kind.MEDIA if kind in _MEDIA else Kind.OTHER
            return [base.opaque_block(known, kind, part.get(kind), slot)]


def _has_lost_content(message: Message) -> bool:
    before = message.source.blocks if message.source else ()
    return any(b.kind is Kind.ANSWER and b not in message.blocks for b in before)


def _write(part: Any, piece: Piece) -> Json:
    kept = part if isinstance(part, dict) and part.get("type") == "text" else {"type": "text"}
    return kept | {"text": piece.text}


def _write_call(calls: list[Json], piece: Piece) -> Json:
    assert piece.slot is not None
    call = calls[_FIRST_CALL_SLOT - piece.slot]
    if not piece.is_changed:
        return call
    kind, key = ("function", "arguments") if call.get("function") else ("custom", "input")
    return call | {kind: base.without(call[kind], "parsed_arguments") | {key: piece.text}}


class _Reply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._texts = {"content": "", "reasoning_content": "", "reasoning": ""}
        self._details: list[Json] = []
        self._calls: list[Json] = []
        self._by_index: dict[int, Json] = {}
        self._finished: set[int] = set()

    def feed(self, event: Json) -> None:
        chat_usage.update(self.usage, event)
        for choice in event.get("choices") or []:
            if choice.get("index"):
                continue
            delta = choice.get("delta") or choice.get("message") or {}
            for key in self._texts:
                self._texts[key] += _text(delta.get(key))
            for detail in chat_reasoning.details_in(delta):
                chat_reasoning.grow(self._details, detail)
            is_whole = "message" in choice and "delta" not in choice
            for call in _calls(delta) if is_whole else _entries(delta):
                self._grow(call)
            self.done = self.done or is_whole or bool(choice.get("finish_reason"))
        self.done = self.done or stream.DONE in event
        self._collect()

    def items(self) -> list[Json]:
        calls = [call for call in self._calls if call["function"]["name"]]
        parts = {**self._texts, chat_reasoning.DETAILS: self._details, "tool_calls": calls}
        item = {key: value for key, value in parts.items() if value}
        return [{"role": "assistant"} | item] if item else []

    def _grow(self, delta: Json) -> None:
        given = _function(delta)
        index, name, call_id = delta.get("index") or 0, given.get("name"), delta.get("id")
        call = self._by_index.get(index)
        # Servers that number every call 0 start the next with a new id, or with a name again.
        if call is None or (name and self._starts_another(call, call_id)):
            call = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
            self._calls.append(call)
            self._by_index[index] = call
        call["id"] = call["id"] or call_id or ""
        function = call["function"]
        function["name"] = name or function["name"]
        more = wire.text_of(given.get("arguments", given.get("input")) or "")
        so_far = function["arguments"]
        if more == "{}" and not name and _is_whole(so_far):
            return  # A blank entry after a finished call.
        # Some servers send all the arguments so far each time.
        is_cumulative = more.startswith(so_far) and more.startswith("{")
        function["arguments"] = more if is_cumulative else so_far + more

    def _starts_another(self, call: Json, call_id: str | None) -> bool:
        if call_id and call["id"] and call_id != call["id"]:
            return True
        return _is_whole(call["function"]["arguments"]) and not is_distinctive(call["id"])

    def _collect(self) -> None:
        for position, call in enumerate(self._calls):
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            if name and position not in self._finished and (self.done or _is_whole(arguments)):
                self._finished.add(position)
                self.calls.append(Call(call["id"], name, arguments or "{}"))


def _text(content: object) -> str:
    """Mistral streams a list of parts, with its reasoning among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _is_whole(arguments: str) -> bool:
    """Hosts built on the AI SDK run a call as soon as its arguments parse."""
    if not arguments.rstrip().endswith("}"):
        return False
    try:
        wire.loads_exact(arguments.encode("utf-8", "replace"))
    except ValueError:
        return False
    return True
