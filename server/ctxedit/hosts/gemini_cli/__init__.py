from ctxedit.hosts.gemini_cli.quirks import QUIRKS
from ctxedit.hosts.host import Host

HOST = Host(
    "gemini-cli",
    "Gemini CLI",
    program="gemini",
    client="gemini-cli-mcp-client",
    user_agent="geminicli",
    shell_marker="GEMINI_CLI",
    own_way="type /clear",
    quirks=QUIRKS,
)
