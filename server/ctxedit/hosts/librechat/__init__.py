from ctxedit.hosts.host import Host

HOST = Host("librechat", "LibreChat", client="@librechat/api-client")
