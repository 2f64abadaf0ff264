from ctxedit.hosts.host import Host

HOST = Host("chatbox", "Chatbox", client="chatbox-mcp-client")
