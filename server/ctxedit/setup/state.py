"""This copy of ctxedit: its state folder, its locks, and how to start another process of it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ctxedit import config
from ctxedit.errors import CtxeditError

_PATIENCE_SECONDS = 90


def state_folder() -> Path:
    return config.home().absolute()


def is_in_uv_cache() -> bool:
    """Whether this copy may vanish at any time, as one that `uvx` runs."""
    return any(part.startswith("archive-v") for part in Path(sys.prefix).parts)


def python_command(*arguments: str) -> list[str]:
    # -P: a project's own click.py or ctxedit/ in the working folder must not be imported.
    return [sys.executable, "-P", "-m", *arguments]


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Take turns with the other ctxedit processes of this state folder."""
    import filelock  # Slow, and `ctxedit mcp` seldom needs it.

    lock = filelock.FileLock(state_folder() / f"{name}.lock", timeout=_PATIENCE_SECONDS)
    try:
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise CtxeditError(f"Another ctxedit holds {lock.lock_file}. Try again later.") from None
    except OSError as error:
        raise CtxeditError(
            f"Cannot use {state_folder()}: {error.strerror}. Set CTXEDIT_HOME to a writable folder."
        ) from None
    try:
        yield
    finally:
        lock.release()
