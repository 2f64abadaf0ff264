"""Clears that were asked for in a chat that the gateway has not seen yet.

Each is a small file, named by the receipt in the call's result. The gateway makes the clear when
that result first reaches it (`traffic/adoption.py`), and deletes the file.
"""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from ctxedit import textfile
from ctxedit.service import commands

_FOLDER = "deferred"


class DeferredClear(msgspec.Struct, frozen=True):
    command: commands.Clear
    # Hashes of how the messages that go begin, by which a side request is known to quote them.
    openings: frozenset[int] = frozenset()
    made_at: float = msgspec.field(default_factory=time.time)


def path_of(home: Path, receipt: str) -> Path:
    return home / _FOLDER / receipt


def save(home: Path, receipt: str, clear: DeferredClear) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / _FOLDER).mkdir(mode=0o700, exist_ok=True)
    # Renamed into place, so that the gateway never reads half of it.
    draft = path_of(home, receipt).with_suffix(".new")
    with open(draft, "wb", opener=textfile.privately) as file:
        file.write(msgspec.json.encode(clear))
    draft.replace(path_of(home, receipt))


def waiting(home: Path) -> set[str]:
    """The receipts of the clears that are not made yet."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return {path.name for path in (home / _FOLDER).iterdir() if not path.suffix}
    return set()


def load(home: Path, receipt: str) -> DeferredClear:
    return msgspec.json.decode(path_of(home, receipt).read_bytes(), type=DeferredClear)


def discard(home: Path, receipt: str) -> None:
    path_of(home, receipt).unlink(missing_ok=True)
