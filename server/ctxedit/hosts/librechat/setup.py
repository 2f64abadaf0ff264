"""LibreChat. Its librechat.yaml is wherever it was deployed, and it usually runs in Docker.

Source: librechat.example.yaml in danny-avila/LibreChat.
"""

import json
from urllib.parse import urlsplit

from ctxedit.hosts.librechat import HOST
from ctxedit.setup import pasted
from ctxedit.setup.changes import SERVER
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import Routes

# It refuses a private address that is not listed, and may take a 401 for a call to use OAuth.
_SERVER = """\
mcpSettings:
  allowedAddresses:
    - "{address}"
mcpServers:
  {name}:
    type: streamable-http
    url: {url}
    requiresOAuth: false
    serverInstructions: true
    headers:
      Authorization: {authorization}"""


def _steps(machine: Machine, routes: Routes) -> list[str]:
    server = _SERVER.format(
        address=urlsplit(routes.mcp).netloc,
        name=SERVER,
        url=routes.mcp,
        authorization=json.dumps(f"Bearer {pasted.token()}"),
    )
    return [
        "Merge this into librechat.yaml. If that has mcpSettings.allowedDomains, list the address"
        f" there too.\n\n{server}",
        pasted.addresses(routes, "each baseURL under endpoints.custom in that file"),
        "For its built-in OpenAI endpoint, put this in its .env:\n\n"
        f"OPENAI_REVERSE_PROXY={routes.gateway}/openai/v1",
        pasted.in_docker(machine),
        f"Restart LibreChat, and choose {SERVER} among a chat's MCP servers.",
    ]


SETUP = pasted.web_app(HOST, _steps)
