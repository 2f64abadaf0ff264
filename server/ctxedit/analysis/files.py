"""Finding transcripts, and reading one as events, a line at a time."""

import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from itertools import islice
from pathlib import Path

from ctxedit import textfile, zstd
from ctxedit.analysis.report import Skipped
from ctxedit.dialects.base import MALFORMED
from ctxedit.dialects.wire import Json
from ctxedit.hosts import registry
from ctxedit.hosts.host import Host
from ctxedit.hosts.transcripts import SearchHints
from ctxedit.hosts.transcripts.base import entry_in
from ctxedit.hosts.transcripts.events import Event, EventReader, time_of

# In characters. A longer line counts as damaged, so that it is never held whole.
_LONGEST = 64 * 2**20
# A transcript shows whose it is within this many entries.
_HEAD = 200
_UNREADABLE = (OSError, EOFError, zstd.ZstdError)


@dataclass(frozen=True)
class TranscriptFile:
    path: Path
    host: Host
    size: int
    # When it began, and when it was last written. An original sorts before its forks.
    age: tuple[float, float]


@cache
def readers() -> dict[Host, type[EventReader]]:
    return {host: module.Events for host, module in registry.parts("transcript").items()}


def usual_folders() -> list[Path]:
    return [folder for reader in readers().values() for folder in reader.folders(SearchHints())]


def is_transcript(path: Path) -> bool:
    """By its name, or else by what it holds."""
    return _has_transcript_name(path.resolve()) or bool(find([path], Skipped()))


def find(places: Iterable[Path], skipped: Skipped) -> list[TranscriptFile]:
    """The transcripts among these files and in these folders, the oldest first."""
    paths = {os.path.realpath(path): path for place in places for path in _under(place, skipped)}
    found = []
    for path in sorted(paths.values()):
        try:
            if transcript := _identify(path):
                found.append(transcript)
            else:
                skipped.other_files += 1
        except _UNREADABLE as error:
            skipped.cannot_read(path, error)
    return sorted(found, key=lambda transcript: transcript.age)


def events(
    path: Path, reader: EventReader, skipped: Skipped, progress: Callable[[int], None]
) -> Iterator[Event]:
    """`progress` is told how many of the file's bytes have been read."""
    try:
        for entry in _entries(path, progress):
            try:
                if entry:
                    reader.read(entry)
                else:
                    skipped.damaged_lines += 1
            except MALFORMED:
                skipped.damaged_lines += 1
            yield from reader.take()
    except _UNREADABLE as error:
        skipped.cannot_read(path, error)
    yield from reader.take(is_end=True)


def _under(place: Path, skipped: Skipped) -> Iterator[Path]:
    try:
        is_folder = stat.S_ISDIR(place.stat().st_mode)
    except FileNotFoundError:
        return
    except OSError as error:
        skipped.cannot_read(place, error)
        return
    if not is_folder:
        yield place
    else:
        walk = os.walk(place, onerror=lambda e: skipped.cannot_read(Path(e.filename), e))
        paths = (Path(folder, name) for folder, _, names in walk for name in names)
        yield from (path for path in paths if _has_transcript_name(path))


def _has_transcript_name(path: Path) -> bool:
    return any(fnmatch(path.name, each) for r in readers().values() for each in r.patterns)


def _identify(path: Path) -> TranscriptFile | None:
    status, began = path.stat(), None
    # Opening a pipe would wait for a writer.
    if not stat.S_ISREG(status.st_mode):
        return None
    for entry in islice(_entries(path, lambda _: None), _HEAD):
        began = began or time_of(entry)
        if host := next((h for h, reader in readers().items() if reader.recognises(entry)), None):
            age = (began or status.st_mtime, status.st_mtime)
            return TranscriptFile(path, host, status.st_size, age)
    return None


def _entries(path: Path, progress: Callable[[int], None]) -> Iterator[Json]:
    """The objects of a JSON Lines file, or the one of a JSON file. A damaged line is empty."""
    with ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        file = stack.enter_context(zstd.ZstdFile(raw)) if path.suffix == ".zst" else raw
        mark, encoding = textfile.encoding_of(file.peek(4))
        file.read(len(mark))
        text = stack.enter_context(io.TextIOWrapper(file, encoding, errors="replace"))
        is_first = True
        while line := text.readline(_LONGEST):
            if is_first and line.strip() == "{":
                line += text.read(_LONGEST)
            elif len(line) == _LONGEST:
                while line and not line.endswith("\n"):
                    line = text.readline(_LONGEST)
                line = "?"
            progress(raw.tell())
            if not line.isspace():
                is_first = False
                yield entry_in(line.encode())
