"""Every host's table."""

from ctxedit.hosts.quirks import claude_code, codex, gemini_cli, open_webui, opencode, pi, vscode
from ctxedit.hosts.quirks.table import Quirks

_ANY_HOST = Quirks(session_headers=("x-session-id", "x-conversation-id"))

HOSTS = (
    claude_code.QUIRKS,
    codex.QUIRKS,
    gemini_cli.QUIRKS,
    opencode.QUIRKS,
    pi.QUIRKS,
    vscode.QUIRKS,
    _ANY_HOST,
    open_webui.QUIRKS,
)
