"""Every host. Only their descriptions are loaded at start-up; `parts` loads the rest on demand."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Literal

from ctxedit.hosts.host import Host, Quirks

_FOLDERS = (
    "chatbox",
    "cherry_studio",
    "claude_code",
    "claude_desktop",
    "codex",
    "cursor",
    "dsh",
    "gemini_cli",
    "jan",
    "librechat",
    "lm_studio",
    "open_webui",
    "opencode",
    "oterm",
    "pi",
    "vscode",
)

HOSTS: list[Host] = [import_module(f"ctxedit.hosts.{folder}").HOST for folder in _FOLDERS]
# A pattern for the names of the files that hold standing instructions.
INSTRUCTION_FILE = r"\b(?:CLAUDE|AGENTS|GEMINI)(?:\.local)?\.md"
# What several hosts have in common.
_ANY_HOST = Quirks(
    session_headers=("x-session-id", "x-conversation-id"),
    skill_lists=(r"<available_skills>.*?</available_skills>",),
    loaded_skills=(r'<(?:skill|skill_content|activated_skill) name="([^"\n]+)',),
)
# The markers are distinctive, so all tables apply to every request and no host has to be detected.
QUIRKS = sum((host.quirks for host in HOSTS), Quirks()) + _ANY_HOST


def parts(
    name: Literal["setup", "transcript", "session", "backend", "tail"],
) -> dict[Host, ModuleType]:
    """The module of this name, for each host that has one."""
    paths = zip(HOSTS, (f"ctxedit.hosts.{folder}.{name}" for folder in _FOLDERS), strict=True)
    return {host: import_module(path) for host, path in paths if find_spec(path)}


def was_interrupted(user_agent: str, session: str) -> bool:
    """Whether the host's own files say that the user, or an error, stopped a chat's latest turn."""
    return any(
        h.sent(user_agent) and tail.was_stopped(session) for h, tail in parts("tail").items()
    )
