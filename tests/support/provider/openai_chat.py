"""OpenAI Chat Completions, and the servers that imitate it."""

from collections.abc import Iterator

from . import wire
from .exchange import Reply
from .wire import Json, Request, Response, Turn, require

ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "result",
}


def turns(request: Request) -> list[Turn]:
    found = []
    for message in request.body["messages"]:
        text = wire.text_of(message.get("content"))
        if text or message["role"] == "tool":
            found.append(Turn(ROLES[message["role"]], text))
        for call in message.get("tool_calls") or []:
            made = _inner(call)
            found.append(wire.call_turn(made["name"], made.get("arguments", made.get("input"))))
    return found


def tools(request: Request) -> list[str]:
    return [_inner(tool)["name"] for tool in request.body.get("tools") or [] if _inner(tool)]


def _inner(tool_or_call: Json) -> Json:
    return tool_or_call.get("function") or tool_or_call.get("custom") or {}


def roles(request: Request) -> list[str]:
    return [message["role"] for message in request.body["messages"]]


def check(request: Request) -> None:
    require(request.body.get("messages"), "Invalid 'messages': empty array.")
    for i, message in enumerate(request.body["messages"]):
        _check_message(f"messages[{i}]", message)
        if "deepseek" in request.model and message["role"] == "assistant":
            require(
                message.get("reasoning_content") is not None
                or not (message.get("tool_calls") or request.body.get("tools")),
                f"Missing `reasoning_content` field in the assistant message at message index {i}.",
            )
        if request.model.startswith("google/") and message.get("tool_calls"):
            signed = [d.get("id") for d in message.get("reasoning_details") or [] if d.get("data")]
            require(
                message["tool_calls"][0]["id"] in signed,
                f"Function call in message {i} is missing a thought_signature.",
            )
        for detail in message.get("reasoning_details") or []:
            require(
                detail.get("signature") in (None, _signature(request.body["messages"][:i])),
                f"messages.{i}: Invalid `signature` in `thinking` block."
                " The block is bound to a different conversation.",
            )
    _check_pairs(request.body["messages"])


def _signature(before: list[Json]) -> str:
    """Claude's, as OpenRouter hands it on."""
    return wire.digest([(m["role"], wire.text_of(m.get("content"))) for m in before])


def _check_message(at: str, message: Json) -> None:
    role, content = message["role"], message.get("content")
    require(role in ROLES, f"Invalid value for '{at}.role': {role!r}.")
    require(message.get("tool_calls") != [], f"Invalid '{at}.tool_calls': empty array.")
    for call in message.get("tool_calls") or []:
        require(
            "function" not in call or isinstance(call["function"]["arguments"], str),
            f"Invalid type for '{at}.tool_calls.function.arguments': expected a string.",
        )
    if role == "tool":
        require(content is not None, f"Invalid value for '{at}.content': got null.")
    elif not any(message.get(other) for other in ("tool_calls", "refusal", "audio")):
        require(content, f"Invalid '{at}': a message with role '{role}' must not be empty.")
    for part in content if isinstance(content, list) else []:
        require(part["type"] != "text" or part["text"], f"Invalid '{at}.content': empty text part.")


def _check_pairs(messages: list[Json]) -> None:
    # Compatible servers repeat ids or leave them out, so this is a list, and None is an id.
    waiting: list[str | None] = []
    for i, message in enumerate([*messages, {"role": "end"}]):
        if message["role"] == "tool":
            call = message.get("tool_call_id") or None
            require(
                call in waiting,
                f"Invalid 'messages[{i}]': messages with role 'tool' must be a response "
                f"to a preceding message with 'tool_calls'. Not found: {call}",
            )
            waiting.remove(call)
            continue
        require(
            not waiting,
            "An assistant message with 'tool_calls' must be followed by tool messages "
            f"responding to each 'tool_call_id'. These have none: {waiting}",
        )
        waiting = [call.get("id") or None for call in message.get("tool_calls") or []]


def output(request: Request, reply: Reply) -> list[Json]:
    message: Json = {"role": "assistant", "content": reply.text or (None if reply.calls else "")}
    if reply.thinking is not None and request.model.startswith("anthropic/"):
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        signed = {"text": reply.thinking, "signature": _signature(request.body["messages"])}
        message |= {"reasoning": reply.thinking, "reasoning_details": [detail | signed]}
    elif reply.thinking is not None:
        message["reasoning_content"] = reply.thinking
    elif "deepseek" in request.model and (reply.calls or request.body.get("tools")):
        message["reasoning_content"] = wire.THOUGHT
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": wire.new_id("call_") if call.id is None else call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": wire.as_text(call.arguments)},
            }
            for call in reply.calls
        ]
    return [message]


def respond(request: Request, reply: Reply) -> Response:
    [message] = output(request, reply)
    read, written = wire.tokens(request.body), wire.tokens(message)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    head = {"id": wire.new_id("chatcmpl-"), "created": wire.CREATED, "model": request.model}
    finish = "tool_calls" if reply.calls else "stop"
    if not request.body.get("stream"):
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": finish}
        return wire.whole(head | {"object": "chat.completion", "choices": [choice], "usage": usage})

    head["object"] = "chat.completion.chunk"
    steps = [*((delta, None) for delta in _deltas(message)), ({}, finish)]
    chunks = [head | {"choices": [{"index": 0, "delta": d, "finish_reason": f}]} for d, f in steps]
    if (request.body.get("stream_options") or {}).get("include_usage"):
        chunks.append(head | {"choices": [], "usage": usage})
    return Response(wire.SSE, [*map(wire.data_event, chunks), b"data: [DONE]\n\n"])


def _deltas(message: Json) -> Iterator[Json]:
    yield {"role": "assistant", "content": None if message["content"] is None else ""}
    for detail in message.get("reasoning_details", []):
        head = {key: detail[key] for key in ("type", "format", "index")}
        for piece in wire.pieces(detail["text"]):
            yield {"reasoning": piece, "reasoning_details": [head | {"text": piece}]}
        yield {"reasoning_details": [head | {"signature": detail["signature"]}]}
    for field in ("reasoning_content", "content"):
        for piece in wire.pieces(message.get(field) or ""):
            yield {field: piece}
    for index, call in enumerate(message.get("tool_calls", [])):
        opening = call | {"function": call["function"] | {"arguments": ""}}
        yield {"tool_calls": [{"index": index, **opening}]}
        for piece in wire.pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def error(message: str) -> Json:
    detail = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
    return {"error": detail}
