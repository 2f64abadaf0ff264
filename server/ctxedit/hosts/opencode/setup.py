"""OpenCode. It gets a plugin, which serves every provider and login.

The gateway is the other way: OpenCode merges many config files, and each provider has its own
`options.baseURL`.

Sources: packages/opencode/src/config/config.ts and provider/provider.ts in anomalyco/opencode.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxedit.hosts.opencode import HOST
from ctxedit.setup.changes import SERVER, Change, File, Setting, adapter_in, server_entry, skill_in
from ctxedit.setup.files import Files
from ctxedit.setup.formats import lookup
from ctxedit.setup.host import Connection, HostSetup, Launch
from ctxedit.setup.machine import Machine
from ctxedit.setup.providers import Known, Providers, no_single_url, with_key
from ctxedit.setup.routes import NotLive, Routes, managed_url

_KNOWN = {
    "anthropic": Known("https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",)),
    "deepseek": Known("https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    "google": Known(
        "https://generativelanguage.googleapis.com/v1beta",
        ("GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    "groq": Known("https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
    "lmstudio": Known("http://127.0.0.1:1234/v1", ("LMSTUDIO_API_KEY",)),
    "mistral": Known("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
    "moonshotai": Known("https://api.moonshot.ai/v1", ("MOONSHOT_API_KEY",)),
    "openai": Known("https://api.openai.com/v1", ("OPENAI_API_KEY",)),
    "openrouter": Known("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    "xai": Known("https://api.x.ai/v1", ("XAI_API_KEY",)),
}
_URL_VARIABLES = {"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}
_NAMES = ("opencode.json", "opencode.jsonc")
_INLINE = "OPENCODE_CONFIG_CONTENT"
_FIX = "ctxedit setup opencode --native"


def _folder(machine: Machine) -> Path:
    return machine.folder("OPENCODE_CONFIG_DIR", machine.xdg_config() / "opencode")


def _config(machine: Machine) -> Path:
    plain, commented = (_folder(machine) / name for name in _NAMES)
    return commented if commented.exists() else plain


def _server() -> dict[str, Any]:
    server = server_entry()
    command = [server["command"], *server["args"]]
    return {"type": "local", "command": command, "environment": server["env"]}


def _install(machine: Machine) -> list[Change]:
    path = _config(machine)
    changes: list[Change] = [Setting(path, ("mcp", SERVER), _server())]
    if machine.files.read(path) is None:
        # OpenCode would add it, and then undo could not remove the file.
        changes.insert(0, Setting(path, ("$schema",), "https://opencode.ai/config.json"))
    return [*changes, *skill_in(_folder(machine))]


def _adapter(machine: Machine) -> list[Change]:
    folder = _folder(machine)
    # It loads each script in this folder, and none below.
    entry = f'export {{ default }} from "./{SERVER}/index.js";\n'
    return [
        *adapter_in(folder / "plugins" / SERVER, "opencode"),
        File(folder / "plugins" / f"{SERVER}.js", entry.encode("ascii")),
        *skill_in(folder),
    ]


def _connect(machine: Machine, routes: Routes) -> Connection:
    layers, here = _layers(machine, project=False), _layers(machine, project=True)
    connection = _providers(machine, routes, layers).connection(_default(machine, here), _FIX)
    for path in here:
        for name in machine.files.table(path, "provider") if path not in layers else ():
            if machine.files.get(path, "provider", name, "options", "baseURL"):
                reason = f"{machine.show(path)} sets a base URL for {name} in this folder"
                return replace(connection, obstacle=NotLive(reason, "ctxedit run -- opencode"))
    return connection


def _launch(machine: Machine, routes: Routes | None, args: list[str]) -> Launch:
    # The variable is one more config file, and the strongest. It is edited in memory.
    inline, notes = Path(f"${_INLINE}"), []
    machine.files.write(inline, machine.env.get(_INLINE, "{}").encode("utf-8"))
    settings = [Setting(inline, ("mcp", SERVER), _server())]
    if routes:
        layers = [*_layers(machine, project=True), inline]
        connection = _providers(machine, routes, layers).connection(_default(machine, layers), _FIX)
        settings += connection.settings
        notes = [f"Not live yet: {connection.obstacle.reason}."] if connection.obstacle else []
    for setting in settings:
        machine.files.put(inline, setting.key, setting.value)
    return Launch(args, {_INLINE: json.dumps(machine.files.get(inline))}, notes)


def _layers(machine: Machine, *, project: bool) -> list[Path]:
    """Its config files, weakest first."""
    paths = [machine.xdg_config() / "opencode" / name for name in ("config.json", *_NAMES)]
    if custom := machine.env.get("OPENCODE_CONFIG"):
        paths.append(machine.cwd / custom)
    folders = []
    if project and not machine.env.get("OPENCODE_DISABLE_PROJECT_CONFIG"):
        nearest_first = machine.project_folders()
        folders = [*reversed(nearest_first), *(folder / ".opencode" for folder in nearest_first)]
    folders.append(machine.home / ".opencode")
    if machine.env.get("OPENCODE_CONFIG_DIR"):
        folders.append(_folder(machine))
    return [*paths, *(folder / name for folder in folders for name in _NAMES)]


def _managed_files(machine: Machine) -> list[Path]:
    """They win over all the layers."""
    folder = {
        "darwin": machine.root / "Library" / "Application Support",
        "win32": machine.program_data(),
    }.get(machine.platform, machine.root / "etc")
    return [folder / "opencode" / name for name in _NAMES]


def _providers(machine: Machine, routes: Routes, layers: list[Path]) -> Providers:
    logins = machine.files.table(machine.xdg_data() / "opencode" / "auth.json")
    # Naming a provider in the config switches it on, so only those in use are named.
    names = [name for path in layers for name in machine.files.table(path, "provider")]
    names += [name for name in logins if lookup(logins, (name, "type")) != "wellknown"]
    names += with_key(_KNOWN, machine)
    return Providers(names, lambda name: [_route(machine, routes, layers, name, logins)])


def _route(
    machine: Machine, routes: Routes, layers: list[Path], name: str, logins: dict[str, Any]
) -> Setting:
    key = ("provider", name, "options", "baseURL")
    if lookup(logins, (name, "type")) == "oauth":
        raise NotLive("its subscription login is not known to follow a base URL")
    if name.startswith(("amazon-bedrock", "google-vertex")):
        raise NotLive("it uses a cloud provider's own API")
    if _strongest(machine.files, _managed_files(machine), *key)[1]:
        raise managed_url()
    path, own = _strongest(machine.files, layers, *key)
    own = own or _strongest(machine.files, layers, "provider", name, "api")[1]
    if not own and name in _URL_VARIABLES:
        own = machine.base_url(_URL_VARIABLES[name])
    own = re.sub(r"\{env:([^}]+)\}", lambda found: machine.base_url(found[1]) or "", str(own or ""))
    if not own:
        # An organisation's remote config may hold a base URL that no file here shows.
        remote = any(lookup(logins, (login, "type")) == "wellknown" for login in logins)
        if remote or name not in _KNOWN:
            raise no_single_url("options.baseURL")
    default = _KNOWN[name].url if name in _KNOWN else None
    if name == "anthropic" and own.rstrip("/") == "https://api.anthropic.com":
        own = ""  # Its SDK adds /v1 to this one URL.
    return Setting(path or _config(machine), key, routes.to(own, default))


def _default(machine: Machine, layers: list[Path]) -> str | None:
    """The provider that it starts with."""
    model = _strongest(machine.files, layers, "model")[1]
    return model.partition("/")[0] if isinstance(model, str) and "{" not in model else None


def _strongest(files: Files, layers: list[Path], *key: str) -> tuple[Path | None, Any]:
    found = ((path, files.get(path, *key)) for path in reversed(layers))
    return next(((path, value) for path, value in found if value), (None, None))


SETUP = HostSetup(
    HOST, _folder, _install, _connect, _launch, adapter=_adapter, prefers_adapter=True
)
