"""Claude Desktop. Its chats are kept on Anthropic's servers, so it gets the tools alone."""

from pathlib import Path

from ctxedit.hosts.claude_desktop import HOST
from ctxedit.setup.changes import Change, server_in
from ctxedit.setup.host import Connection, HostSetup
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes

_CONFIG = "claude_desktop_config.json"


def _folder(machine: Machine) -> Path:
    usual = machine.app_data() / "Claude"
    if machine.platform != "win32":
        return usual
    # An MSIX install sees its package's copy of a file if there is one, or else the usual one.
    packages = machine.local_app_data() / "Packages"
    folders = [*sorted(packages.glob("Claude_*/LocalCache/Roaming/Claude")), usual]
    return next((folder for folder in folders if (folder / _CONFIG).exists()), folders[0])


def _install(machine: Machine) -> list[Change]:
    return [server_in(_folder(machine) / _CONFIG)]


def _connect(machine: Machine, routes: Routes) -> Connection:
    raise NotLive("a claude.ai chat has no base URL to set; only a new chat frees its context")


SETUP = HostSetup(HOST, _folder, _install, _connect)
