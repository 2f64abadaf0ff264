from ctxedit.hosts.host import Host

HOST = Host("lm-studio", "LM Studio", aliases=("lms",))
