"""Messages that the SDK's parser refuses.

A JavaScript host that cuts a string inside an emoji writes a lone surrogate escape (`\\ud83d`).
The SDK would answer the whole call with a parse error.
"""

import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress

import anyio

from ctxedit.dialects import wire

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def mend(message: str) -> str:
    """The JSON text with each lone surrogate replaced."""
    if _SURROGATE.search(message):
        with suppress(ValueError, RecursionError):
            return json.dumps(wire.loads(message.encode()))
    return message


class MendedLines(anyio.AsyncFile[str]):
    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in super().__aiter__():
            yield mend(line)
