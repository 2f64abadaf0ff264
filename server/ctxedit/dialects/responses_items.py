"""One input item of OpenAI Responses, read as blocks and written back.

New item types keep coming, so calls and their outputs are told by their shape, not from a list.
"""

from collections.abc import Iterator
from typing import Any

from ctxedit.core.messages import Block, Kind, Message, Role, digest
from ctxedit.core.notes import REMOVED
from ctxedit.core.reasoning import made_up_signature
from ctxedit.dialects import base, wire
from ctxedit.dialects.base import Piece
from ctxedit.dialects.wire import Json

ADDED_TOOLS = "additional_tools"
REFERENCE = "item_reference"

_SEARCH = "tool_search"
_SETTINGS = (ADDED_TOOLS, "configuration_update", "compaction_trigger")
_REMINDERS = ("current_time_reminder", "reasoning_deadline")
_COMPACTIONS = ("compaction", "compaction_summary", "context_compaction")
# Items that a call's other items name by this field. It cannot be left out.
_PAIRED_BY_ID = ("mcp_approval_request", "local_shell_call_output", REFERENCE)
# Items that are refused without an id.
_NEED_AN_ID = (
    *("code_interpreter_call", "computer_call", "file_search_call", "image_generation_call"),
    *("mcp_call", "mcp_list_tools", "program", "program_output"),
    *("clock_call", "clock_call_output", "video_metadata_call", "video_read_call"),
)
_CACHE_MARKER = "prompt_cache_breakpoint"
_FREE_CALLS = ("function_call", "custom_tool_call")
_ARGUMENTS = ("arguments", "input", "action", "actions", "operation")
# Codex's record of where each part of a message came from.
_METADATA = "internal_chat_message_metadata_passthrough"
_PER_PART = ("content_item_kinds", "content_item_metadata")
_BLANK_SCREEN = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mP4DwABAQEAHLCMmQAAAABJRU5ErkJggg=="
)


def read(item: Json) -> tuple[Role, list[Block]]:
    kind = _type(item)
    if kind != "message":
        role, block = _read_call(kind, item) or _read_other(kind, item)
        return role, [block]
    role = Role.SYSTEM if item["role"] == "developer" else Role(item["role"])
    content = item["content"] or ""
    if isinstance(content, str):
        return role, base.text_block(role, content, 0)
    return role, [b for slot, part in enumerate(content) for b in _read_part(role, part, slot)]


def write(message: Message, item: Json | None) -> list[Json]:
    kept = list(base.pieces(message))
    if item is None:
        return [_message(message.role, [piece.text for piece in kept])]
    if _type(item) == "reasoning":
        return [reasoning(item.get("id"), message.text_of(Kind.REASONING) or REMOVED)]
    item = _disowned(item)
    if _type(item) == "message":
        return [_write_message(message.role, item, kept)]
    notes = [piece.text for piece in kept if piece.slot is None]
    written = [_message(message.role, notes)] if notes else []
    for piece in kept:
        if piece.slot is not None:
            written += _write_other(message.role, item, piece) if piece.is_changed else [item]
    return written


def reasoning(id: str | None, text: str) -> Json:
    """A reasoning item in plain text, as third parties write and want it."""
    content = [{"type": "reasoning_text", "text": text}]
    return {"type": "reasoning", "summary": [], "content": content} | ({"id": id} if id else {})


def still_loads(search: Message) -> bool:
    """Whether a search result, as it will be written, has the tools that it came with."""
    return bool(search.raw) or all(p.added or not p.is_changed for p in base.pieces(search))


def definition(search: Json, name: str) -> Json:
    """An item that loads one of the tools that a search found."""
    tool = next(tool for found, tool in _tools(search) if found == name)
    return {"type": ADDED_TOOLS, "role": "developer", "tools": [tool]}


def program_of(call: Message) -> str:
    """The call id of the program that made a call, if one did."""
    caller = wire.loads(call.raw).get("caller") if b'"caller_id"' in call.raw else None
    return str(caller.get("caller_id") or "") if isinstance(caller, dict) else ""


def _disowned(item: Json) -> Json:
    """Without the id by which the provider would find the original, and miss its reasoning."""
    if _type(item) in _NEED_AN_ID and isinstance(id := item.get("id"), str):
        return item | {"id": f"{id.partition('_')[0]}_{digest(id):016x}"}
    is_named_by_it = _type(item) in _PAIRED_BY_ID and "call_id" not in item
    return item if is_named_by_it else base.without(item, "id")


def _type(item: Json) -> str:
    kind: str = item.get("type") or ("message" if "role" in item else REFERENCE)
    return kind


def _qualified(namespace: str | None, name: str) -> str:
    return f"{namespace}.{name}" if namespace else name


def _tools(search: Json) -> Iterator[tuple[str, Json]]:
    """Each tool of a search result by its name, no longer deferred, and alone in its namespace."""
    for tool in search.get("tools") or []:
        if tool.get("type") == "namespace":
            for name, inner in _tools(tool):
                yield _qualified(tool["name"], name), tool | {"tools": [inner]}
        elif name := tool.get("name"):
            yield name, base.without(tool, "defer_loading")


def _read_part(role: Role, part: Json, slot: int) -> list[Block]:
    kind = part.get("type") or "text"
    if kind == "refusal" or kind.endswith("text"):
        return base.text_block(role, part["refusal" if kind == "refusal" else "text"], slot)
    fields = base.without(part, "detail", _CACHE_MARKER)
    source = [value for _, value in sorted(fields.items()) if value]
    is_media = kind in ("input_image", "input_file", "input_audio", "input_video")
    return [base.opaque_block(Kind.MEDIA if is_media else Kind.OTHER, kind, source, slot)]


def _read_call(kind: str, item: Json) -> tuple[Role, Block] | None:
    """A call or its output. A search that the provider ran has no id, and is paired by name."""
    call_id = item.get("call_id") or ""
    if kind == "mcp_approval_request":
        return Role.ASSISTANT, Block(Kind.CALL, item["arguments"], 0, item["id"], item["name"])
    if kind == "mcp_approval_response":
        verdict = "[approved]" if item["approve"] else "[refused]"
        text = item.get("reason") or verdict
        return Role.TOOL, Block(Kind.RESULT, text, 0, item["approval_request_id"])
    if kind == f"{_SEARCH}_output":
        loads = " ".join(name for name, _ in _tools(item))
        return Role.TOOL, Block(Kind.RESULT, f"[tools: {loads}]", 0, call_id, _SEARCH, loads=loads)
    if kind.endswith("_call") and (call_id or kind == f"{_SEARCH}_call"):
        name = _qualified(item.get("namespace"), item.get("name") or kind.removesuffix("_call"))
        arguments = wire.text_of(item.get(_arguments_key(item)) or "")
        return Role.ASSISTANT, Block(Kind.CALL, arguments, 0, call_id, name)
    if kind.endswith("_call_output") and (call_id or kind in _PAIRED_BY_ID):
        return Role.TOOL, Block(Kind.RESULT, _output(item.get("output")), 0, call_id or item["id"])
    return None


def has_fixed_arguments(message: Message) -> bool:
    """Whether it calls a tool of the provider's own design, whose arguments the provider checks."""
    is_item = message.dialect == "openai-responses" and Kind.CALL in message.kinds
    return is_item and wire.loads(message.raw).get("type") not in _FREE_CALLS


def _arguments_key(item: Json) -> str:
    return next((key for key in _ARGUMENTS if key in item), "arguments")


def _output(output: Any) -> str:
    if isinstance(output, dict) and output.get("type") == "computer_screenshot":
        return "[screenshot]"
    if isinstance(output, list) and all("stdout" in run for run in output):
        return "\n".join(run["stdout"] + run.get("stderr", "") for run in output)
    return base.flatten(output)


def _read_other(kind: str, item: Json) -> tuple[Role, Block]:
    label = f"[{kind}]"
    if kind == "reasoning":
        parts = [*(item.get("summary") or []), *(item.get("content") or [])]
        text = base.flatten(parts)
        is_signed = item.get("encrypted_content") or item.get("signature")
        signature = made_up_signature(text) if item.get("content") and not is_signed else ""
        return Role.ASSISTANT, Block(Kind.REASONING, text, 0, signature=signature)
    if kind in _SETTINGS or item.get("role") in ("system", "developer"):
        return Role.SYSTEM, Block(Kind.STANDING, label, 0, name=kind)
    if kind in _REMINDERS:
        return Role.SYSTEM, Block(Kind.REMINDER, label, 0)
    if kind in _COMPACTIONS:
        content = item.get("encrypted_content")
        return Role.USER, base.opaque_block(Kind.SUMMARY, "summary", content, 0)
    if kind == REFERENCE:
        return Role.ASSISTANT, Block(Kind.OTHER, label, 0, name=kind, identity=item["id"])
    text = base.flatten(item.get("content") or item.get("output")) or label
    if kind.endswith("_call") or kind.startswith(("mcp_", "program")):
        # The provider ran it. Hosts send back only some of its fields, so none identifies it.
        call_id = item.get("call_id") or item.get("approval_request_id") or ""
        return Role.ASSISTANT, Block(Kind.OTHER, text, 0, call_id, identity=kind)
    return Role.USER, Block(Kind.OTHER, text, 0)


def _text_part(role: Role, text: str) -> Json:
    if role is Role.ASSISTANT:
        return {"type": "output_text", "text": text, "annotations": []}
    return {"type": "input_text", "text": text}


def _message(role: Role, texts: list[str]) -> Json:
    name = "user" if role is Role.TOOL else role.value
    return {"type": "message", "role": name, "content": [_text_part(role, text) for text in texts]}


def _write_message(role: Role, item: Json, kept: list[Piece]) -> Json:
    def change(part: Json | None, piece: Piece) -> Json:
        marker = {_CACHE_MARKER: part[_CACHE_MARKER]} if part and _CACHE_MARKER in part else {}
        return _text_part(role, piece.text) | marker

    written = item | {"content": base.rewrite_content(item["content"], kept, change)}
    if isinstance(metadata := item.get(_METADATA), dict):
        written[_METADATA] = _in_step(metadata, item["content"], kept)
    return written


def _in_step(metadata: Json, content: Any, kept: list[Piece]) -> Json:
    """The lists follow the parts. They go if a part is new, as no entry would be true of it."""
    slots = [piece.slot for piece in kept if piece.slot is not None]
    return base.without(metadata, *_PER_PART) | {
        key: [entries[slot] for slot in slots]
        for key in _PER_PART
        if isinstance(entries := metadata.get(key), list)
        and len(entries) == len(content)
        and len(slots) == len(kept)
    }


def _write_other(role: Role, item: Json, piece: Piece) -> list[Json]:
    if piece.kind is Kind.RESULT:
        return _write_output(item, piece)
    if piece.kind is not Kind.CALL:
        return [_message(role, [piece.text])]
    key = _arguments_key(item)
    return [item | {key: piece.text if isinstance(item.get(key), str) else piece.arguments}]


def _write_output(item: Json, piece: Piece) -> list[Json]:
    output = item.get("output")
    match item["type"]:
        case "mcp_approval_response" if not item["approve"]:
            return [item | {"reason": piece.text}]
        case "multi_agent_call_output":
            return [item | {"output": [_text_part(Role.ASSISTANT, piece.text)]}]
        case "shell_call_output":
            outcome = output[-1]["outcome"] if output else {"type": "exit", "exit_code": 0}
            return [item | {"output": [{"stdout": piece.text, "stderr": "", "outcome": outcome}]}]
        case "mcp_approval_response" | "clock_call_output":
            emptied: Json = {}
        case "tool_search_output":
            emptied = {"tools": []}
        case "computer_call_output":
            emptied = {"output": {"type": "computer_screenshot", "image_url": _BLANK_SCREEN}}
        case _ if piece.added and isinstance(output, list):
            return [item | {"output": [*output, _text_part(Role.TOOL, piece.added)]}]
        case _ if piece.added and isinstance(output, dict):
            emptied = {}
        case _:
            return [item | {"output": piece.text}]
    # The rest cannot hold text, so it follows in a message.
    if piece.added:
        return [item, _message(Role.TOOL, [piece.added])]
    return [base.without(item, "reason") | emptied, _message(Role.TOOL, [piece.text])]
