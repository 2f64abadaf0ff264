from ctxedit.hosts.host import Host

HOST = Host("oterm", "oterm", program="oterm", mcp_library="mcp")
