from ctxedit.hosts.host import Host

HOST = Host("cursor", "Cursor", aliases=("cursor-agent",), usual_folder=".cursor")
