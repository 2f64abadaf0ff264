"""oterm. Its OpenAI-compatible endpoints are in config.json, and Ollama's URL is a variable.

Sources: src/oterm/config.py, utils.py and providers/ in ggozad/oterm.
"""

from pathlib import Path

from ctxedit.config import BUILT_IN_UPSTREAMS
from ctxedit.hosts.oterm import HOST
from ctxedit.setup.changes import Change, Setting, server_in
from ctxedit.setup.formats import lookup
from ctxedit.setup.host import Connection, HostSetup
from ctxedit.setup.machine import Machine
from ctxedit.setup.providers import Providers
from ctxedit.setup.routes import NotLive, Routes

_ENDPOINTS = "openaiCompatible"
_OLLAMA = BUILT_IN_UPSTREAMS["ollama"]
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
    return [server_in(_config(machine))]


def _connect(machine: Machine, routes: Routes) -> Connection:
    path = _config(machine)
    endpoints = machine.files.table(path, _ENDPOINTS).items()
    urls = {name: url for name, each in endpoints if (url := lookup(each, ("base_url",)))}
    providers = Providers(
        urls, lambda name: [Setting(path, (_ENDPOINTS, name, "base_url"), routes.to(urls[name]))]
    )

    host = machine.env.get("OLLAMA_HOST")
    ollama = machine.env.get("OLLAMA_URL") or (f"http://{host}" if host else _OLLAMA)
    obstacle, in_shell = None, []
    if routes.is_route(ollama):
        in_shell.append(ollama)
    elif providers.routed:
        providers.direct["Ollama"] = _to_route_ollama(routes, ollama)
    else:
        fix = _to_route_ollama(routes, ollama)
        obstacle = NotLive("it takes Ollama's URL from the shell alone", fix)
    return Connection(providers.settings(), [*providers.notes(), *_NOTES], obstacle, in_shell)


def _to_route_ollama(routes: Routes, own: str) -> str:
    try:
        return f"set OLLAMA_URL={routes.to(own, _OLLAMA)} in the shell that starts oterm"
    except NotLive as obstacle:
        return obstacle.reason


SETUP = HostSetup(HOST, _folder, _install, _connect)
