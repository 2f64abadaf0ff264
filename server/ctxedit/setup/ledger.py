"""What setup wrote, and how to take it out again.

For each file the ledger names a backup of how it would be without ctxedit, and keeps digests of
what setup left there. A file that still has that digest gets the backup's bytes. In any other,
each value that is still ours gives way to the backup's, and the rest is left alone.
"""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from ctxedit.errors import CtxeditError
from ctxedit.setup import state
from ctxedit.setup.changes import Change, File, Item, Setting, WholeValue
from ctxedit.setup.files import Content, Files, value_in
from ctxedit.setup.formats import Key


class Mark(msgspec.Struct, frozen=True):
    key: Key
    digest: str | None  # None: an entry that is ours whatever it now holds
    item: Any = None  # Ours, in the list at that key


class Entry(msgspec.Struct):
    path: str
    backup: str | None  # None: there was no file
    digest: str
    marks: list[Mark]  # None of them: the whole file is ours


class Record(msgspec.Struct):
    host: str
    folder: str
    live: bool = False
    inherited: dict[str, str] = {}
    entries: list[Entry] = []
    native: bool = False
    http: bool = False
    # False: the user added the MCP server, and setup only the base URL.
    tools: bool = True
    options: dict[str, bool] = {}


class Ledger(msgspec.Struct):
    records: list[Record] = []
    # Folders that setup created. They go when they are empty.
    folders: list[str] = []

    def find(self, host: str, folder: Path) -> Record | None:
        return next((r for r in self.records if (r.host, r.folder) == (host, str(folder))), None)

    def backups(self) -> set[Path]:
        entries = (entry for record in self.records for entry in record.entries)
        return {backup_folder() / entry.backup for entry in entries if entry.backup}


def backup_folder() -> Path:
    return _path().with_name("backups")


def load(files: Files) -> Ledger:
    try:
        return msgspec.json.decode(files.read(_path()) or b"{}", type=Ledger)
    except msgspec.DecodeError as error:
        raise CtxeditError(
            f"Cannot use {_path()}: {error}. Copy the files in {backup_folder()} back by hand, "
            "then delete it."
        ) from None


def save(files: Files, ledger: Ledger) -> None:
    empty = not ledger.records and not ledger.folders
    files.write(_path(), None if empty else msgspec.json.format(msgspec.json.encode(ledger)))


def holds(files: Files, change: Change) -> bool:
    if isinstance(change, File):
        return files.read(change.path) == change.content
    if isinstance(change, Item):
        return change.value in _list_at(files, change.path, change.key)
    return all(files.get(change.path, *key) == value for key, value in _leaves(change))


def apply(files: Files, changes: Sequence[Change], previous: Record | None) -> list[Entry]:
    """Stage the changes, in place of those of an earlier setup. Backups are left to `back_up`."""
    by_path: dict[Path, list[Change]] = {}
    for change in changes:
        by_path.setdefault(change.path, []).append(change)
    for entry in previous.entries if previous else []:
        wanted = by_path.get(Path(entry.path), [])
        keys = [(mark.key, mark.item) for mark in _marks(wanted)]
        if not wanted or any((mark.key, mark.item) not in keys for mark in entry.marks):
            _revert(files, entry)
    for change in changes:
        if isinstance(change, File):
            files.write(change.path, change.content)
        elif isinstance(change, Item):
            if change.value not in (items := _list_at(files, change.path, change.key)):
                files.put(change.path, change.key, [*items, change.value])
        elif isinstance(files.get(change.path, *change.key), dict):
            for key, value in _leaves(change):
                if files.get(change.path, *key) != value:
                    files.put(change.path, key, value)
        elif not holds(files, change):
            files.put(change.path, change.key, change.value)
    return [
        Entry(str(path), None, _digest(files.read(path)), _marks(group))
        for path, group in by_path.items()
    ]


def back_up(files: Files, entries: list[Entry], originals: Files) -> None:
    for entry in entries:
        path = Path(entry.path)
        if (content := originals.read(path)) is not None:
            entry.backup = f"{_digest(content)[:12]}-{path.name}"
            files.write(backup_folder() / entry.backup, content)


def revert(files: Files, record: Record) -> None:
    for entry in record.entries:
        _revert(files, entry)


def _revert(files: Files, entry: Entry) -> None:
    path = Path(entry.path)
    original = files.read(backup_folder() / entry.backup) if entry.backup else None
    lost = entry.backup is not None and original is None
    if _digest(files.read(path)) == entry.digest and not lost:
        files.write(path, original)
    elif entry.marks and files.read(path) is not None:
        for mark in reversed(entry.marks):
            _take_out(files, path, mark, original)
        if entry.backup is None and (files.read(path) or b"").strip() in (b"", b"{}"):
            files.write(path, None)


def _take_out(files: Files, path: Path, mark: Mark, original: Content) -> None:
    value, key = files.get(path, *mark.key), mark.key
    left = value_in(path, original, key)
    if mark.item is not None:
        if not isinstance(value, list) or (isinstance(left, list) and mark.item in left):
            return
        left = [item for item in value if item != mark.item] or (None if left is None else [])
    elif value is None or mark.digest not in (None, _digest_of(value)):
        return
    if left is not None:
        if left != value:
            files.put(path, key, left)
        return
    files.remove(path, key)
    while key := key[:-1]:
        if files.get(path, *key) == {} and value_in(path, original, key) is None:
            files.remove(path, key)


def _list_at(files: Files, path: Path, key: Key) -> list[Any]:
    items = files.get(path, *key) or []
    if not isinstance(items, list):
        raise CtxeditError(f"In {path}, {'.'.join(key)} must be a list, [...]. Mend that first.")
    return items


def _leaves(setting: Setting) -> list[tuple[Key, Any]]:
    if not isinstance(setting.value, dict):
        return [(setting.key, setting.value)]
    inner = (Setting(setting.path, (*setting.key, k), v) for k, v in setting.value.items())
    return [leaf for part in inner for leaf in _leaves(part)]


def _marks(changes: list[Change]) -> list[Mark]:
    return [_mark(change) for change in changes if isinstance(change, Setting)]


def _mark(setting: Setting) -> Mark:
    if isinstance(setting, Item):
        return Mark(setting.key, None, setting.value)
    is_entry = isinstance(setting.value, dict) and not isinstance(setting, WholeValue)
    return Mark(setting.key, None if is_entry else _digest_of(setting.value))


def _digest(content: Content) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


def _digest_of(value: Any) -> str:
    return _digest(json.dumps(value, default=str).encode("ascii"))


def _path() -> Path:
    return state.state_folder() / "setup" / "ledger.json"
