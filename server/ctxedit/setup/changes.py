"""What setup writes into a host's files: the kinds of change, and those that many hosts need."""

import json
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctxedit import hosts, skill
from ctxedit.setup import state
from ctxedit.setup.formats import Key
from ctxedit.store.database import FILE_NAME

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


def server_entry(subcommand: str = "mcp") -> dict[str, Any]:
    """How a host starts `ctxedit mcp`, or another subcommand. Hosts pass on neither the shell's
    PATH nor its variables, so both the program and the state folder are spelled out."""
    scripts = Path(sysconfig.get_path("scripts"))
    found = [str(path) for path in (scripts / "ctxedit", scripts / "ctxedit.exe") if path.is_file()]
    command, *args = found[:1] or state.python_command("ctxedit")
    home = str(state.state_folder())
    return {"command": command, "args": [*args, subcommand], "env": {"CTXEDIT_HOME": home}}


def server_in(path: Path, **more: str) -> Setting:
    """The MCP server's entry under `mcpServers`, with any keys that the host wants besides."""
    return Setting(path, ("mcpServers", SERVER), more | server_entry())


def skill_in(folder: Path) -> list[File]:
    """The skill, among those of the host that has this folder."""
    files = _copy_of(skill.folder(), folder / "skills" / "ctxedit")
    return [SkillFile(file.path, file.content) for file in files]


def adapter_in(folder: Path, host: str) -> list[File]:
    """A host's native adapter, wired to this copy of ctxedit."""
    bundled = Path(hosts.__file__).parent
    wiring = server_entry("bridge") | {"store": str(state.state_folder() / FILE_NAME)}
    return [
        *_copy_of(bundled / host / "adapter", folder),
        File(folder / "bridge.mjs", (bundled / "bridge.mjs").read_bytes()),
        File(folder / "wiring.json", json.dumps(wiring, indent=2).encode("ascii")),
    ]


def _copy_of(source: Path, target: Path) -> list[File]:
    """Every file of a bundled folder, to be installed in another."""
    paths = sorted(path for path in source.rglob("*") if path.is_file())
    return [File(target / path.relative_to(source), path.read_bytes()) for path in paths]
