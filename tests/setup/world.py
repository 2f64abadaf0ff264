"""A scratch computer: its own home, state folder, port and PATH."""

import json
import os
import signal
import socket
import stat
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle
from pathlib import Path

from click.testing import CliRunner

from ctxedit import __version__, config
from ctxedit.cli import main
from ctxedit.setup import daemon
from ctxedit.setup.files import Files
from ctxedit.setup.machine import Machine

CTXEDIT = str(Path(sys.executable).with_name("ctxedit"))
SECRET = "sk-secret-0123456789"
# Below the ports that the system hands out, and apart for each worker: one stays free until used.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = cycle(range(20_000 + _WORKER, 32_000, 64))


def free_port():
    while True:
        port = next(_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def fake_program(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
    (folder / name).chmod(0o755)


def snapshot(folder):
    """Everything that undo must give back: names, links, modes and bytes."""
    return {
        str(path.relative_to(folder)): (
            path.is_symlink(),
            stat.S_IMODE(path.lstat().st_mode),
            path.read_bytes() if path.is_file() else None,
        )
        for path in folder.rglob("*")
    }


def stop_gateway(port):
    stop(daemon.GATEWAY, port)


def stop(kind, port):
    if running := daemon.find(kind, port):
        with socket.create_connection(("127.0.0.1", port)) as watch:
            os.kill(running.pid, signal.SIGKILL)
            with suppress(ConnectionError):
                watch.recv(1)


@contextmanager
def answering(port, health):
    """Something on the port that gives this answer to every GET."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(health).encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield
        finally:
            server.shutdown()
            thread.join()


class World:
    def __init__(self, root):
        self.root = root
        self.home, self.state, self.bin = root / "home", root / "state", root / "bin"
        self.project = root / "project"
        for folder in (self.home, self.state, self.project / ".git"):
            folder.mkdir(parents=True)
        self.mcp_port = free_port()
        self.use_port(free_port())
        self._calls = root / "calls"
        for name in ("systemctl", "launchctl", "reg"):
            fake_program(self.bin, name, f'printf "%s\\n" "{name} $*" >> "{self._calls}"')
        self.env = {"HOME": str(self.home), "CTXEDIT_HOME": str(self.state), "PATH": str(self.bin)}

    def use_port(self, port):
        self.port, self.gateway = port, f"http://127.0.0.1:{port}"
        self.configure()

    def configure(self, more=""):
        """`more` goes under [gateway]."""
        text = f"[mcp]\nport = {self.mcp_port}\n[gateway]\nport = {self.port}\n{more}"
        (self.state / "config.toml").write_text(text, encoding="utf-8")

    def pretend_mcp(self):
        health = {"service": "ctxedit-mcp", "version": __version__, "home": str(self.state)}
        return answering(self.mcp_port, health | {"pid": 0})

    def pretend_gateway(self, version=__version__):
        health = {"service": "ctxedit", "version": version, "home": str(self.state), "pid": 0}
        return answering(self.port, health)

    def machine(self, platform="linux", **env):
        return Machine(os.environ | env, self.home, self.project, platform, self.root)

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2) + "\n"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def get(self, name, *key):
        return Files().get(self.home / name, *key)

    def ctxedit(self, *args, status=0, **env):
        result = CliRunner().invoke(main, args, env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert SECRET not in result.output
        return result.output

    def leads_to(self, route):
        """Where the gateway would send a request for this URL."""
        assert route.startswith(f"{self.gateway}/")
        name, slash, rest = route.removeprefix(f"{self.gateway}/").partition("/")
        return config.load(self.state / "config.toml").upstreams[name] + slash + rest

    @property
    def calls(self):
        return self._calls.read_text(encoding="utf-8").splitlines() if self._calls.exists() else []
