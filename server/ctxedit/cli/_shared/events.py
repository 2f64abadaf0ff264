"""What Claude Code tells a hook or a status line."""

import json
import sys
from contextlib import suppress
from typing import Any


def host_event() -> dict[str, Any]:
    """The JSON object on standard input, or an empty one."""
    with suppress(ValueError, RecursionError):
        event = json.loads(sys.stdin.buffer.read()) if sys.stdin and not sys.stdin.isatty() else {}
        return event if isinstance(event, dict) else {}
    return {}
