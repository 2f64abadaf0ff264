"""The user service that keeps the gateway up from login on. None of it needs an administrator."""

import hashlib
import os
import plistlib
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ctxedit.errors import CtxeditError
from ctxedit.setup import daemon, network, state
from ctxedit.setup.files import Files
from ctxedit.setup.machine import Machine

_ON_DEMAND = "The gateway starts when a host starts ctxedit's tools, or with `ctxedit gateway`"
_RUN_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Run"
_UNIT = """\
[Unit]
Description=ctxedit gateway

[Service]
ExecStart={command}
Restart=on-failure
RestartSec=5
# Chats that are open still use the gateway when the service is taken away.
KillMode=process

[Install]
WantedBy=default.target
"""
_LAUNCHER = """\
# Written by `ctxedit setup`. It starts what keeps the gateway up, without a window.
from subprocess import DEVNULL, Popen

Popen({command!a}, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, creationflags={flags:#x})
"""


@dataclass(frozen=True)
class _Service:
    kind: str
    files: dict[Path, bytes]
    enable: list[list[str]]
    disable: list[str]
    check: list[str]
    # It can be registered without its files, as the Windows entry of an earlier release is.
    outlasts_files: bool = False


def paths(machine: Machine) -> list[Path]:
    return list(_service(machine).files)


def is_enabled(machine: Machine) -> bool:
    service = _service(machine)
    return _may_exist(service) and _succeeds(machine, service.check)


def enable(machine: Machine) -> str:
    """Install the service if this machine can have one, and say how the gateway will start."""
    if state.is_in_uv_cache():
        return f"{_ON_DEMAND}. A service cannot rely on a copy in uv's cache."
    if secret := network.with_password(machine.env):
        disable(machine)
        return (
            f"{_ON_DEMAND}. A service would need the password in {secret[0]}, which is not stored."
        )
    service = _service(machine)
    if _is_current(machine, service) or _install(machine, service):
        return f"The gateway starts at each login ({service.kind})."
    disable(machine)
    return f"{_ON_DEMAND}. A {service.kind} could not be set up here."


def disable(machine: Machine) -> None:
    service = _service(machine)
    if _may_exist(service):
        _succeeds(machine, service.disable)
    for path in service.files:
        with suppress(OSError):
            path.unlink()


def _may_exist(service: _Service) -> bool:
    return service.outlasts_files or all(path.exists() for path in service.files)


def _is_current(machine: Machine, service: _Service) -> bool:
    same = [path.is_file() and path.read_bytes() == text for path, text in service.files.items()]
    return all(same) and is_enabled(machine)


def _install(machine: Machine, service: _Service) -> bool:
    files = Files()
    try:
        disable(machine)
        for path, content in service.files.items():
            files.write(path, content)
        files.commit()
    except CtxeditError:
        return False
    return all(_succeeds(machine, command) for command in service.enable)


def _service(machine: Machine) -> _Service:
    name = "ctxedit"
    if machine.env.get("CTXEDIT_HOME"):
        name += "-" + hashlib.sha256(bytes(state.state_folder())).hexdigest()[:8]
    make = {"darwin": _launchd, "win32": _windows}.get(machine.platform, _systemd)
    return make(machine, name, daemon.role_command("keep"))


def _systemd(machine: Machine, name: str, command: list[str]) -> _Service:
    unit, systemctl = f"{name}.service", ["systemctl", "--user"]
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "%": "%%"})
    program, *arguments = (f'"{word.translate(escapes)}"' for word in command)
    line = " ".join([program, *(word.replace("$", "$$") for word in arguments)])
    path = machine.xdg_config() / "systemd" / "user" / unit
    return _Service(
        "systemd user service",
        {path: _UNIT.format(command=line).encode("utf-8")},
        enable=[[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", unit]],
        disable=[*systemctl, "disable", "--now", unit],
        check=[*systemctl, "is-active", "--quiet", unit],
    )


def _launchd(machine: Machine, name: str, command: list[str]) -> _Service:
    label, domain = f"local.{name}", f"gui/{os.getuid()}"
    path = machine.home / "Library" / "LaunchAgents" / f"{label}.plist"
    agent = {
        "Label": label,
        "ProgramArguments": command,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "AbandonProcessGroup": True,
    }
    return _Service(
        "launchd agent",
        {path: plistlib.dumps(agent)},
        enable=[["launchctl", "bootstrap", domain, str(path)]],
        disable=["launchctl", "bootout", f"{domain}/{label}"],
        check=["launchctl", "print", f"{domain}/{label}"],
    )


def _windows(machine: Machine, name: str, command: list[str]) -> _Service:
    # An environment's own pythonw.exe can be a launcher for the console Python, as uv's has been,
    # and then opens a window. So the base installation's runs a script that asks for none.
    base = Path(getattr(sys, "_base_executable", sys.executable))
    windowless = base.with_name("pythonw.exe")
    script = state.state_folder() / "setup" / "keep.pyw"
    start = [str(windowless if windowless.exists() else base), "-I", str(script)]
    flags = daemon.NO_WINDOW | daemon.NEW_PROCESS_GROUP
    line, value = subprocess.list2cmdline(start), [_RUN_KEY, "/v", name]
    return _Service(
        "Windows startup entry",
        {script: _LAUNCHER.format(command=command, flags=flags).encode("ascii")},
        # Started now too, so that something outside every host's Job Object keeps watch.
        enable=[["reg", "add", *value, "/t", "REG_SZ", "/d", line, "/f"], start],
        disable=["reg", "delete", *value, "/f"],
        check=["reg", "query", *value],
        outlasts_files=True,
    )


def _succeeds(machine: Machine, command: list[str]) -> bool:
    done = machine.ask(*command)
    return done is not None and done.returncode == 0
