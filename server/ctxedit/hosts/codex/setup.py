"""Codex. Its built-in provider has one base URL for an API key and another for a ChatGPT login.

Sources: codex-rs/model-provider-info and config/src/loader in openai/codex, and `codex --help`.
"""

from pathlib import Path
from typing import Any

from ctxedit.hosts.codex import HOST
from ctxedit.setup import daemon, network
from ctxedit.setup.args import flags, options
from ctxedit.setup.changes import SERVER, Change, Setting, server_entry, skill_in
from ctxedit.setup.formats import Key, lookup, toml
from ctxedit.setup.host import Connection, HostSetup, Launch, require_same_network
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes, managed_url

_API = "https://api.openai.com/v1"
_CHATGPT = "https://chatgpt.com/backend-api/codex"
_GRACE = "mcp_optional_startup_grace_ms"
_LOGIN_NOTE = (
    "After a switch between a ChatGPT login and an API key, run `ctxedit setup codex` again: "
    "they use different upstreams."
)


def _config(machine: Machine) -> Path:
    return HOST.folder(machine) / "config.toml"


def _tools(machine: Machine, layers: list[dict[str, Any]], *also: str) -> dict[Key, Any]:
    # Codex empties a server's environment. A gateway started on demand needs the proxy, and the
    # transcripts are under CODEX_HOME.
    passed = [*network.with_password(machine.env), *machine.env.keys() & {"CODEX_HOME"}, *also]
    server = server_entry() | ({"env_vars": passed} if passed else {})
    values: dict[Key, Any] = {("mcp_servers", SERVER): server}
    # It gives servers one second, and takes the first turn without those that need longer.
    # `required` would also make it wait, but then a fault of ours would stop Codex from starting.
    if not any(_GRACE in layer for layer in layers):
        values[(_GRACE,)] = 10_000
    return values


def _install(machine: Machine) -> list[Change]:
    values = _tools(machine, _layers(machine))
    settings = [Setting(_config(machine), key, value) for key, value in values.items()]
    return [*settings, *skill_in(HOST.folder(machine))]


def _connect(machine: Machine, routes: Routes) -> Connection:
    key, url = _base_url(machine, routes, _layers(machine))
    notes = [_LOGIN_NOTE] if routes.upstream_of(url) in ("openai", "chatgpt") else []
    for path in sorted(HOST.folder(machine).glob("*.config.toml")):
        if {"model_provider", key[0]} & set(machine.files.table(path)):
            profile = path.name.removesuffix(".config.toml")
            notes.append(f"For the profile {profile}, use `ctxedit run -- codex -p {profile}`.")
    return Connection([Setting(_config(machine), key, url)], notes)


def _launch(machine: Machine, routes: Routes | None, args: list[str]) -> Launch:
    given = options(args, "-c", "--config")
    layers = _layers(machine)[: 1 if "--ignore-user-config" in flags(args) else None]
    for profile in options(args, "-p", "--profile")[-1:]:
        layers.append(machine.files.table(HOST.folder(machine) / f"{profile.value}.config.toml"))
    layers += [_override(option.value) for option in given]
    overrides = _tools(machine, layers, daemon.RUN_VARIABLE)
    # Key by key, so that the user's own overrides for the server stay.
    server = overrides.pop(("mcp_servers", SERVER))
    overrides |= {("mcp_servers", SERVER, name): value for name, value in server.items()}
    if routes:
        if "--oss" in flags(args):
            raise _built_in("--oss")
        # Only `codex exec` takes a key from this variable, and it prefers it to the login.
        has_key = bool(machine.env.get("CODEX_API_KEY") and {"exec", "e"} & set(flags(args)))
        key, url = _base_url(machine, routes, layers, has_key=has_key)
        overrides[key] = url
    ours = [f"--config={'.'.join(key)}={toml.literal(value)}" for key, value in overrides.items()]
    # Next to the user's last override: ours must win, and on the same side of the subcommand.
    at = given[-1].end if given else 0
    return Launch([*args[:at], *ours, *args[at:]])


def _layers(machine: Machine) -> list[dict[str, Any]]:
    """Weakest first. A project's own config cannot set a provider."""
    system = _system_folder(machine) / "config.toml"
    return [machine.files.table(system), machine.files.table(_config(machine))]


def _system_folder(machine: Machine) -> Path:
    if machine.platform == "win32":
        return machine.program_data() / "OpenAI" / "Codex"
    return machine.root / "etc" / "codex"


def _override(text: str) -> Any:
    key, _, value = text.partition("=")
    for spelling in (value, toml.literal(value.strip())):
        try:
            return toml.parse(f"{key}={spelling}")
        except ValueError:
            continue
    return {}


def _base_url(
    machine: Machine, routes: Routes, layers: list[dict[str, Any]], *, has_key: bool = False
) -> tuple[Key, str]:
    """The setting that holds its provider's base URL, and the route to put there."""
    require_same_network(machine, machine.files.table(HOST.folder(machine) / ".env"))
    # It wins over every other layer, and over the command line.
    managed = machine.files.table(_system_folder(machine) / "managed_config.toml")
    layers = [*layers, managed]

    def setting(*key: str) -> Any:
        return next((value for layer in reversed(layers) if (value := lookup(layer, key))), None)

    provider = str(setting("model_provider") or "openai")
    if provider == "openai":
        key: Key = ("openai_base_url",)
    elif provider == "amazon-bedrock" or setting("model_providers", provider, "aws"):
        raise NotLive("its requests to Amazon Bedrock are signed for that address")
    elif setting("model_providers", provider):
        key = ("model_providers", provider, "base_url")
    else:
        raise _built_in(provider)
    if lookup(managed, key):
        raise managed_url()
    if own := setting(*key):
        return key, routes.to(own, _API)
    may_log_in = provider == "openai" or setting(*key[:-1], "requires_openai_auth")
    return key, routes.to(None, _url_of_login(machine) if may_log_in and not has_key else _API)


def _built_in(provider: str) -> NotLive:
    return NotLive(
        f"its built-in provider ({provider}) has no base URL setting",
        "define a provider under [model_providers] with that server's base_url",
    )


def _url_of_login(machine: Machine) -> str:
    login = machine.files.table(HOST.folder(machine) / "auth.json")
    if login:
        mode = login.get("auth_mode") or ("apikey" if login.get("OPENAI_API_KEY") else "chatgpt")
        return _API if mode == "apikey" else _CHATGPT
    if machine.files.get(_config(machine), "cli_auth_credentials_store") in ("keyring", "auto"):
        status = machine.ask("codex", "login", "status")
        if status and status.returncode == 0:
            return _API if b"API key" in status.stdout + status.stderr else _CHATGPT
    if machine.env.get("CODEX_API_KEY") or machine.env.get("OPENAI_API_KEY"):
        return _API
    raise NotLive(
        "it is not logged in, and the login decides the upstream",
        "codex login, then ctxedit setup codex",
    )


SETUP = HostSetup(HOST, HOST.folder, _install, _connect, _launch)
