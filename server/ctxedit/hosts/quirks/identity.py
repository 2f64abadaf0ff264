"""What a host says of the session that a request is from, and of a tool call."""

import re
from collections.abc import Mapping

from ctxedit.hosts.registry import HOSTS, QUIRKS


def session_of(headers: Mapping[str, str]) -> str:
    session = next((headers[name] for name in QUIRKS.session_headers if name in headers), "")
    agent = next((headers[name] for name in QUIRKS.agent_headers if name in headers), "")
    return f"{session}/{agent}" if agent else session


def session_quoted_in(text: str) -> str:
    matches = (re.search(pattern, text) for pattern in QUIRKS.quoted_sessions)
    return next((found[1] for found in matches if found), "")


def forked_from(headers: Mapping[str, str]) -> str:
    forks = QUIRKS.fork_headers.items()
    matches = (re.search(pattern, headers.get(name, "")) for name, pattern in forks)
    return next((found[1] for found in matches if found), "")


def call_ids(meta: Mapping[str, object]) -> tuple[str, ...]:
    values = map(meta.get, QUIRKS.call_id_keys)
    return tuple(value for value in values if isinstance(value, str) and value)


def declines_unasked(client: str) -> bool:
    return any(host.declines_unasked and host.client == client for host in HOSTS)
