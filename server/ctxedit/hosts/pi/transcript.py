"""Pi: a tree of entries. The newest one is the end of the active branch."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ctxedit.core import notes
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects.base import MALFORMED
from ctxedit.dialects.wire import Json
from ctxedit.hosts.pi import HOST
from ctxedit.hosts.pi.session import BROKEN_OFF, FORMAT
from ctxedit.hosts.transcripts import base
from ctxedit.hosts.transcripts.base import SearchHints, Transcript
from ctxedit.hosts.transcripts.events import EventReader, Request, Unknown, Usage, counts, time_of

# The entries that Pi makes a message of.
_ROLES = {"branch_summary": "branchSummary", "custom_message": "custom"}
# Entries that it makes none of.
_BOOKKEEPING = re.compile(r"usage|custom|label|session_info|context_edit|\w+_change")


def files(hints: SearchHints) -> Iterator[Path]:
    project = re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", str(hints.cwd)))
    for folder in _folders(hints, f"--{project}--"):
        yield from folder.glob("*.jsonl")


def _folders(hints: SearchHints, project: str = "") -> set[Path]:
    agent = HOST.folder(hints)
    folders = {hints.folder("PI_CODING_AGENT_SESSION_DIR", agent / "sessions" / project)}
    for place in (agent, hints.cwd / ".pi"):
        if chosen := base.settings(place / "settings.json").get("sessionDir"):
            folders.add(hints.path(chosen))
    return folders


def read(path: Path, hints: SearchHints) -> Transcript | None:
    log = [entry for entry in base.entries(path.read_bytes()) if "parentId" in entry]
    if not log:
        return None
    by_id = {str(entry.get("id")): entry for entry in log}
    chain = base.branch(log[-1], by_id, lambda entry: entry["parentId"])
    edits = {str(e.get("targetId")): e for e in chain if e.get("type") == "context_edit"}
    transcript, first_kept = Transcript(), _first_kept(chain)
    for index, entry in enumerate(chain):
        with transcript.surviving():
            if message := _message(entry, edits.get(entry["id"])):
                transcript.add(message, dropped=index < first_kept)
    return transcript


def _first_kept(chain: list[Json]) -> int:
    last = next((entry for entry in reversed(chain) if entry.get("type") == "compaction"), None)
    with suppress(*MALFORMED):
        return [entry["id"] for entry in chain].index(last["firstKeptEntryId"]) if last else 0
    return 0


def _message(entry: Json, edit: Json | None) -> Message | None:
    if entry["type"] == "message":
        item = entry["message"]
    elif entry["type"] in _ROLES:
        item = entry | {"role": _ROLES[entry["type"]]}
    else:
        return None
    is_broken_off = item.get("stopReason") in BROKEN_OFF
    if item["role"] == "system" or item.get("excludeFromContext") or is_broken_off:
        return None
    # What a context edit took from the model must not come back to it through a search.
    if edit:
        item = item | (edit["replacement"] or {"content": notes.REMOVED})
    role, blocks = FORMAT.read(item)
    if not all(isinstance(text, str) for b in blocks for text in (b.text, b.name, b.call_id)):
        raise TypeError("expected a string")
    return Message(role, tuple(blocks))


class Events(EventReader):
    """A reply is one entry. Summaries, and tools that use a model, have a usage of their own."""

    _model = ""

    @staticmethod
    def folders(hints: SearchHints) -> set[Path]:
        return _folders(hints)

    @staticmethod
    def recognises(entry: Json) -> bool:
        message = entry.get("message")
        return entry.get("type") == "message" and isinstance(message, dict) and "role" in message

    def read(self, entry: Json) -> None:
        kind, at = entry["type"], time_of(entry)
        item = entry["message"] if kind == "message" else entry
        # Ids are short, and older versions had none.
        id = f"{entry.get('id')}/{at}/{item.get('timestamp')}"
        usage, model = _usage(item.get("usage")), str(item.get("model") or self._model)
        self.go_to(entry.get("parentId"))
        if item.get("role") == "assistant":
            self._model, self.upstream = model, str(item.get("provider") or "")
            # Pi does not send a reply again if it was broken off, but it was billed.
            if (reply := _message(entry, None)) or usage:
                self.begin(Request(id, at, model, usage, list(reply.blocks) if reply else []))
        else:
            self.side(id, at, model, usage)
            self._other(entry)
        if "id" in entry:
            self.mark(entry["id"])

    def _other(self, entry: Json) -> None:
        kind = entry["type"]
        if kind == "session":
            self.cwd = str(entry.get("cwd") or "")
        elif kind == "compaction":
            self.compact()
            self.add(Message(Role.USER, (Block(Kind.SUMMARY, str(entry["summary"])),)))
        elif kind == "message" or kind in _ROLES:
            if message := _message(entry, None):
                self.add(message)
        elif not _BOOKKEEPING.fullmatch(kind):
            self.emit(Unknown(kind))


def _usage(usage: Json | None) -> Usage | None:
    plain, cached, written, long = counts(usage, "input", "cacheRead", "cacheWrite", "cacheWrite1h")
    output, reasoning = counts(usage, "output", "reasoning")
    input = plain + cached + written
    return Usage(input, output, cached, written, long, reasoning) if input else None
