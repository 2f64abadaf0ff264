"""The servers in the background: the gateway, and the HTTP MCP server for hosts that need it.

Run as a module, it is one of two small processes:

    start HOME   starts the gateway and exits (`start-mcp`: the MCP server). The server is then
                 nobody's child, and outlives a host that ends its whole process tree.
    keep HOME    what the user service runs. It starts a server whenever none is up, so it
                 never fights one that was started on demand for the port.

Not every machine has such a service. So `ctxedit mcp` on stdio keeps the same watch in a thread,
and each of the two servers watches the other. Every start of a host imports this, so anything slow
is imported where it is used.
"""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctxedit import __version__, config, mcp_token, textfile
from ctxedit.errors import CtxeditError
from ctxedit.setup.network import LOOPBACK
from ctxedit.setup.state import locked, python_command, state_folder

# `ctxedit run` sets it for a host that it has pointed at the gateway.
RUN_VARIABLE = "CTXEDIT_RUN"

# Windows' creation flags, which `subprocess` names only there.
NEW_PROCESS_GROUP = 0x0000_0200
BREAKAWAY_FROM_JOB = 0x0100_0000
NO_WINDOW = 0x0800_0000

_START_SECONDS = 30
_CHECK_SECONDS = 3
_RETRY_SECONDS = 30
_MOST_LOG_BYTES = 2**20

# After a downgrade the new server is as old as the last, and must not be replaced for ever.
_replaced_versions: set[tuple[str, str]] = set()


@dataclass(frozen=True)
class Daemon:
    """A kind of server that ctxedit keeps up."""

    # Its section in config.toml, and the stem of its log and pid files.
    name: str
    title: str
    # The arguments of `ctxedit` that run it.
    command: tuple[str, ...]
    # The role of this module that starts it.
    starter: str
    # What it calls itself in its health check.
    service: str
    port_in: Callable[[config.Config], int]
    # Whether some host depends on it.
    is_relied_on: Callable[[], bool]

    def file(self, suffix: str) -> Path:
        return state_folder() / f"{self.name}.{suffix}"


@dataclass(frozen=True)
class Running:
    """What a server that is up says about itself."""

    port: int
    pid: int
    version: str
    # A reply is on its way through it.
    busy: bool = False
    # The setting `listen` when it started.
    listen: tuple[str, ...] = ()


def keep_file() -> Path:
    """Exists while some host is set up live. Holds the network variables that setup saw."""
    return state_folder() / "setup" / "keep.json"


def keep_mcp_file() -> Path:
    """Exists while some host is set up with the HTTP MCP server."""
    return keep_file().with_name("keep-mcp")


GATEWAY = Daemon(
    name="gateway",
    title="gateway",
    command=("gateway",),
    starter="start",
    service="ctxedit",
    port_in=lambda settings: settings.port,
    is_relied_on=lambda: RUN_VARIABLE in os.environ or keep_file().exists(),
)
MCP = Daemon(
    name="mcp",
    title="HTTP MCP server",
    command=("mcp", "--http"),
    starter="start-mcp",
    service="ctxedit-mcp",
    port_in=lambda settings: settings.mcp_port,
    is_relied_on=lambda: keep_mcp_file().exists(),
)
_DAEMONS = (GATEWAY, MCP)


def role_command(role: str) -> list[str]:
    return python_command("ctxedit.setup.daemon", role, str(state_folder()))


def find(daemon: Daemon, port: int) -> Running | None:
    """This state folder's server of that kind, if that is what answers on the port."""
    # http.client, because it ignores proxy variables.
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=5)
    try:
        connection.request("GET", "/_ctxedit/health")
        health = json.loads(connection.getresponse().read(65536))
        if health["service"] == daemon.service and Path(health["home"]).samefile(state_folder()):
            busy, listen = bool(health.get("busy")), tuple(health.get("listen", ()))
            return Running(port, health["pid"], health["version"], busy, listen)
    except (OSError, http.client.HTTPException, ValueError, LookupError, TypeError):
        pass
    finally:
        connection.close()
    return None


def find_gateway(port: int) -> Running | None:
    return find(GATEWAY, port)


def ensure(daemon: Daemon) -> int:
    """Start a server unless this state folder has a current one up, and return its port."""
    if (running := find(daemon, port := _port(daemon))) and not _is_due(daemon, running):
        return port
    # One lock for both kinds, or each could end the other at the same moment.
    with locked("gateway"):
        if running := find(daemon, port := _port(daemon)):
            if not _is_due(daemon, running):
                return port
            _stop(daemon, running)
        elif _is_taken(port):
            port = _move_from(daemon, port)
        if cause := _try_to_start(daemon):
            raise CtxeditError(
                f"The {daemon.title} did not start: {cause}."
                f" Run `ctxedit {' '.join(daemon.command)}` to watch it try."
            )
    return port


def stop_all() -> Iterator[str]:
    """End the servers that ctxedit started, and say what became of each that was up."""
    for daemon in _DAEMONS:
        if running := find(daemon, _port(daemon)):
            if _is_ours(daemon, running):
                _stop(daemon, running)
                yield f"The {daemon.title} is stopped. Restart any host that is still open."
            else:
                yield f"You started the {daemon.title} yourself: end process {running.pid}."


def keep_in_background(daemons: Sequence[Daemon] = _DAEMONS) -> None:
    """Keep servers up whenever some host depends on them. Never raises, blocks or prints."""

    def watch() -> None:
        with suppress(Exception):
            while True:
                _keep(daemons, complain=lambda error: None)
                time.sleep(_CHECK_SECONDS)

    threading.Thread(target=watch, name="ctxedit-keep", daemon=True).start()


def detached(
    command: list[str], platform: str = sys.platform, **options: Any
) -> subprocess.Popen[bytes]:
    """Start a command with no input, no window, and no tie to the caller's terminal or job."""
    options["stdin"] = subprocess.DEVNULL
    if platform != "win32":
        return subprocess.Popen(command, start_new_session=True, **options)
    flags = NO_WINDOW | NEW_PROCESS_GROUP
    # A host may hold its children in a Job Object, and end them all when it closes. A job that
    # forbids leaving it denies access. The process then stays in, and is started again after it.
    with suppress(PermissionError):
        return subprocess.Popen(command, creationflags=flags | BREAKAWAY_FROM_JOB, **options)
    return subprocess.Popen(command, creationflags=flags, **options)


def _settings() -> config.Config:
    return config.load(config.config_path())


def _port(daemon: Daemon) -> int:
    return daemon.port_in(_settings())


def _is_due(daemon: Daemon, running: Running) -> bool:
    """Whether to replace a server that listens on other addresses than it now should, or one from
    before an upgrade, which cannot read a migrated store.

    One that the user started is theirs to end.
    """
    is_older = _release(running.version) < _release(__version__)
    is_older = is_older and (daemon.name, running.version) not in _replaced_versions
    if running.busy or not (is_older or running.listen != _settings().listen):
        return False
    return _is_ours(daemon, running)


def _is_ours(daemon: Daemon, running: Running) -> bool:
    with suppress(OSError):
        return daemon.file("pid").read_bytes() == b"%d" % running.pid
    return False


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _stop(daemon: Daemon, running: Running) -> None:
    """Returns once the port is free. The process may still be writing down its last requests."""
    _replaced_versions.add((daemon.name, running.version))
    with suppress(OSError):
        os.kill(running.pid, signal.SIGTERM)
    deadline = time.monotonic() + _START_SECONDS
    while _is_taken(running.port) and time.monotonic() < deadline:
        time.sleep(0.05)


def _try_to_start(daemon: Daemon) -> str:
    """Returns why it did not start, or nothing."""
    try:
        starter = detached(
            role_command(daemon.starter),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=_environment(),
        )
    except OSError as error:  # An upgrade takes the interpreter away for a moment.
        return f"cannot run {sys.executable} ({error.strerror})"
    said = starter.communicate()[1].decode("utf-8", "replace")
    return "" if starter.returncode == 0 else said.strip().rstrip(".") or "it was ended"


def _is_taken(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(5)
        return probe.connect_ex((LOOPBACK, port)) == 0


def _move_from(daemon: Daemon, port: int) -> int:
    """Pick a free port and save it, unless the user or a host counts on this one."""
    from ctxedit.setup.files import Files

    files, path = Files(), config.config_path()
    if daemon.is_relied_on() or files.get(path, daemon.name, "port"):
        raise CtxeditError(
            f"Another program is using port {port}. Stop it, or set another port under"
            f" [{daemon.name}] in {path} and run `ctxedit setup` again for each host."
        )
    with socket.create_server((LOOPBACK, 0)) as free:
        port = int(free.getsockname()[1])
    files.put(path, (daemon.name, "port"), port)
    files.commit()
    return port


def _environment() -> dict[str, str]:
    """A service or a desktop app has none of the shell's variables, so add those setup saw."""
    try:
        stored = dict(json.loads(textfile.decode(keep_file().read_bytes())))
    except (OSError, ValueError, TypeError):
        stored = {}
    environment = {**stored, **os.environ, "PYTHONIOENCODING": "utf-8"}
    # Hosts hold the state folder's token, whoever happens to start the server.
    environment.pop(mcp_token.VARIABLE, None)
    return environment


def _start(daemon: Daemon) -> None:
    port, log = _port(daemon), daemon.file("log")
    # Appended to, so that the last server's last words stay.
    with open(log, "ab", opener=textfile.privately) as output:
        earlier = output.tell()
        server = detached(
            python_command("ctxedit", *daemon.command, "--port", str(port)),
            stdout=output,
            stderr=output,
            cwd=state_folder(),
        )
    deadline = time.monotonic() + _START_SECONDS
    while not (found := find(daemon, port)):
        if server.poll() is not None:
            said = log.read_bytes()[earlier:].decode("utf-8", "replace")
            last_words = said.strip().rpartition("\n")[2]
            sys.exit(last_words or f"it exited with code {server.returncode}")
        if time.monotonic() > deadline:
            server.kill()
            sys.exit(f"no answer on port {port} in {_START_SECONDS} seconds")
        time.sleep(0.05)
    # Not the child's own id: on Windows, that is a launcher's.
    with suppress(OSError), open(daemon.file("pid"), "wb", opener=textfile.privately) as file:
        file.write(b"%d" % found.pid)


def _trim(log: Path) -> None:
    with suppress(OSError):
        if log.stat().st_size > _MOST_LOG_BYTES:
            newest = log.read_bytes()[-_MOST_LOG_BYTES // 4 :]
            log.write_bytes(newest.partition(b"\n")[2])


def _keep(daemons: Sequence[Daemon], complain: Callable[[CtxeditError], None]) -> None:
    """Returns once no host depends on any of them."""
    # A server that fails to start is left alone for a while. The other is still watched.
    retry_at = dict.fromkeys(daemons, 0.0)
    while needed := [daemon for daemon in daemons if daemon.is_relied_on()]:
        for daemon in needed:
            _trim(daemon.file("log"))
            try:
                if time.monotonic() >= retry_at[daemon]:
                    ensure(daemon)
            except CtxeditError as error:
                complain(error)
                retry_at[daemon] = time.monotonic() + _RETRY_SECONDS
        time.sleep(_CHECK_SECONDS)


if __name__ == "__main__":
    role, os.environ["CTXEDIT_HOME"] = sys.argv[1:]
    if role == "keep":
        _keep(_DAEMONS, complain=lambda error: print(error, file=sys.stderr))
    else:
        _start(next(daemon for daemon in _DAEMONS if daemon.starter == role))
