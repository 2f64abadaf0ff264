"""Anthropic Messages."""

import base64
import json
import secrets
import uuid
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from . import wire
from .exchange import Reply
from .wire import Json, Request, Response, Turn, digest, require

THINKING = ("thinking", "redacted_thinking")
SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
UNMARKABLE = (*THINKING, "fallback", "mcp_tool_listing")
WAIT = "wait_20261101"
TOOLSET_BETA = "mcp-client-2025-11-20"
BINDING_BETA = "thinking-binding-controls-2026-08-01"
# A call's id says whether its turn had thinking, so that no state is needed to miss it later.
CALL, CALL_AFTER_THINKING = "toolu_01", "toolu_01Th"


class Run(NamedTuple):
    """Neighbouring messages of one role, which the API reads as one."""

    at: str
    role: str
    blocks: list[Json]

    def of(self, *types: str) -> list[Json]:
        return [block for block in self.blocks if block["type"] in types]


def _blocks(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return content or []


def _nested(block: Json) -> Iterator[Json]:
    """A block and the blocks inside it. A call's input is data, not blocks."""
    yield block
    inner = block.get("content") or block.get("tool_references")
    for child in [inner] if isinstance(inner, dict) else inner if isinstance(inner, list) else []:
        yield from _nested(child)


def _located(body: Json) -> Iterator[tuple[str, str, Json]]:
    for i, message in enumerate(body["messages"]):
        for j, block in enumerate(_blocks(message.get("content"))):
            yield f"messages.{i}.content.{j}", message["role"], block


def _runs(body: Json) -> list[Run]:
    # A system message that only sets options may stand anywhere.
    spoken = [(i, m) for i, m in enumerate(body["messages"]) if m.get("content")]
    runs = []
    for role, group in groupby(spoken, lambda pair: pair[1]["role"]):
        members = list(group)
        blocks = [block for _, message in members for block in _blocks(message["content"])]
        runs.append(Run(f"messages.{members[0][0]}", role, blocks))
    return runs


def _current_turn(runs: list[Run]) -> list[Run]:
    """The assistant's messages since the user last did more than return results."""
    turn: list[Run] = []
    for run in runs:
        if run.role == "assistant":
            turn.append(run)
        elif run.role == "user" and not run.of("tool_result"):
            turn = []
    return turn


def _in_beta(request: Request, beta: str) -> bool:
    return request.headers is None or beta in request.headers.get("anthropic-beta", "")


def _loaded_by(block: Json) -> list[str]:
    if block["type"] == "compaction":
        return [name for change in block.get("tool_changes") or [] for name in _loaded_by(change)]
    if block["type"] == "tool_addition":
        return [block["tool"].get("name") or block["tool"].get("definition", {}).get("name", "")]
    return [b["tool_name"] for b in _nested(block) if b.get("type") == "tool_reference"]


# Reading


def referenced_tools(body: Json) -> list[str]:
    """The deferred tools that the messages have loaded."""
    return [name for _, _, block in _located(body) for name in _loaded_by(block)]


def turns(request: Request) -> list[Turn]:
    body = request.body
    found = [Turn("system", wire.text_of(body["system"]))] if body.get("system") else []
    for message in body["messages"]:
        blocks = _blocks(message.get("content"))
        for is_text, group in groupby(blocks, lambda block: block["type"] == "text"):
            if is_text:
                found.append(Turn(message["role"], wire.text_of(list(group))))
                continue
            for block in group:
                if block["type"].endswith("tool_use"):
                    found.append(wire.call_turn(block["name"], block["input"]))
                elif block["type"] == "tool_result":
                    found.append(Turn("result", wire.text_of(block.get("content"))))
                elif block["type"].endswith("_tool_result"):
                    found.append(Turn("result", wire.as_text(block.get("content"))))
    return found


def tools(request: Request) -> list[str]:
    declared = [tool["name"] for tool in request.body.get("tools") or [] if "name" in tool]
    additions = [b for _, _, b in _located(request.body) if b["type"] == "tool_addition"]
    return list(dict.fromkeys(declared + [name for b in additions for name in _loaded_by(b)]))


def roles(request: Request) -> list[str]:
    return [message["role"] for message in request.body["messages"]]


# Refusing


def check(request: Request) -> None:
    body = request.body
    _check_content(body)
    runs = _runs(body)
    _check_system_placement(runs)
    _check_turn_scoped(body)
    _check_pairs(runs)
    _check_server_pairs(runs)
    _check_callers(body)
    _check_compaction(body)
    _check_cache_markers(body)
    _check_tools(request)
    _check_thinking_placement(request, runs)
    _check_thinking_is_passed_back(request, runs)
    _check_signatures(request)


def _check_content(body: Json) -> None:
    messages = body.get("messages")
    require(messages, "messages: at least one message is required")
    for i, message in enumerate(body["messages"]):
        role = message["role"]
        require(role in ("user", "assistant", "system"), f"messages.{i}: Unexpected role {role!r}")
        prefill = role == "assistant" and 0 < i == len(body["messages"]) - 1
        require(
            message.get("content") or prefill or message.get("output_config"),
            f"messages.{i}: all messages must have non-empty content "
            "except for the optional final assistant message",
        )
    system = [("system", "system", block) for block in _blocks(body.get("system"))]
    for at, role, block in [*system, *_located(body)]:
        kind = block["type"]
        owner = {"tool_result": "user", "tool_use": "assistant", "thinking": "assistant"}
        require(owner.get(kind, role) == role, f"{at}: `{kind}` blocks cannot be in a {role} turn")
        require(
            kind != "tool_use" or isinstance(block["input"], dict),
            f"{at}.tool_use.input: Input should be a valid dictionary",
        )
        for inner in _nested(block):
            if inner.get("type") == "text":
                require(inner["text"], f"{at}: text content blocks must be non-empty")
        require(
            kind != "text" or block["text"].strip(),
            f"{at}: text content blocks must contain non-whitespace text",
        )


def _check_system_placement(runs: list[Run]) -> None:
    for before, run, after in zip([None, *runs], runs, [*runs[1:], None], strict=False):
        if run.role != "system":
            continue
        require(
            before and (before.role == "user" or before.blocks[-1]["type"].endswith("_result")),
            f"{run.at}: role 'system' must follow a 'user' message "
            "or an 'assistant' message ending in a server tool result",
        )
        require(
            after is None or after.role == "assistant",
            f"{run.at}: role 'system' must precede an 'assistant' message or end the array",
        )


def _check_turn_scoped(body: Json) -> None:
    for i, message in enumerate(body["messages"]):
        if message.get("clear_at") == "next_user_message":
            require(
                not any(block.get("cache_control") for block in _blocks(message["content"])),
                f"messages.{i}: cache_control is not permitted on a turn-scoped system message",
            )


def _check_pairs(runs: list[Run]) -> None:
    used: set[str] = set()
    # These may get more results, in any later message.
    running: set[str] = set()
    waiting: list[str] = []
    for run in [*runs, Run("messages", "user", [])]:
        results = run.of("tool_result")
        for result in results:
            call = result["tool_use_id"]
            require(
                call in waiting or call in running,
                f"{run.at}: unexpected `tool_use_id` found in `tool_result` blocks: {call}. "
                "Each needs its own `tool_use` block in the previous message.",
            )
            waiting = [other for other in waiting if other != call]
            running = running | {call} if result.get("status") == "running" else running - {call}
        require(
            not waiting,
            f"{run.at}: `tool_use` ids were found without `tool_result` blocks "
            f"immediately after: {', '.join(waiting)}",
        )
        require(
            run.blocks[: len(results)] == results,
            f"{run.at}: `tool_result` blocks must come first in their message",
        )
        for block in run.of("tool_use"):
            require(block["id"] not in used, f"{run.at}: `tool_use` ids must be unique")
            used.add(block["id"])
            waiting.append(block["id"])


def _check_server_pairs(runs: list[Run]) -> None:
    """A server tool may wait for the client's calls, and then ends in a later message."""
    waiting: list[str] = []
    for run in runs:
        for block in run.blocks:
            if block["type"] in SERVER_CALLS:
                waiting.append(block["id"])
            elif block["type"].endswith("_tool_result"):
                require(
                    block["tool_use_id"] in waiting,
                    f"{run.at}: `{block['type']}` must have a `server_tool_use` block before it",
                )
                waiting.remove(block["tool_use_id"])
        # A paused turn is sent back as it is, and may end in a call that has yet to run.
        require(
            not waiting or run is runs[-1] or run.of("tool_use", "tool_result"),
            f"{run.at}: server tool use {', '.join(waiting)} was found without its result block",
        )


def _check_callers(body: Json) -> None:
    sources = {None}
    for _, _, block in _located(body):
        source = (block.get("caller") or {}).get("tool_id")
        require(source in sources, f"source tool `{source}` not found for tool use block")
        sources.add(block.get("id"))


def _check_compaction(body: Json) -> None:
    for position, (at, _, block) in enumerate(_located(body)):
        require(
            position == 0 or block["type"] != "compaction" or not block.get("signature"),
            f"{at}: the `compaction` block must be the first block of the conversation",
        )


def _check_cache_markers(body: Json) -> None:
    blocks = [inner for _, _, block in _located(body) for inner in _nested(block)]
    holders = [*(body.get("tools") or []), *_blocks(body.get("system")), *blocks, body]
    marked = [holder for holder in holders if holder.get("cache_control")]
    require(
        len(marked) <= 4,
        f"A maximum of 4 blocks with cache_control may be provided. Found {len(marked)}.",
    )
    for kind in (holder.get("type") for holder in marked):
        require(kind not in UNMARKABLE, f"{kind}.cache_control: Extra inputs are not permitted")
    short = [holder["cache_control"].get("ttl", "5m") == "5m" for holder in marked]
    require(
        short == sorted(short),
        "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block",
    )


def _check_tools(request: Request) -> None:
    declared = request.body.get("tools") or []
    deferred = {tool.get("name") for tool in declared if tool.get("defer_loading")}
    # The tools of a toolset are not named in the request.
    known = tools(request) if all("name" in tool for tool in declared) else None
    served = {tool.get("mcp_server_name") for tool in declared}
    for server in request.body.get("mcp_servers") or [] if _in_beta(request, TOOLSET_BETA) else []:
        require(server["name"] in served, f"MCP server '{server['name']}' has no `mcp_toolset`")
    for at, _, block in _located(request.body):
        require(
            block.get("status") != "running" or any(t.get("type") == WAIT for t in declared),
            f"{at}: a request with a running or late result needs an entry for the wait tool",
        )
        withdrawn = [block["tool"]["name"]] if block["type"] == "tool_removal" else []
        for name in [*_loaded_by(block), *withdrawn]:
            require(
                known is None or name in known,
                f"{at}: Tool reference '{name}' not found in available tools",
            )
            deferred.discard(name)
        if block["type"] == "tool_use":
            require(
                block["name"] not in deferred,
                f"{at}: tool '{block['name']}' is deferred, and no `tool_reference` has loaded it",
            )


def _check_thinking_placement(request: Request, runs: list[Run]) -> None:
    for run in runs:
        require(
            run.blocks[-1]["type"] != "thinking",
            f"{run.at}: The final block in an assistant message cannot be `thinking`.",
        )
    # Models with preserved thinking have no manual mode, and removing a block is their remedy.
    manual = (request.body.get("thinking") or {}).get("type") == "enabled"
    if manual and "bound" not in request.model and (turn := _current_turn(runs)):
        first = turn[0]
        require(
            first.blocks[0]["type"] in THINKING or not _thought(first),
            f"{first.at}.content.0.type: Expected `thinking` or `redacted_thinking`, "
            f"but found `{first.blocks[0]['type']}`. The turn in progress must start with it.",
        )


def _is_third_party(request: Request) -> bool:
    return "deepseek" in request.model or "kimi" in request.model


def _check_thinking_is_passed_back(request: Request, runs: list[Run]) -> None:
    is_off = (request.body.get("thinking") or {}).get("type") == "disabled"
    for run in runs if _is_third_party(request) and not is_off else []:
        first = run.blocks[0]
        require(
            not run.of("tool_use") or (first["type"] == "thinking" and "signature" in first),
            "The `content[].thinking` in the thinking mode must be passed back to the API.",
        )


def _thought(run: Run) -> bool:
    marked = any(call["id"].startswith(CALL_AFTER_THINKING) for call in run.of("tool_use"))
    return marked or bool(run.of(*THINKING))


def _check_signatures(request: Request) -> None:
    binding = (request.body.get("thinking") or {}).get("block_binding")
    if binding is not None:
        compatible = "strict" in request.model or "deepseek" in request.model
        require(
            _in_beta(request, BINDING_BETA) and not compatible,
            "thinking.block_binding: Extra inputs are not permitted",
        )
    _, stale = _replay(request)
    if stale and (binding or {}).get("prefix_mismatch_behavior") != "drop_block":
        raise wire.Refused(
            f"{stale[0]}: Invalid `signature` in `thinking` block. "
            "The block is bound to a different conversation."
        )


# Signing


class Prefix:
    """What precedes a thinking block, which its signature records.

    The other content must stay as it was. The earlier thinking blocks may be removed from the
    oldest on, but none may be left out between others, or put back once it was missing.
    A deferred tool counts from the block that loads it.
    """

    def __init__(self, body: Json) -> None:
        declared = [_bare(tool) for tool in body.get("tools") or []]
        self._deferred = {t.get("name"): t for t in declared if t.get("defer_loading")}
        # Claude Code's attribution line changes between requests, and the API strips it.
        system = [
            _bare(block)
            for block in _blocks(body.get("system"))
            if not block["text"].startswith("x-anthropic-billing-header:")
        ]
        self._content = digest(system, [t for t in declared if not t.get("defer_loading")])
        self._thoughts: list[str] = []

    def add(self, role: str, block: Json) -> None:
        if block["type"] in THINKING:
            self._thoughts.append(digest(_signature(block)))
        else:
            loaded = [self._deferred.get(name) for name in _loaded_by(block)]
            self._content = digest(self._content, role, _bare(block), loaded)

    def sign(self, block: Json) -> None:
        previous = self._thoughts[-1] if self._thoughts else "0"
        record = f"{self._content}+{previous}+{len(self._thoughts)}"
        field = "signature" if block["type"] == "thinking" else "data"
        block[field] = f"{_signature_of(block, record)}/{record}"

    def admits(self, block: Json) -> bool:
        content, previous, count = _signature(block).partition("/")[2].split("+")
        return (
            content == self._content
            and self._thoughts[-1:] in ([], [previous])
            and len(self._thoughts) <= int(count)
        )


def _bare(block: Json) -> Json:
    """A block without the differences that the API ignores."""
    bare = {key: value for key, value in block.items() if key != "cache_control"}
    if bare.get("type") == "tool_result":
        bare["content"] = [_bare(inner) for inner in _blocks(bare.get("content"))]
    return bare


def _signature(block: Json) -> str:
    return str(block.get("signature" if block["type"] == "thinking" else "data", ""))


def _signature_of(block: Json, record: str) -> str:
    return digest(block.get("thinking"), record)


def _replay(request: Request) -> tuple[Prefix, list[str]]:
    """The prefix of the next answer, and the paths of the thinking blocks that no longer fit."""
    prefix, stale = Prefix(request.body), []
    for at, role, block in _located(request.body):
        if block["type"] in THINKING and not _is_third_party(request):
            signature, _, record = _signature(block).partition("/")
            require(
                signature == _signature_of(block, record),
                f"{at}: Invalid `signature` in `{block['type']}` block",
            )
            if "bound" in request.model and not prefix.admits(block):
                stale.append(at)
                continue
        prefix.add(role, block)
    return prefix, stale


def sign(body: Json) -> Json:
    """A copy of an Anthropic request, each thinking block signed for the place where it stands."""
    signed: Json = json.loads(json.dumps(body))
    prefix = Prefix(signed)
    for _, role, block in _located(signed):
        if block["type"] in THINKING:
            prefix.sign(block)
        prefix.add(role, block)
    return signed


# Answering


def output(request: Request, reply: Reply) -> list[Json]:
    content: list[Json] = []
    if _is_third_party(request):
        opaque = base64.b64encode(secrets.token_bytes(96)).decode("ascii")
        signature = str(uuid.uuid4()) if "deepseek" in request.model else opaque
        thinking = reply.thinking or wire.THOUGHT
        content.append({"type": "thinking", "thinking": thinking, "signature": signature})
    elif reply.thinking is not None:
        content.append({"type": "thinking", "thinking": reply.thinking})
        _replay(request)[0].sign(content[0])
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    turn = _current_turn(_runs(request.body))
    thought = _thought(turn[0]) if turn else reply.thinking is not None
    for call in reply.calls:
        name = f"{call.namespace}__{call.name}" if call.namespace else call.name
        call_id = call.id or wire.new_id(CALL_AFTER_THINKING if thought else CALL)
        content.append({"type": "tool_use", "id": call_id, "name": name, "input": call.arguments})
    return [{"role": "assistant", "content": content}]


def respond(request: Request, reply: Reply) -> Response:
    [said] = output(request, reply)
    message = {
        "id": wire.new_id("msg_01"),
        "type": "message",
        **said,
        "model": request.model,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": wire.tokens(request.body),
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": 0,
            "output_tokens": wire.tokens(said["content"]),
        },
    }
    if "block_binding" in (request.body.get("thinking") or {}):
        message["input_transformations"] = [
            {"type": "thinking_dropped", "path": at, "reason": "prefix_binding_mismatch"}
            for at in _replay(request)[1]
        ]
    return (
        wire.named_events(_events(message)) if request.body.get("stream") else wire.whole(message)
    )


def _events(message: Json) -> Iterator[Json]:
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        empty, deltas = _deltas(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _deltas(block: Json) -> tuple[Json, list[Json]]:
    """The fields that start empty, and the deltas that fill them."""
    kind = block["type"]
    if kind == "tool_use":
        # The first delta is empty, and a call with no arguments gets no other.
        parts = ["", *wire.pieces(wire.as_text(block["input"] or ""))]
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in parts]
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in wire.pieces(block[kind])]
    if kind == "text":
        return {"text": ""}, deltas
    signature = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*deltas, signature]


def count(request: Request) -> Json:
    return {"input_tokens": wire.tokens(request.body)}


def error(message: str) -> Json:
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
