"""The SDK's stdio transport."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Any

import anyio
from mcp.server.stdio import stdio_server

from ctxedit.mcp import surrogates


def streams() -> AbstractAsyncContextManager[tuple[Any, Any]]:
    """The SDK then leaves descriptor 0 as it is, so a child must be given an input of its own."""
    text = os.fdopen(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False)
    return stdio_server(stdin=_Lines(text))


class _Lines(anyio.AsyncFile[str]):
    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in super().__aiter__():
            yield surrogates.mend(line)
