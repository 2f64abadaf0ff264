"""Pi. Base URLs are in models.json, for a provider or for one model.

Sources: docs/configuration.md, mcp.md, models-configuration.md and custom-provider.md in the
package @earendil-works/pi-coding-agent, and the model catalogue of @earendil-works/pi-ai.
"""

import json
from pathlib import Path
from typing import Any

from ctxedit.hosts.pi import HOST
from ctxedit.setup.changes import SERVER, Change, Setting, adapter_in, server_entry, skill_in
from ctxedit.setup.formats import lookup
from ctxedit.setup.host import Connection, HostSetup, Launch
from ctxedit.setup.machine import Machine
from ctxedit.setup.providers import Known, Providers, no_single_url, with_key
from ctxedit.setup.routes import NotLive, Routes

_KNOWN = {
    "anthropic": Known("https://api.anthropic.com", ("ANTHROPIC_API_KEY",)),
    "cerebras": Known("https://api.cerebras.ai/v1", ("CEREBRAS_API_KEY",)),
    "deepseek": Known("https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    "google": Known("https://generativelanguage.googleapis.com/v1beta", ("GEMINI_API_KEY",)),
    "groq": Known("https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
    "moonshotai": Known("https://api.moonshot.ai/v1", ("MOONSHOT_API_KEY",)),
    "openai": Known("https://api.openai.com/v1", ("OPENAI_API_KEY",)),
    "openai-codex": Known("https://chatgpt.com/backend-api", ()),
    "together": Known("https://api.together.ai/v1", ("TOGETHER_API_KEY",)),
    "xai": Known("https://api.x.ai/v1", ("XAI_API_KEY",)),
    "zai": Known("https://api.z.ai/api/coding/paas/v4", ("ZAI_API_KEY",)),
}
# Every way of signing in to these works through the gateway, so they need not wait for one.
_ALWAYS = ("anthropic", "google", "openai-codex")
# These start no chat, and must be the first argument.
_SUBCOMMANDS = ("install", "remove", "uninstall", "update", "list", "config", "auth", "mcp")


def _server() -> dict[str, Any]:
    # By default Pi lets a model reach MCP tools only from scripts.
    return server_entry() | {"exposure": "direct"}


def _install(machine: Machine) -> list[Change]:
    server = Setting(HOST.folder(machine) / "mcp.json", ("mcpServers", SERVER), _server())
    return [server, *skill_in(HOST.folder(machine))]


def _adapter(machine: Machine) -> list[Change]:
    folder = HOST.folder(machine)
    return [*adapter_in(folder / "extensions" / SERVER, "pi"), *skill_in(folder)]


def _connect(machine: Machine, routes: Routes) -> Connection:
    return _connection(machine, _providers(machine, routes))


def _launch(machine: Machine, routes: Routes | None, args: list[str]) -> Launch:
    if args and args[0] in _SUBCOMMANDS:
        return Launch(args)
    base_urls, notes = {}, []
    if routes:
        providers = _providers(machine, routes)
        for name, settings in list(providers.routed.items()):
            # An extension can only give all of a provider's models the same URL.
            if len({setting.value for setting in settings}) == 1:
                base_urls[name] = settings[0].value
            else:
                del providers.routed[name]
                notes.append(f"{name} has several base URLs, so it needs `ctxedit setup pi`.")
        if obstacle := _connection(machine, providers).obstacle:
            notes.append(f"Not live yet: {obstacle.reason}.")
    extension = str(Path(__file__).with_name("pi_run.js"))
    wiring = json.dumps({"server": _server(), "baseUrls": base_urls})
    return Launch(["--extension", extension, *args], {"CTXEDIT_PI_RUN": wiring}, notes)


def _connection(machine: Machine, providers: Providers) -> Connection:
    default = machine.files.get(HOST.folder(machine) / "settings.json", "defaultProvider")
    return providers.connection(default and str(default), "/login in Pi, then ctxedit setup pi")


def _providers(machine: Machine, routes: Routes) -> Providers:
    logins = machine.files.table(HOST.folder(machine) / "auth.json")
    configured = machine.files.table(HOST.folder(machine) / "models.json", "providers")
    return Providers(
        [*configured, *logins, *with_key(_KNOWN, machine), *_ALWAYS],
        lambda name: _route(machine, routes, name, lookup(logins, (name, "type"))),
    )


def _route(machine: Machine, routes: Routes, name: str, login: object) -> list[Setting]:
    path, key = HOST.folder(machine) / "models.json", ("providers", name)
    provider = machine.files.table(path, *key)
    own, default = provider.get("baseUrl"), _KNOWN[name].url if name in _KNOWN else None
    if name == "openai" and login == "oauth" and not own:
        raise NotLive("Pi knows a ChatGPT sign-in by the address; /login openai-codex goes live")
    cloud = name in ("amazon-bedrock", "google-vertex")
    if cloud or provider.get("oauth") or provider.get("api") == "bedrock-converse-stream":
        raise NotLive("its sign-in is bound to its own address")
    settings = []
    if own or default:
        settings.append(Setting(path, (*key, "baseUrl"), routes.to(own, default)))
    models = provider.get("models")
    for model in models if isinstance(models, list) else []:
        if (url := lookup(model, ("baseUrl",))) and isinstance(model.get("id"), str):
            settings.append(Setting(path, (*key, "models", model["id"], "baseUrl"), routes.to(url)))
    if not settings:
        raise no_single_url("models.json")
    return settings


SETUP = HostSetup(HOST, HOST.folder, _install, _connect, _launch, adapter=_adapter)
