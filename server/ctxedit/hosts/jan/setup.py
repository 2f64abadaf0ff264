"""Jan. It saves its settings whole while it runs, so the user enters ctxedit's.

Sources: web-app/src/containers/dialogs/AddEditMCPServer.tsx, and data-folder.mdx and
remote-models/custom-endpoint.mdx under docs/src/pages/docs/desktop, in janhq/jan.
"""

from pathlib import Path

from ctxedit import config
from ctxedit.hosts.jan import HOST
from ctxedit.setup import pasted
from ctxedit.setup.changes import SERVER, server_entry
from ctxedit.setup.host import Connection, HostSetup
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import Routes

# What Tauri sends on Windows. Elsewhere it is tauri://localhost, which needs no setting.
_ORIGIN = "http://tauri.localhost"


def _folder(machine: Machine) -> Path:
    return (machine.xdg_data() if machine.platform == "linux" else machine.app_data()) / "Jan"


def _connect(machine: Machine, routes: Routes) -> Connection:
    notes = ["Models that Jan runs itself have no base URL, and stay soft."]
    path = config.config_path()
    if machine.platform == "win32" and _ORIGIN not in config.load(path).allow_origins:
        notes.append(
            f'The gateway refuses Jan until you put allow_origins = ["{_ORIGIN}"] under [gateway]'
            f" in {machine.show(path)}."
        )
    return pasted.unseen("jan", *notes)


def _steps(machine: Machine, routes: Routes) -> list[str]:
    server = server_entry()
    variables = ", ".join(f"{name} = {value}" for name, value in server["env"].items())
    return [
        "In Settings > MCP Servers, add a server and switch it on:\n"
        f"  Server Name: {SERVER}\n"
        f"  Command: {server['command']}\n"
        f"  Arguments, one a field: {' '.join(server['args'])}\n"
        f"  Environment Variables: {variables}",
        pasted.addresses(routes, "the Base URL in Settings > Model Providers")
        + "\nIf a provider shows no Base URL, use Add Provider, and turn on Tools for its models.",
    ]


SETUP = HostSetup(HOST, _folder, connect=_connect, steps=_steps)
