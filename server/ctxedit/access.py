"""Who may call the gateway and the HTTP MCP server, and what a browser lets them read (CORS).

By default that is any program on this machine, and no web page. `allow_hosts` and `listen` let a
container in, and `allow_origins` a page. Headers are looked up without regard to case.
"""

from collections.abc import Mapping

from ctxedit import loopback
from ctxedit.config import Config

ALLOW_ORIGIN = "Access-Control-Allow-Origin"

_PREFLIGHT_SECONDS = 600


def refusal(headers: Mapping[str, str], config: Config) -> str | None:
    """Why the request gets 403, with the setting that would allow it."""
    # A page that rebinds its own name to this machine still sends that name.
    host = loopback.host_name(headers.get("Host", ""))
    if not (loopback.is_loopback(host) or host in (*config.allow_hosts, *config.listen)):
        return (
            f"{loopback.FOREIGN_HOST} To allow {host!r}, add it to allow_hosts under [gateway] in"
            " config.toml."
        )
    if not _accepts(origin := headers.get("Origin", ""), config):
        return (
            f"Requests from web pages are refused. To allow this one, add {origin!r} to"
            " allow_origins under [gateway] in config.toml."
        )
    return None


def is_listed(headers: Mapping[str, str], config: Config) -> bool:
    """Whether the request comes from an origin that the user has allowed by name."""
    return headers.get("Origin", "").lower() in config.allow_origins


def is_preflight(method: str, headers: Mapping[str, str]) -> bool:
    return (
        method == "OPTIONS" and "Origin" in headers and "Access-Control-Request-Method" in headers
    )


def cors_headers(method: str, headers: Mapping[str, str], config: Config) -> dict[str, str]:
    """What lets the caller's page read a response. Nothing for a refused page, or for no page."""
    origin = headers.get("Origin", "")
    if not origin or not _accepts(origin, config):
        return {}
    granted = {ALLOW_ORIGIN: origin, "Vary": "Origin"}
    if not is_preflight(method, headers):
        return granted | {"Access-Control-Expose-Headers": "*"}
    granted["Access-Control-Max-Age"] = str(_PREFLIGHT_SECONDS)
    # Echoed, since `*` does not cover Authorization.
    for asked, allowed in (
        ("Method", "Methods"),
        ("Headers", "Headers"),
        ("Private-Network", "Private-Network"),
    ):
        if value := headers.get(f"Access-Control-Request-{asked}"):
            granted[f"Access-Control-Allow-{allowed}"] = value
    return granted


def _accepts(origin: str, config: Config) -> bool:
    # Desktop apps have origins such as app://. or file://, which no web page can claim.
    is_page = origin.lower().startswith(("http:", "https:", "null"))
    return not is_page or origin.lower() in config.allow_origins
