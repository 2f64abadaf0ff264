from ctxedit.hosts.host import Host

HOST = Host("dsh", "DeepSeek Harness", program="dsh")
