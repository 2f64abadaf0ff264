from ctxedit.hosts.host import Host

HOST = Host("claude-desktop", "Claude Desktop")
