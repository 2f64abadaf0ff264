"""Which host's shell a command runs in, as with `!ctxedit clear`.

Each host sets variables in the shells that it starts. They are inherited, so a host that was
started from another's shell shows both sets. The parent processes then say which is the nearer.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath

import psutil

from ctxedit.hosts.host import Host
from ctxedit.hosts.registry import HOSTS

# Several hosts set this, some of them not listed here.
_ANY_AGENT = "AI_AGENT"
_RUNTIMES = ("node", "bun")


def output_reaches_a_model(env: Mapping[str, str]) -> bool:
    """A host adds what its shell prints to the chat."""
    return bool(env.get(_ANY_AGENT) or _marked(env))


def candidates(env: Mapping[str, str]) -> list[Host]:
    """None outside a host's shell. Several if hosts are nested and the nearest cannot be told."""
    marked = _marked(env)
    if len(marked) > 1:
        # A sandbox or another user's process may hide the rest of the line.
        with suppress(psutil.Error):
            for parent in psutil.Process().parents():
                if found := _run_by(parent, marked, env):
                    return found
    return marked


def host_of(client: str, session: str) -> str:
    """The name of the host that sent a request, else the first word of its User-Agent."""
    for host in HOSTS:
        if host.sent(client) or session.startswith(host.adapter_sessions):
            return host.title
    return client.partition(" ")[0].partition("/")[0]


def _marked(env: Mapping[str, str]) -> list[Host]:
    return [host for host in HOSTS if any(_marks(host, env))]


def _marks(host: Host, env: Mapping[str, str]) -> list[str]:
    return [env.get(name, "") for name in (host.shell_marker, host.shell_session)]


def _run_by(process: psutil.Process, marked: Sequence[Host], env: Mapping[str, str]) -> list[Host]:
    """The host that a process is: by its name, or as it was started without that host's marks."""
    names = [PurePath(word).stem for word in process.cmdline() if not word.startswith("-")]
    program = next((name for name in names[:2] if name not in _RUNTIMES), "")
    if named := [host for host in marked if host.program == program]:
        return named
    started_with = process.environ()
    return [host for host in marked if _marks(host, started_with) != _marks(host, env)]
