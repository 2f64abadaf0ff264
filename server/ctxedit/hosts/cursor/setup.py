"""Cursor. Source: the mcp and skills pages of cursor.com/docs."""

from ctxedit.hosts.cursor import HOST
from ctxedit.setup.changes import Change, server_in, skill_in
from ctxedit.setup.host import Connection, HostSetup
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes


def _install(machine: Machine) -> list[Change]:
    folder = HOST.folder(machine)
    return [server_in(folder / "mcp.json", type="stdio"), *skill_in(folder)]


def _connect(machine: Machine, routes: Routes) -> Connection:
    raise NotLive("Cursor's own servers call the model, and they cannot reach this computer")


SETUP = HostSetup(HOST, HOST.folder, _install, _connect)
