"""Claude Code. The `env` block of a settings file wins over the shell.

Sources: the settings, env-vars, mcp and server-managed-settings pages of code.claude.com/docs.
"""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from ctxedit.hosts.claude_code import HOST
from ctxedit.setup import network, state
from ctxedit.setup.args import flags, options
from ctxedit.setup.changes import (
    SERVER,
    Change,
    Item,
    Setting,
    WholeValue,
    server_entry,
    server_in,
    skill_in,
)
from ctxedit.setup.files import Files, value_in
from ctxedit.setup.host import Connection, HostSetup, Launch, require_same_network
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes, managed_url

_BASE_URL = "ANTHROPIC_BASE_URL"
_DEFAULT = "https://api.anthropic.com"
_CLOUDS = [
    f"CLAUDE_CODE_USE_{n}"
    for n in ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
]
# On by default, but off behind any base URL.
_RESTORED = {"ENABLE_TOOL_SEARCH": "true", "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1"}
_COSTS = [
    "Behind a base URL, Claude Code turns Remote Control off. No setting puts it back.",
    "For a 1M context window, pick the model's [1m] entry in /model.",
]
_COST = "Adds two hooks. Remote Control stops. A 1M window needs a [1m] model."
# Each may keep a session from the user's settings.
_OWN_SETTINGS = re.compile(r"\s--(?:settings|setting-sources|managed-settings|bare|safe-mode)\b")
_MANAGED = {
    "darwin": "Library/Application Support/ClaudeCode",
    "win32": "Program Files/ClaudeCode",
}


def _state_file(machine: Machine) -> Path:
    older = HOST.folder(machine) / ".config.json"
    current = machine.folder(HOST.folder_variable, machine.home) / ".claude.json"
    return older if older.exists() else current


def _install(machine: Machine) -> list[Change]:
    server = server_in(_state_file(machine), type="stdio")
    changes: list[Change] = [server, *skill_in(HOST.folder(machine))]
    path = HOST.folder(machine) / "settings.json"
    if machine.options.get("allow-tools"):
        changes.append(Item(path, ("permissions", "allow"), f"mcp__{SERVER}"))
    if machine.options.get("status-line") and not _why_no_status_line(machine):
        line = {"type": "command", "command": _shell_command("status")}
        changes.append(WholeValue(path, ("statusLine",), line))
    return changes


def _why_no_status_line(machine: Machine) -> str:
    if machine.files.get(HOST.folder(machine) / "settings.json", "statusLine"):
        return "Your status line stays. Its script can pass its input on to `ctxedit status`."
    is_posix = machine.platform != "win32"
    return "" if is_posix else "On Windows, set statusLine to `ctxedit status` by hand."


def _connect(machine: Machine, routes: Routes) -> Connection:
    path = HOST.folder(machine) / "settings.json"
    variables = _variables(machine, routes, machine.files.table(path, "env"))
    obstacle = None
    for project in _project_files(machine):
        own = machine.files.get(project, "env", _BASE_URL)
        if own and not routes.is_route(own):
            reason = f"{machine.show(project)} sets another base URL for this folder"
            obstacle = NotLive(reason, "ctxedit run -- claude")
    settings = [Setting(path, ("env", name), value) for name, value in variables.items()]
    # They need a POSIX shell, and a program that stays where it is.
    if machine.platform != "win32" and not state.is_in_uv_cache():
        settings += _hooks(machine, path)
    notes = [*_COSTS] if _is_direct(routes, variables) else []
    if machine.options.get("status-line"):
        notes += filter(None, [_why_no_status_line(machine)])
    return Connection(settings, notes, obstacle)


def _hooks(machine: Machine, path: Path) -> list[Item]:
    """What follows `||` needs only the shell, so it outlives ctxedit."""
    gone = (
        "ctxedit cannot be run, and Claude Code cannot connect without its gateway. If you"
        " uninstalled it, install it again and run `ctxedit uninstall` first. Or take"
        f" env.ANTHROPIC_BASE_URL and the ctxedit hooks out of {machine.show(path)}, and restart."
    )
    run = _shell_command("hook")
    say = shlex.join(["printf", "%s", json.dumps({"systemMessage": gone})])
    hooks = {
        "UserPromptSubmit": {"hooks": [{"type": "command", "command": f"{run} || {say}"}]},
        "PreCompact": {"matcher": "auto", "hooks": [{"type": "command", "command": f"{run} || :"}]},
    }
    return [Item(path, ("hooks", event), hook) for event, hook in hooks.items()]


def _shell_command(subcommand: str) -> str:
    entry = server_entry(subcommand)
    variables = [f"{name}={shlex.quote(value)}" for name, value in entry["env"].items()]
    return " ".join([*variables, shlex.join([entry["command"], *entry["args"]])])


def _follows(machine: Machine) -> bool:
    """A running session reads its settings again when they change, and they win over the shell."""
    env, files = machine.env, [HOST.folder(machine) / "settings.json", *_project_files(machine)]
    if (
        env.get("CLAUDE_CODE_ENTRYPOINT") not in ("cli", "sdk-cli")
        or env.get("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST")
        # Such a hook can hold the change up, or block it.
        or any(machine.files.get(path, "hooks", "ConfigChange") for path in files)
    ):
        return False
    # A launcher such as uvx may stand between it and this server.
    process = str(os.getppid())
    for _level in range(3):
        shown = machine.ask("ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", process)
        process, _, line = os.fsdecode(shown.stdout if shown else b"").strip().partition(" ")
        if any(Path(word).stem == HOST.program for word in line.split()[:2]):
            return not _OWN_SETTINGS.search(line)
    return False


def _launch(machine: Machine, routes: Routes | None, args: list[str]) -> Launch:
    # With `=`, the option does not swallow a prompt that follows it.
    tools = f"--mcp-config={json.dumps({'mcpServers': {SERVER: server_entry()}})}"
    if routes is None:
        return Launch([tools, *args])
    layers = _layers(machine, args)
    chosen = _merged_env(machine.files, layers)
    given = next(reversed(options(args, "--settings")), None)
    if given and not given.value.lstrip().startswith("{"):
        # Only the last --settings counts, and the user's file may hold keys, so it is not copied.
        on_disk = _merged_env(Files(), [*layers, machine.cwd / given.value])
        if (in_force := on_disk.get(_BASE_URL)) and not routes.is_route(in_force):
            raise NotLive(
                "a settings file names a base URL, and --settings is in use",
                f"set {_BASE_URL} in the shell instead",
            )
        return Launch([tools, *args], _variables(machine, routes, on_disk))

    inline = value_in(Path("--settings"), given.value.encode("utf-8"), ()) if given else {}
    own = inline["env"] if isinstance(inline.get("env"), dict) else {}
    variables = _variables(machine, routes, chosen | own)
    rest = [*args[: given.start], *args[given.end :]] if given else args
    settings = json.dumps({**inline, "env": own | variables})
    return Launch([tools, f"--settings={settings}", *rest], variables)


def _variables(machine: Machine, routes: Routes, chosen: dict[str, Any]) -> dict[str, str]:
    """What to set, given the `env` block of the user's settings."""
    managed = _managed_env(machine)
    env = {name: str(value) for name, value in {**machine.env, **chosen, **managed}.items()}
    for cloud in _CLOUDS:
        if env.get(cloud, "").lower() in ("1", "true", "yes", "on"):
            raise NotLive(f"{cloud} sends it to a cloud provider's own API")
    if managed.get(_BASE_URL):
        raise managed_url()
    if env.get("CLAUDE_CODE_CLIENT_CERT"):
        raise NotLive("it signs in with a client certificate, which a gateway cannot pass on")
    require_same_network(machine, chosen | managed)
    own = chosen[_BASE_URL] if _BASE_URL in chosen else machine.base_url(_BASE_URL)
    variables = {_BASE_URL: routes.to(own, _DEFAULT)}
    if _is_direct(routes, variables):
        if machine.files.table(HOST.folder(machine) / "remote-settings.json"):
            raise NotLive("a base URL would switch off your organisation's server-managed settings")
        unset = (name for name in _RESTORED if name not in chosen)
        variables |= {name: env.get(name) or _RESTORED[name] for name in unset}
    return variables | network.loopback_exemption(env)


def _is_direct(routes: Routes, variables: dict[str, str]) -> bool:
    """Behind a proxy of the user's own, those features were off already and may not work."""
    return routes.upstream_of(variables[_BASE_URL]) == "anthropic"


def _layers(machine: Machine, args: list[str]) -> list[Path]:
    """The settings files that this start reads, weakest first."""
    user, project = HOST.folder(machine) / "settings.json", _project_files(machine)
    layers = dict(zip(("user", "project", "local"), (user, *project), strict=False))
    for given in options(args, "--setting-sources")[-1:]:
        layers = {name: path for name, path in layers.items() if name in given.value.split(",")}
    if not _is_trusted(machine, args):
        # A stranger's repository must not get its base URL in ahead of the trust dialog.
        if _BASE_URL in _merged_env(machine.files, project):
            raise NotLive("this folder sets a base URL and is not trusted yet", "start it again")
        return [path for path in layers.values() if path == user]
    return list(layers.values())


def _project_files(machine: Machine) -> list[Path]:
    folder = machine.folder("CLAUDE_PROJECT_DIR", machine.cwd) / ".claude"
    paths = [folder / "settings.json", folder / "settings.local.json"]
    return [] if folder == HOST.folder(machine) else paths


def _is_trusted(machine: Machine, args: list[str]) -> bool:
    projects = machine.files.table(_state_file(machine), "projects")
    known = (projects.get(folder.as_posix()) for folder in machine.project_folders())
    accepted = any(isinstance(p, dict) and p.get("hasTrustDialogAccepted") for p in known)
    return accepted or bool({"-p", "--print"} & set(flags(args)))


def _managed_env(machine: Machine) -> dict[str, Any]:
    folder = machine.root / _MANAGED.get(machine.platform, "etc/claude-code")
    paths = [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]
    return _merged_env(machine.files, paths)


def _merged_env(files: Files, paths: list[Path]) -> dict[str, Any]:
    return {name: value for path in paths for name, value in files.table(path, "env").items()}


SETUP = HostSetup(
    HOST,
    HOST.folder,
    _install,
    _connect,
    _launch,
    follows=_follows,
    cost=_COST,
    options=("status-line", "allow-tools"),
)
