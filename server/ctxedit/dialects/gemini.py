"""Gemini's generateContent, bare or in the envelope of Code Assist (a Google login).

Every field has a camelCase and a snake_case spelling. A slot is the index of a *run*: one part,
or all the parts that one streamed text or call arrived in, since only some hosts join those.
"""

import re
from functools import cache
from typing import Any, ClassVar
from urllib.parse import parse_qs

from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects import base, wire
from ctxedit.dialects.base import Call, Dialect, Piece, Purpose, Reply, Request
from ctxedit.dialects.wire import Json

_CODE_ASSIST = "request"
_SIGNATURE = "thoughtSignature"
_ROLES = {"model": Role.ASSISTANT, "function": Role.TOOL}
# One step of the JSON path that a piece of a streamed call's arguments belongs at.
_STEP = re.compile(r"""\[(\d+)\]|\.([^.\[]+)|\[["'](.*?)["']\]""")
_RAN_BY_PROVIDER = ("executableCode", "codeExecutionResult", "toolCall", "toolResponse")
_STATUSES = {403: "PERMISSION_DENIED", 404: "NOT_FOUND", 502: "UNAVAILABLE"}


class Gemini(Dialect):
    name = "gemini"
    routes: ClassVar = {
        ":generateContent": Purpose.CHAT,
        ":streamGenerateContent": Purpose.CHAT,
        ":countTokens": Purpose.COUNT,
        ":computeTokens": Purpose.COUNT,
        "/cachedContents": Purpose.COMPACT,
    }
    key = "contents"
    envelopes = (_CODE_ASSIST, "generateContentRequest", "generate_content_request")
    # Google's clients know no `x-should-retry`, and Gemini CLI tries a 503 ten times.
    unavailable = 400

    def lone_item(self, value: Any) -> Json | None:
        return value if isinstance(value, dict) else None

    def read(self, item: Json) -> tuple[Role, list[Block]]:
        role = _role(item)
        return role, [b for slot, run in enumerate(_runs(item)) for b in _read(role, run, slot)]

    def write(self, message: Message, item: Json | None) -> list[Json]:
        item = item or {"role": "model" if message.role is Role.ASSISTANT else "user"}
        runs = _runs(item)
        parts: list[Json] = []
        for piece in base.pieces(_with_notes_in_result(message)):
            run = [{}] if piece.slot is None else runs[piece.slot]
            parts += [_write(run[0], piece)] if piece.is_changed else run
        return [item | {"parts": _keep_signature(_parts(item), parts)}]

    def system_texts(self, request: Request) -> list[str]:
        system = _field(request, "systemInstruction") or {}
        if isinstance(system, str):
            return [system]
        return [part["text"] for part in _parts(system) if isinstance(part.get("text"), str)]

    def model(self, request: Request, path: str) -> str:
        return super().model(request, path).removeprefix("models/")

    def session(self, request: Request) -> str:
        return str(_field(request, "sessionId") or "")

    def remote_history(self, request: Request) -> str:
        return "cachedContent" if _field(request, "cachedContent") else ""

    def reply(self) -> Reply:
        return _Reply()

    def answer(self, request: Request, path: str, text: str) -> tuple[str, bytes]:
        content = {"role": "model", "parts": [{"text": text}]}
        counts = ("promptTokenCount", "candidatesTokenCount", "totalTokenCount")
        response: Json = {
            "candidates": [{"content": content, "finishReason": "STOP", "index": 0}],
            "usageMetadata": dict.fromkeys(counts, 0),
            "modelVersion": self.model(request, path),
        }
        if request.envelope == _CODE_ASSIST:
            response = {"response": response}
        route, _, query = path.partition("?")
        if "streamGenerateContent" not in route:
            return "application/json", wire.dumps(response)
        if parse_qs(query).get("alt") == ["sse"]:
            return "text/event-stream", wire.sse(response)
        return "application/json", wire.dumps([response])

    def error(self, status: int, message: str) -> Json:
        name = _STATUSES.get(status, "INVALID_ARGUMENT" if status < 500 else "INTERNAL")
        return {"error": {"code": status, "message": message, "status": name}}


@cache
def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _spelling(holder: Json, name: str) -> str:
    return name if holder.get(name) is not None else _snake(name)


def _get(holder: Json, name: str) -> Any:
    return holder.get(_spelling(holder, name))


def _field(request: Request, name: str) -> Any:
    return request.field(name) or request.field(_snake(name))


def _role(item: Json) -> Role:
    name = (item.get("role") or "user").lower()
    return _ROLES.get(name) or Role(name)


def _parts(item: Json) -> list[Json]:
    parts = item.get("parts") or []
    return [parts] if isinstance(parts, dict) else parts


def _runs(item: Json) -> list[list[Json]]:
    if _role(item) is not Role.ASSISTANT:
        return [[part] for part in _parts(item)]
    runs: list[list[Json]] = []
    # Thoughts do not end a run of the answer: hosts drop them, and join what was around them.
    open_runs: dict[bool, list[Json]] = {}
    for part in _parts(item):
        is_thought = bool(part.get("thought"))
        if runs and _continues_call(part):
            runs[-1].append(part)
        elif not _is_text(part):
            runs.append([part])
            open_runs = {}
        elif is_thought in open_runs:
            open_runs[is_thought].append(part)
        else:
            runs.append(open_runs.setdefault(is_thought, [part]))
    return runs


def _payload(part: Json) -> Json:
    """What a part holds. Some hosts spell out every field that is not set."""
    rest = base.without(part, "thought", _SIGNATURE, _snake(_SIGNATURE))
    return {key: value for key, value in rest.items() if value not in (None, "")}


def _is_text(part: Json) -> bool:
    return bool(part.get("text")) or not _payload(part)


def _read(role: Role, run: list[Json], slot: int) -> list[Block]:
    part = run[0]
    if _is_text(part):
        text = "".join(each.get("text") or "" for each in run)
        if part.get("thought"):
            return [Block(Kind.REASONING, text, slot)]
        return base.text_block(role, text, slot)
    if _opens_call(part):
        call = _call(run)
        return [Block(Kind.CALL, call.arguments, slot, call.id, call.name)]
    if result := _get(part, "functionResponse"):
        _, text = _output(result)
        return [Block(Kind.RESULT, text, slot, _id(result), result["name"])]
    if media := _get(part, "inlineData") or _get(part, "fileData"):
        kind = Kind.REASONING if part.get("thought") else Kind.MEDIA
        source = media.get("data") or _get(media, "fileUri")
        return [base.opaque_block(kind, _get(media, "mimeType") or "file", source, slot)]
    # What the provider ran and its result share an id, and go together.
    ran: Json = next(filter(None, (_get(part, name) for name in _RAN_BY_PROVIDER)), {})
    label = f"[{_snake(min(_payload(part)))}]"
    return [Block(Kind.OTHER, label, slot, base.pairing_id(ran.get("id")))]


def _opens_call(part: Json) -> bool:
    return bool((_get(part, "functionCall") or {}).get("name"))


def _continues_call(part: Json) -> bool:
    """Vertex AI can stream a call's arguments, in parts that have no name."""
    return _get(part, "functionCall") is not None and not _opens_call(part)


def _call(run: list[Json]) -> Call:
    first, *_ = pieces = [_get(part, "functionCall") for part in run]
    arguments = first.get("args") or {}
    for argument in (each for piece in pieces for each in _get(piece, "partialArgs") or []):
        arguments = _grown(arguments, _STEP.findall(_get(argument, "jsonPath")), argument)
    return Call(_id(first), first["name"], wire.text_of(arguments))


def _grown(old: Any, steps: list[tuple[str, str, str]], argument: Json) -> Any:
    if not steps:
        if (text := _get(argument, "stringValue")) is not None:
            return (old or "") + text
        number = _get(argument, "numberValue")
        return _get(argument, "boolValue") if number is None else number
    (index, plain, quoted), *rest = steps
    if not index:
        key, fields = plain or quoted, old or {}
        return fields | {key: _grown(fields.get(key), rest, argument)}
    at, items = int(index), old or []
    inner = items[at] if at < len(items) else None
    return [*items[:at], _grown(inner, rest, argument), *items[at + 1 :]]


def _id(holder: Json) -> str:
    """Gemini CLI makes up the ids that the model left out, and may put the tool's name in front."""
    return base.pairing_id((holder.get("id") or "").removeprefix(f"{holder['name']}__"))


def _output(result: Json) -> tuple[str, str]:
    """The field that a host has wrapped a tool's output in, and that output."""
    response = result.get("response") or {}
    if not isinstance(response, dict):
        return "output", wire.text_of(response)
    fields = [(key, value) for key, value in response.items() if value != result["name"]]
    if len(fields) == 1:
        return fields[0][0], wire.text_of(fields[0][1])
    return "output", wire.text_of(response) if response else ""


def _with_notes_in_result(message: Message) -> Message:
    """A text beside results would begin a new turn, so Google asks for it at the end of one."""
    notes = [b for b in message.blocks if b.kind is Kind.USER and b.slot is None]
    results = [b for b in message.blocks if b.kind is Kind.RESULT]
    if not (notes and results) or (message.source and message.source.is_prompt):
        return message
    last = results[-1]
    noted = last.with_text("\n\n".join(block.text for block in (last, *notes)))
    return message.with_blocks(noted if b is last else b for b in message.blocks if b not in notes)


def _write(part: Json, piece: Piece) -> Json:
    if piece.kind is Kind.CALL:
        key = _spelling(part, "functionCall")
        call = {name: part[key][name] for name in ("id", "name") if name in part[key]}
        return part | {key: call | {"args": piece.arguments}}
    if piece.kind is Kind.RESULT:
        key = _spelling(part, "functionResponse")
        result = part[key] if piece.added else base.without(part[key], "parts")
        return part | {key: result | {"response": {_output(result)[0]: piece.text}}}
    # A text's signature is optional, and holds the reasoning behind the old text.
    return {"text": piece.text} | ({"thought": True} if piece.kind is Kind.REASONING else {})


def _keep_signature(before: list[Json], parts: list[Json]) -> list[Json]:
    """The first call of a step must be signed, whichever call that now is."""
    signed = next(filter(_opens_call, before), {})
    first = next((index for index, part in enumerate(parts) if _opens_call(part)), None)
    if first is not None and _get(signed, _SIGNATURE) and not _get(parts[first], _SIGNATURE):
        key = _spelling(signed, _SIGNATURE)
        parts[first] = parts[first] | {key: signed[key]}
    return parts


class _Reply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[Json] = []
        # The parts of the latest call.
        self._pieces: list[Json] = []

    def feed(self, event: Json) -> None:
        event = event.get("response") or event
        if usage := event.get("usageMetadata"):
            self._count(usage)
        for candidate in event.get("candidates") or []:
            if candidate.get("index"):
                continue
            for part in _parts(candidate.get("content") or {}):
                self._add(part)
            self.done = self.done or bool(candidate.get("finishReason"))

    def items(self) -> list[Json]:
        return [{"role": "model", "parts": self._parts}] if self._parts else []

    def _add(self, part: Json) -> None:
        if (piece := _get(part, "functionCall")) is not None:
            self._pieces = [] if _opens_call(part) else self._pieces
            self._pieces.append(part)
            if not _get(piece, "willContinue"):
                # A blank call has no name, and continues nothing.
                if _opens_call(self._pieces[0]):
                    self.calls.append(_call(self._pieces))
                self._pieces = []
        last = self._parts[-1] if self._parts else {}
        if _is_text(part) and last.get("text") and last.get("thought") == part.get("thought"):
            self._parts[-1] = last | part | {"text": last["text"] + (part.get("text") or "")}
        elif _payload(part) or _get(part, _SIGNATURE):
            self._parts.append(part)

    def _count(self, usage: Json) -> None:
        answer, thoughts = (base.count(usage, f"{k}TokenCount") for k in ("candidates", "thoughts"))
        self.usage.input = base.count(usage, "promptTokenCount") or self.usage.input
        self.usage.cached = base.count(usage, "cachedContentTokenCount") or self.usage.cached
        self.usage.output = (answer or 0) + (thoughts or 0) or self.usage.output
