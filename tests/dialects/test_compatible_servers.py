"""What servers that imitate an API put in their replies, and what their clients expect."""

import json
from datetime import datetime

import pytest

from ctxedit.dialects import DIALECTS
from ctxedit.dialects.base import Usage
from tests.dialects.chat import blocks, edited, read, sse, watch

CHAT = "openai-chat"
NOTHING = {"name": "", "arguments": ""}
BLANKS = [
    {"function_call": NOTHING, "tool_calls": None},
    {"function_call": {"name": None, "arguments": "{}"}},
    {"tool_calls": [{"id": "", "type": "function", "function": NOTHING}]},
    {"tool_calls": [{"index": 0, "id": None, "function": None}]},
    {"tool_calls": [{}, None], "function_call": {}},
]
CALL = {
    "id": "call_abcdefgh",
    "type": "function",
    "function": {"name": "f", "arguments": '{"a":1}'},
}
ANSWER = {"role": "assistant", "content": "Lima."}


def streamed(*deltas):
    end = {"delta": {}, "finish_reason": "stop"}
    return sse(*({"choices": [choice]} for choice in [*({"delta": d} for d in deltas), end]))


@pytest.mark.parametrize("blank", BLANKS)
def test_a_blank_call_is_no_call(blank):
    whole = json.dumps({"choices": [{"message": ANSWER | blank}]}).encode()
    for reply in (watch(CHAT, whole), watch(CHAT, streamed(ANSWER | blank, blank))):
        assert (reply.calls, reply.items()) == ([], [ANSWER])
    assert blocks(CHAT, ANSWER | blank) == [("answer", "Lima.")]


@pytest.mark.parametrize("blank", BLANKS)
def test_a_real_call_among_blank_ones_comes_through(blank):
    reply = watch(CHAT, streamed(blank, {"tool_calls": [CALL]}, blank))
    assert [(call.name, call.arguments) for call in reply.calls] == [("f", '{"a":1}')]
    assert reply.items()[0]["tool_calls"] == [CALL]


@pytest.mark.parametrize("dialect", [CHAT, "ollama"])
def test_a_changed_message_keeps_its_real_call_and_loses_the_blank_one(dialect):
    said = ANSWER | {"tool_calls": [{"function": NOTHING}, CALL]}
    result = {"role": "tool", "tool_call_id": CALL["id"], "content": "ok"}
    body = {"messages": [{"role": "user", "content": "Go."}, said, result]}
    assert edited(dialect, body, replace={"m2.1": "Hm."})["messages"][1]["tool_calls"] == [CALL]


def test_ollama_and_gemini_ignore_a_blank_call_too():
    line = {"message": ANSWER | {"tool_calls": [{"function": NOTHING}]}, "done": True}
    assert watch("ollama", json.dumps(line).encode()).items() == [ANSWER]
    parts = [{"functionCall": {}}, {"functionCall": {"name": "f"}}, {"functionCall": {"name": ""}}]
    reply = watch("gemini", sse({"candidates": [{"content": {"parts": parts}}]}))
    assert [call.name for call in reply.calls] == ["f"]


COUNTS = {"prompt_tokens": 40, "completion_tokens": 2}
FULL = COUNTS | {"prompt_tokens_details": {"cached_tokens": 30}}


@pytest.mark.parametrize(
    "events",
    [
        [{"x_groq": {"id": "req_1"}}, {"x_groq": {"usage": FULL}, "usage": None}],
        [{"choices": [{"delta": {}, "usage": COUNTS | {"cached_tokens": 30}}]}],
        [{"usage": COUNTS | {"prompt_cache_hit_tokens": 30}}],
        [{"usage": {"input_tokens": 40, "output_tokens": 2, "cached_tokens": 30}}],
        [{"timings": {"prompt_n": 10, "cache_n": 30, "predicted_n": 2}}],
        [{"usage": FULL}, {"usage": dict.fromkeys(COUNTS, 0)}],
        [{"usage": FULL | {"completion_tokens": 1}}, {"usage": {"completion_tokens": 2}}],
    ],
)
def test_usage_is_read_wherever_a_server_puts_it(events):
    assert watch(CHAT, sse(*events)).usage == Usage(input=40, cached=30, output=2)


@pytest.mark.parametrize("stream", [True, False])
def test_each_ollama_timestamp_has_a_fraction(stream):
    request = read("ollama", {"messages": [{"role": "user", "content": "Hi"}], "stream": stream})
    _, body = DIALECTS["ollama"].answer(request, "/api/chat", "Done.")
    stamps = [json.loads(line)["created_at"] for line in body.splitlines()]
    assert {datetime.strptime(s, "%Y-%m-%dT%H:%M:%S.%f%z").year for s in stamps} == {1970}
