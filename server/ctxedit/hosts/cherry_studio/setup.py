"""Cherry Studio. Its settings are in its database, so the user pastes them.

Source: src/main/services/protocol/handlers/mcpInstall.ts in CherryHQ/cherry-studio.
"""

import base64
import json
from pathlib import Path
from urllib.parse import quote

from ctxedit.hosts.cherry_studio import HOST, CherryError, places
from ctxedit.hosts.cherry_studio.database import check
from ctxedit.setup import pasted
from ctxedit.setup.changes import SERVER, server_entry
from ctxedit.setup.host import Connection, HostSetup, Standing
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes


def _folder(machine: Machine) -> Path:
    return machine.app_data() / places.FOLDER


def _connect(machine: Machine, routes: Routes) -> Connection:
    return Connection(
        obstacle=NotLive(
            "only a provider whose API Host you set to the gateway is live, and no file shows that",
            "follow the steps that `ctxedit setup cherry-studio` prints",
        )
    )


def _native(machine: Machine) -> Standing | None:
    go_live = "to go live, follow the steps that `ctxedit setup cherry-studio` prints"
    try:
        databases = places.databases(_folder(machine), machine.home, machine.env)
        for database in databases:
            check(database)
    except CherryError as error:
        return Standing("soft", str(error), go_live)
    if not databases:
        return None
    return Standing(
        "native",
        "with the MCP server switched on, a clear writes the app's own divider to"
        f" {machine.show(databases[0])}; exclude and edit are soft",
        go_live,
    )


def _steps(machine: Machine, routes: Routes) -> list[str]:
    servers = json.dumps({"mcpServers": {SERVER: {"name": SERVER, **server_entry()}}})
    link = quote(base64.b64encode(servers.encode("ascii")), safe="")
    return [
        "Open this link, then switch the server on in Settings > MCP and for your assistant:\n"
        f"  cherrystudio://mcp/install?servers={link}\n"
        f"Or import this JSON there:\n  {servers}",
        pasted.addresses(routes, "the API Host in Settings > Model Provider"),
    ]


SETUP = HostSetup(HOST, _folder, connect=_connect, steps=_steps, native=_native)
