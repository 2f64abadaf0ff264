"""Text and JSON on their way to a terminal."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from ctxedit import terminal
from ctxedit.errors import CtxeditError
from ctxedit.service.results import Reason, Refusal


def say(text: str) -> None:
    """Standard output may not be able to encode every character."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = terminal.safe(text.replace("\r\n", "\n"))
    click.echo(shown.encode(encoding, "backslashreplace").decode(encoding))


def say_json(text: str) -> None:
    """As UTF-8, with JSON's own escapes for what a terminal must not get. Nothing is lost."""
    text = terminal.UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r", ""))
    click.echo(text.encode("utf-8"))


def tell(text: str) -> None:
    """On standard error, since the result may be going to a file."""
    click.echo(terminal.safe(text), err=True)


@contextmanager
def reporting_errors(as_json: bool) -> Iterator[None]:
    """An error ends the command with status 1. With `--json`, it is printed as the result."""
    try:
        yield
    except CtxeditError as error:
        if not as_json:
            raise CtxeditError(terminal.safe(str(error))) from error
        reason = error.reason if isinstance(error, Refusal) else Reason.UNAVAILABLE
        say_json(json.dumps({"status": "rejected", "reason": reason, "message": str(error)}))
        sys.exit(1)


def one_line(text: str, length: int) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
