"""What the relay needs of aiohttp's private methods."""

from types import SimpleNamespace
from unittest.mock import Mock

import aiohttp
import pytest

from ctxedit.gateway import relay
from tests.faults.test_upstream import upstream


async def test_no_header_is_added_to_a_response(world):
    """`StreamResponse._write_headers`."""

    async def answer(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi")

    async with upstream(world, answer) as (_, url), aiohttp.request("POST", url, data="x") as got:
        assert set(got.headers) - {"Connection"} == {"Content-Length"}


async def test_what_arrived_before_an_error_is_still_read():
    """`StreamReader._read_nowait`."""
    content = aiohttp.StreamReader(Mock(), 2**16)
    content.feed_data(b"last words")
    content.set_exception(aiohttp.ClientPayloadError())
    chunks = relay._chunks(SimpleNamespace(content=content))
    assert await anext(chunks) == b"last words"
    with pytest.raises(aiohttp.ClientPayloadError):
        await anext(chunks)
