"""`HostSetup`, which a host's `setup.py` fills in, and what its functions return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ctxedit.hosts.host import Host
from ctxedit.setup import network
from ctxedit.setup.changes import Change, Setting
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes


@dataclass(frozen=True)
class Standing:
    """The effect that an edit has in a host, why, and what would improve it."""

    effect: Literal["live", "native", "soft"]
    reason: str
    fix: str = ""


@dataclass(frozen=True)
class Connection:
    """How a host comes to talk through the gateway."""

    settings: Sequence[Setting] = ()
    # What going live costs, and what it leaves out.
    notes: Sequence[str] = ()
    # Why the settings are not enough, in this shell or folder.
    obstacle: NotLive | None = None
    # Routes that the host already takes from this shell's variables.
    in_shell: Sequence[str] = ()


@dataclass(frozen=True)
class Launch:
    """How to start a host for one run."""

    args: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    afterwards: Callable[[], None] | None = None


@dataclass(frozen=True)
class HostSetup:
    """How to connect one host. It only describes, so it serves setup, the dry run and doctor."""

    about: Host
    # Where its user-level settings are.
    folder: Callable[[Machine], Path]
    # The MCP server's entry, the skill, and any other file to install.
    install: Callable[[Machine], list[Change]] = lambda machine: []
    # Raises NotLive if it cannot, or should not, be pointed at the gateway.
    # None: it is only ever set up with its adapter.
    connect: Callable[[Machine, Routes], Connection] | None = None
    # How `run` starts it. With no routes, the host gets the tools alone.
    launch: Callable[[Machine, Routes | None, list[str]], Launch] | None = None
    # What the user must paste into the app. What follows an empty line is printed flush left.
    steps: Callable[[Machine, Routes], list[str]] | None = None
    # Its standing by a mechanism of its own, which counts when it is not live. Must not write.
    native: Callable[[Machine], Standing | None] | None = None
    # Its native adapter, which takes the place of both `install` and `connect`.
    adapter: Callable[[Machine], list[Change]] | None = None
    # The flags of `ctxedit setup` that it takes. It finds them in `Machine.options`.
    options: tuple[str, ...] = ()
    # A first setup installs the adapter, unless the user asks for the gateway.
    prefers_adapter: bool = False
    # It takes the tools from the HTTP MCP server, which then has to be kept up.
    http: bool = False
    # For a host that takes up a new base URL while it runs: whether the session that started this
    # MCP server is sure to.
    follows: Callable[[Machine], bool] | None = None
    # What going live costs, in one short line, if a dialog has no room for the connection's notes.
    cost: str = ""

    @property
    def name(self) -> str:
        return self.about.name

    @property
    def title(self) -> str:
        return self.about.title


def require_same_network(machine: Machine, settings: Mapping[str, object]) -> None:
    """The gateway makes the connection, so it needs the host's proxy and certificates."""
    if names := network.only_in(settings, machine.env):
        raise NotLive(
            f"{names[0]} is set only in its own settings, where the gateway cannot see it",
            f"export {names[0]} in your shell too, and try again",
        )
