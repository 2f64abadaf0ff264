"""Codex: a log of the items that it sends. A fork holds only what came after its base."""

import re
from collections.abc import Iterator
from pathlib import Path

from ctxedit.core.messages import Kind, Role
from ctxedit.dialects.wire import Json
from ctxedit.hosts.codex import HOST
from ctxedit.hosts.transcripts import base
from ctxedit.hosts.transcripts.base import SearchHints, Transcript
from ctxedit.hosts.transcripts.events import EventReader, Request, Unknown, Usage, counts, time_of

_DIALECT = "openai-responses"
_THREAD = re.compile(r"[\w-]+")
# Entries that hold neither a message nor the usage of a request.
_BOOKKEEPING = ("event_msg", "turn_context", "world_state", "inter_agent_communication_metadata")


def files(hints: SearchHints) -> list[Path]:
    thread = str(hints.meta.get("threadId") or "")
    if not _THREAD.fullmatch(thread):
        return []
    return list(HOST.folder(hints).glob(f"sessions/*/*/*/rollout-*{thread}*.jsonl"))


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


def _inherited(header: Json, hints: SearchHints, seen: set[Path]) -> Iterator[Json]:
    start = header.get("history_base")
    if not (start and _THREAD.fullmatch(start["thread_id"])):
        return
    name = f"rollout-*{start['thread_id']}.jsonl"
    places = (f"sessions/*/*/*/{name}", f"archived_sessions/{name}")
    path = next((path for place in places for path in HOST.folder(hints).glob(place)), None)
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


class Events(EventReader):
    """A reply is several items, and its usage comes after them.

    Newer versions write a `token_usage_record` for it. All write `token_count` events, which hold a
    running total, are repeated with no request between, and are copied into forks with new times.
    """

    # It compresses the files of old chats.
    patterns = ("*.jsonl", "*.jsonl.zst")
    _thread = _turn = _model = ""
    _is_fork = _has_input = False
    _total: object = None
    _prompts = 0

    @staticmethod
    def folders(hints: SearchHints) -> list[Path]:
        return [HOST.folder(hints) / "sessions", HOST.folder(hints) / "archived_sessions"]

    @staticmethod
    def recognises(entry: Json) -> bool:
        return "payload" in entry and entry.get("type") in ("session_meta", "response_item")

    def read(self, entry: Json) -> None:
        kind, item = entry["type"], entry.get("payload") or {}
        event = item.get("type") if kind == "event_msg" else None
        if kind == "turn_context" or event == "task_started":
            self._turn = str(item.get("turn_id") or self._turn)
            self._model = str(item.get("model") or self._model)
        elif kind == "session_meta":
            self._header(item)
        elif kind == "response_item":
            self._item(item, time_of(entry))
        elif kind == "token_usage_record":
            id, model = str(item["response_id"]), str(item.get("model") or self._model)
            if not self._bill(id, model, _usage(item["usage"])):
                self.side(id, time_of(entry), model, _usage(item["usage"]))
        elif event == "token_count":
            self._count(item.get("info") or {})
        elif event == "thread_rolled_back":
            self._prompts = max(0, self._prompts - item["num_turns"])
            self.go_to(self._prompts)
        elif kind == "compacted":
            self._compacted(item)
        elif kind not in _BOOKKEEPING:
            self.emit(Unknown(str(kind)))

    def _header(self, header: Json) -> None:
        # A fork may hold its parent's header too, after its own.
        if not self._thread:
            self._thread, self.cwd = str(header.get("id")), str(header.get("cwd") or "")
            self.upstream = str(header.get("model_provider") or "")
            source = header.get("source")
            self.is_delegated = isinstance(source, dict) and "subagent" in source
            self.inherits = bool(header.get("history_base"))
            self._is_fork = bool(header.get("forked_from_id"))

    def _item(self, item: Json, at: float | None) -> None:
        message = base.message_in(_DIALECT, item)
        if message.role is not Role.ASSISTANT:
            # A tool may finish before its reply has, so only the usage ends one, if there is any.
            self._has_input |= message.role is not Role.TOOL or self._total is None
            if message.is_prompt:
                self.mark(self._prompts)
                self._prompts += 1
            self.add(message)
            return
        request = self.open
        if not request or request.usage or self._has_input:
            id = f"{self._thread}/{at}/{message.fingerprint}"
            request = self.begin(Request(id, at, self._model, is_copy=self._is_fork))
        self._has_input = False
        request.reply += message.blocks

    def _count(self, info: Json) -> None:
        total, last = info.get("total_token_usage"), _usage(info.get("last_token_usage"))
        if last and total != self._total:
            self._bill(f"{self._turn}/{_usage(total)}/{last}", self._model, last)
        self._total = total or self._total

    def _bill(self, key: str, model: str, usage: Usage | None) -> bool:
        """Whether there was a reply that still lacked its usage."""
        request = self.open
        if not request or request.usage:
            return False
        request.key, request.model, request.usage, request.is_copy = key, model, usage, False
        return True

    def _compacted(self, item: Json) -> None:
        reply = self.open.reply if self.open else []
        # Unless the provider compacts, the model was asked for the summary.
        if self.open and reply and reply[-1].text and reply[-1].text in item.get("message", ""):
            self.open.is_side = True
        self.compact()
        for kept in item.get("replacement_history") or []:
            message = base.message_in(_DIALECT, kept)
            if message.role is not Role.SYSTEM and Kind.STANDING not in message.kinds:
                self.add(message)


def _usage(usage: Json | None) -> Usage | None:
    input, output = counts(usage, "input_tokens", "output_tokens")
    cached, written = counts(usage, "cached_input_tokens", "cache_write_input_tokens")
    (reasoning,) = counts(usage, "reasoning_output_tokens")
    return Usage(input, output, cached, written, reasoning=reasoning) if input else None
