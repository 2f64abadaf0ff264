"""OpenAI Responses, with the history that it keeps on its own side."""

import base64
import json
import uuid
import zlib
from collections.abc import Iterator
from itertools import groupby

from . import openai_chat, wire
from .exchange import Call, Reply
from .wire import Json, Request, Response, Turn, require

error = openai_chat.error

# Each call that the host runs, and the item that answers it.
RESULTS = {
    "function_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
    "computer_call": "computer_call_output",
    "local_shell_call": "local_shell_call_output",
    "shell_call": "shell_call_output",
    "apply_patch_call": "apply_patch_call_output",
    "tool_search_call": "tool_search_output",
}
# The items whose `id` the SDK's types require. Codex shows that a message's is not.
WITH_ID = (
    "clock_call", "clock_call_output", "code_interpreter_call", "computer_call", "file_search_call",
    "image_generation_call", "mcp_approval_request", "mcp_call", "mcp_list_tools", "program",
    "program_output", "video_metadata_call", "video_read_call",
)  # fmt: skip
ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
# A reasoning item and the item after it share the rest of their id, which starts with this.
# So either shows that the other is missing, and no state is needed.
PAIRED = "0feed5"
# What starts the "encrypted" content of a compaction item: the items that it stands for.
SIGNED = "gAAAAAcmp"


def _kind(item: Json) -> str:
    return str(item.get("type") or ("message" if "role" in item else "item_reference"))


def _from_model(item: Json) -> bool:
    kind = _kind(item)
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


# The history


def _input(request: Request) -> list[Json]:
    given = request.body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else given or []


def _conversation(request: Request) -> str | None:
    named = request.body.get("conversation")
    return named["id"] if isinstance(named, dict) else named


def _earlier(request: Request) -> list[Json]:
    if previous := request.body.get("previous_response_id"):
        require(previous in request.stored, f"Previous response with id '{previous}' not found.")
        return request.stored[previous]
    return request.stored.get(_conversation(request) or "", [])


def _resolved(request: Request, item: Json) -> list[Json]:
    """An item, or what it stands for."""
    kind = _kind(item)
    if kind == "item_reference":
        require(item["id"] in request.stored, f"Item with id '{item['id']}' not found.")
        return [one for kept in request.stored[item["id"]] for one in _resolved(request, kept)]
    if kind == "compaction" and item["encrypted_content"].startswith(SIGNED):
        try:
            packed = base64.urlsafe_b64decode(item["encrypted_content"].removeprefix(SIGNED))
            return list(json.loads(zlib.decompress(packed)))
        except (ValueError, zlib.error):
            raise wire.Refused("The encrypted content could not be verified.") from None
    return [item]


def _history(request: Request) -> list[Json]:
    """Every item that the model would be shown."""
    return [one for item in _earlier(request) + _input(request) for one in _resolved(request, item)]


def recalled(request: Request) -> list[Json]:
    given = {id(item) for item in _input(request)}
    return [item for item in _history(request) if id(item) not in given]


def _remember(request: Request, response_id: str, items: list[Json]) -> None:
    if request.body.get("store") is False:
        return
    request.stored[response_id] = _history(request) + items
    request.stored.update({item["id"]: [item] for item in items})
    if conversation := _conversation(request):
        request.stored[conversation] = request.stored[response_id]


# Reading


def _qualified(namespace: str | None, name: str) -> str:
    return f"{namespace}.{name}" if namespace else name


def turns(request: Request) -> list[Turn]:
    instructions = request.body.get("instructions")
    found = [Turn("system", instructions)] if instructions else []
    for item in _history(request):
        kind = _kind(item)
        if kind == "message":
            found.append(Turn(ROLES[item["role"]], wire.text_of(item["content"])))
        elif kind in RESULTS:
            name = _qualified(item.get("namespace"), item.get("name", kind))
            given = item.get("arguments", item.get("input", item.get("action", {})))
            found.append(wire.call_turn(name, given))
        elif kind in RESULTS.values():
            result = item.get("output", "")
            text = wire.text_of(result) if isinstance(result, list) else wire.as_text(result)
            found.append(Turn("result", text))
    return found


def tools(request: Request) -> list[str]:
    holders = [request.body, *_history(request)]
    return [name for holder in holders for name in _names(holder.get("tools") or [])]


def _names(declared: list[Json], namespace: str | None = None) -> Iterator[str]:
    for tool in declared:
        if tool.get("type") == "namespace":
            yield from _names(tool["tools"], tool["name"])
        else:
            yield _qualified(namespace, tool.get("name") or tool["type"])


def roles(request: Request) -> list[str]:
    """The roles as a chat template sees them: one answer's items make one message."""
    found: list[str] = []
    spoke = False
    for item in _history(request):
        is_message = _kind(item) == "message"
        if _from_model(item):
            if found[-1:] != ["assistant"] or (spoke and is_message):
                found.append("assistant")
                spoke = False
            spoke = spoke or is_message
        elif is_message:
            found.append(item["role"])
        elif _kind(item) in RESULTS.values():
            found.append("tool")
    return found


# Refusing


def check(request: Request) -> None:
    require(
        not (request.body.get("previous_response_id") and _conversation(request)),
        "Mutually exclusive parameters: 'previous_response_id' and 'conversation'.",
    )
    history = _history(request)
    require(
        history or request.body.get("prompt"),
        'One of "input" or "previous_response_id" or "prompt" or "conversation" must be provided.',
    )
    programs = [item["call_id"] for item in history if _kind(item) == "program"]
    for i, item in enumerate(_input(request)):
        require(
            item.get("id") or _kind(item) not in WITH_ID,
            f"Missing required parameter: 'input[{i}].id'.",
        )
        require(
            not (item.get("approve") and item.get("reason")),
            "'reason' cannot be provided when 'approve' is true.",
        )
        caller = (item.get("caller") or {}).get("caller_id")
        require(not caller or caller in programs, f"No program found with call_id {caller}.")
        if _kind(item) == "message":
            _check_message(f"input[{i}]", item)
        elif _kind(item) == "reasoning":
            _check_reasoning(f"input[{i}]", item, request)
        elif _kind(item) == "function_call":
            require(
                isinstance(item["arguments"], str),
                f"Invalid type for 'input[{i}].arguments': expected a string.",
            )
    ids = [item["id"] for item in _input(request) if item.get("id")]
    require(len(ids) == len(set(ids)), "Duplicate item found. Remove duplicate items.")
    _check_pairs(history)
    _check_reasoning_pairs(history)
    if "deepseek" in request.model:
        _check_reasoning_is_passed_back(request, history)


def _check_message(at: str, message: Json) -> None:
    role, content = message["role"], message["content"]
    require(role in ROLES, f"Invalid value for '{at}.role': {role!r}.")
    parts = content if isinstance(content, list) else [{"text": content}]
    require(any(part.get("text", True) for part in parts), f"Invalid '{at}.content': empty.")
    wrong = "input_text" if role == "assistant" else "output_text"
    for part in parts:
        require(
            part.get("type") not in (wrong, "text"),
            f"Invalid value in '{at}.content': '{part.get('type')}' is not for role '{role}'.",
        )


def _check_reasoning(at: str, item: Json, request: Request) -> None:
    require(isinstance(item.get("summary"), list), f"Missing required parameter: '{at}.summary'.")
    if request.body.get("store") is False and item.get("id") and not item.get("content"):
        require(
            item.get("encrypted_content"),
            f"Item with id '{item['id']}' not found. Nothing is kept when `store` is false.",
        )


def _check_pairs(history: list[Json]) -> None:
    waiting: list[tuple[str, str]] = []
    for item in history:
        kind, call = _kind(item), item.get("call_id")
        # A search that the server ran has no call id, and nor has a named output that a host adds.
        if not call and (kind.startswith("tool_search") or ("name" in item and "output" in item)):
            continue
        if kind in RESULTS:
            waiting.append((RESULTS[kind], item["call_id"]))
        elif kind in RESULTS.values():
            pair = (kind, call or item["id"])
            require(pair in waiting, f"No tool call found for {kind} with call_id {pair[1]}.")
            waiting.remove(pair)
    require(not waiting, f"No tool output found for call {', '.join(c for _, c in waiting)}.")


def _stem(item: Json) -> str | None:
    stem = (item.get("id") or "").partition("_")[2]
    return stem if stem.startswith(PAIRED) else None


def _check_reasoning_pairs(history: list[Json]) -> None:
    edge: Json = {"type": "edge"}
    for before, item, after in zip([edge, *history], history, [*history[1:], edge], strict=False):
        stem = _stem(item)
        if _kind(item) == "reasoning" and item.get("id"):
            require(
                _from_model(after) and (not stem or not after.get("id") or _stem(after) == stem),
                f"Item '{item['id']}' of type 'reasoning' was provided "
                "without its required following item.",
            )
        elif stem:
            require(
                _stem(before) == stem,
                f"Item '{item['id']}' of type '{_kind(item)}' was provided "
                f"without its required 'reasoning' item: 'rs_{stem}'.",
            )


def _check_reasoning_is_passed_back(request: Request, history: list[Json]) -> None:
    """DeepSeek reads a run of the model's items as one message, which reasoning must open."""
    for step in [list(items) for is_models, items in groupby(history, _from_model) if is_models]:
        parts = step[0].get("content") if _kind(step[0]) == "reasoning" else None
        require(
            any(part["type"] == "reasoning_text" and part["text"] for part in parts or [])
            or not (request.body.get("tools") or any(_kind(item) in RESULTS for item in step)),
            "The `reasoning_text` in the thinking mode must be passed back to the API.",
        )


# Answering


def output(request: Request, reply: Reply) -> list[Json]:
    if any(_kind(item) == "compaction_trigger" for item in _input(request)):
        return [_compaction(request)]
    items = [_call(call) for call in reply.calls]
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
        message = {"id": wire.new_id("msg_"), "type": "message", "status": "completed"}
        items.insert(0, message | {"role": "assistant", "content": [part]})
    if "deepseek" in request.model:
        content = [{"type": "reasoning_text", "text": reply.thinking or wire.THOUGHT}]
        plain = {"id": str(uuid.uuid4()), "type": "reasoning", "summary": [], "content": content}
        return [plain, *items]
    if reply.thinking is None:
        return items
    stem = wire.new_id(PAIRED)
    if items:
        items[0]["id"] = f"{items[0]['id'].partition('_')[0]}_{stem}"
    reasoning = {
        "id": f"rs_{stem}",
        "type": "reasoning",
        "summary": [{"type": "summary_text", "text": reply.thinking}] if reply.thinking else [],
        "encrypted_content": "gAAAAA" + wire.digest(stem, reply.thinking),
    }
    return [reasoning, *items]


def _call(call: Call) -> Json:
    prefix, kind, field = (
        ("ctc_", "custom_tool_call", "input")
        if call.custom
        else ("fc_", "function_call", "arguments")
    )
    return {
        "id": wire.new_id(prefix),
        "type": kind,
        "status": "completed",
        "call_id": call.id or wire.new_id("call_"),
        "name": call.name,
        **({"namespace": call.namespace} if call.namespace else {}),
        field: wire.as_text(call.arguments),
    }


def _compaction(request: Request) -> Json:
    items = [item for item in _history(request) if _kind(item) != "compaction_trigger"]
    packed = base64.urlsafe_b64encode(zlib.compress(wire.encode(items))).decode("ascii")
    return {"id": wire.new_id("cmp_"), "type": "compaction", "encrypted_content": SIGNED + packed}


def _kept(message: Json) -> Json:
    content = message["content"]
    parts = [{"type": "input_text", "text": content}] if isinstance(content, str) else content
    stored = {"id": wire.new_id("msg_"), "type": "message", "status": "completed"}
    return stored | message | {"content": parts}


def _usage(request: Request, items: list[Json]) -> Json:
    read, written = count(request)["input_tokens"], wire.tokens(items)
    return {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + written,
    }


def count(request: Request) -> Json:
    read = wire.tokens([recalled(request), request.body])
    return {"object": "response.input_tokens", "input_tokens": read}


def respond(request: Request, reply: Reply) -> Response:
    head = {"id": wire.new_id("resp_"), "created_at": wire.CREATED}
    if request.path.endswith("/compact"):
        # The user's messages come back as they were, and one item stands for everything.
        items = [_kept(item) for item in _input(request) if item.get("role") == "user"]
        items.append(_compaction(request))
        usage = _usage(request, items)
        return wire.whole(head | {"object": "response.compaction", "output": items, "usage": usage})

    items = output(request, reply)
    response = head | {
        "object": "response",
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": request.model,
        "output": items,
        "parallel_tool_calls": True,
        "previous_response_id": request.body.get("previous_response_id"),
        "store": request.body.get("store") is not False,
        "tool_choice": "auto",
        "tools": [],
        "usage": _usage(request, items),
    }
    _remember(request, str(head["id"]), items)
    if not request.body.get("stream"):
        return wire.whole(response)
    return wire.named_events(e | {"sequence_number": n} for n, e in enumerate(_events(response)))


def _events(response: Json) -> Iterator[Json]:
    begun = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(response["output"]):
        at = {"output_index": index}
        yield {"type": "response.output_item.added", **at, "item": _begun(item)}
        for name, fields in _filling(item):
            yield {"type": f"response.{name}", "item_id": item["id"], **at, **fields}
        yield {"type": "response.output_item.done", **at, "item": item}
    yield {"type": "response.completed", "response": response}


def _begun(item: Json) -> Json:
    empty = {"status": "in_progress", "content": [], "summary": [], "arguments": "", "input": ""}
    return {key: empty.get(key, value) for key, value in item.items()}


def _filling(item: Json) -> Iterator[tuple[str, Json]]:
    """The events between an item's `added` and its `done`."""
    if item["type"] == "function_call":
        yield from _streamed("function_call_arguments", "arguments", item, {})
    elif item["type"] == "custom_tool_call":
        yield from _streamed("custom_tool_call_input", "input", item, {})
    for part in item.get("content", []):
        at: Json = {"content_index": 0}
        yield "content_part.added", at | {"part": part | {"text": ""}}
        yield from _streamed(part["type"], "text", part, at | {"logprobs": []})
        yield "content_part.done", at | {"part": part}
    for part in item.get("summary", []):
        at = {"summary_index": 0}
        yield "reasoning_summary_part.added", at | {"part": part | {"text": ""}}
        yield from _streamed("reasoning_summary_text", "text", part, at)
        yield "reasoning_summary_part.done", at | {"part": part}


def _streamed(name: str, field: str, holder: Json, extra: Json) -> Iterator[tuple[str, Json]]:
    for piece in wire.pieces(holder[field]):
        yield f"{name}.delta", extra | {"delta": piece}
    yield f"{name}.done", extra | {field: holder[field]}
