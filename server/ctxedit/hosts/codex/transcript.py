"""Codex: a log of the items that it sends. A fork holds only what came after its base."""

import re
from collections.abc import Iterator
from pathlib import Path

from ctxedit.core.messages import Kind
from ctxedit.dialects.wire import Json
from ctxedit.hosts.transcripts import base
from ctxedit.hosts.transcripts.base import SearchHints, Transcript

_DIALECT = "openai-responses"
_THREAD = re.compile(r"[\w-]+")


def files(hints: SearchHints) -> list[Path]:
    thread = str(hints.meta.get("threadId") or "")
    if not _THREAD.fullmatch(thread):
        return []
    return list(_home(hints).glob(f"sessions/*/*/*/rollout-*{thread}*.jsonl"))


def read(path: Path, hints: SearchHints) -> Transcript | None:
    data = path.read_bytes()
    if hints.call_ids and not any(id.encode() in data for id in hints.call_ids):
        return None
    log = list(base.entries(data))
    header = log[0]["payload"]
    source = header.get("source")
    transcript = Transcript(is_delegated=isinstance(source, dict) and "subagent" in source)
    item_ids: dict[int, object] = {}
    for entry in [*_inherited(header, hints, {path}), *log]:
        with transcript.surviving():
            _replay(entry, transcript, item_ids, hints.call_ids)
    return transcript if transcript.has_call_id or not hints.call_ids else None


def _home(hints: SearchHints) -> Path:
    return hints.folder("CODEX_HOME", hints.home / ".codex")


def _inherited(header: Json, hints: SearchHints, seen: set[Path]) -> Iterator[Json]:
    start = header.get("history_base")
    if not (start and _THREAD.fullmatch(start["thread_id"])):
        return
    name = f"rollout-*{start['thread_id']}.jsonl"
    places = (f"sessions/*/*/*/{name}", f"archived_sessions/{name}")
    path = next((path for place in places for path in _home(hints).glob(place)), None)
    if path and path not in seen:
        with path.open("rb") as file:
            log = list(base.entries(file.read(start["end_byte_offset"])))
        if log:
            yield from _inherited(log[0]["payload"], hints, seen | {path})
        yield from log


def _replay(
    entry: Json, transcript: Transcript, item_ids: dict[int, object], call_ids: tuple[str, ...]
) -> None:
    messages, kind, item = transcript.messages, entry["type"], entry.get("payload") or {}
    if kind == "response_item":
        item_ids[len(messages)] = item.get("id")
        transcript.add(base.message_in(_DIALECT, item))
        transcript.has_call_id |= item.get("id") in call_ids or item.get("call_id") in call_ids
    elif kind == "compacted":
        history = item.get("replacement_history") or []
        kept = {each.get("id") for each in history} - {None}
        transcript.dropped = {i for i in range(len(messages)) if item_ids.get(i) not in kept}
        # It comes after the messages that are kept, so the gateway gives it a reference too.
        for summary in (base.message_in(_DIALECT, each) for each in history[-1:]):
            if Kind.SUMMARY in summary.kinds:
                item_ids.pop(len(messages), None)
                transcript.add(summary)
    elif kind == "event_msg" and item.get("type") == "thread_rolled_back":
        prompts = [index for index, message in enumerate(messages) if message.is_prompt]
        if undone := prompts[max(0, len(prompts) - item["num_turns"]) :]:
            transcript.remove(undone[0], len(messages))
