"""VS Code's chat, in the default profile. Only models added as a Custom Endpoint have a URL.

Sources: src/vs/platform/environment/node/userDataPath.ts in microsoft/vscode, and
docs/agent-customization/language-models.md in microsoft/vscode-docs.
"""

from pathlib import Path
from typing import Any

from ctxedit.hosts.vscode import HOST
from ctxedit.setup.changes import SERVER, Change, Setting, server_entry, skill_in
from ctxedit.setup.host import Connection, HostSetup
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes


def _folder(machine: Machine) -> Path:
    if machine.env.get("VSCODE_PORTABLE"):
        return machine.folder("VSCODE_PORTABLE", machine.home) / "user-data" / "User"
    apps = machine.folder("VSCODE_APPDATA", machine.app_data())
    editions = [apps / "Code" / "User", apps / "Code - Insiders" / "User"]
    return next((folder for folder in editions if folder.is_dir()), editions[0])


def _install(machine: Machine) -> list[Change]:
    entry = {"type": "stdio", **server_entry()}
    server = Setting(_folder(machine) / "mcp.json", ("servers", SERVER), entry)
    return [server, *skill_in(machine.home / ".copilot")]


def _connect(machine: Machine, routes: Routes) -> Connection:
    path = _folder(machine) / "chatLanguageModels.json"
    settings = []
    for group in _having(machine.files.get(path), "name", "vendor"):
        if group["vendor"] not in ("customendpoint", "customoai"):
            continue
        if group.get("url"):
            settings.append(Setting(path, (group["name"], "url"), routes.to(group["url"])))
        for model in _having(group.get("models"), "id", "url"):
            key = (group["name"], "models", model["id"], "url")
            settings.append(Setting(path, key, routes.to(model["url"])))
    if not settings:
        raise NotLive(
            "Copilot's own models have no base URL to set",
            'add a model with "Chat: Manage Language Models" > Add Models > Custom Endpoint, '
            "then run ctxedit setup vscode",
        )
    return Connection(settings, ["Only your Custom Endpoint models are live, not Copilot's own."])


def _having(items: Any, *keys: str) -> list[dict[str, Any]]:
    return [
        item
        for item in (items if isinstance(items, list) else [])
        if isinstance(item, dict) and all(isinstance(item.get(key), str) for key in keys)
    ]


SETUP = HostSetup(HOST, _folder, _install, _connect)
