"""`ctxedit run`: one start of a host, wired to ctxedit, with none of its files changed."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from ctxedit.errors import CtxeditError
from ctxedit.setup import daemon, network, state
from ctxedit.setup.files import Files
from ctxedit.setup.host import HostSetup, Launch
from ctxedit.setup.machine import Machine
from ctxedit.setup.plan import before_setup
from ctxedit.setup.routes import NotLive, Routes


def prepare(host: HostSetup, machine: Machine, args: list[str]) -> Launch:
    """Bring the gateway up, and work out the host's arguments and variables."""
    assert host.launch is not None
    machine, _ = before_setup(host, machine)
    daemon.ensure(daemon.GATEWAY)
    with state.locked("setup"):
        routes, files = Routes(), Files()
        try:
            launch = host.launch(machine, routes, args)
        except NotLive as obstacle:
            launch = host.launch(machine, None, args)
            note = f"{host.title} is not going through the gateway: {obstacle}"
            return replace(launch, notes=[note, *launch.notes])
        routes.save(files)
        files.commit()
    env = {**network.loopback_exemption(machine.env), daemon.RUN_VARIABLE: "1", **launch.env}
    return replace(launch, env=env)


def find_program(host: HostSetup, machine: Machine, asked: str) -> str:
    if host.launch is None:
        cause = "needs no gateway" if host.adapter else "cannot be wired for a single run"
        raise CtxeditError(f"{host.title} {cause}. Use `ctxedit setup {host.name}`.")
    name = asked if os.sep in asked or "/" in asked else host.about.program
    if found := machine.which(name):
        return found
    raise CtxeditError(f"Cannot find `{name}`. Install {host.title}, or give its full path.")


def become(program: str, launch: Launch, machine: Machine) -> NoReturn:
    """Hand the terminal, the signals and the exit code over to the host."""
    command, env = [program, *launch.args], {**machine.env, **launch.env}
    try:
        if launch.afterwards is None and sys.platform != "win32":
            # Python ignores these two, and the host would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            os.execve(program, command, env)
        code = _supervise(command, env, launch.afterwards)
    except OSError as error:
        raise CtxeditError(f"Cannot run {program}: {error.strerror}. Reinstall it.") from None
    if code < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    sys.exit(code)


def _supervise(
    command: list[str], env: Mapping[str, str], afterwards: Callable[[], None] | None
) -> int:
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def forward(number: int, _frame: object) -> None:
        if child is None:
            early.append(number)
        elif not _typed_at_the_terminal(number):
            child.send_signal(number)

    # Before the host starts, so that no signal can end ctxedit and leave the host behind.
    for name in ("SIGINT", "SIGQUIT", "SIGBREAK", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), forward)
    child = subprocess.Popen(command, env=env)
    for number in early:
        forward(number, None)
    child.wait()
    if afterwards:
        afterwards()
    return child.returncode


def _typed_at_the_terminal(number: int) -> bool:
    """The terminal sends Ctrl+C to the host as well, and a second one would make it quit."""
    if sys.platform == "win32":
        return number != signal.SIGTERM
    for stream in (0, 1, 2):
        with suppress(OSError):
            in_front = os.tcgetpgrp(stream) == os.getpgrp()
            return in_front and number in (signal.SIGINT, signal.SIGQUIT)
    return False
