"""What the server offers. All of it goes into every request, so it is kept short."""

from dataclasses import asdict, replace
from functools import cache
from typing import Any

import mcp_types as types

from ctxedit.core.markers import Tool
from ctxedit.mcp import app
from ctxedit.service.results import Reason, Result
from ctxedit.service.tools import arguments, reports

INSTRUCTIONS = (
    "ctxedit changes what you receive of this conversation. When the user asks, in any language, to"
    " clear or forget it or to start over, call clear_conversation first, then do the rest of what"
    " they asked. Each result says its effect: live and native are real, soft only asks you to"
    " disregard. Tell the user which it was, and pass on any question or next step word for word."
    " Nothing is erased."
)

_OUTPUT = {
    "type": "object",
    "properties": {"status": {"type": "string"}, "message": {"type": "string"}},
    "required": ["status", "message"],
}
# A tool that the user's words must trigger cannot wait behind a search for tools.
_ALWAYS_LOADED: dict[str, Any] = {"anthropic/alwaysLoad": True}
_META = {Tool.CLEAR: _ALWAYS_LOADED, Tool.UNDO: _ALWAYS_LOADED, Tool.INSPECT: app.TOOL_META}
_SCHEMA_KEYS = ("type", "items", "enum", "description")
_READ_ONLY = (Tool.SEARCH, Tool.INSPECT)
# Any other refusal is the tool doing its job, and a model should not try to get round it.
_ERRORS = (Reason.INVALID_ARGUMENTS, Reason.UNAVAILABLE)


def tools() -> list[types.Tool]:
    return [
        types.Tool(
            name=tool.value,
            description=model.__doc__,
            input_schema=_input_schema(model),
            output_schema=_OUTPUT,
            annotations=types.ToolAnnotations(
                read_only_hint=tool in _READ_ONLY, destructive_hint=False, open_world_hint=False
            ),
            _meta=_META.get(tool),
        )
        for tool, model in arguments.BY_TOOL.items()
    ]


def resource_templates() -> list[types.ResourceTemplate]:
    about = {
        reports.OUTLINE: "Each block's reference, size and state",
        reports.CHANGES: "The changes made to a chat, and by whom",
    }
    return [
        types.ResourceTemplate(
            uri_template=address,
            name=address.rpartition("/")[2],
            description=f"{description}. inspect_context gives the address.",
            mime_type="text/plain",
        )
        for address, description in about.items()
    ]


def tool_result(result: Result, client: types.ClientCapabilities | None) -> types.CallToolResult:
    """Hosts show the model either the text or the structured part, so each says it all."""
    fields = asdict(replace(result, picture=None))
    structured = {name: value for name, value in fields.items() if value not in (None, {})}
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=result.message)],
        structured_content=structured,
        is_error=result.reason in _ERRORS,
        _meta=app.result_meta(result, client),
    )


@cache
def _input_schema(model: type[arguments.Arguments]) -> dict[str, Any]:
    """Pydantic's schema, less titles, defaults and nulls, which some providers refuse."""
    full = model.model_json_schema()
    properties = {}
    for name, field in sorted(full["properties"].items(), key=lambda pair: pair[0] == "token"):
        merged = field | field.get("anyOf", [{}])[0]
        properties[name] = {k: merged[k] for k in _SCHEMA_KEYS if k in merged}
    # A live clear can do without the user's words, but a soft one cannot.
    required = ["request"] if model is arguments.ClearConversation else full.get("required")
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )
