"""The index of edited chats: a small file for each edit, apart from the store, with no text.

It answers the one question that matters when the store cannot: may this request go as it is?
An entry is written as pending before its edit is committed, and confirmed by a rename before the
edit is acknowledged. So every edit has an entry, and a confirmed entry that the store lacks
proves that the store has lost an edit.
"""

import os
from collections.abc import Collection, Container, Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec

from ctxedit import textfile
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Edit, Fork, Undo
from ctxedit.errors import CtxeditError
from ctxedit.store import index_fingerprints

FOLDER = "edited"
_PENDING, _CONFIRMED = ".pending", ".edit"


class _Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    fingerprints: frozenset[int] = msgspec.field(default=frozenset(), name="clues")
    # For an undo: the edits that it ends, and whether it does so wherever they hold.
    lifts: tuple[str, ...] = ()
    everywhere: bool = False


class Index:
    """The files by which the gateway knows an edited chat while the store cannot be read."""

    def __init__(self, home: Path) -> None:
        self.folder = home / FOLDER
        self._read: dict[str, _Entry] = {}

    def prepare(self, conversation: Conversation, edit: Edit) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with open(self._path(edit.id, _PENDING), "wb", opener=textfile.privately) as file:
            file.write(msgspec.msgpack.encode(_entry_of(conversation, edit)))

    def confirm(self, id: str) -> None:
        # The edit is committed, so this must not fail it. The gateway's next start tries again.
        with suppress(OSError):
            self._path(id, _PENDING).replace(self._path(id, _CONFIRMED))

    def forget(self, ids: Iterable[str]) -> None:
        for id in ids:
            for ending in (_PENDING, _CONFIRMED):
                self._path(id, ending).unlink(missing_ok=True)

    def confirmed(self) -> set[str]:
        return self._ids(_CONFIRMED)

    def pending(self) -> set[str]:
        return self._ids(_PENDING)

    def intact(self) -> set[str]:
        return {id for id in self.confirmed() if self._entry(id, _CONFIRMED)}

    def may_cover(
        self,
        found: Iterable[int],
        receipts: Container[str],
        among: Collection[str] | None = None,
        quoted: Iterable[int] = (),
    ) -> bool:
        """Whether an edit that is not undone may hold on a request with these fingerprints.

        `quoted`: weaker ones, of which it takes several.
        """
        # Pending ones first, so that one which is confirmed meanwhile is not missed.
        pending = {id: entry for id in self.pending() if (entry := self._entry(id, _PENDING))}
        entries = {id: self._entry(id, _CONFIRMED) for id in self.confirmed()}
        lifted = {
            lifted
            for id, entry in entries.items()
            if entry and (entry.everywhere or id in receipts)
            for lifted in entry.lifts
        }
        known: set[int] = set()
        for id, entry in (pending | entries).items():
            if id in lifted or (entry and entry.lifts) or (among is not None and id not in among):
                continue
            # A damaged entry could be any chat's.
            if entry is None or id in receipts:
                return True
            known |= entry.fingerprints
        return bool(known) and (not known.isdisjoint(found) or len(known.intersection(quoted)) > 1)

    def _entry(self, id: str, ending: str) -> _Entry | None:
        if id not in self._read:
            with suppress(OSError, msgspec.DecodeError):
                data = self._path(id, ending).read_bytes()
                self._read[id] = msgspec.msgpack.decode(data, type=_Entry)
        return self._read.get(id)

    def _ids(self, ending: str) -> set[str]:
        try:
            names = os.listdir(self.folder)  # noqa: PTH208 - thousands of names, and no paths
        except (FileNotFoundError, NotADirectoryError):
            return set()
        except OSError as error:
            raise CtxeditError(
                f"Cannot read {self.folder}: {error.strerror}. Check its owner and mode."
            ) from error
        return {unquote(name.removesuffix(ending)) for name in names if name.endswith(ending)}

    def _path(self, id: str, ending: str) -> Path:
        return self.folder / (quote(id, safe="") + ending)


def _entry_of(conversation: Conversation, edit: Edit) -> _Entry:
    undone = [conversation.edits.get(c.edit) if isinstance(c, Undo) else None for c in edit.changes]
    # To undo an undo is to edit again.
    lifted = [other for other in undone if other and not other.is_undo]
    # What is undone on one of the user's branches may still hold on another.
    is_forked = lifted and any(isinstance(e.changes[0], Fork) for e in conversation.edits.values())
    if not lifted or len(lifted) < len(undone) or is_forked:
        return _Entry(frozenset(index_fingerprints.of_edit(conversation, edit)))
    everywhere = not edit.exchange and all(other.anchor == edit.anchor for other in lifted)
    return _Entry(lifts=tuple(other.id for other in lifted), everywhere=everywhere)
