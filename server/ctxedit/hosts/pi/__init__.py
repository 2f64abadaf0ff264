from ctxedit.hosts.host import Host
from ctxedit.hosts.pi.quirks import QUIRKS

HOST = Host(
    "pi",
    "Pi",
    program="pi",
    usual_folder=".pi/agent",
    folder_variable="PI_CODING_AGENT_DIR",
    client="pi",
    user_agent="pi/",
    shell_marker="PI_CODING_AGENT",
    own_way="type /new",
    quirks=QUIRKS,
)
