"""Anthropic Messages, from Anthropic itself or through Vertex AI."""

import re
from collections.abc import Iterator
from typing import ClassVar
from uuid import UUID

from ctxedit.core.gap_repair import Projection
from ctxedit.core.messages import Block, Message, Role, digest
from ctxedit.core.reasoning import PrefixHashes, drop_invalid_reasoning
from ctxedit.dialects import (
    anthropic_blocks,
    anthropic_repairs,
    base,
    cache_markers,
    third_party,
    wire,
)
from ctxedit.dialects.base import Call, Dialect, Purpose, Reply, Request
from ctxedit.dialects.wire import Json

_SESSION = re.compile(r'session(?:_id":\s*")?_?([\w-]{8,})')
_ERRORS = {403: "permission_error", 404: "not_found_error", 413: "request_too_large"}
_PASSES = ("message", "fallback_message")
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Anthropic(Dialect):
    name = "anthropic"
    routes: ClassVar = {
        "/messages": Purpose.CHAT,
        "/messages/count_tokens": Purpose.COUNT,
        "/count-tokens:rawPredict": Purpose.COUNT,
        ":rawPredict": Purpose.CHAT,
        ":streamRawPredict": Purpose.CHAT,
    }

    def serves(self, path: str) -> bool:
        # Vertex AI has the same routes for other publishers, in their own formats.
        return not path.endswith("Predict") or "/publishers/anthropic/" in path

    def read(self, item: Json) -> tuple[Role, list[Block]]:
        return anthropic_blocks.read(item)

    def write(self, message: Message, item: Json | None) -> list[Json]:
        return [anthropic_blocks.write(message, item)]

    def system_texts(self, request: Request) -> list[str]:
        system = request.field("system") or []
        parts = system if isinstance(system, list) else [system]
        return [base.flatten([part]) for part in parts]

    def session(self, request: Request) -> str:
        metadata = request.field("metadata")
        found = isinstance(metadata, dict) and _SESSION.search(str(metadata.get("user_id")))
        return found[1] if found else ""

    def remote_history(self, request: Request) -> str:
        # The request that creates a thread is whole, but the next one will not be.
        return "thread" if request.has("thread") else ""

    def asks_to_compact(self, request: Request) -> bool:
        return request.has("compaction")

    def mend(self, request: Request, projection: Projection, hashes: PrefixHashes) -> Json:
        fields, is_unbound = {}, third_party.unbound_in(request)
        if unloaded := anthropic_repairs.unloaded_tools(request, projection):
            fields["tools"] = [
                base.without(tool, "defer_loading") if tool.get("name") in unloaded else tool
                for tool in request.field("tools")
            ]
            projection.prefix_hash = digest(projection.prefix_hash, *sorted(unloaded))
        must_think = (request.field("thinking") or {}).get("type") == "enabled"
        drop_invalid_reasoning(projection, hashes, turn_needs_it=must_think, is_unbound=is_unbound)
        anthropic_repairs.keep_thinking(projection, is_unbound)
        anthropic_repairs.restate_tool_changes(request, projection)
        return fields

    def encode(self, request: Request, projection: Projection) -> list[bytes]:
        items = super().encode(request, projection)
        anthropic_repairs.forget_callers(items, projection)
        cache_markers.move_lost(items, projection)
        return items

    def reply(self) -> Reply:
        return _Reply()

    def answer(self, request: Request, path: str, text: str) -> tuple[str, bytes]:
        usage = {"input_tokens": 0, "output_tokens": 0}
        end = {"stop_reason": "end_turn", "stop_sequence": None}
        message = {
            "id": f"msg_ctxedit{digest(text):x}",
            "type": "message",
            "role": "assistant",
            "model": self.model(request, path),
            "usage": usage,
        }
        content: list[Json] = [{"type": "text", "text": text}]
        if third_party.answers_need_reasoning(request):
            signature = str(UUID(int=digest(text, request.body), version=4))
            thinking = {"thinking": third_party.OWN_REASONING, "signature": signature}
            content.insert(0, {"type": "thinking"} | thinking)
        if not request.field("stream"):
            return "application/json", wire.dumps(message | end | {"content": content})
        start: Json = message | dict.fromkeys(end) | {"content": []}
        return "text/event-stream", wire.sse(
            {"type": "message_start", "message": start},
            *_content_events(content),
            {"type": "message_delta", "delta": end, "usage": usage},
            {"type": "message_stop"},
            named=True,
        )

    def error(self, status: int, message: str) -> Json:
        kind = _ERRORS.get(status, "invalid_request_error" if status < 500 else "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}}


def _content_events(content: list[Json]) -> Iterator[Json]:
    for index, part in enumerate(content):
        fields = base.without(part, "type")
        empty = part | dict.fromkeys(fields, "")
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for key, value in fields.items():
            delta = {"type": f"{key}_delta", key: value}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}


class _Reply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._parts: dict[int, Json] = {}
        self._arguments: dict[int, str] = {}
        self._counts: dict[str, int] = {}

    def feed(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._grow(event["index"], event["delta"])
            case "message":
                self._count(event)
                for index, part in enumerate(event["content"]):
                    self._parts[index] = part
                    self._finish(index)
                self.done = True
            case "message_start":
                self._count(event["message"])
            case "content_block_start":
                self._parts[event["index"]] = event["content_block"]
            case "content_block_stop" if event.get("incomplete"):
                # Hosts leave such a block out, and the model writes it again.
                del self._parts[event["index"]]
            case "content_block_stop":
                self._finish(event["index"])
            case "message_delta":
                self._count(event)
                self.done = True

    def items(self) -> list[Json]:
        return [{"role": "assistant", "content": list(self._parts.values())}] if self._parts else []

    def _grow(self, index: int, delta: Json) -> None:
        part = self._parts[index]
        for key, value in delta.items():
            match key:
                case "text" | "thinking":
                    part[key] = part.get(key, "") + value
                case "partial_json":
                    self._arguments[index] = self._arguments.get(index, "") + value
                # A signature and a summary each come whole.
                case "signature" | "content":
                    part[key] = value
                case "citation":
                    part["citations"] = [*(part.get("citations") or []), value]

    def _finish(self, index: int) -> None:
        part = self._parts[index]
        if arguments := self._arguments.get(index):
            try:
                part["input"] = wire.loads(wire.well_formed(arguments).encode())
            except ValueError:
                return  # Cut off by the token limit.
        if part["type"] == "tool_use":
            self.calls.append(Call(part["id"], part["name"], wire.text_of(part.get("input", {}))))

    def _count(self, event: Json) -> None:
        usage = event.get("usage") or {}
        # With server tools the model reads the chat several times, and the totals add those up.
        passes = [each for each in usage.get("iterations") or [] if each.get("type") in _PASSES]
        given = {key: base.count(passes[-1] if passes else usage, key) for key in _INPUT_COUNTS}
        # A later event leaves out the counts that have not changed. Some servers send zeros.
        if any(given.values()):
            self._counts |= {key: count for key, count in given.items() if count is not None}
        fresh, cached, written = (self._counts.get(key, 0) for key in _INPUT_COUNTS)
        if total := fresh + cached + written:
            self.usage.input, self.usage.cached = total, cached
            self.usage.written = written or None
        self.usage.output = base.count(usage, "output_tokens") or self.usage.output
