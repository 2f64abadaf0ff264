"""Opening the store, and transactions.

A store that cannot be used is left exactly as it is, and every use tries it again.
"""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AsyncExitStack,
    aclosing,
    asynccontextmanager,
    closing,
    contextmanager,
    suppress,
)
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import anyio

from ctxedit.errors import CtxeditError
from ctxedit.store.edited import Index
from ctxedit.store.migrations import MIGRATIONS, migrate

FILE_NAME = "store.sqlite3"
SIDE_ENDINGS = ("-shm", "-wal")
_PATIENCE_SECONDS = 10.0
# Once a lock has outlasted our patience, those next in line must not each wait as long again.
_BRIEF_SECONDS = 0.05
_ROWS_AT_ONCE = 32
_T = TypeVar("_T")

_ROOM = "Free some disk space, or check the disk."
# SQLite would apply the old log to the copy.
MAKE_WAY = "after moving away the store and its -wal and -shm files"
_REPAIR = (
    f"Put back a good copy {MAKE_WAY}, or run `ctxedit repair` to start a new store without its"
    " edits."
)
_ADVICE = {
    "SQLITE_FULL": _ROOM,
    "SQLITE_IOERR": _ROOM,
    "SQLITE_BUSY": "Close the program that holds it open for writing.",
    "SQLITE_CORRUPT": _REPAIR,
    "SQLITE_NOTADB": _REPAIR,
}
_DEFAULT_ADVICE = "Check that it and its folder can be written, and that the disk has room."


class StoreError(CtxeditError):
    """The store cannot be read or written."""


class DamagedStore(StoreError):
    """Waiting will not help: the file is gone, or what it holds cannot be read."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"Cannot use the store {path}: {cause}. {_REPAIR}")


# A statement's values, by position or by name.
Parameters = Sequence[object] | dict[str, object]


class Connection:
    """An SQLite connection that does its work in a thread of its own, in the order given.

    Handing work to that thread costs more than most statements do. So one whose result is not
    needed is queued. It runs just before the next statement or the commit, and fails there.
    """

    def __init__(self, path: Path) -> None:
        self._sqlite = connection_to(path, _PATIENCE_SECONDS)
        self._thread = ThreadPoolExecutor(1)
        self._queued: list[tuple[str, Parameters]] = []

    def queue(self, sql: str, parameters: Parameters = ()) -> None:
        self._queued.append((sql, parameters))

    def queue_rows(self, insert: str, rows: Sequence[Sequence[object]]) -> None:
        """`insert` ends with `VALUES (...)`. Unlike `executemany`, this takes many rows a step."""
        head, values, row = insert.rpartition(" VALUES ")
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            self.queue(head + values + ", ".join([row] * len(some)), [*chain(*some)])

    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return await self._run(lambda: self._sqlite.execute(sql, parameters).fetchall())

    async def execute(self, sql: str, parameters: Parameters = ()) -> int:
        """Returns how many rows it changed."""
        return await self._run(lambda: self._sqlite.execute(sql, parameters).rowcount)

    async def rollback(self) -> None:
        """It happens even if the caller is cancelled, or the store would stay locked."""
        self._queued.clear()
        with anyio.CancelScope(shield=True):
            await asyncio.shield(self._run(self._sqlite.rollback))

    async def aclose(self) -> None:
        closed = self._run(self._sqlite.close)
        self._thread.shutdown(wait=False)
        await asyncio.shield(closed)

    def _run(self, work: Callable[[], _T]) -> asyncio.Future[_T]:
        queued, self._queued = self._queued, []

        def after_queued() -> _T:
            for statement in queued:
                self._sqlite.execute(*statement)
            return work()

        return asyncio.wrap_future(self._thread.submit(after_queued))


class Writer(Connection):
    """The connection that a transaction has."""

    def __init__(self, path: Path, index: Index) -> None:
        super().__init__(path)
        self.index = index
        # The edits that this transaction has put in the index. Its commit confirms them.
        self.appended: list[str] = []


@dataclass(frozen=True)
class _Open:
    # Reads have connections of their own, so they never queue behind a write.
    direct: sqlite3.Connection
    reader: Connection
    writer: Writer
    identity: tuple[int, int] | None
    closer: AsyncExitStack


class Database:
    """The SQLite file that all of ctxedit's processes share, opened when it is first used.

    Every write goes through `transaction`, one at a time.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index = Index(path.parent)
        # Goes up whenever a file is opened. What was read from an earlier one no longer counts.
        self.generation = 0
        self._open: _Open | None = None
        self._is_locked_out = False
        self._opening = anyio.Lock()
        self._writing = anyio.Lock(fast_acquire=True)

    async def __aenter__(self) -> "Database":
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.CancelScope(shield=True):
            async with self._writing:
                await self._close()

    async def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        reader = (await self._current()).reader
        with explained(self.path):
            return await reader.rows(sql, parameters)

    async def column(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return [value for (value,) in await self.rows(sql, parameters)]

    async def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The one value that a query gives, or None if it finds no row."""
        return next(iter(await self.column(sql, parameters)), None)

    async def write(self, sql: str, parameters: Sequence[object] = ()) -> int:
        """One statement as a transaction of its own. Returns how many rows it changed."""
        async with self.transaction() as writer:
            return await writer.execute(sql, parameters)

    async def peek(self, sql: str) -> Any:
        """One value, with no hop to a thread. Only for what costs microseconds.

        It reads the file that is open, so call `connect` first to follow one that has moved.
        """
        direct = (self._open or await self._opened()).direct
        with explained(self.path):
            return direct.execute(sql).fetchall()[0][0]

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Writer]:
        async with self._writing:
            await self._close_if_moved()
            opened = self._open or await self._opened()
            writer, writer.appended = opened.writer, []
            with explained(self.path):
                try:
                    await self._begin(writer)
                    _require_known_version(self.path, opened.direct)
                    yield writer
                    await writer.execute("COMMIT")
                except BaseException:
                    await writer.rollback()
                    raise
            for id in writer.appended:
                self.index.confirm(id)

    async def require_writable(self) -> None:
        await self.write(f"PRAGMA user_version = {len(MIGRATIONS)}")

    async def compact(self) -> None:
        """Write the file anew without its free pages, and empty its log."""
        async with self._writing:
            await self._close_if_moved()
            writer = (await self._opened()).writer
            with explained(self.path):
                await writer.execute("VACUUM")
                [(is_busy, *_)] = await writer.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_busy:
            raise StoreError(
                f"Deleted text is still in the log of {self.path}, because another program is"
                " reading it. Close that program, and purge again."
            )

    async def connect(self) -> None:
        """Create the store if need be, and make sure that this version can use it."""
        direct = (await self._current()).direct
        with explained(self.path):
            _require_known_version(self.path, direct)

    async def _current(self) -> _Open:
        # A transaction's own reads stay with the file that it began on.
        if self._has_moved() and self._writing.statistics().owner != anyio.get_current_task():
            async with self._writing:
                await self._close_if_moved()
        return self._open or await self._opened()

    def _has_moved(self) -> bool:
        """An open file outlives its name, and what is written to it then is lost."""
        return self._open is not None and self._open.identity != _identity(self.path)

    async def _close_if_moved(self) -> None:
        if self._has_moved():
            await self._close()

    async def _close(self) -> None:
        opened, self._open = self._open, None
        if opened:
            await opened.closer.aclose()

    async def _opened(self) -> _Open:
        async with self._opening:
            if self._open is None:
                with explained(self.path), self._minding_locks():
                    self._open = await self._connect()
                self.generation += 1
            return self._open

    async def _connect(self) -> _Open:
        await anyio.to_thread.run_sync(self._prepare)
        identity = _identity(self.path)
        async with AsyncExitStack() as stack:
            direct = stack.enter_context(closing(connection_to(self.path, _PATIENCE_SECONDS)))
            reader = await stack.enter_async_context(aclosing(Connection(self.path)))
            writer = await stack.enter_async_context(aclosing(Writer(self.path, self.index)))
            # In WAL mode a commit then survives a killed process; only a power cut can lose it.
            await writer.execute("PRAGMA synchronous = NORMAL")
            return _Open(direct, reader, writer, identity, stack.pop_all())

    def _prepare(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not require_present(self.path, self.index):
            _create(self.path)
        patience = _BRIEF_SECONDS if self._is_locked_out else _PATIENCE_SECONDS
        with closing(connection_to(self.path, patience)) as connection:
            require_ours(self.path, connection)
            _make_private(self.path)
            _use_wal(connection, patience)
            migrate(connection)

    async def _begin(self, writer: Writer) -> None:
        is_brief = self._is_locked_out
        try:
            if is_brief:
                writer.queue(f"PRAGMA busy_timeout = {_BRIEF_SECONDS * 1000:.0f}")
            with self._minding_locks():
                await writer.execute("BEGIN IMMEDIATE")
        finally:
            if is_brief:
                as_before = f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000:.0f}"
                await asyncio.shield(writer.execute(as_before))

    @contextmanager
    def _minding_locks(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            self._is_locked_out = _code(error) == "SQLITE_BUSY"
            raise
        self._is_locked_out = False


def connection_to(path: Path, patience: float, options: str = "mode=rw") -> sqlite3.Connection:
    """Never creates the file."""
    # As a URI, a network path's server name has to be part of the path.
    uri = "file://" + path.absolute().as_uri().removeprefix("file:").replace("///", "/", 1)
    return sqlite3.connect(
        f"{uri}?{options}", patience, isolation_level=None, check_same_thread=False, uri=True
    )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        advice = _ADVICE.get(_code(error), _DEFAULT_ADVICE)
        if advice is _REPAIR:
            raise DamagedStore(path, cause) from error
        raise StoreError(f"Cannot use the store {path}: {cause}. {advice}") from error


def require_present(path: Path, index: Index) -> bool:
    """False if there is no store yet. A new one never takes the place of one that had edits."""
    had_edits = index.confirmed()
    if not (path.exists() and path.stat().st_size):
        if had_edits:
            raise DamagedStore(path, "it is gone or empty, and it held edits")
        return path.exists()
    try:
        # Read without its log, which SQLite would otherwise write into a file of any kind.
        with closing(connection_to(path, 0, "immutable=1")) as bare:
            bare.execute("PRAGMA user_version")
    except sqlite3.DatabaseError as error:
        # Anything else may only be another process in the middle of a write.
        if _code(error) == "SQLITE_NOTADB":
            raise
    return True


def require_ours(path: Path, connection: sqlite3.Connection) -> None:
    _require_known_version(path, connection)
    sql = "SELECT 1 FROM sqlite_master, pragma_user_version WHERE user_version = 0"
    if connection.execute(sql).fetchall():
        raise DamagedStore(path, "it is another program's database")


def set_aside(path: Path, label: str) -> Path:
    """Rename what there is of the store, so that a new one can be made. Returns the new name."""
    kept = path.with_name(f"{path.name}.{label}-{time.time_ns() // 10**6}")
    for ending in (*SIDE_ENDINGS, ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{ending}").rename(f"{kept}{ending}")
    return kept


def _create(path: Path) -> None:
    if any(Path(f"{path}{ending}").exists() for ending in SIDE_ENDINGS):
        import filelock

        # The log of a store that was moved away holds its newest part, and SQLite would delete it.
        with filelock.FileLock(f"{path}.lock", _PATIENCE_SECONDS, mode=0o600):
            if not path.exists():
                set_aside(path, "left")
    # SQLite gives its side files the mode of this one.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))


def _make_private(path: Path) -> None:
    """A copy that was put back may be open to other users. A read-only one stays read-only."""
    for ending in ("", *SIDE_ENDINGS):
        with suppress(OSError):
            file = Path(f"{path}{ending}")
            if (mode := file.stat().st_mode) & 0o077:
                file.chmod(mode & 0o700)


def _require_known_version(path: Path, connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA user_version").fetchall()[0][0] > len(MIGRATIONS):
        raise StoreError(f"{path} was written by a newer ctxedit. Upgrade this one.")


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _code(error: Exception) -> str:
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])


def _use_wal(connection: sqlite3.Connection, patience: float) -> None:
    """Switching modes does not wait for a lock by itself, and processes race to be first."""
    deadline = time.monotonic() + patience
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _code(error) != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
