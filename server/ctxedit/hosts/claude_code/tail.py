"""How a session's latest turn ended, by its transcript. No request tells the gateway of that.

A hook reads this before every prompt, so it imports next to nothing.
"""

import json
import re
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from ctxedit.hosts.claude_code import HOST
from ctxedit.hosts.host import Environment

_TAIL_BYTES = 2**18


class Stopped(Enum):
    BY_USER = auto()
    AT_LIMIT = auto()
    BY_ERROR = auto()


def was_stopped(session: str) -> bool:
    folder = HOST.folder(Environment())
    # The session's name comes from a header, and becomes part of a path.
    is_plain = bool(re.fullmatch(r"[\w-]{1,100}", session))
    return is_plain and any(map(how_stopped, folder.glob(f"projects/*/{session}.jsonl")))


def how_stopped(transcript: Path) -> Stopped | None:
    """None if the turn is running or was finished, or if the file cannot say."""
    with suppress(OSError, ValueError), transcript.open("rb") as file:
        file.seek(max(0, transcript.stat().st_size - _TAIL_BYTES))
        for line in reversed(file.readlines()):
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                entry = json.loads(line)
                if entry.get("subtype") == "compact_boundary":
                    break
                # What the user has typed since may be a plain string, and is passed over.
                first = entry["message"]["content"][0]
                text = first.get("text", "")
                if entry.get("isApiErrorMessage"):
                    return Stopped.AT_LIMIT if "too long" in text else Stopped.BY_ERROR
                if entry["type"] == "assistant" or first["type"] == "tool_result":
                    break
                if text.startswith("[Request interrupted by user"):
                    return Stopped.BY_USER
    return None
