"""What a host says of the session that a request is from, and of a tool call."""

import re
from collections.abc import Mapping

from ctxedit.hosts.registry import HOSTS, QUIRKS

_SESSION_HEADERS = [name for quirks in QUIRKS for name in quirks.session_headers]
_QUOTED_SESSIONS = [quirks.quoted_session for quirks in QUIRKS if quirks.quoted_session]
_AGENT_HEADERS = [quirks.agent_header for quirks in QUIRKS if quirks.agent_header]
_FORKS = [pair for quirks in QUIRKS for pair in quirks.fork_headers.items()]


def session_of(headers: Mapping[str, str]) -> str:
    session = next((headers[name] for name in _SESSION_HEADERS if name in headers), "")
    agent = next((headers[name] for name in _AGENT_HEADERS if name in headers), "")
    return f"{session}/{agent}" if agent else session


def session_quoted_in(text: str) -> str:
    matches = (re.search(pattern, text) for pattern in _QUOTED_SESSIONS)
    return next((found[1] for found in matches if found), "")


def forked_from(headers: Mapping[str, str]) -> str:
    matches = (re.search(pattern, headers.get(name, "")) for name, pattern in _FORKS)
    return next((found[1] for found in matches if found), "")


def call_ids(meta: Mapping[str, object]) -> tuple[str, ...]:
    values = (meta.get(key) for quirks in QUIRKS for key in quirks.call_id_keys)
    return tuple(value for value in values if isinstance(value, str) and value)


def declines_unasked(client: str) -> bool:
    return any(host.declines_unasked and host.client == client for host in HOSTS)
