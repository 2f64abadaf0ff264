"""Which host's shell a command runs in, as with `!ctxedit clear`.

Each host sets variables in the shells that it starts. They are inherited, so a host that was
started from another's shell shows both sets. The parent processes then say which is the nearer.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

import psutil

# Several hosts set this, some of them not listed here.
_ANY_AGENT = "AI_AGENT"
_RUNTIMES = ("node", "bun")


@dataclass(frozen=True)
class Shell:
    """How one host shows itself to a command, and to the gateway."""

    host: str
    program: str
    # How its User-Agent begins, in lower case.
    client: str
    marker: str = ""
    # The variable that holds the session id which its requests carry.
    session: str = ""

    @property
    def adapter_sessions(self) -> str:
        """How the session names of its native adapter begin. Those chats have no User-Agent."""
        return f"{self.program}:"

    def marks(self, env: Mapping[str, str]) -> list[str]:
        return [env.get(name, "") for name in (self.marker, self.session)]


SHELLS = (
    Shell("Claude Code", "claude", "claude-cli/", "CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    Shell("Codex", "codex", "codex", session="CODEX_THREAD_ID"),
    Shell("Gemini CLI", "gemini", "geminicli", "GEMINI_CLI"),
    Shell("OpenCode", "opencode", "opencode/", "OPENCODE"),
    Shell("Pi", "pi", "pi/", "PI_CODING_AGENT"),
)


def output_reaches_a_model(env: Mapping[str, str]) -> bool:
    """A host adds what its shell prints to the chat."""
    return bool(env.get(_ANY_AGENT) or _marked(env))


def candidates(env: Mapping[str, str]) -> list[Shell]:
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
    for shell in SHELLS:
        if client.lower().startswith(shell.client) or session.startswith(shell.adapter_sessions):
            return shell.host
    return client.partition(" ")[0].partition("/")[0]


def _marked(env: Mapping[str, str]) -> list[Shell]:
    return [shell for shell in SHELLS if any(shell.marks(env))]


def _run_by(
    process: psutil.Process, marked: Sequence[Shell], env: Mapping[str, str]
) -> list[Shell]:
    """The host that a process is: by its name, or as it was started without that host's marks."""
    names = [PurePath(word).stem for word in process.cmdline() if not word.startswith("-")]
    program = next((name for name in names[:2] if name not in _RUNTIMES), "")
    if named := [shell for shell in marked if shell.program == program]:
        return named
    started_with = process.environ()
    return [shell for shell in marked if shell.marks(started_with) != shell.marks(env)]
