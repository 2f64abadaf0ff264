"""From a provider's base URL to the gateway URL that leads to it."""

import itertools
import re
from urllib.parse import SplitResult, urlsplit

from ctxedit import config
from ctxedit.setup.files import Files
from ctxedit.setup.network import LOOPBACK


class NotLive(Exception):
    """Why a host's requests do not go through the gateway."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(f"{reason}. To go live: {fix}." if fix else f"{reason}.")
        self.reason, self.fix = reason, fix


def managed_url() -> NotLive:
    return NotLive("your organisation's managed settings fix its base URL")


class Routes:
    """Hands out gateway URLs, and collects the upstreams that they need."""

    def __init__(self) -> None:
        loaded = config.load(config.config_path())
        self.port = loaded.port
        self.gateway = f"http://{LOOPBACK}:{loaded.port}"
        self.mcp_port = loaded.mcp_port
        self.mcp = f"http://{LOOPBACK}:{loaded.mcp_port}/mcp"
        self.upstreams = dict(loaded.upstreams)
        self.added: dict[str, str] = {}

    def to(self, own: object, default: str | None = None) -> str:
        """The route to the user's own base URL, or to the host's default if they have none."""
        url = str(own or default or "").strip()
        if self.is_route(url):
            return url
        parts = _split(url)
        origin = f"{parts.scheme}://{parts.netloc}"
        name = None
        if default and url.rstrip("/") == default:
            name = next((n for n, u in config.BUILT_IN_UPSTREAMS.items() if u == origin), None)
        # Only the origin is saved. The path may hold a key, so it stays with the host.
        rest = parts._replace(scheme="", netloc="").geturl()
        return f"{self.gateway}/{name or self._name_for(origin, parts)}{rest}"

    def is_route(self, url: object) -> bool:
        pattern = rf"http://(127\.0\.0\.1|localhost):{self.port}/"
        return isinstance(url, str) and bool(re.match(pattern, url))

    def upstream_of(self, route: str) -> str:
        return urlsplit(route).path.split("/")[1]

    def save(self, files: Files) -> None:
        for name, origin in self.added.items():
            files.put(config.config_path(), ("upstreams", name), origin)

    def _name_for(self, origin: str, parts: SplitResult) -> str:
        # Named after its server: hosts adapt to a provider by looking for that in the base URL.
        for name, url in self.upstreams.items():
            if url == origin and name not in config.BUILT_IN_UPSTREAMS:
                return name
        stem = re.sub(r"[^a-z0-9.]+", "-", parts.netloc.lower()).strip(".-") or "own"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        name = next(name for name in names if name not in self.upstreams)
        self.upstreams[name] = self.added[name] = origin
        return name


def _split(url: str) -> SplitResult:
    # The URL is never echoed: it may hold a key.
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s${}]", url):
        raise NotLive("its base URL is not a plain http(s) URL", "write the base URL out in full")
    if "@" in parts.netloc:
        raise NotLive(
            "its base URL holds a password, which ctxedit does not store",
            "send the password in a header instead",
        )
    return parts
