"""Cursor. Source: the mcp and skills pages of cursor.com/docs."""

from ctxedit.hosts.cursor import HOST
from ctxedit.setup.host import SERVER, Change, Connection, HostSetup, Setting, mcp_server, skill_in
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes


def _install(machine: Machine) -> list[Change]:
    entry = {"type": "stdio", **mcp_server()}
    server = Setting(HOST.folder(machine) / "mcp.json", ("mcpServers", SERVER), entry)
    return [server, *skill_in(HOST.folder(machine) / "skills")]


def _connect(machine: Machine, routes: Routes) -> Connection:
    raise NotLive("Cursor's own servers call the model, and they cannot reach this computer")


SETUP = HostSetup(HOST, HOST.folder, _install, _connect)
