"""A copy of the database before each write."""

import os
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from ctxedit.hosts.cherry_studio import OWN_WAY, CherryError
from ctxedit.hosts.cherry_studio.places import FILE

BACKUPS_KEPT = 3


def back_up(connection: sqlite3.Connection, database: Path) -> None:
    """The copy holds the app's API keys, so it stays in the app's folder and out of ctxedit's.

    It lies outside `Data`, which is for the app's own files.
    """
    beside = database.parent
    folder = (beside.parent if beside.name == FILE.parent.name else beside) / "ctxedit-backups"
    backup = folder / f"cherrystudio-{datetime.now(UTC):%Y%m%dT%H%M%S%f}Z.sqlite"
    partial = backup.with_suffix(".partial")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        os.close(os.open(partial, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        with closing(sqlite3.connect(partial)) as copy:
            connection.backup(copy, progress=_give_up_if_locked)
            copy.execute("PRAGMA journal_mode = DELETE")
        partial.replace(backup)
        older = sorted(set(folder.glob("cherrystudio-*")) - {backup}, reverse=True)
        for path in older[BACKUPS_KEPT - 1 :]:
            path.unlink(missing_ok=True)
    except (OSError, sqlite3.Error) as error:
        with suppress(OSError):
            partial.unlink()
        raise CherryError(
            f"Cherry Studio's database could not be backed up to {folder}: {error}. Check that"
            f" there is room and that it can be written. {OWN_WAY}"
        ) from None


def _give_up_if_locked(status: int, remaining: int, total: int) -> None:
    """Left alone, a backup would wait for a lock for ever."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise sqlite3.OperationalError("the database is locked")
