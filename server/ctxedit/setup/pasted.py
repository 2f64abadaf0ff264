"""For apps whose settings ctxedit cannot safely write, so that the user pastes them."""

import os
from collections.abc import Callable
from pathlib import Path

from ctxedit import config, mcp_token
from ctxedit.hosts.host import Host
from ctxedit.setup import state
from ctxedit.setup.host import Connection, HostSetup
from ctxedit.setup.machine import Machine
from ctxedit.setup.network import LOOPBACK
from ctxedit.setup.routes import NotLive, Routes

DOCKER_HOST = "host.docker.internal"


def web_app(about: Host, steps: Callable[[Machine, Routes], list[str]]) -> HostSetup:
    """A server that may be installed anywhere, and so has no folder. It takes MCP over HTTP."""
    return HostSetup(
        about,
        folder=lambda machine: Path(os.devnull),
        connect=lambda machine, routes: unseen(about.name),
        steps=steps,
        http=True,
    )


def unseen(name: str, *notes: str) -> Connection:
    """The connection of an app whose base URL ctxedit can neither set nor read."""
    return Connection(
        notes=notes,
        obstacle=NotLive(
            "it is live once its base URL is the gateway's, and ctxedit cannot read that setting",
            f"follow the steps that `ctxedit setup {name}` prints; then send `ctx context` in a"
            " chat, which only a live one answers with its size",
        ),
    )


def addresses(routes: Routes, where: str) -> str:
    """The step that points an app's providers at the gateway."""
    lines = [f"  {url} -> {routes.gateway}/{name}" for name, url in routes.upstreams.items()]
    return "\n".join(
        [
            f"To go live, change the start of {where}:",
            *lines,
            "For another provider, first add it under [upstreams] in ctxedit's config.toml.",
        ]
    )


def token() -> str:
    """The HTTP MCP server's token. Before the first real setup there is none to show."""
    return mcp_token.existing(state.state_folder()) or "TOKEN"


def in_docker(machine: Machine) -> str:
    """The step for an app in a container. It opens ctxedit further, so the user takes it."""
    words = f"Only if it runs in Docker: write {DOCKER_HOST} for {LOOPBACK} in the steps above"
    settings = f'allow_hosts = ["{DOCKER_HOST}"]'
    if machine.platform == "linux":
        words += f",\nstart the container with --add-host={DOCKER_HOST}:host-gateway"
        settings += '\nlisten = ["172.17.0.1"]  # `ip -4 address show docker0` gives it'
    return (
        f"{words},\nand put this under [gateway] in {machine.show(config.config_path())}."
        f"\nEvery container can then use the gateway.\n\n{settings}"
    )
