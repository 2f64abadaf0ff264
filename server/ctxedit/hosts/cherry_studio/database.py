"""Transactions on the app's database: each checks the schema, and a write makes a backup first."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from ctxedit.dialects.base import MALFORMED
from ctxedit.hosts.cherry_studio import OWN_WAY, CherryError
from ctxedit.hosts.cherry_studio.places import FILE, is_open

PATIENCE_SECONDS = 2.0
BACKUPS_KEPT = 3
WRITTEN = ("id", "parent_id", "topic_id", "role", "data", "status", "created_at", "updated_at")
_COLUMNS = {
    "message": {*WRITTEN, "siblings_group_id", "deleted_at"},
    "topic": {"id", "active_node_id", "deleted_at"},
}


def check(database: Path) -> None:
    """Raise unless the schema is the known one."""
    with reading(database):
        pass


@contextmanager
def reading(database: Path) -> Iterator[sqlite3.Connection]:
    # Even a read-only connection would leave files beside a database that is closed.
    with _connected(database, "mode=ro" if is_open(database) else "immutable=1") as connection:
        connection.execute("BEGIN")
        _require_known(connection, database)
        yield connection


@contextmanager
def writing(database: Path) -> Iterator[sqlite3.Connection]:
    """A transaction, after a backup. The app is not kept waiting while that is made."""
    with _connected(database, "mode=rw") as connection:
        connection.execute("PRAGMA foreign_keys = ON")
        _lock(connection, database)
        connection.rollback()
        _back_up(connection, database)
        _lock(connection, database)
        yield connection
        connection.commit()


def columns_of(connection: sqlite3.Connection, table: str) -> dict[str, bool]:
    """Each column, and whether a new row must be given a value for it."""
    query = 'SELECT name, "notnull" AND dflt_value IS NULL FROM pragma_table_info(?)'
    return dict(connection.execute(query, (table,)))


def _back_up(connection: sqlite3.Connection, database: Path) -> None:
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


def _lock(connection: sqlite3.Connection, database: Path) -> None:
    connection.execute("BEGIN IMMEDIATE")
    _require_known(connection, database)


@contextmanager
def _connected(database: Path, options: str) -> Iterator[sqlite3.Connection]:
    uri = f"{database.absolute().as_uri()}?{options}"
    try:
        connection = sqlite3.connect(uri, PATIENCE_SECONDS, isolation_level=None, uri=True)
        with closing(connection):
            yield connection
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise CherryError(
                f"Cherry Studio's database ({database}) is locked. Try again in a moment. {OWN_WAY}"
            ) from None
        message = f"Cherry Studio's database ({database}) cannot be used: {error}. {OWN_WAY}"
        raise CherryError(message) from None
    except MALFORMED:
        raise _unknown(database, "a message has another format") from None


def _require_known(connection: sqlite3.Connection, database: Path) -> None:
    for table, known in _COLUMNS.items():
        columns = columns_of(connection, table)
        if not columns:
            raise _unknown(database, f"it has no table `{table}`")
        if missing := sorted(known - columns.keys()):
            raise _unknown(database, f"`{table}` has no column `{missing[0]}`")
        needed = sorted(name for name in columns.keys() - known if columns[name])
        if table == "message" and needed:
            raise _unknown(database, f"`{table}` has a new required column `{needed[0]}`")


def _unknown(database: Path, cause: str) -> CherryError:
    return CherryError(
        f"Cherry Studio's database ({database}) has a schema that ctxedit does not know: {cause}."
        f" Update ctxedit. {OWN_WAY}"
    )
