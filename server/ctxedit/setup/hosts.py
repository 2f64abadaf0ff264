"""The hosts that ctxedit can set up."""

import difflib
import re
from pathlib import PureWindowsPath

from ctxedit.errors import CtxeditError
from ctxedit.hosts import registry
from ctxedit.setup.host import HostSetup


def every() -> list[HostSetup]:
    return [module.SETUP for module in registry.parts("setup").values()]


def named(asked: str) -> HostSetup:
    """A host by its name, its title, or the name or path of its program."""
    known = {
        _plain(name): host
        for host in every()
        for name in (host.name, host.title, host.about.program or host.name, *host.about.aliases)
    }
    wanted = _plain(PureWindowsPath(asked).stem)  # It splits at either slash.
    if wanted in known:
        return known[wanted]
    close = difflib.get_close_matches(wanted, known, n=1)
    hint = f" Did you mean {known[close[0]].name}?" if close else ""
    names = ", ".join(host.name for host in every())
    raise CtxeditError(f"Unknown host {asked!r}.{hint} The hosts are: {names}.")


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
