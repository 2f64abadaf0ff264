"""DeepSeek Harness. Its plugin goes in the home folder, where every profile finds it.

Sources: the READMEs of the packages @deepseek-ai/dsh, dsh-app-boot and dsh-client-modules.
"""

from ctxedit.hosts.dsh import HOST
from ctxedit.setup.changes import SERVER, Change, Setting, adapter_in
from ctxedit.setup.host import HostSetup
from ctxedit.setup.machine import Machine

_PACKAGE = "ctxedit-dsh"


def _adapter(machine: Machine) -> list[Change]:
    folder = HOST.folder(machine)
    return [
        *adapter_in(folder / "node_modules" / _PACKAGE, "dsh"),
        Setting(folder / "cordis.patch.yml", (SERVER,), [{"id": SERVER, "name": _PACKAGE}]),
    ]


SETUP = HostSetup(HOST, HOST.folder, adapter=_adapter)
