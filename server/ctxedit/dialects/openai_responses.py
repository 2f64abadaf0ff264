"""OpenAI Responses. Each input item is a message; `responses_items` reads and writes one.

Items lean on each other, so a projection is mended:

- Reasoning goes when the item after it is removed or changed. A third party wants it with all that
  stays of its step, and gets a note in its place.
- The provider knows by their ids which items followed a reasoning item. From the first of them
  that is removed or changed, the rest lose their ids, or get others where an id is required.
- What the provider ran itself stays or goes with the other items of the same call, and a program
  with the calls that it made.
- A kept call to a deferred tool whose search is gone gets the tool's definition in front of it.

`prompt_cache_key` is not taken for a session: apps share one key among all the chats that begin
alike, which are the very chats that must be kept apart.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, ClassVar

from ctxedit.core.gap_repair import Draft, Projection, close_gaps
from ctxedit.core.messages import Block, Kind, Message, Role, digest
from ctxedit.core.notes import REMOVED
from ctxedit.core.pairs import step_around
from ctxedit.core.reasoning import PrefixHashes, drop_invalid_reasoning, lost_reasoning
from ctxedit.dialects import base, responses_items, third_party, wire
from ctxedit.dialects.base import Call, Dialect, Purpose, Reply, Request
from ctxedit.dialects.openai_chat import OpenAIChat
from ctxedit.dialects.responses_items import ADDED_TOOLS, REFERENCE
from ctxedit.dialects.wire import Json

_REASONING = frozenset({Kind.REASONING})
_OF_A_CALL = frozenset({Kind.CALL, Kind.RESULT, Kind.OTHER})
_ENDINGS = ("response.completed", "response.incomplete", "response.done")


class OpenAIResponses(Dialect):
    name = "openai-responses"
    routes: ClassVar = {
        "/responses": Purpose.CHAT,
        "/responses/input_tokens": Purpose.COUNT,
        "/responses/compact": Purpose.COMPACT,
    }
    key = "input"

    def lone_item(self, value: Any) -> Json | None:
        return {"role": "user", "content": value} if isinstance(value, str) else None

    def read(self, item: Json) -> tuple[Role, list[Block]]:
        return responses_items.read(item)

    def write(self, message: Message, item: Json | None) -> list[Json]:
        return responses_items.write(message, item)

    def system_texts(self, request: Request) -> list[str]:
        instructions = request.field("instructions")
        return [instructions] if isinstance(instructions, str) else []

    def has_tools(self, request: Request) -> bool:
        return request.has("tools") or _holds(request, Kind.STANDING, ADDED_TOOLS)

    def remote_history(self, request: Request) -> str:
        for name in ("previous_response_id", "conversation"):
            if request.has(name):
                return name
        return REFERENCE if _holds(request, Kind.OTHER, REFERENCE) else ""

    def mend(self, request: Request, projection: Projection, hashes: PrefixHashes) -> Json:
        draft = projection.draft
        if orphans := _orphans(draft):
            draft.changed.update({i: Draft.standing_only(draft.messages[i]) for i in orphans})
            again = close_gaps(draft)
            projection.messages, projection.origins = again.messages, again.origins
        _move_notes_into_answers(projection.messages)
        drop_invalid_reasoning(projection, hashes)
        _unlink_reasoning(projection)
        for position, original in lost_reasoning(projection, third_party.unbound_in(request)):
            note = original.blocks[0].with_text(REMOVED)
            projection.messages.insert(position, original.with_blocks([note]))
            projection.origins.insert(position, projection.origins[position])
        self._load_deferred_tools(projection)
        return {}

    def completed(self, request: Request) -> bytes:
        """A stored reply has no reasoning item, and a third party wants one to open each step."""
        if not third_party.answers_need_reasoning(request):
            return request.body
        items = []
        for role, step in groupby(request.messages, lambda message: message.role):
            first, *rest = step
            if role is Role.ASSISTANT and Kind.REASONING not in first.kinds:
                items.append(wire.dumps(responses_items.reasoning(None, REMOVED)))
            items += [message.raw for message in (first, *rest)]
        return request.rebuilt(items, {})

    def reply(self) -> Reply:
        return _Reply()

    def answer(self, request: Request, path: str, text: str) -> tuple[str, bytes]:
        # Hosts send the item back, and the provider refuses two with one id.
        mark = f"ctxedit{digest(text, request.body):x}"
        part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
        item = {"id": f"msg_{mark}", "type": "message", "role": "assistant", "status": "completed"}
        output = [item | {"content": [part]}]
        if third_party.answers_need_reasoning(request):
            output.insert(0, responses_items.reasoning(f"rs_{mark}", third_party.OWN_REASONING))
        response = {
            # The provider has no record of this answer, so a chain goes on from where it was.
            "id": request.field("previous_response_id") or f"resp_{mark}",
            "object": "response",
            "created_at": 0,
            "status": "completed",
            "model": self.model(request, path),
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": 0,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": 0,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 0,
            },
        }
        if not request.field("stream"):
            return "application/json", wire.dumps(response)
        events = (
            {"type": f"response.{name}", "sequence_number": number} | fields
            for number, (name, fields) in enumerate(_events(response))
        )
        return "text/event-stream", wire.sse(*events, named=True)

    def error(self, status: int, message: str) -> Json:
        return OpenAIChat().error(status, message)

    def _load_deferred_tools(self, projection: Projection) -> None:
        draft, sent = projection.draft, projection.messages
        # For each tool that nothing sent so far has loaded, the first search result that did.
        unloaded = {
            name: index
            for index, message in reversed(list(enumerate(draft.messages)))
            if message.loads_tools
            for name in message.blocks[0].loads.split()
        }
        position = 0
        while unloaded and position < len(sent):
            origin = projection.origins[position]
            for block in sent[position].blocks:
                if block.loads and responses_items.still_loads(sent[position]):
                    unloaded = base.without(unloaded, *block.loads.split())
                elif block.kind is Kind.CALL and unloaded.get(block.name, origin) < origin:
                    search = wire.loads_exact(draft.messages[unloaded.pop(block.name)].raw)
                    item = responses_items.definition(search, block.name)
                    start = step_around(sent, position).start
                    sent.insert(start, self.message(wire.dumps(item)))
                    projection.origins.insert(start, projection.origins[start])
                    position += 1
            position += 1


def _holds(request: Request, kind: Kind, name: str) -> bool:
    return any(kind in m.kinds and m.blocks[0].name == name for m in request.messages)


def _orphans(draft: Draft) -> set[int]:
    """The kept items that make no sense without one that is removed."""
    messages = draft.messages
    ran = {m.blocks[0].call_id for m in messages if Kind.OTHER in m.kinds} - {""}
    members = _members(messages) if ran else []
    broken = {call for index, call in members if call in ran and draft.is_emptied(index)}
    orphans = {index for index, call in members if call in broken}
    for index in [*orphans, *filter(draft.is_emptied, draft.changed)]:
        while index > 0 and messages[index - 1].kinds == _REASONING:
            index -= 1
            orphans.add(index)
    return {index for index in orphans if any(draft.blocks(index))}


def _members(messages: Sequence[Message]) -> list[tuple[int, str]]:
    """Each item of a call, with the id of that call or of the program that made it."""
    calls = [(i, m.blocks[0].call_id) for i, m in enumerate(messages) if m.kinds & _OF_A_CALL]
    programs = {
        call: responses_items.program_of(messages[index])
        for index, call in calls
        if Kind.CALL in messages[index].kinds
    }
    return [(index, programs.get(call) or call) for index, call in calls]


def _move_notes_into_answers(sent: list[Message]) -> None:
    """Only a message item can hold a note, and strict templates take one such item a step."""
    for position, message in enumerate(sent):
        if message.source and message.role is Role.ASSISTANT and not _is_answer(message):
            notes = [block for block in message.blocks if block.slot is None]
            home = next((p for p in step_around(sent, position) if _is_answer(sent[p])), None)
            if notes and home is not None:
                sent[home] = sent[home].with_blocks([*sent[home].blocks, *notes])
                sent[position] = message.with_blocks(b for b in message.blocks if b not in notes)


def _is_answer(message: Message) -> bool:
    return message.role is Role.ASSISTANT and Kind.ANSWER in (message.source or message).kinds


def _unlink_reasoning(projection: Projection) -> None:
    messages, sent = projection.draft.messages, projection.messages
    positions = {
        origin: position
        for position, (message, origin) in enumerate(zip(sent, projection.origins, strict=True))
        if message.raw or message.source
    }
    changed = {origin for origin, position in positions.items() if not sent[position].raw}
    missing = {origin - 1 for origin in positions if origin and origin - 1 not in positions}
    dropped: set[int] = set()
    for index in changed | missing:
        before, after = _reasoned_group(messages, index)
        if all(messages[other].kinds == _REASONING for other in before):
            dropped.update(positions[other] for other in before if other in positions)
        for position in (positions[other] for other in after if other in positions):
            if (message := sent[position]).kinds == _REASONING:
                dropped.add(position)
            elif message.raw:
                # A copy is written again, and `write` takes its id from it.
                sent[position] = Message(message.role, message.blocks, source=message)
    for position in sorted(dropped, reverse=True):
        del sent[position], projection.origins[position]


def _reasoned_group(messages: Sequence[Message], index: int) -> tuple[range, range]:
    """The other items, before and after, that came with the same reasoning as this one."""

    def continues(other: int) -> bool:
        previous, message = messages[other - 1], messages[other]
        if previous.kinds == _REASONING:
            return message.role is Role.ASSISTANT
        return previous.role is message.role is Role.ASSISTANT and message.kinds != _REASONING

    start, stop = index, index + 1
    while start > 0 and continues(start):
        start -= 1
    if messages[start].kinds != _REASONING:
        return range(0), range(0)
    while stop < len(messages) and continues(stop):
        stop += 1
    return range(start, index), range(index + 1, stop)


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    *reasoning, item = response["output"]
    [part] = item["content"]
    begun = {"status": "in_progress"}
    place = {"output_index": len(reasoning)}
    at = place | {"item_id": item["id"], "content_index": 0}
    yield "created", {"response": response | begun | {"output": [], "usage": None}}
    for index, thought in enumerate(reasoning):
        yield "output_item.added", {"output_index": index, "item": thought}
        yield "output_item.done", {"output_index": index, "item": thought}
    yield "output_item.added", place | {"item": item | begun | {"content": []}}
    yield "content_part.added", at | {"part": part | {"text": ""}}
    yield "output_text.delta", at | {"delta": part["text"], "logprobs": []}
    yield "output_text.done", at | {"text": part["text"], "logprobs": []}
    yield "content_part.done", at | {"part": part}
    yield "output_item.done", place | {"item": item}
    yield "completed", {"response": response}


class _Reply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Json] = []
        # For each output index, the position of the item that is still being written there.
        self._open: dict[int | None, int] = {}
        self._called: set[int] = set()

    def feed(self, event: Json) -> None:
        index, kind = event.get("output_index"), event.get("type")
        match kind:
            case "response.output_item.added":
                self._open[index] = self._append(event["item"])
            case "response.output_text.delta" if index in self._open:
                self._grow(self._items[self._open[index]], event["delta"])
            case "response.function_call_arguments.done" if index in self._open:
                self._finish(self._open[index], {"arguments": event["arguments"]})
            case "response.custom_tool_call_input.done" if index in self._open:
                self._finish(self._open[index], {"input": event["input"]})
            case "response.output_item.done":
                position = self._open.pop(index) if index in self._open else self._append({})
                self._finish(position, event["item"])
            case _ if kind in _ENDINGS:
                self._end(event["response"])
            case None if "output" in event:
                self._end(event)

    def items(self) -> list[Json]:
        return self._items

    def _append(self, item: Json) -> int:
        self._items.append(item)
        return len(self._items) - 1

    def _grow(self, item: Json, text: str) -> None:
        parts = item["content"] = item.get("content") or [{"type": "output_text", "text": ""}]
        parts[-1]["text"] += text

    def _finish(self, position: int, fields: Json) -> None:
        self._items[position] |= fields
        if position not in self._called and (call := _call(self._items[position])):
            self._called.add(position)
            self.calls.append(call)

    def _end(self, response: Json) -> None:
        # The ChatGPT backend leaves the output out here, and some servers send it only here.
        if output := list(response.get("output") or []):
            self._items, self._open = output, {}
            self.calls += list(filter(None, map(_call, output)))[len(self.calls) :]
        if response.get("object") == "response.compaction":
            # The rest is the user's own messages over again.
            self._items = [item for item in output if "role" not in item]
        usage = response.get("usage") or {}
        self.usage.input = base.count(usage, "input_tokens")
        self.usage.cached = base.count(usage, "input_tokens_details", "cached_tokens")
        self.usage.written = base.count(usage, "input_tokens_details", "cache_write_tokens")
        self.usage.output = base.count(usage, "output_tokens")
        self.done = response.get("status") not in ("queued", "in_progress")


def _call(item: Json) -> Call | None:
    if item.get("type") not in ("function_call", "custom_tool_call"):
        return None
    _, [block] = responses_items.read(item)
    return Call(block.call_id, block.name, block.text or "{}", item.get("id") or "")
