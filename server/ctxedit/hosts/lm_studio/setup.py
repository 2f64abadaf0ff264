"""LM Studio. Source: findLMStudioHome.ts in lmstudio-ai/lmstudio-js."""

from pathlib import Path

from ctxedit.hosts.lm_studio import HOST
from ctxedit.setup.changes import Change, server_in
from ctxedit.setup.host import Connection, HostSetup
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes


def _folder(machine: Machine) -> Path:
    pointer = machine.files.read(machine.home / ".lmstudio-home-pointer") or b""
    older = machine.home / ".cache" / "lm-studio"
    usual = older if older.exists() else machine.home / ".lmstudio"
    named = pointer.decode("utf-8-sig", "replace").strip()
    return machine.folder("LMSTUDIO_HOME", Path(named) if named else usual)


def _install(machine: Machine) -> list[Change]:
    return [server_in(_folder(machine) / "mcp.json")]


def _connect(machine: Machine, routes: Routes) -> Connection:
    raise NotLive(
        "its own chat window reaches the model without a base URL",
        f"run `ctxedit gateway`, and chat from another app through {routes.gateway}/lmstudio/v1",
    )


SETUP = HostSetup(HOST, _folder, _install, _connect)
