"""Starting a process that outlives the one that starts it."""

import subprocess
import sys
from contextlib import suppress
from typing import Any

# Windows' creation flags, which `subprocess` names only there.
NEW_PROCESS_GROUP = 0x0000_0200
BREAKAWAY_FROM_JOB = 0x0100_0000
NO_WINDOW = 0x0800_0000


def detached(
    command: list[str], platform: str = sys.platform, **options: Any
) -> subprocess.Popen[bytes]:
    """Start a command with no input, no window, and no tie to the caller's terminal or job."""
    options["stdin"] = subprocess.DEVNULL
    if platform != "win32":
        return subprocess.Popen(command, start_new_session=True, **options)
    flags = NO_WINDOW | NEW_PROCESS_GROUP
    # A host may hold its children in a Job Object, and end them all when it closes. A job that
    # forbids leaving it denies access. The process then stays in, and is started again after it.
    with suppress(PermissionError):
        return subprocess.Popen(command, creationflags=flags | BREAKAWAY_FROM_JOB, **options)
    return subprocess.Popen(command, creationflags=flags, **options)
