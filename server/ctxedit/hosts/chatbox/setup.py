"""Chatbox. It saves its settings whole while it runs, so the user imports ctxedit's.

Sources: src/main/deeplinks.ts, src/renderer/components/settings/mcp/utils.ts and
src/shared/utils/llm_utils.ts in chatboxai/chatbox.
"""

import json
from pathlib import Path

from ctxedit.hosts.chatbox import HOST
from ctxedit.setup import pasted
from ctxedit.setup.changes import SERVER, server_entry
from ctxedit.setup.host import Connection, HostSetup
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import Routes


def _folder(machine: Machine) -> Path:
    return machine.app_data() / "xyz.chatboxapp.app"


def _connect(machine: Machine, routes: Routes) -> Connection:
    return pasted.unseen("chatbox", "Chatbox AI and Azure have no API Host that can lead here.")


def _steps(machine: Machine, routes: Routes) -> list[str]:
    return [
        "Copy this JSON. In Settings > MCP, choose Add Server > Import from JSON in clipboard,\n"
        "and switch the server on.\n\n" + json.dumps({"mcpServers": {SERVER: server_entry()}}),
        pasted.addresses(routes, "the API Host in Settings > Model Provider")
        + "\nClaude's API Host must end in /v1.",
    ]


SETUP = HostSetup(HOST, _folder, connect=_connect, steps=_steps)
