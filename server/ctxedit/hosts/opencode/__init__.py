from ctxedit.hosts.host import Host
from ctxedit.hosts.opencode.quirks import QUIRKS

HOST = Host(
    "opencode",
    "OpenCode",
    program="opencode",
    client="opencode",
    user_agent="opencode/",
    shell_marker="OPENCODE",
    own_way="type /new",
    quirks=QUIRKS,
)
