"""A small host. Like any other, it resends its whole history with every request."""

import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
from mcp import Client, StdioServerParameters

from ctxedit.config import config_path
from ctxedit.dialects.wire import Json
from ctxedit.errors import CtxeditError

_CTXEDIT = [sys.executable, "-P", "-m", "ctxedit"]


@dataclass
class ScriptedTurn:
    answer: str = ""
    # Each tool that was called, with its structured result.
    calls: list[tuple[str, Json]] = field(default_factory=list)
    # For the turn's last request: what the host sent, and what the provider counted.
    messages: list[Json] = field(default_factory=list)
    prompt_tokens: int = 0


class Host:
    def __init__(self, gateway: str, mcp: Client, tools: list[Json]) -> None:
        self._url = f"{gateway}/demo/v1/chat/completions"
        self._mcp = mcp
        self._tools = tools
        self._history: list[Json] = [{"role": "system", "content": "You are a helpful assistant."}]

    async def say(self, text: str) -> ScriptedTurn:
        self._history.append({"role": "user", "content": text})
        turn = ScriptedTurn()
        while not turn.answer:
            turn.messages = list(self._history)
            body = {"model": "stand-in", "messages": turn.messages, "tools": self._tools}
            async with aiohttp.request("POST", self._url, json=body, raise_for_status=True) as sent:
                completion = await sent.json()
            message = completion["choices"][0]["message"]
            turn.answer = message.get("content", "")
            turn.prompt_tokens = completion["usage"]["prompt_tokens"]
            self._history.append(message)
            for call in message.get("tool_calls", []):
                turn.calls.append(await self._run(call))
        return turn

    async def _run(self, call: Json) -> tuple[str, Json]:
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        result = (await self._mcp.call_tool(name, arguments)).structured_content
        self._history.append(
            {"role": "tool", "tool_call_id": call["id"], "content": result["message"]}
        )
        return name, result


@asynccontextmanager
async def running(home: Path, model_url: str) -> AsyncIterator[Host]:
    """A host that is wired to a gateway process and an MCP server process of its own."""
    config_path(home).write_text(f'[upstreams]\ndemo = "{model_url}"\n', encoding="utf-8")
    env = os.environ | {"CTXEDIT_HOME": str(home)}
    server = StdioServerParameters(command=_CTXEDIT[0], args=[*_CTXEDIT[1:], "mcp"], env=env)
    command = [*_CTXEDIT, "gateway", "--port", "0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, encoding="utf-8") as gateway:
        try:
            assert gateway.stdout is not None
            announcement = gateway.stdout.readline().split()
            if not announcement:
                raise CtxeditError("The gateway did not start. Its message is above.")
            async with Client(server) as mcp:
                functions = [
                    {"name": t.name, "description": t.description, "parameters": t.input_schema}
                    for t in (await mcp.list_tools()).tools
                ]
                tools = [{"type": "function", "function": function} for function in functions]
                yield Host(announcement[-1], mcp, tools)
        finally:
            gateway.terminate()
