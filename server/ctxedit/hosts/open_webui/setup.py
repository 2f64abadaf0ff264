"""Open WebUI. It takes MCP over HTTP only, and keeps its settings in its database.

Sources: backend/open_webui/config.py and routers/configs.py in open-webui/open-webui.
"""

import json

from ctxedit.hosts.open_webui import HOST
from ctxedit.setup import pasted
from ctxedit.setup.changes import SERVER
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import Routes


def _steps(machine: Machine, routes: Routes) -> list[str]:
    token = pasted.token()
    connection = {
        "type": "mcp",
        "url": routes.mcp,
        "path": "",
        "auth_type": "bearer",
        "key": token,
        "config": {"enable": True},
        "info": {"id": SERVER, "name": SERVER},
    }
    return [
        "In Settings > Admin > Integrations, add a connection under External Tool Servers:\n"
        "  Type: MCP Streamable HTTP (click OpenAPI to change it)\n"
        f"  Name and Connection ID: {SERVER}\n"
        f"  URL: {routes.mcp}\n"
        f"  Auth: Bearer, with the key {token}\n"
        "Or, before Open WebUI's very first start, set this variable:\n\n"
        f"TOOL_SERVER_CONNECTIONS='{json.dumps([connection])}'",
        pasted.addresses(routes, "each URL in Settings > Admin > Connections"),
        f"In a chat, switch {SERVER} on under Integrations > Tools.",
        pasted.in_docker(machine),
    ]


SETUP = pasted.web_app(HOST, _steps)
