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
from ctxedit.hosts.transcripts import base
from ctxedit.hosts.transcripts.base import SearchHints, Transcript


def files(hints: SearchHints) -> Iterator[Path]:
    projects = hints.folder("CLAUDE_CONFIG_DIR", hints.home / ".claude") / "projects"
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
