"""Finding transcripts, and reading one as events, a line at a time."""

import io
import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cache
from itertools import islice
from pathlib import Path

from ctxedit import textfile, zstd
from ctxedit.dialects.base import MALFORMED
from ctxedit.dialects.wire import Json
from ctxedit.hosts import registry
from ctxedit.hosts.host import Host
from ctxedit.hosts.transcripts import SearchHints
from ctxedit.hosts.transcripts.base import entry_in
from ctxedit.hosts.transcripts.events import Event, EventReader, Unknown, time_of

# In characters. A longer line counts as damaged, so that it is never held whole.
_LONGEST = 64 * 2**20
# A transcript shows whose it is within this many entries.
_HEAD = 200
_MOST_KINDS = 100
_UNREADABLE = (OSError, EOFError, zstd.ZstdError)


@dataclass(frozen=True)
class TranscriptFile:
    path: Path
    host: Host
    size: int
    # When it began, and when it was last written. An original sorts before its forks.
    age: tuple[float, float]


@dataclass
class Problems:
    """What was passed over."""

    damaged_lines: int = 0
    unknown_records: Counter[str] = field(default_factory=Counter)
    other_files: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)

    def cannot_read(self, path: Path, error: Exception) -> None:
        self.unreadable[str(path)] = getattr(error, "strerror", None) or str(error)

    def unknown(self, kind: str) -> None:
        is_listed = kind in self.unknown_records or len(self.unknown_records) < _MOST_KINDS
        self.unknown_records[kind[:40] if is_listed else "…"] += 1


@cache
def readers() -> dict[Host, type[EventReader]]:
    return {host: module.Events for host, module in registry.parts("transcript").items()}


def usual_folders() -> list[Path]:
    hints = SearchHints(os.environ, Path.home(), Path.cwd())
    return [folder for reader in readers().values() for folder in reader.folders(hints)]


def is_transcript(path: Path) -> bool:
    """By its name, or else by what it holds."""
    return _has_transcript_name(path.resolve()) or bool(find([path], Problems()))


def find(places: Iterable[Path], problems: Problems) -> list[TranscriptFile]:
    """The transcripts among these files and in these folders, the oldest first."""
    paths = {os.path.realpath(path): path for place in places for path in _under(place, problems)}
    found = []
    for path in sorted(paths.values()):
        try:
            if transcript := _identify(path):
                found.append(transcript)
            else:
                problems.other_files += 1
        except _UNREADABLE as error:
            problems.cannot_read(path, error)
    return sorted(found, key=lambda transcript: transcript.age)


def events(
    path: Path, reader: EventReader, problems: Problems, progress: Callable[[int], None]
) -> Iterator[Event]:
    """`progress` is told how many of the file's bytes have been read."""
    try:
        for entry in _entries(path, progress):
            try:
                if entry:
                    reader.read(entry)
                else:
                    problems.damaged_lines += 1
            except MALFORMED:
                problems.damaged_lines += 1
            yield from _known(reader.take(), problems)
    except _UNREADABLE as error:
        problems.cannot_read(path, error)
    yield from _known(reader.take(is_end=True), problems)


def _known(events: list[Event], problems: Problems) -> Iterator[Event]:
    for event in events:
        if isinstance(event, Unknown):
            problems.unknown(event.kind)
        else:
            yield event


def _under(place: Path, problems: Problems) -> Iterator[Path]:
    try:
        is_folder = stat.S_ISDIR(place.stat().st_mode)
    except FileNotFoundError:
        return
    except OSError as error:
        problems.cannot_read(place, error)
        return
    if not is_folder:
        yield place
    else:
        walk = os.walk(place, onerror=lambda e: problems.cannot_read(Path(e.filename), e))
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
