"""The bearer token of the HTTP MCP server, which the server checks and setup hands to hosts."""

import os
import re
from pathlib import Path

from ctxedit import textfile
from ctxedit.errors import CtxeditError

VARIABLE = "CTXEDIT_MCP_TOKEN"
FILE_NAME = "mcp-token"

_FITS_A_HEADER = re.compile(r"[!-~]+")


def current(home: Path) -> str:
    """The variable's token, else the state folder's."""
    if given := os.environ.get(VARIABLE, "").strip():
        return _checked(given, VARIABLE, "Change it, or unset it")
    return stored(home)


def existing(home: Path) -> str | None:
    """The state folder's token, if it has one yet."""
    return stored(home) if (home / FILE_NAME).exists() else None


def stored(home: Path) -> str:
    """The state folder's token, which is made at first use."""
    path = home / FILE_NAME
    try:
        if not path.exists():
            _create(path)
        return _checked(textfile.decode(path.read_bytes()).strip(), str(path), "Delete the file")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise CtxeditError(f"Cannot use {path}: {cause}. Fix that, or set {VARIABLE}.") from None


def _create(path: Path) -> None:
    """Of two processes that start at once, both end up with the same, whole token."""
    # Needed once, and every start of a host imports this module.
    import secrets

    import filelock

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with filelock.FileLock(path.with_suffix(".lock"), mode=0o600):
        if not path.exists():
            draft = path.with_suffix(".new")
            with open(draft, "wb", opener=textfile.privately) as file:
                file.write(secrets.token_urlsafe(32).encode() + b"\n")
            draft.replace(path)


def _checked(token: str, source: str, remedy: str) -> str:
    if not _FITS_A_HEADER.fullmatch(token):
        raise CtxeditError(
            f"The token in {source} must be one word of ASCII letters, digits or punctuation."
            f" {remedy} to have ctxedit make one."
        )
    return token
