"""A body past the limits is refused, cheaply, and never reaches the provider."""

import gzip
import json
import tracemalloc
import zlib

import brotli
import pytest

from ctxedit import zstd
from ctxedit.dialects.reader import MOST_MESSAGES
from ctxedit.gateway import limits
from tests.support.sockets import posting, read_message

MB = 2**20


async def post(world, body, *headers):
    """The status, and the gateway's message if there is one."""
    head = "\r\n".join([*headers, f"Content-Length: {len(body)}"])
    return await answer_to(world, body, head)


async def answer_to(world, body, head):
    async with posting(f"{world.gateway}/test/v1/messages", body, head) as host:
        head, text = await read_message(host)
    return int(head.split()[1]), json.loads(text).get("error", {}).get("message")


def next_turn(chat):
    return json.dumps(chat.body([*chat.history, chat.wire.user("So?")])).encode()


async def test_a_body_declared_too_large_is_refused_before_it_is_sent(world):
    status, message = await answer_to(world, b"", f"Content-Length: {limits.MOST_BYTES + 1}")
    assert (status, message) == (413, "ctxedit: The request has more than 520 MB. Send less.")
    assert limits.MOST_BYTES > 512 * MB


async def test_a_body_of_no_declared_size_is_stopped_at_the_limit(world, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", MB)
    endless = b"%x\r\n%s\r\n" % (2 * MB, b" " * 2 * MB)
    assert (await answer_to(world, endless, "Transfer-Encoding: chunked"))[0] == 413


def brotli_bomb():
    packer = brotli.Compressor(quality=1)
    return b"".join([*(packer.process(bytes(8 * MB)) for _ in range(66)), packer.finish()])


BOMBS = {
    "gzip": lambda: gzip.compress(bytes(8 * MB)) * 500,
    "zstd": lambda: zstd.compress(bytes(8 * MB)) * 500,
    "br": brotli_bomb,
    "zstd, gzip": lambda: gzip.compress(zstd.compress(bytes(8 * MB)) * 50_000),
}


@pytest.mark.parametrize("encoding", BOMBS)
async def test_a_small_body_that_unpacks_past_the_limit_takes_little_memory(world, encoding):
    bomb = BOMBS[encoding]()
    tracemalloc.start()
    try:
        status, _ = await post(world, bomb, f"Content-Encoding: {encoding}")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (status, world.provider.requests) == (413, [])
    assert peak < 64 * MB


@pytest.mark.parametrize(
    ("count", "cause"), [(MOST_MESSAGES, "messages"), (limits.MOST_COMMAS + 9, "commas")]
)
async def test_too_many_values_are_refused(world, count, cause):
    status, message = await post(world, b'{"messages":[%s0]}' % (b"0," * count))
    assert (status, cause in message, world.provider.requests) == (413, True, [])


@pytest.mark.parametrize("place", [b'"input_schema": ', b'"input": '])
async def test_at_any_depth_an_edited_chat_is_projected_or_refused(world, chat, place):
    await chat.read("Read my notes", "Some notes")
    await chat.clear()
    statuses = {}
    for depth in (limits.LEAST_DEPTH, 480, 900, *range(940, 1001, 6), 500_000):
        nested = b'{"a":' * depth + b"1" + b"}" * depth
        body = next_turn(chat).replace(place + b"{", b'%s{"deep":%s,' % (place, nested))
        world.provider.requests.clear()
        async with posting(f"{world.gateway}/test/v1/messages", body) as host:
            statuses[depth] = int((await host.readline()).split()[1])
        assert not any(b"green" in seen.raw for seen in world.provider.requests), depth
    world.provider.requests.clear()
    assert (statuses[limits.LEAST_DEPTH], statuses[500_000]) == (200, 400)


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [
        ("gzip", lambda body: gzip.compress(body[:50]) + gzip.compress(body[50:])),
        ("deflate", lambda body: zlib.compress(body, wbits=-15)),
        ("zstd", lambda body: zstd.compress(body + b" " * 33 * MB)),
    ],
    ids=["two members", "bare deflate", "large"],
)
async def test_an_unusually_packed_body_is_projected(world, chat, encoding, pack):
    await chat.clear()
    assert await post(world, pack(next_turn(chat)), f"Content-Encoding: {encoding}") == (200, None)
    assert "green" not in world.sent.text


@pytest.mark.parametrize("encoding", ["lz4", "gzip"])
async def test_a_body_that_cannot_be_unpacked_goes_only_if_no_chat_is_edited(world, chat, encoding):
    packed = b"\x1f packed somehow"
    await post(world, packed, f"Content-Encoding: {encoding}")
    assert world.provider.requests.pop().raw == packed

    await chat.clear()
    assert (await post(world, packed, f"Content-Encoding: {encoding}"))[0] == 415
    assert world.sent.raw != packed


async def test_a_session_name_that_is_not_utf8_does_not_stop_the_recording(world, chat, caplog):
    assert await post(world, next_turn(chat), "x-session-id: caf\xe9") == (200, None)
    assert (await chat.clear())["effect"] == "live"
    assert caplog.text == ""
