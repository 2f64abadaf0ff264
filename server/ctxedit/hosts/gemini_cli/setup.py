"""Gemini CLI. Base URLs are variables: the shell's, else those of the first .env file it finds.

Sources: docs/reference/configuration.md, packages/cli/src/config/settings.ts and
packages/core/src/core/contentGenerator.ts in google-gemini/gemini-cli.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctxedit import __version__
from ctxedit.errors import CtxeditError
from ctxedit.hosts.gemini_cli import HOST
from ctxedit.setup import state
from ctxedit.setup.args import flags, options
from ctxedit.setup.changes import SERVER, Change, Setting, server_entry, server_in, skill_in
from ctxedit.setup.files import Files
from ctxedit.setup.host import Connection, HostSetup, Launch, require_same_network
from ctxedit.setup.machine import Machine
from ctxedit.setup.mirror import Mirror
from ctxedit.setup.routes import NotLive, Routes

_API_URL = "GOOGLE_GEMINI_BASE_URL"
_LOGIN_URL = "CODE_ASSIST_ENDPOINT"
_VERTEX_URL = "GOOGLE_VERTEX_BASE_URL"
_DEFAULTS = {
    _API_URL: "https://generativelanguage.googleapis.com",
    _LOGIN_URL: "https://cloudcode-pa.googleapis.com",
    _VERTEX_URL: None,  # It depends on the region, so only a URL of the user's own is followed.
}
_AUTH = ("security", "auth", "selectedType")
_API_KEY = "gemini-api-key"
_MANIFEST = Path(".gemini/extensions/ctxedit/gemini-extension.json")
_RUN = "ctxedit run -- gemini"

_Run = list[str] | None  # The arguments of one run, or None for setup.


def _home(machine: Machine) -> Path:
    return machine.folder("GEMINI_CLI_HOME", machine.home)


def _folder(machine: Machine) -> Path:
    return _home(machine) / ".gemini"


def _settings(machine: Machine) -> Path:
    return _folder(machine) / "settings.json"


def _install(machine: Machine) -> list[Change]:
    return [server_in(_settings(machine)), *skill_in(_folder(machine))]


def _connect(machine: Machine, routes: Routes) -> Connection:
    # A new ~/.gemini/.env would hide ~/.env, and the key that may be in it.
    path = _env_file(machine, []) or _folder(machine) / ".env"
    saved = machine.files.table(path)
    env = saved | {name: url for name in _DEFAULTS if (url := machine.base_url(name))}
    auth = _auth(machine, {**saved, **machine.env}, None)
    variables = _variables(machine, routes, env, auth, None)
    settings = [Setting(path, (name,), url) for name, url in variables.items()]
    notes = [f"In an untrusted folder, or one with a .env of its own, use `{_RUN}`."]
    if auth is None:
        # With a base URL and no chosen method, `gemini -p` stops at "Invalid auth method".
        settings.append(Setting(_settings(machine), _AUTH, _API_KEY))
        notes.append("No sign-in method was chosen, so it uses an API key. /auth changes that.")

    obstacle, used = None, _variable_for(auth)
    nearest = _env_file(machine, machine.upwards())
    # A program that it starts, such as an MCP server, inherits what it has read from the file.
    is_inherited = HOST.shell_marker in machine.env and machine.env.get(used) == saved.get(used)
    if used in machine.env and not (is_inherited or routes.is_route(machine.env[used])):
        fix = f"{_RUN}, or export the value that {used} has in {machine.show(path)}"
        obstacle = NotLive(f"{used} in your shell wins over its files", fix)
    elif nearest not in (None, path) and used not in machine.env:
        obstacle = NotLive(f"here it reads {nearest} in place of {machine.show(path)}", _RUN)
    return Connection(settings, notes, obstacle)


def _launch(machine: Machine, routes: Routes | None, args: list[str]) -> Launch:
    variables = {}
    if routes:
        ignored = "--ignore-env" in flags(args)
        ignored = ignored or _setting(machine, args, "advanced", "ignoreLocalEnv")
        path = _env_file(machine, machine.upwards(), plain=not ignored)
        saved = machine.files.table(path) if path else {}
        foreign = path != _env_file(machine, []) and not _is_trusted(machine, args)
        if foreign and saved.keys() & _DEFAULTS.keys():
            # Gemini CLI would not follow it either: a stranger's URL must not get the user's key.
            raise NotLive("this folder sets a base URL and is not trusted", "trust the folder")
        env = {**saved, **machine.inherited, **machine.env}
        auth = _auth(machine, env, args)
        variables = _variables(machine, routes, env, auth, args)
        if auth is None and env.get("GEMINI_API_KEY"):
            variables["GEMINI_CLI_AUTH_OVERRIDE"] = _API_KEY
    if Files().get(_settings(machine), "mcpServers", SERVER):
        return Launch(args, variables)
    return _with_extension(machine, args, variables)


def _with_extension(machine: Machine, args: list[str], variables: dict[str, str]) -> Launch:
    """No option or variable adds a server, so it gets a mirror of its home with an extension."""
    home = _home(machine)
    manifest = {"name": SERVER, "version": __version__, "mcpServers": {SERVER: server_entry()}}
    mirror = Mirror(
        home,
        state.state_folder() / "run" / f"gemini-{hashlib.sha256(bytes(home)).hexdigest()[:8]}",
        names=(".agents", ".env"),
        extra={_MANIFEST: json.dumps(manifest).encode("ascii")},
    )

    def hand_back() -> None:
        try:
            with state.locked("setup"):
                mirror.refresh()
        except OSError as error:
            raise CtxeditError(
                f"Cannot move what Gemini CLI saved in {mirror.path} to {home}: {error.strerror}. "
                "Fix that, and the next run moves it."
            ) from None

    try:
        mirror.refresh()
    except OSError as error:  # Windows allows links only in Developer Mode.
        note = (
            f"Gemini CLI starts without the tools ({error.strerror}). Use `ctxedit setup gemini`."
        )
        return Launch(args, variables, [note])
    for chosen in options(args, "-e", "--extensions")[:1]:
        if chosen.value != "none":
            args = [*args[: chosen.start], f"--extensions={SERVER}", *args[chosen.start :]]
    return Launch(args, variables | {"GEMINI_CLI_HOME": str(mirror.path)}, afterwards=hand_back)


def _variables(
    machine: Machine, routes: Routes, env: Mapping[str, str], auth: str | None, args: _Run
) -> dict[str, str]:
    require_same_network(machine, env)
    has_flag = {"-s", "--sandbox"} & set(flags(args or []))
    asked = has_flag or _setting(machine, args, "tools", "sandbox")
    if isinstance(asked, dict):
        asked = asked.get("enabled") and asked.get("command", True)
    sandbox = machine.env.get("GEMINI_SANDBOX") or asked
    in_container = sandbox in ("docker", "podman") or machine.platform == "linux"
    if sandbox and sandbox not in ("0", "false") and in_container:
        raise NotLive("its sandbox is a container, which cannot reach the gateway")
    if _variable_for(auth) == _VERTEX_URL and not env.get(_VERTEX_URL):
        raise NotLive("it uses Vertex AI", f"set {_VERTEX_URL} to your region's endpoint")
    return {
        name: routes.to(env.get(name), default)
        for name, default in _DEFAULTS.items()
        if env.get(name) or default
    }


def _auth(machine: Machine, env: Mapping[str, str], args: _Run) -> str | None:
    if chosen := _setting(machine, args, *_AUTH):
        return str(chosen)
    if env.get("GOOGLE_GENAI_USE_GCA") == "true":
        return "oauth-personal"
    if env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        return "vertex-ai"
    on_google_cloud = "true" in (env.get("CLOUD_SHELL"), env.get("GEMINI_CLI_USE_COMPUTE_ADC"))
    if on_google_cloud and not env.get("GEMINI_API_KEY"):
        raise NotLive("a base URL would change how it signs in", "choose a method with /auth")
    return None


def _variable_for(auth: str | None) -> str:
    return {None: _API_URL, _API_KEY: _API_URL, "vertex-ai": _VERTEX_URL}.get(auth, _LOGIN_URL)


def _env_file(machine: Machine, folders: list[Path], *, plain: bool = True) -> Path | None:
    names = [".gemini/.env", ".env"]
    local = [folder / name for folder in folders for name in names[: 2 if plain else 1]]
    paths = [*local, *(_home(machine) / name for name in names)]
    return next((p for p in paths if not p.is_dir() and machine.files.read(p) is not None), None)


def _setting(machine: Machine, args: _Run, *key: str) -> Any:
    """The user's setting. For one run, a trusted project's own comes first."""
    value = None
    if args is not None and _is_trusted(machine, args):
        value = machine.files.get(machine.cwd / ".gemini" / "settings.json", *key)
    return machine.files.get(_settings(machine), *key) if value is None else value


def _is_trusted(machine: Machine, args: list[str]) -> bool:
    forced = machine.env.get("GEMINI_CLI_TRUST_WORKSPACE")
    if forced == "false" or machine.env.get("GEMINI_RESTRICTED_MODE") == "true":
        return False
    asks = machine.files.get(_settings(machine), "security", "folderTrust", "enabled") is not False
    if forced == "true" or "--skip-trust" in flags(args) or not asks:
        return True
    path = machine.folder(
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH", _folder(machine) / "trustedFolders.json"
    )
    rules = {
        Path(folder).parent if rule == "TRUST_PARENT" else Path(folder): rule
        for folder, rule in machine.files.table(path).items()
    }
    nearest = next((rules[folder] for folder in machine.upwards() if folder in rules), None)
    return nearest in ("TRUST_FOLDER", "TRUST_PARENT")


SETUP = HostSetup(HOST, _folder, _install, _connect, _launch)
