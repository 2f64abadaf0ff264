"""A host's request in each of the five dialects.

The same history comes out as different messages: results share one message or have one each, and
an answer's text stands with its calls or apart.
"""

import json
from dataclasses import dataclass, field

from .model import Call

# The test provider checks that roles alternate for a model with this in its name.
MODEL = "strict"


@dataclass
class Entry:
    """What a host sends as one message. It has several texts if the host merged some."""

    role: str
    texts: list[str]
    calls: list[Call] = field(default_factory=list)

    @property
    def text(self):
        return "\n\n".join(self.texts)


def _anthropic(system, entries, tools, stream):
    messages = []
    for entry in entries:
        blocks = [{"type": "text", "text": text} for text in entry.texts]
        blocks += [
            {"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments}
            for c in entry.calls
        ]
        is_plain = entry.role == "user" and len(blocks) == 1
        messages.append({"role": entry.role, "content": entry.text if is_plain else blocks})
        if entry.calls:
            results = [
                {"type": "tool_result", "tool_use_id": c.id, "content": c.result}
                for c in entry.calls
            ]
            messages.append({"role": "user", "content": results})
    offered = [
        {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
        for t in tools
    ]
    body = {"model": MODEL, "max_tokens": 1000, "stream": stream, "system": system}
    return "/v1/messages", body | {"messages": messages}, offered


def _openai_chat(system, entries, tools, stream):
    messages = [{"role": "system", "content": system}]
    for entry in entries:
        calls = [{"id": c.id, "type": "function", "function": _function(c)} for c in entry.calls]
        message = {"role": entry.role, "content": entry.text or None}
        messages.append(message | ({"tool_calls": calls} if calls else {}))
        messages += [
            {"role": "tool", "tool_call_id": c.id, "content": c.result} for c in entry.calls
        ]
    body = {"model": MODEL, "stream": stream, "messages": messages}
    return "/v1/chat/completions", body, [{"type": "function", "function": t} for t in tools]


def _openai_responses(system, entries, tools, stream):
    items = []
    for entry in entries:
        kind = "input_text" if entry.role == "user" else "output_text"
        if parts := [{"type": kind, "text": text} for text in entry.texts]:
            items.append({"type": "message", "role": entry.role, "content": parts})
        items += [{"type": "function_call", "call_id": c.id, **_function(c)} for c in entry.calls]
        items += [
            {"type": "function_call_output", "call_id": c.id, "output": c.result}
            for c in entry.calls
        ]
    body = {"model": MODEL, "stream": stream, "store": False, "instructions": system}
    return "/v1/responses", body | {"input": items}, [{"type": "function", **t} for t in tools]


def _gemini(system, entries, tools, stream):
    contents = []
    for entry in entries:
        parts = [{"text": text} for text in entry.texts]
        for call in entry.calls:
            signed = {"thoughtSignature": call.signature} if call.signature else {}
            parts.append({"functionCall": {"name": call.name, "args": call.arguments}} | signed)
        contents.append({"role": "user" if entry.role == "user" else "model", "parts": parts})
        if entry.calls:
            results = [
                {"functionResponse": {"name": c.name, "response": {"output": c.result}}}
                for c in entry.calls
            ]
            contents.append({"role": "user", "parts": results})
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    body = {"systemInstruction": {"parts": [{"text": system}]}, "contents": contents}
    return f"/v1beta/models/{MODEL}:{method}", body, tools and [{"functionDeclarations": tools}]


def _ollama(system, entries, tools, stream):
    messages = [{"role": "system", "content": system}]
    for entry in entries:
        calls = [{"function": {"name": c.name, "arguments": c.arguments}} for c in entry.calls]
        message = {"role": entry.role, "content": entry.text}
        messages.append(message | ({"tool_calls": calls} if calls else {}))
        messages += [
            {"role": "tool", "tool_name": c.name, "content": c.result} for c in entry.calls
        ]
    body = {"model": MODEL, "stream": stream, "messages": messages}
    return "/api/chat", body, [{"type": "function", "function": t} for t in tools]


def _function(call):
    return {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}


# Each dialect's encoder, and where the text is in a reply that is not streamed.
DIALECTS = {
    "anthropic": (_anthropic, ["content", 0, "text"]),
    "openai-chat": (_openai_chat, ["choices", 0, "message", "content"]),
    "openai-responses": (_openai_responses, ["output", 0, "content", 0, "text"]),
    "gemini": (_gemini, ["candidates", 0, "content", "parts", 0, "text"]),
    "ollama": (_ollama, ["message", "content"]),
}
WITHOUT_CALL_IDS = ("gemini", "ollama")


def encode(dialect, system, entries, tools, stream):
    """The path and the body. A tool is a dict of name, description and parameters."""
    path, body, offered = DIALECTS[dialect][0](system, entries, tools, stream)
    return path, body | ({"tools": offered} if offered else {})


def answer_text(dialect, raw):
    value = json.loads(raw)
    for key in DIALECTS[dialect][1]:
        value = value[key]
    return value
