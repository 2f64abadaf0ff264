import codecs
import json
import random
import threading

import pytest

from ctxedit.dialects import DIALECTS
from ctxedit.dialects.reader import RequestReader

from .chat import encoded, read

CHAT, GEMINI = DIALECTS["openai-chat"], DIALECTS["gemini"]
HI = b'{"role":"user","content":"hi"}'


def history(length, tag=""):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": f'{tag}{n} "],清\\'} for n in range(length)]


def texts(request):
    return [block.text for message in request.messages for block in message.blocks]


def facts(request):
    return request and (request.spans, request.envelope, [m.raw for m in request.messages])


def rebuilt(request, **fields):
    return request.rebuilt([message.raw for message in request.messages], fields)


def test_untouched_messages_and_fields_keep_their_bytes():
    body = b'{ "seed" : 1.50, "messages":[{"content":"\\u0061", "role":"user"},%s],"x":1e2 }' % HI
    assert rebuilt(read("openai-chat", body)) == body


def test_fields_on_both_sides_of_the_messages_can_be_changed():
    request = read("openai-chat", {"a": 1, "messages": history(2), "z": [1], "kept": 2})
    body = request.rebuilt([HI], {"z": 0, "a": "long value"})
    assert json.loads(body) == {
        "a": "long value",
        "messages": [json.loads(HI)],
        "z": 0,
        "kept": 2,
    }
    assert json.loads(request.rebuilt([HI], {"z": None})).keys() == {"a", "messages", "kept"}


def test_a_pretty_printed_body_is_read():
    body = {"model": "m", "messages": history(3), "tools": []}
    text = "\r\n" + json.dumps(body, indent="\t").replace("\n", "\r\n") + "\r\n"
    request = read("openai-chat", text.encode())
    assert texts(request) == [item["content"] for item in history(3)]
    assert json.loads(rebuilt(request)) == body


@pytest.mark.parametrize("value", [b"null", b'""', b"[]", b"[\n    ]", b"{ }"])
def test_an_empty_field_counts_as_absent(value):
    request = read("openai-chat", b'{"tools":%s,"n":1,"messages":[]}' % value)
    assert (request.has("tools"), request.has("absent"), request.has("n")) == (False, False, True)


def test_a_lone_surrogate_is_read_and_passed_on():
    body = rb'{"messages":[{"role":"user","content":"\\ud \uD83D\uDE00 \ud83d"}],"stop":"\udc00"}'
    request = read("openai-chat", body)
    assert texts(request) == ["\\ud 😀 \ufffd"]
    assert rebuilt(request) == body


def test_numbers_that_python_hosts_send_do_not_make_a_body_unreadable():
    body = b'{"a":NaN,"messages":[{"role":"user","content":"NaN","n":-Infinity}]}'
    request = read("openai-chat", body)
    assert texts(request) == ["NaN"]
    assert rebuilt(request) == body


def test_a_bom_does_not_make_a_body_unreadable():
    assert texts(read("openai-chat", codecs.BOM_UTF8 + b'{"messages":[%s]}' % HI)) == ["hi"]


@pytest.mark.parametrize("again", [b'"messages"', rb'"m\u0065ssages"'])
def test_of_a_repeated_key_only_the_last_is_passed_on(again):
    reader, first = RequestReader(), encoded({"messages": history(9, "secret")})
    reader.read(CHAT, first)
    for each in (RequestReader(), reader):
        request = each.read(CHAT, first[:-1] + b",%s:[%s]}" % (again, HI))
        assert texts(request) == ["hi"]
        assert b"secret" not in rebuilt(request)


def test_a_key_repeated_inside_an_envelope_is_not_passed_on():
    parts = [b'[{"parts":[{"text":"%s"}]}]' % text for text in (b"secret", b"hi")]
    request = read("gemini", b'{"request":{"contents":%s,"contents":%s}}' % tuple(parts))
    assert texts(request) == ["hi"]
    assert b"secret" not in rebuilt(request)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"null",
        b"{}",
        b"\xff\xfe{\x00}\x00",
        b'{"messages":[%s]' % HI,
        b'{"messages":[%s]}x' % HI,
        b'{"messages":[%s,]}' % HI,
        b'{"messages":null}',
        b'{"messages":"hi"}',
        b'{"messages":%s}' % HI,
        b'{"messages":[1]}',
        b'{"messages":[{}]}',
        b'{"messages":[{"role":7,"content":"hi"}]}',
        b'{"messages":[{"role":"user","content":7}]}',
        b'{"messages":[{"role":"user","content":[{"type":"text","text":7}]}]}',
        b'{"messages":[{"role":"tool","content":"","tool_call_id":7}]}',
    ],
)
def test_a_body_of_the_wrong_shape_gives_none(body):
    assert read("openai-chat", body) is None


def test_a_body_too_deep_to_read_is_not_taken_for_an_invalid_one():
    with pytest.raises(RecursionError):
        read("openai-chat", b'{"messages":[%s]}' % (b"[" * 500_000 + b"]" * 500_000))


def test_nesting_as_deep_as_a_real_schema_is_read():
    schema = b'{"a":' * 100 + b"1" + b"}" * 100
    assert texts(read("openai-chat", b'{"tools":[%s],"messages":[%s]}' % (schema, HI))) == ["hi"]


@pytest.mark.parametrize("envelope", ["", "request"])
def test_a_known_prefix_is_not_split_again(monkeypatch, envelope):
    def body(length):
        inner = {"contents": [{"parts": [{"text": str(n)}]} for n in range(length)], "tools": []}
        return encoded({"model": "m", envelope: inner} if envelope else inner)

    reader, looked_at = RequestReader(), []
    reader.read(GEMINI, body(100))
    look = reader.message
    monkeypatch.setattr(reader, "message", lambda d, raw: looked_at.append(raw) or look(d, raw))
    assert texts(reader.read(GEMINI, body(102))) == [str(n) for n in range(102)]
    assert len(looked_at) < 10


def test_the_oldest_of_many_chats_can_go_on():
    for others in range(120, 135):
        reader = RequestReader()
        for chat in range(others + 1):
            reader.read(CHAT, encoded({"messages": history(5, f"{chat}:")}))
        assert len(reader.read(CHAT, encoded({"messages": history(7, "0:")})).messages) == 7


@pytest.mark.parametrize("seed", range(12))
def test_a_warm_reader_agrees_with_a_cold_one(seed):
    rng, reader = random.Random(seed), RequestReader()
    indent, envelope = rng.choice([None, 1]), rng.choice(["", "request", "generateContentRequest"])
    items = []
    for step in range(40):
        if items and rng.random() < 0.2:
            del items[rng.randrange(len(items)) :]
        elif items and rng.random() < 0.2:
            items[rng.randrange(len(items))] = {"parts": [{"text": f"changed {step}"}]}
        items += [{"parts": [{"text": rng.choice(["a", "}]", "\ud83d"])}]}] * rng.randrange(4)
        inner = {"model": "inner", "contents": items, "tools": [step]}
        text = json.dumps({"p": 1, envelope: inner} if envelope else inner, indent=indent)
        ending = rng.choice(["}"] * 6 + [',"model":"x"}', ',"contents":[]}', ',"request":{}}', ""])
        body = (text[:-1] + ending).encode()
        assert facts(reader.read(GEMINI, body)) == facts(read("gemini", body))


def test_a_reader_serves_one_thread_at_a_time():
    """A host that goes away leaves its thread running, and its retry starts another."""
    reader, order = RequestReader(), []
    retry = threading.Thread(target=lambda: reader.read(Noting(), b'{"contents":["retry"]}'))

    class Noting(type(GEMINI)):
        def message(self, raw):
            if raw == b'"first"':
                retry.start()
                retry.join(0.1)
            order.append(raw)
            return super().message(b'{"parts":[]}')

    reader.read(Noting(), b'{"contents":["first"]}')
    retry.join()
    assert order == [b'"first"', b'"retry"']
