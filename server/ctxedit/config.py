"""Where ctxedit keeps its state, and what `config.toml` may say."""

import difflib
import ipaddress
import logging
import os
import re
import sys
import tomllib
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import platformdirs

from ctxedit import windows_home
from ctxedit.core.prices import Price
from ctxedit.errors import CtxeditError
from ctxedit.textfile import decode

logger = logging.getLogger(__name__)

BUILT_IN_UPSTREAMS = {
    "anthropic": "https://api.anthropic.com",
    "chatgpt": "https://chatgpt.com",
    "deepseek": "https://api.deepseek.com",
    "gemini": "https://generativelanguage.googleapis.com",
    "lmstudio": "http://127.0.0.1:1234",
    "mistral": "https://api.mistral.ai",
    "ollama": "http://127.0.0.1:11434",
    "openai": "https://api.openai.com",
    "openrouter": "https://openrouter.ai",
}

# Section -> key -> (type, an example value). The other sections have free keys.
_SETTINGS: dict[str, dict[str, tuple[type, str]]] = {
    "gateway": {
        "port": (int, "8477"),
        "allow_origins": (list, '["http://localhost:3000"]'),
        "allow_hosts": (list, '["host.docker.internal"]'),
        "listen": (list, '["172.17.0.1"]'),
    },
    "mcp": {"port": (int, "8478")},
    "guard": {"assistant_may_clear": (bool, "false"), "gateway_may_clear": (bool, "true")},
    "router": {"enabled": (bool, "true"), "budget": (int, "24000")},
    "trim": {"enabled": (bool, "true")},
    "cache": {"minutes": (int, "5"), "percent": (int, "10")},
    "store": {"keep_days": (int, "90")},
}
# Their keys mean little alone, so `Config` has them as `section_key`.
_PREFIXED = ("router", "trim", "cache", "mcp")
_UPSTREAM_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
# What web pages and word processors put in the place of a space or a quote.
_LOOKALIKE = re.compile("[\u00a0\u200b\u2018\u2019\u201c\u201d]")


@dataclass(frozen=True)
class Config:
    """The settings in `config.toml`, checked, with the defaults filled in."""

    upstreams: Mapping[str, str] = field(default_factory=lambda: dict(BUILT_IN_UPSTREAMS))
    port: int = 8477
    allow_origins: tuple[str, ...] = ()
    # Names in a Host header, besides this machine's own.
    allow_hosts: tuple[str, ...] = ()
    # Addresses to listen on, besides 127.0.0.1.
    listen: tuple[str, ...] = ()
    # Where `ctxedit mcp --http` listens.
    mcp_port: int = 8478
    assistant_may_clear: bool = True
    # The gateway itself acts on a plain request to clear, for apps that have no MCP.
    gateway_may_clear: bool = False
    # Tokens, by a model's name or the start of one.
    windows: Mapping[str, int] = field(default_factory=dict)
    # By a model's name or the start of one, like `windows`.
    prices: Mapping[str, Price] = field(default_factory=dict)
    # The text of a conversation that has been idle this long is purged. None: never.
    keep_days: int | None = None
    router_enabled: bool = False
    # Tokens for the earlier turns that the router chooses, besides those that always stay.
    router_budget: int = 24_000
    trim_enabled: bool = False
    # How long the provider keeps its prompt cache, and what a cached token costs of a plain one.
    cache_minutes: int = 5
    cache_percent: int = 10
    # Whether the file sets `cache_percent`. If so, it outranks the model's cached price.
    has_cache_percent: bool = False


def home() -> Path:
    """The state folder. It may not exist yet."""
    usual = platformdirs.user_data_path("ctxedit", appauthor=False)
    chosen = Path(os.environ.get("CTXEDIT_HOME") or usual).expanduser()
    # Also where the variable names it, as it does in the entries that setup gave to hosts.
    if sys.platform == "win32" and chosen == usual:
        return windows_home.choose(usual, Path.home())
    return chosen


def config_path(folder: Path | None = None) -> Path:
    return (folder or home()) / "config.toml"


def load(path: Path) -> Config:
    """Read a config file. One that does not exist means the defaults."""
    try:
        return _parse(_document(decode(path.read_bytes())))
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except (OSError, ValueError) as error:
        cause = str(error.strerror if isinstance(error, OSError) else error).rstrip(".?")
        raise CtxeditError(
            f"Cannot use {path}: {cause}. Fix the file, or move it away to use the defaults."
        ) from error


class ConfigFile:
    """A config file that a long-running process follows: a saved change holds at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Why `last_good` is not the file as it stands.
        self.problem = ""
        self._loaded: tuple[tuple[int, int] | None, Config] | None = None

    def current(self) -> Config:
        try:
            status = self.path.stat()
            stamp = (status.st_mtime_ns, status.st_size)
        except OSError:
            stamp = None
        if self._loaded is None or self._loaded[0] != stamp:
            self._loaded = (stamp, load(self.path))
        return self._loaded[1]

    def last_good(self) -> Config:
        """For the servers: after a mistake in the file, they go on with the settings they had."""
        try:
            config, self.problem = self.current(), ""
        except CtxeditError as error:
            if self._loaded is None:
                raise
            if self.problem != str(error):
                logger.warning("%s Until then the gateway keeps its last settings.", error)
            config, self.problem = self._loaded[1], str(error)
        return config


def _document(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        for number, line in enumerate(text.split("\n"), 1):
            if f"line {number}," in str(error) and (odd := _LOOKALIKE.search(line)):
                name = unicodedata.name(odd[0]).lower()
                raise ValueError(f"{error}; that line has a {name}, so type it again") from None
        raise


def _parse(document: dict[str, Any]) -> Config:
    values: dict[str, Any] = {}
    # The sections with free keys, and what reads one of their entries.
    readers = {"upstreams": _upstream, "windows": _window, "prices": _price}
    item_readers = {"allow_origins": _origin, "allow_hosts": _host, "listen": _address}
    for section, table in document.items():
        _require_known(section, [*_SETTINGS, *readers], "section")
        if not isinstance(table, dict):
            raise ValueError(f"{section} must be a section, written [{section}]")
        if read := readers.get(section):
            values[section] = {key: read(key, value) for key, value in table.items()}
            continue
        for key, value in table.items():
            _require_known(key, list(_SETTINGS[section]), f"key in [{section}]")
            expected, example = _SETTINGS[section][key]
            if type(value) is not expected:
                raise ValueError(f"{key} in [{section}] must be written like {key} = {example}")
            name = f"{section}_{key}" if section in _PREFIXED else key
            values[name] = tuple(map(item_readers[key], value)) if type(value) is list else value
    values["upstreams"] = BUILT_IN_UPSTREAMS | values.get("upstreams", {})
    config = Config(**values, has_cache_percent="cache_percent" in values)
    for section, port in (("gateway", config.port), ("mcp", config.mcp_port)):
        if not 0 < port < 65536:
            raise ValueError(f"port in [{section}] must be between 1 and 65535")
    if config.router_budget < 0:
        raise ValueError("budget in [router] must be a number of tokens, 0 or more")
    if config.cache_minutes < 0:
        raise ValueError("minutes in [cache] must be 0 or more; 0 means that there is no cache")
    if not 1 <= config.cache_percent <= 100:
        raise ValueError("percent in [cache] must be between 1 and 100")
    if config.keep_days is not None and config.keep_days < 1:
        raise ValueError("keep_days in [store] must be 1 or more; leave it out to keep everything")
    return config


def _require_known(name: str, known: list[str], what: str) -> None:
    if name not in known:
        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"known: {', '.join(known)}"
        raise ValueError(f"unknown {what} {name!r} ({hint})")


def _origin(address: object) -> str:
    """As a browser sends it, and not as its address bar shows it."""
    return str(address).strip().rstrip("/").lower()


def _host(name: object) -> str:
    """The name alone, also from a URL or with a port."""
    text = name.strip() if isinstance(name, str) else ""
    with suppress(ValueError):
        host = urlsplit(text if "//" in text else f"//{text}").hostname or ""
        if re.fullmatch(r"[\w.:-]+", host):
            return host
    raise ValueError(
        'allow_hosts in [gateway] must list whole names, like ["host.docker.internal"]'
    )


def _address(text: object) -> str:
    """One private address. The gateway has no login, so never all of them, or a public one."""
    with suppress(ValueError):
        address = ipaddress.IPv4Address(str(text).strip())
        if address.is_private and not address.is_unspecified:
            return str(address)
    raise ValueError(
        'listen in [gateway] must list private IPv4 addresses of this machine, like ["172.17.0.1"]'
        " for Docker's bridge; 0.0.0.0 would open the gateway to other machines"
    )


def _window(model: str, size: object) -> int:
    if isinstance(size, dict):
        raise ValueError(f'a name with a dot in [windows] needs quotes, like "{model}.1" = 200000')
    if type(size) is not int or size < 1:
        raise ValueError(f'{model} in [windows] must be a size in tokens, like "{model}" = 200000')
    return size


def _price(model: str, rates: object) -> Price:
    example = f'"{model}" = {{ input = 3, cached = 0.3, output = 15 }}, per million tokens'
    if not isinstance(rates, dict):
        raise ValueError(f"{model} in [prices] must be written like {example}")
    if any(isinstance(rate, dict) for rate in rates.values()):
        raise ValueError(f'a name with a dot in [prices] needs quotes, like "{model}.1" = {{ … }}')
    try:
        return Price.of(rates)
    except ValueError as error:
        raise ValueError(f"{model} in [prices]: {error}; write it like {example}") from None


def _upstream(name: str, url: object) -> str:
    if not _UPSTREAM_NAME.fullmatch(name):
        raise ValueError(f"upstream name {name!r} may hold only letters, digits, '.', '-' and '_'")
    text = url.strip() if isinstance(url, str) else ""
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        usable = usable and not re.search(r"\s", parts.netloc)
    except ValueError:
        usable = False
    # The value is not echoed: it may hold a key.
    if not usable:
        raise ValueError(f'upstream {name} must be a URL, like {name} = "https://llm.example.com"')
    if parts.query or parts.fragment or "@" in parts.netloc:
        raise ValueError(f"upstream {name} must have no query or password: the host sends the key")
    return text.rstrip("/")
