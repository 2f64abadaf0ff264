"""Taking tool definitions out of a request, so that the provider still accepts it.

- A tool that the request itself insists on stays: one that `tool_choice` names, one that a
  message adds or withdraws, and the one that waits for running calls. Loosening the choice would
  widen what the model may do.
- A search result loses its references to the tools that go. Earlier calls to them stay.
- A setting that is only about tools that go, goes with them.
- When no tool is left, the settings that need one go too. Anthropic wants definitions beside
  earlier calls, so there they stay and `tool_choice` forbids their use.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ctxedit.core import notes
from ctxedit.core.messages import Kind, Role, leaves
from ctxedit.dialects import base, settings, wire
from ctxedit.dialects.anthropic import Anthropic
from ctxedit.dialects.anthropic_blocks import MARKER
from ctxedit.dialects.base import Request
from ctxedit.dialects.responses_items import ADDED_TOOLS
from ctxedit.dialects.wire import Json

_CHOICES = ("tool_choice", "function_call", "toolConfig", "tool_config")
_CHANGES = ("[tool_addition]", "[tool_removal]")
_CALLING = ("functionCallingConfig", "function_calling_config")


def without(
    request: Request, items: Sequence[bytes], names: Collection[str]
) -> tuple[list[bytes], Json]:
    """The messages, and the fields that change, as `Request.rebuilt` takes them."""
    going = set(names).difference(_insisted_on(request))
    fields: Json = {}
    for name in settings.TOOL_FIELDS:
        if (kept := _kept(old := request.field(name) or [], going)) != old:
            fields[name] = _with_one_loaded(kept) or None
    if "tools" in fields:
        fields |= _settings_left_idle(request, fields["tools"] or [])
    pruned = [
        _pruned(item, going) if settings.holds_tools(message) else item
        for message, item in zip(request.messages, items, strict=True)
    ]
    if all(tool.name in going for tool in settings.tools(request)) and (fields or pruned != items):
        has_calls = any(Kind.CALL in message.kinds for message in request.messages)
        if has_calls and isinstance(request.dialect, Anthropic):
            return list(items), {"tool_choice": {"type": "none"}}
        fields |= dict.fromkeys([*_CHOICES, "parallel_tool_calls"])
    return list(filter(None, pruned)), fields


def _insisted_on(request: Request) -> Iterator[object]:
    """Every value in the places where a request insists on a tool, so their names among them."""
    for name in _CHOICES:
        yield from leaves(request.field(name))
    for tool in request.field("tools") or []:
        if str(tool.get("type")).startswith("wait_"):
            yield tool["name"]
    for message in request.messages:
        is_change = message.role is Role.SYSTEM and any(b.text in _CHANGES for b in message.blocks)
        # The provider's own summary lists the changes of the messages that it stands for.
        if is_change or (Kind.SUMMARY in message.kinds and b'"tool_changes"' in message.raw):
            yield from leaves(wire.loads(message.raw)["content"])


def _settings_left_idle(request: Request, kept: list[Json]) -> Json:
    """Anthropic refuses a server with no toolset, and Gemini a calling mode with no function."""
    fields: Json = {}
    if any(map(_is_toolset, request.field("tools"))) and not any(map(_is_toolset, kept)):
        fields["mcp_servers"] = None
    if not any(map(settings.group_key, kept)):
        for name in filter(request.has, ("toolConfig", "tool_config")):
            fields[name] = base.without(request.field(name), *_CALLING) or None
    return fields


def _is_toolset(tool: Json) -> bool:
    return tool.get("type") == "mcp_toolset"


def _kept(tools: list[Json], going: Collection[str], namespace: str = "") -> list[Json]:
    kept: list[Json] = []
    for tool in tools:
        if key := settings.group_key(tool):
            inner = _kept(tool[key], going, f"{tool['name']}." if "name" in tool else "")
            kept += [tool | {key: inner}] if inner or not tool[key] else []
        elif namespace + settings.name_of(tool) not in going:
            kept.append(tool)
        elif MARKER in tool and (loaded := [t for t in kept if not t.get("defer_loading")]):
            kept[kept.index(loaded[-1])] = loaded[-1] | {MARKER: tool[MARKER]}
    return kept


def _with_one_loaded(tools: list[Json]) -> list[Json]:
    """With the tool that searches gone, nothing could load the deferred ones."""
    if all(tool.get("defer_loading") for tool in tools):
        return [base.without(tool, "defer_loading") for tool in tools]
    return tools


def _pruned(raw: bytes, going: Collection[str]) -> bytes:
    """Empty if nothing is left of the message."""
    item = wire.loads_exact(raw)
    if "tools" in item:
        new = item | {"tools": _kept(item["tools"], going)}
        if item.get("type") == ADDED_TOOLS and not new["tools"]:
            return b""
    else:
        new = _without_references(item, going)
    return raw if new == item else wire.dumps(new)


def _without_references(value: Any, going: Collection[str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _without_references(inner, going, name) for name, inner in value.items()}
    if not isinstance(value, list):
        return value
    kept = [
        _without_references(part, going)
        for part in value
        if not (isinstance(part, dict) and part.get("tool_name") in going)
    ]
    is_emptied = key == "content" and value and not kept
    return [{"type": "text", "text": notes.REMOVED}] if is_emptied else kept
