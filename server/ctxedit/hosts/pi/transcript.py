"""Pi: a tree of entries. The newest one is the end of the active branch."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ctxedit.core import notes
from ctxedit.core.messages import Message
from ctxedit.dialects.base import MALFORMED
from ctxedit.dialects.wire import Json
from ctxedit.hosts.pi.session import FORMAT
from ctxedit.hosts.transcripts import base
from ctxedit.hosts.transcripts.base import SearchHints, Transcript

# The entries that Pi makes a message of.
_ROLES = {"branch_summary": "branchSummary", "custom_message": "custom"}


def files(hints: SearchHints) -> Iterator[Path]:
    agent = hints.folder("PI_CODING_AGENT_DIR", hints.home / ".pi" / "agent")
    project = re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", str(hints.cwd)))
    folders = {hints.folder("PI_CODING_AGENT_SESSION_DIR", agent / "sessions" / f"--{project}--")}
    for place in (agent, hints.cwd / ".pi"):
        if chosen := base.settings(place / "settings.json").get("sessionDir"):
            folders.add(hints.path(chosen))
    for folder in folders:
        yield from folder.glob("*.jsonl")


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
    is_broken_off = item.get("stopReason") in ("error", "aborted")
    if item["role"] == "system" or item.get("excludeFromContext") or is_broken_off:
        return None
    # What a context edit took from the model must not come back to it through a search.
    if edit:
        item = item | (edit["replacement"] or {"content": notes.REMOVED})
    role, blocks = FORMAT.read(item)
    return Message(role, tuple(blocks))
