"""oterm. Its OpenAI-compatible endpoints are in config.json, and Ollama's URL is a variable.

Sources: src/oterm/config.py, utils.py and providers/ in ggozad/oterm.
"""

from pathlib import Path

from ctxedit.config import BUILT_IN_UPSTREAMS
from ctxedit.hosts.oterm import HOST
from ctxedit.setup.formats import lookup
from ctxedit.setup.host import SERVER, Change, Connection, HostSetup, Setting, mcp_server
from ctxedit.setup.machine import Machine
from ctxedit.setup.providers import Providers
from ctxedit.setup.routes import NotLive, Routes

_ENDPOINTS = "openaiCompatible"
_NOTES = (
    "Its other built-in providers stay direct. To route one, add it under openaiCompatible and"
    " run setup again.",
    "Switch ctxedit's tools on for each chat, in its settings.",
)


def _folder(machine: Machine) -> Path:
    if machine.platform == "win32":
        data = machine.home / "AppData" / "Roaming"
    elif machine.platform == "darwin":
        data = machine.folder("XDG_DATA_HOME", machine.app_data())
    else:
        data = machine.xdg_data()
    return machine.folder("OTERM_DATA_DIR", data / "oterm")


def _config(machine: Machine) -> Path:
    return _folder(machine) / "config.json"


def _install(machine: Machine) -> list[Change]:
    return [Setting(_config(machine), ("mcpServers", SERVER), mcp_server())]


def _connect(machine: Machine, routes: Routes) -> Connection:
    path, providers = _config(machine), Providers()
    for name, endpoint in machine.files.table(path, _ENDPOINTS).items():
        try:
            if own := lookup(endpoint, ("base_url",)):
                key = (_ENDPOINTS, name, "base_url")
                providers.routed[name] = [Setting(path, key, routes.to(own))]
        except NotLive as obstacle:
            providers.direct[name] = obstacle.reason

    ollama = machine.env.get("OLLAMA_URL") or _ollama_host(machine)
    if routes.is_route(ollama):
        return Connection(providers.settings(), [*providers.notes(), *_NOTES], in_shell=[ollama])
    fix = _to_route_ollama(routes, ollama)
    if not providers.routed:
        only_ollama = NotLive("it takes Ollama's URL from the shell alone", fix)
        return Connection([], [*providers.notes(), *_NOTES], only_ollama)
    providers.direct["Ollama"] = fix
    return Connection(providers.settings(), [*providers.notes(), *_NOTES])


def _ollama_host(machine: Machine) -> str:
    host = machine.env.get("OLLAMA_HOST")
    return f"http://{host}" if host else BUILT_IN_UPSTREAMS["ollama"]


def _to_route_ollama(routes: Routes, own: str) -> str:
    try:
        route = routes.to(own, BUILT_IN_UPSTREAMS["ollama"])
    except NotLive as obstacle:
        return obstacle.reason
    return f"set OLLAMA_URL={route} in the shell that starts oterm"


SETUP = HostSetup(HOST, _folder, _install, _connect)
