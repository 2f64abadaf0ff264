from ctxedit.hosts.host import Host

HOST = Host("oterm", "oterm", program="oterm", library="mcp")
