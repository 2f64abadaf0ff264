from ctxedit.hosts.host import Host

HOST = Host("jan", "Jan", client="Jan", mcp_library="rmcp")
