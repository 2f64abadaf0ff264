from ctxedit.hosts.host import Host
from ctxedit.hosts.open_webui.quirks import QUIRKS

HOST = Host("open-webui", "Open WebUI", program="open-webui", mcp_library="mcp", quirks=QUIRKS)
