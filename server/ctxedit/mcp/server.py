"""How the server answers."""

import os
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from ctxedit import __version__, skill
from ctxedit.config import ConfigFile, config_path
from ctxedit.core.markers import Tool
from ctxedit.errors import to_show
from ctxedit.hosts import quirks, registry
from ctxedit.mcp import app, definitions
from ctxedit.mcp.surrogates import MendedLines
from ctxedit.service.backends.base import Backend
from ctxedit.service.caller import Caller
from ctxedit.service.repository import Repository
from ctxedit.service.results import Answer, Question, Refusal
from ctxedit.service.tools import reports
from ctxedit.service.tools.arguments import Arguments
from ctxedit.service.tools.calling import Finder, Tools
from ctxedit.service.tools.claims import Claims
from ctxedit.service.tools.consent import CLEAR_COMMAND
from ctxedit.service.tools.gateway_use import on_gateway
from ctxedit.service.tools.going_live import Switches
from ctxedit.store.database import FILE_NAME, Database

Context = ServerRequestContext[Any]

_SKILL_URI = f"skill://{skill.NAME}/SKILL.md"
# The code for an unknown resource, in the versions that begin with `initialize`.
_NOT_FOUND = -32002
_CONFIRM = "confirm"
# Codex with full access accepts a form that has no fields by itself, so this one has a field.
_FORM: dict[str, Any] = {
    "type": "object",
    "properties": {_CONFIRM: {"type": "boolean", "title": "Go ahead", "default": True}},
}


async def serve(home: Path, switches: Switches) -> None:
    """On stdio. The SDK leaves descriptor 0 open, so a child must be given an input of its own."""
    stdin = os.fdopen(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False)
    transport = stdio_server(stdin=MendedLines(stdin))
    async with Database(home / FILE_NAME) as database, transport as (reading, writing):
        server = build(home, database, switches=switches)
        await server.run(reading, writing, server.create_initialization_options())


def build(
    home: Path, database: Database, *, shared: bool = False, switches: Switches | None = None
) -> Server[Any]:
    """A `shared` server may be called from any host or computer, so it reads no host's files."""
    repository, config = Repository(database), ConfigFile(config_path(home))
    claims = Claims(repository)
    finders: list[Finder] = [claims] if shared else [claims, _on_disk()]
    tools = Tools(config, finders, partial(on_gateway, database), switches)

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in set(Tool):
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool. The tools: {', '.join(Tool)}.")
        call = Tool(params.name), params.arguments or {}, replace(_caller(context), shared=shared)
        outcome = await tools.call(*call, _answer_in(context, params))
        while isinstance(outcome, Question):
            if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return _input_required(outcome)
            outcome = await tools.call(*call, await _elicit(context, outcome))
        return definitions.tool_result(outcome, context.session.client_capabilities)

    server: Server[Any] = Server(
        "ctxedit",
        version=__version__,
        instructions=definitions.INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
        on_list_prompts=_list_prompts,
        on_get_prompt=_get_prompt,
        on_list_resources=_list_resources,
        on_list_resource_templates=_list_resource_templates,
        on_read_resource=partial(_read_resource, repository),
    )
    server.extensions[app.EXTENSION] = {}
    return server


def _on_disk() -> Finder:
    """Finds a chat in its host's own files. Only a call with no gateway pays for the imports."""
    started_at = time.time()
    finders: list[Finder] = []

    async def find(call: Arguments, caller: Caller) -> Backend | None:
        from ctxedit.service.tools.transcript import Transcripts

        if not finders:
            finders.extend(backend.Finder() for backend in registry.parts("backend").values())
            finders.append(Transcripts(started_at))
        for finder in finders:
            if found := await finder(call, caller):
                return found
        return None

    return find


def _caller(context: Context) -> Caller:
    client, abilities = context.session.client_params, context.session.client_capabilities
    asking = abilities.elicitation if abilities else None
    return Caller(
        client=client.client_info.name if client else "",
        call_ids=quirks.call_ids(context.meta or {}),
        can_ask=asking is not None and (asking.form is not None or asking.url is None),
        meta=context.meta or {},
    )


def _answer(context: Context, key: str, result: object) -> Answer:
    match result:
        case types.ElicitResult(action="accept", content=content):
            return Answer(key, (content or {}).get(_CONFIRM, True) is True)
        case types.ElicitResult(action="decline"):
            return Answer(key, None if quirks.declines_unasked(_caller(context).client) else False)
    return Answer(key, None)


def _answer_in(context: Context, params: types.CallToolRequestParams) -> Answer | None:
    if _CONFIRM not in (responses := params.input_responses or {}):
        return None
    return _answer(context, params.request_state or "", responses[_CONFIRM])


def _input_required(question: Question) -> types.InputRequiredResult:
    form = types.ElicitRequestFormParams(message=question.in_dialog, requested_schema=_FORM)
    return types.InputRequiredResult(
        input_requests={_CONFIRM: types.ElicitRequest(params=form)},
        request_state=question.key,
    )


async def _elicit(context: Context, question: Question) -> Answer:
    try:
        result = await context.session.elicit_form(question.in_dialog, _FORM, context.request_id)
    except (MCPError, ValidationError):
        return Answer(question.key, None)
    return _answer(context, question.key, result)


async def _list_tools(*_: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=definitions.tools())


async def _list_prompts(*_: object) -> types.ListPromptsResult:
    prompt = types.Prompt(name="clear", description="Stop sending the earlier conversation")
    return types.ListPromptsResult(prompts=[prompt])


async def _get_prompt(_: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    if params.name != "clear":
        raise MCPError(types.INVALID_PARAMS, "Unknown prompt. The only one is clear.")
    text = types.TextContent(type="text", text=CLEAR_COMMAND)
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=text)])


async def _list_resources(*_: object) -> types.ListResourcesResult:
    resource = types.Resource(
        uri=_SKILL_URI,
        name="skill",
        description="When to use each tool, and when not to",
        mime_type="text/markdown",
    )
    return types.ListResourcesResult(resources=[resource, app.RESOURCE])


async def _list_resource_templates(*_: object) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=definitions.resource_templates())


async def _read_resource(
    repository: Repository, context: Context, params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    try:
        return types.ReadResourceResult(contents=[await _contents(repository, str(params.uri))])
    except Refusal as refusal:
        is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
        raise MCPError(types.INVALID_PARAMS if is_modern else _NOT_FOUND, str(refusal)) from None
    except Exception as error:
        raise MCPError(types.INTERNAL_ERROR, str(to_show(error))) from None


async def _contents(repository: Repository, uri: str) -> types.TextResourceContents:
    if uri == app.URI:
        return app.contents()
    if uri == _SKILL_URI:
        return types.TextResourceContents(uri=uri, mime_type="text/markdown", text=skill.text())
    text = await reports.resource(repository, uri)
    return types.TextResourceContents(uri=uri, mime_type="text/plain", text=text)
