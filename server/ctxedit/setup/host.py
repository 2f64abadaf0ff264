"""The words in which a host's `setup.py` describes it."""

import sysconfig
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ctxedit.hosts.host import Host
from ctxedit.setup import network, state
from ctxedit.setup.formats import Key
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes
from ctxedit.skill import folder as skill_folder

SERVER = "ctxedit"


@dataclass(frozen=True)
class Setting:
    """One value in a config file.

    A dict is ctxedit's own entry. Setup keeps the keys that others add to it, and undo takes it
    out whole, since half an entry can stop a host from starting.
    """

    path: Path
    key: Key
    value: Any


class WholeValue(Setting):
    """A dict at a key that is not ctxedit's own. Once the user has changed it, it is theirs."""


class Item(Setting):
    """One item of a list in a config file. The user's own items stay."""


@dataclass(frozen=True)
class File:
    """A whole file of ctxedit's, such as a skill or an extension."""

    path: Path
    content: bytes


class SkillFile(File):
    """A file of the skill. ctxedit works the same with an older one, or with none."""


Change = Setting | File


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
    install: Callable[[Machine], list[Change]]
    # Raises NotLive if it cannot, or should not, be pointed at the gateway.
    # None: it is only ever set up with its adapter.
    connect: Callable[[Machine, Routes], Connection] | None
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


def mcp_server() -> dict[str, Any]:
    """The entry that starts `ctxedit mcp`. Hosts give servers neither the shell's PATH nor its
    variables, so both the program and the state folder are spelled out."""
    scripts = Path(sysconfig.get_path("scripts"))
    found = [str(path) for path in (scripts / "ctxedit", scripts / "ctxedit.exe") if path.is_file()]
    command, *args = found[:1] or state.python_command("ctxedit")
    home = str(state.state_folder())
    return {"command": command, "args": [*args, "mcp"], "env": {"CTXEDIT_HOME": home}}


def require_same_network(machine: Machine, settings: Mapping[str, object]) -> None:
    """The gateway makes the connection, so it needs the host's proxy and certificates."""
    if names := network.only_in(settings, machine.env):
        raise NotLive(
            f"{names[0]} is set only in its own settings, where the gateway cannot see it",
            f"export {names[0]} in your shell too, and try again",
        )


def copy_of(source: Path, target: Path) -> list[File]:
    """Every file of a bundled folder, to be installed in another."""
    paths = sorted(path for path in source.rglob("*") if path.is_file())
    return [File(target / path.relative_to(source), path.read_bytes()) for path in paths]


def skill_in(skills: Path) -> list[File]:
    return [SkillFile(f.path, f.content) for f in copy_of(skill_folder(), skills / "ctxedit")]
