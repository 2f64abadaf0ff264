"""Claude Code: a tree of entries, one for each block of a reply.

It writes a call a moment after making it. The session id in the server's environment goes stale
with /clear and /resume, so that only leads to the folder, and the call's id decides.
"""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from ctxedit.core.messages import Kind, Message, Role
from ctxedit.dialects.base import MALFORMED
from ctxedit.dialects.wire import Json
from ctxedit.hosts.claude_code import HOST
from ctxedit.hosts.transcripts import base
from ctxedit.hosts.transcripts.base import SearchHints, Transcript
from ctxedit.hosts.transcripts.events import EventReader, Request, Unknown, Usage, counts, time_of

# Entries that hold neither a message nor the usage of a request.
_BOOKKEEPING = re.compile(
    r"system|progress|summary|tag|mode|started|result|relocated|queue-operation|last-prompt"
    r"|tools-used|atis-latch|bridge-session|api-request.*|agent-.*|file-history-.*"
    r"|.*-(title|mode|state|link|snapshot)"
)


def files(hints: SearchHints) -> Iterator[Path]:
    projects = HOST.folder(hints) / "projects"
    project = hints.folder("CLAUDE_PROJECT_DIR", hints.cwd)
    folders = {projects / re.sub("[^A-Za-z0-9]", "-", str(project))}
    if session := hints.env.get("CLAUDE_CODE_SESSION_ID"):
        folders |= {path.parent for path in projects.glob(f"*/{glob.escape(session)}.jsonl")}
    for folder in folders:
        yield from folder.glob("*.jsonl")
        yield from folder.glob("*/subagents/**/agent-*.jsonl")


def read(path: Path, hints: SearchHints) -> Transcript | None:
    data = path.read_bytes()
    if hints.call_ids and not any(id.encode() in data for id in hints.call_ids):
        return None
    by_id = {str(entry["uuid"]): entry for entry in base.entries(data) if "uuid" in entry}
    leaf = next((e for e in reversed(by_id.values()) if _is_leaf(e, hints.call_ids)), None)
    if leaf is None:
        return None
    transcript = Transcript(
        has_call_id=bool(hints.call_ids), is_delegated=bool(leaf.get("isSidechain"))
    )
    chain = base.branch(leaf, by_id, lambda e: e.get("parentUuid") or e.get("logicalParentUuid"))
    chain, dropped = _across_compactions(chain, by_id)
    said = [entry for entry in _with_parallel_calls(chain, by_id) if _is_sent(entry)]
    for is_reply, group in groupby(said, lambda entry: entry["type"] == "assistant"):
        run = list(group)
        add = _add_reply if is_reply else _add_user_turn
        with transcript.surviving():
            add(transcript, run, str(run[-1]["uuid"]) in dropped)
    return transcript


def _is_leaf(entry: Json, call_ids: tuple[str, ...]) -> bool:
    if call_ids:
        return any(id in call_ids for id in _ids(entry, "tool_use", "id"))
    return entry.get("type") in ("user", "assistant")


def _ids(entry: Json, kind: str, key: str) -> list[str]:
    with suppress(*MALFORMED):
        return [str(part[key]) for part in entry["message"]["content"] if part["type"] == kind]
    return []


def _reply_id(entry: Json) -> str:
    with suppress(*MALFORMED):
        return str(entry["message"]["id"]) if entry["type"] == "assistant" else ""
    return ""


def _with_parallel_calls(chain: list[Json], by_id: dict[str, Json]) -> list[Json]:
    """Each result hangs on its own call, so a chain holds only one of a reply's results."""
    replies, results = defaultdict(list), {}
    for entry in by_id.values():
        replies[_reply_id(entry)].append(entry)
        results.update(dict.fromkeys(_ids(entry, "tool_result", "tool_use_id"), entry))
    whole: dict[int, Json] = {}
    for entry in chain:
        if id(entry) not in whole:
            parts = replies[reply] if (reply := _reply_id(entry)) else [entry]
            calls = [call for part in parts for call in _ids(part, "tool_use", "id")]
            answers = [results[call] for call in calls if call in results]
            whole.update((id(each), each) for each in [*parts, *answers])
    return list(whole.values())


def _across_compactions(chain: list[Json], by_id: dict[str, Json]) -> tuple[list[Json], set[str]]:
    """The chain without its summaries, and the ids of the entries that they stand for."""
    on_chain = {str(entry["uuid"]) for entry in chain}
    whole: list[Json] = []
    dropped: set[str] = set()
    for entry in chain:
        if entry.get("subtype") == "compact_boundary":
            kept = _preserved(entry)
            dropped = {str(earlier["uuid"]) for earlier in whole}.difference(kept)
            whole += [by_id[id] for id in kept if id in by_id and id not in on_chain]
        elif not (entry.get("isCompactSummary") and dropped):
            whole.append(entry)
    return whole, dropped


def _preserved(boundary: Json) -> list[str]:
    with suppress(*MALFORMED):
        return [str(id) for id in boundary["compactMetadata"]["preservedMessages"]["uuids"]]
    return []


def _is_sent(entry: Json) -> bool:
    if entry.get("type") == "attachment":
        return entry.get("renderedRole") == "user" or _typed_mid_turn(entry) is not None
    return entry.get("type") in ("user", "assistant") and not entry.get("isApiErrorMessage")


def _typed_mid_turn(entry: Json) -> Any:
    with suppress(*MALFORMED):
        queued = entry["attachment"]
        is_prompt = queued["type"] == "queued_command" and queued["commandMode"] == "prompt"
        if is_prompt and _is_human(queued) and not queued.get("isMeta"):
            return queued["prompt"]
    return None


def _is_human(entry: Json) -> bool:
    return bool((entry.get("origin") or {}).get("kind", "human") == "human")


def _add_reply(transcript: Transcript, run: list[Json], dropped: bool) -> None:
    blocks = [block for e in run for block in _message("assistant", e["message"]["content"]).blocks]
    transcript.add(Message(Role.ASSISTANT, tuple(blocks)), dropped=dropped)


def _add_user_turn(transcript: Transcript, run: list[Json], dropped: bool) -> None:
    """Results go first, then what the host attached, then what the user typed."""
    results, attached, typed = [], [], []
    for entry in run:
        if (words := _typed_mid_turn(entry)) is not None:
            typed.append((_message("user", words), True))
        elif entry["type"] == "attachment":
            attached.append([_message("user", p["content"]) for p in entry.get("rendered") or []])
        else:
            message = _message("user", entry["message"]["content"])
            if Kind.RESULT in message.kinds:
                results.append(message)
            elif _is_human(entry):
                typed.append((message, message.is_prompt and not entry.get("isMeta")))
            else:
                typed.append((base.not_typed(message), False))
    # The made-up call that stands for an @file is sent as a message of its own.
    if attached and len(attached[0]) > 1 and not results:
        transcript.add(base.not_typed(attached[0].pop(0)), dropped=dropped)
    blocks = [block for message in results for block in message.blocks]
    blocks += [block for group in attached for m in group for block in base.not_typed(m).blocks]
    for message, is_new_prompt in typed:
        if is_new_prompt and (earlier := Message(Role.USER, tuple(blocks))).is_prompt:
            transcript.unanswered[len(transcript.messages)] = earlier
        blocks += message.blocks
    transcript.add(Message(Role.USER, tuple(blocks)), dropped=dropped)


def _message(role: str, content: object) -> Message:
    return base.message_in("anthropic", {"role": role, "content": content})


class Events(EventReader):
    """Each block of a reply is an entry that repeats the usage, and the last has the final one."""

    # The second holds the requests for summaries.
    patterns = ("*.jsonl", "calls.jsonl.record")
    _has_spoken = False
    _side_model = ""

    @staticmethod
    def folders(hints: SearchHints) -> list[Path]:
        return [HOST.folder(hints) / "projects"]

    @staticmethod
    def recognises(entry: Json) -> bool:
        has_content = isinstance(entry.get("message"), dict) and "content" in entry["message"]
        return "parentUuid" in entry and ("attachment" in entry or has_content)

    def read(self, entry: Json) -> None:
        kind = entry["type"]
        self.cwd = self.cwd or str(entry.get("cwd") or "")
        if kind in ("user", "assistant", "attachment") and not self._has_spoken:
            self._has_spoken, self.is_delegated = True, bool(entry.get("isSidechain"))
        # Older versions put sub-agents in the chat's own file, and had one write the summary.
        is_side = bool(entry.get("isSidechain")) != self.is_delegated
        is_side |= str(entry.get("agentId")).startswith(("acompact", "aprompt_suggestion"))
        if kind == "assistant":
            self._reply(entry, is_side)
        elif kind == "user":
            if not is_side:
                self._user_turn(entry)
        elif kind == "attachment":
            self._attachment(entry)
        elif entry.get("subtype") == "compact_boundary":
            self.compact()
        elif kind == "fork-context-ref":
            self.inherits = True
        elif not _BOOKKEEPING.fullmatch(kind):
            self.emit(Unknown(kind))
        if "uuid" in entry and not is_side:
            self.mark(entry["uuid"])

    def _reply(self, entry: Json, is_side: bool) -> None:
        message = entry["message"]
        model, usage = str(message.get("model") or ""), _usage(message.get("usage"))
        if entry.get("isApiErrorMessage") or model == "<synthetic>":
            return
        id = str(message.get("id") or entry["uuid"])
        blocks = _message("assistant", message["content"]).blocks
        request = self.open
        if not (request and request.id == id):
            request = self.begin(Request(id, time_of(entry), model, is_side=is_side))
            # A forked sub-agent's file begins with the call that started it.
            request.is_copy = self.inherits and not entry.get("parentUuid")
        request.usage = usage or request.usage
        request.reply += [block for block in blocks if block not in request.reply]
        # An advisor's tokens are not in the reply's own.
        for number, part in enumerate((message.get("usage") or {}).get("iterations") or []):
            if part.get("type") == "advisor_message":
                self.side(f"{id}/{number}", request.at, str(part["model"]), _usage(part))

    def _user_turn(self, entry: Json) -> None:
        message = _message("user", entry["message"]["content"])
        if entry.get("isCompactSummary"):
            self.add(message, Kind.SUMMARY)
        elif Kind.RESULT in message.kinds:
            self.add(message)
        else:
            self.go_to(entry.get("parentUuid"))
            is_typed = _is_human(entry) and not entry.get("isMeta")
            self.add(message, None if is_typed else Kind.ATTACHMENT)

    def _attachment(self, entry: Json) -> None:
        attached = entry["attachment"]
        if (words := _typed_mid_turn(entry)) is not None:
            self.add(_message("user", words))
        elif attached.get("type") != "model_call":
            for part in entry.get("rendered") or []:
                self.add(_message("user", part["content"]), Kind.ATTACHMENT)
        elif "sent" in attached:
            self._side_model = str(attached["sent"]["model"])
        else:
            usage = _usage(attached["came"].get("usage"))
            self.side(str(entry["uuid"]), time_of(entry), self._side_model, usage)


def _usage(usage: Json | None) -> Usage | None:
    plain, output = counts(usage, "input_tokens", "output_tokens")
    cached, written = counts(usage, "cache_read_input_tokens", "cache_creation_input_tokens")
    if not (usage and plain + cached + written):
        return None
    (long,) = counts(usage.get("cache_creation"), "ephemeral_1h_input_tokens")
    (thinking,) = counts(usage.get("output_tokens_details"), "thinking_tokens")
    return Usage(plain + cached + written, output, cached, written, min(long, written), thinking)
