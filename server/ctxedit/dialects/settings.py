"""A request's tools and output limit. Dialects differ only in names, so these go by shape."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ctxedit.core.messages import Kind, Message
from ctxedit.dialects import base, wire
from ctxedit.dialects.base import Request
from ctxedit.dialects.responses_items import ADDED_TOOLS

TOOL_FIELDS = ("tools", "functions")
_FEATURE_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
_GROUPS = ("functionDeclarations", "function_declarations", "tools")
_OUTPUT_LIMITS = (
    ("max_tokens",),
    ("max_completion_tokens",),
    ("max_output_tokens",),
    ("generationConfig", "maxOutputTokens"),
    ("generation_config", "max_output_tokens"),
    ("options", "num_predict"),
)


@dataclass(frozen=True)
class Definition:
    name: str
    description: str
    # The whole definition, as JSON.
    text: str
    # The model does not receive it until a search has found it.
    deferred: bool


def tools(request: Request) -> list[Definition]:
    lists = [request.field(name) for name in TOOL_FIELDS]
    lists += [wire.loads(each.raw).get("tools") for each in filter(holds_tools, request.messages)]
    found = {definition.name: definition for group in lists for definition in defined_in(group)}
    return list(found.values())


def holds_tools(message: Message) -> bool:
    """Asked of every message of every request, so it seldom reads the blocks, which may be shed."""
    return message.loads_tools or (
        Kind.STANDING in message.kinds and any(b.name == ADDED_TOOLS for b in message.blocks)
    )


def group_key(tool: wire.Json) -> str | None:
    """The field that holds the tools, if this entry is a group of them."""
    return next((key for key in _GROUPS if key in tool), None)


def name_of(tool: wire.Json) -> str:
    return str(_inner(tool).get("name") or tool.get("type") or next(iter(tool), ""))


def feature_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that switch on what a body uses. They hold no secret."""
    return {name: headers[name] for name in _FEATURE_HEADERS if name in headers}


def output_limit(request: Request) -> int | None:
    limits = (base.count(request.field(name), *rest) for name, *rest in _OUTPUT_LIMITS)
    return next(filter(None, limits), None)


def stated_window(request: Request) -> int | None:
    """Only a request to Ollama says how large the window is."""
    return base.count(request.field("options"), "num_ctx") or None


def _inner(tool: wire.Json) -> wire.Json:
    inner = tool.get("function") or tool.get("custom")
    return inner if isinstance(inner, dict) else tool


def defined_in(group: Any, namespace: str = "") -> Iterator[Definition]:
    """The tools in the value of one field."""
    for tool in group if isinstance(group, list) else []:
        if not isinstance(tool, dict):
            continue
        if key := group_key(tool):
            yield from defined_in(tool[key], f"{tool['name']}." if "name" in tool else "")
            continue
        inner, name = _inner(tool), name_of(tool)
        description = str(inner.get("description") or "")
        deferred = bool(tool.get("defer_loading"))
        yield Definition(f"{namespace}{name}", description, wire.text_of(inner), deferred)
