"""Gemini CLI: a log of messages, newer versions of them, patches and rewinds."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from ctxedit.core.messages import Kind, Message
from ctxedit.dialects.base import MALFORMED
from ctxedit.dialects.wire import Json
from ctxedit.hosts.transcripts import base
from ctxedit.hosts.transcripts.base import SearchHints, Transcript
from ctxedit.hosts.transcripts.events import EventReader, Request, Unknown, Usage, counts, time_of

# What the host has the model say after a summary. Nothing else marks one.
_AFTER_SUMMARY = [{"text": "Got it. Thanks for the additional context!"}]


def files(hints: SearchHints) -> Iterator[Path]:
    folder = _home(hints)
    projects = base.settings(folder / "projects.json").get("projects") or {}
    for project, name in projects.items():
        if os.path.normcase(project) == os.path.normcase(hints.cwd):
            yield from (folder / "tmp" / name / "chats").rglob("*.jsonl")


def read(path: Path, hints: SearchHints) -> Transcript:
    log = _Log()
    for entry in base.entries(path.read_bytes()):
        try:
            log.replay(entry)
        except MALFORMED:
            log.records[object()] = {}
    transcript = Transcript(is_delegated=log.is_delegated)
    summaries = log.summaries()
    answered = {id for record in log.records.values() for id in _responses_in(record)}
    seam = 0
    for key, record in log.records.items():
        if key in summaries:
            _join_copies(transcript, seam)
            seam = len(transcript.messages)
            continue
        with transcript.surviving():
            for content in _contents(record, answered):
                transcript.merge(base.message_in("gemini", content), dropped=key in log.dropped)
    _join_copies(transcript, seam)
    return transcript


def _home(hints: SearchHints) -> Path:
    return hints.folder("GEMINI_CLI_HOME", hints.home) / ".gemini"


def _join_copies(transcript: Transcript, seam: int) -> None:
    """A compaction drops every message, and after its summary writes the newest ones anew."""
    prints = [message.fingerprint for message in transcript.messages]
    for count in range(min(seam, len(prints) - seam), 0, -1):
        start = seam - count
        is_likely = start in transcript.dropped and prints[start] == prints[seam]
        if is_likely and prints[start:seam] == prints[seam : seam + count]:
            transcript.remove(start, seam)
            return


@dataclass
class _Log:
    records: dict[object, Json] = field(default_factory=dict)
    dropped: set[object] = field(default_factory=set)
    is_delegated: bool = False

    def replay(self, entry: Json) -> None:
        if not entry:
            raise ValueError("a damaged line")
        if "$rewindTo" in entry:
            while self.records and self.records.popitem()[0] != entry["$rewindTo"]:
                pass
        elif "$patch" in entry:
            self._patch(entry["$patch"])
        elif "id" in entry and "type" in entry:
            self.records[entry["id"]] = entry
            self.dropped.discard(entry["id"])
        elif "messages" in entry.get("$set", {}):
            self.records = {record["id"]: record for record in entry["$set"]["messages"]}
        elif entry.get("kind") == "subagent":
            self.is_delegated = True

    def summaries(self) -> set[object]:
        pairs = pairwise(self.records) if self.dropped else ()
        return {
            key
            for pair in pairs
            if self.records[pair[1]].get("content") == _AFTER_SUMMARY
            for key in pair
        }

    def _patch(self, patch: Json) -> None:
        for update in [patch, *patch.get("updates", [])]:
            if "content" in update and update.get("id") in self.records:
                self.records[update["id"]]["content"] = update["content"]
        self.dropped.update(patch.get("removeIds", []))
        # What was dropped keeps its place, and so its reference.
        if order := dict.fromkeys(id for id in patch.get("orderIds", []) if id in self.records):
            following = iter(order)
            keys = [next(following) if key in order else key for key in self.records]
            self.records = {key: self.records[key] for key in keys}


def _contents(record: Json, answered: set[str]) -> Iterator[Json]:
    parts = _parts(record.get("content"))
    if record["type"] == "user":
        yield {"role": "user", "parts": parts}
    elif record["type"] == "gemini":
        calls = record.get("toolCalls") or []
        if not any("functionCall" in part for part in parts):
            parts += [
                {"functionCall": {"id": call["id"], "name": call["name"], "args": call["args"]}}
                for call in calls
            ]
        yield {"role": "model", "parts": parts}
        # A result is noted on its call first, and is not always made a message of its own.
        results = [call.get("result") for call in calls if call["id"] not in answered]
        if parts := [part for result in results for part in _parts(result)]:
            yield {"role": "user", "parts": parts}


def _parts(content: Any) -> list[Json]:
    parts = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else part for part in parts if part]


def _responses_in(record: Json) -> list[str]:
    with suppress(*MALFORMED):
        parts = _parts(record["content"])
        return [str(p["functionResponse"]["id"]) for p in parts if "functionResponse" in p]
    return []


class Events(EventReader):
    """A message is written again whenever it changes, and its first version may lack the usage."""

    # Older versions wrote a chat as one JSON document.
    patterns = ("*.jsonl", "session-*.json")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # It is beside the folder of chats. A sub-agent's chat is one folder further down.
        for folder in path.absolute().parents[1:3]:
            with suppress(OSError, ValueError):
                self.cwd = (folder / ".project_root").read_text("utf-8").strip()
        self._seen: set[str] = set()
        self._answered: set[str] = set()
        # The user's latest message. Only the next one shows whether it was a summary.
        self._asked: Message | None = None

    @staticmethod
    def folders(hints: SearchHints) -> Iterator[Path]:
        return _home(hints).glob("tmp/*/chats")

    @staticmethod
    def recognises(entry: Json) -> bool:
        is_header = "sessionId" in entry and ("projectHash" in entry or "kind" in entry)
        return (is_header and "type" not in entry) or entry.get("type") == "gemini"

    def read(self, entry: Json) -> None:
        if "$rewindTo" in entry:
            self._pass_on()
            self.go_to(entry["$rewindTo"])
        elif "id" in entry and "type" in entry:
            self._record(entry)
        elif "$set" in entry or "sessionId" in entry:
            self.is_delegated |= entry.get("kind") == "subagent"
            for record in entry.get("$set", entry).get("messages") or []:
                try:
                    self._record(record)
                except MALFORMED:
                    self.emit(Unknown("message"))
        elif "$patch" not in entry:
            self.emit(Unknown(next(iter(entry))))

    def _record(self, record: Json) -> None:
        id, kind = str(record["id"]), record["type"]
        is_open = self.open is not None and self.open.id == id
        if kind in ("info", "warning", "error") or (id in self._seen and not is_open):
            return
        if kind not in ("user", "gemini"):
            self.emit(Unknown(str(kind)))
            return
        first, *results = (base.message_in("gemini", each) for each in _contents(record, set()))
        if not is_open:
            self._seen.add(id)
            self.mark(id)
        if record.get("content") == _AFTER_SUMMARY:
            self.compact()
            self._pass_on(Kind.SUMMARY)
            return
        self._pass_on()
        if kind == "user":
            self._asked = first
            return
        usage, model = _usage(record.get("tokens")), str(record.get("model") or "")
        request = self.open if self.open and is_open else self.begin(Request(id, None, model))
        request.at, request.usage, request.reply = time_of(record), usage, list(first.blocks)
        # What a compaction keeps is written anew as parts, with no model.
        request.is_copy = not (usage or model) and isinstance(record.get("content"), list)
        for message in results:
            self._add_once(message)

    def _pass_on(self, kind: Kind | None = None) -> None:
        asked, self._asked = self._asked, None
        if asked:
            self._add_once(asked, kind)

    def _add_once(self, message: Message, kind: Kind | None = None) -> None:
        """A result is noted on its call, and may then be a message too."""
        new = [block for block in message.blocks if block.call_id not in self._answered]
        self._answered.update(block.call_id for block in new if block.call_id)
        self.add(message.with_blocks(new), kind)

    def begin(self, request: Request) -> Request:
        self._answered.clear()
        return super().begin(request)


def _usage(tokens: Json | None) -> Usage | None:
    input, output, cached, thoughts = counts(tokens, "input", "output", "cached", "thoughts")
    return Usage(input, output + thoughts, cached, reasoning=thoughts) if input else None
