from ctxedit.hosts.host import Host
from ctxedit.hosts.vscode.quirks import QUIRKS

HOST = Host("vscode", "VS Code", aliases=("code",), client="Visual Studio Code", quirks=QUIRKS)
