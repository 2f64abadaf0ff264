"""The product, running: a gateway, an MCP server and an editor on one store, and a provider.

No other file here imports ctxedit.
"""

import contextlib
import tempfile
from pathlib import Path

import aiohttp
from mcp import Client

from ctxedit.errors import CtxeditError
from ctxedit.gateway.server import serve
from ctxedit.mcp.server import build
from ctxedit.service import commands
from ctxedit.service.editor.opening import Editor
from ctxedit.store.database import FILE_NAME, Database
from tests.support.provider import Provider

TOOLS = ("clear_conversation", "exclude_range", "edit_message", "undo")
# Stories run one after another, so a story's chats are among this many latest conversations.
RECENT = 12


class Product:
    """Serves any number of stories, one at a time."""

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls):
        self = cls()
        async with contextlib.AsyncExitStack() as stack:
            self._home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stories-")))
            self._provider = stack.enter_context(Provider())
            settings = f'[upstreams]\ntest = "{self._provider.url}"\n'
            (self._home / "config.toml").write_text(settings, encoding="utf-8")
            self._gateway = await stack.enter_async_context(contextlib.AsyncExitStack())
            await self.restart()
            self._http = await stack.enter_async_context(aiohttp.ClientSession())
            database = await stack.enter_async_context(Database(self._home / FILE_NAME))
            self._mcp = await stack.enter_async_context(Client(build(self._home, database)))
            self._editor = await stack.enter_async_context(Editor.at(self._home))
            self.tools = [
                {"name": t.name, "description": t.description, "parameters": t.input_schema}
                for t in (await self._mcp.list_tools()).tools
                if t.name in TOOLS
            ]
            yield self

    async def restart(self):
        await self._gateway.aclose()
        port = await self._gateway.enter_async_context(serve(self._home, 0))
        self._url = f"http://127.0.0.1:{port}"

    async def post(self, path, raw, session, model):
        """The status and body that the host gets, and the provider's request if there was one."""
        self._provider.model = model
        self._provider.requests.clear()
        headers = {"Content-Type": "application/json"}
        headers |= {"x-session-id": session} if session else {}
        async with self._http.post(f"{self._url}/test{path}", data=raw, headers=headers) as reply:
            received = await reply.read()
        [seen] = self._provider.requests or [None]
        return reply.status, received, seen

    async def call(self, tool, arguments):
        """An MCP call's text, and its structured result."""
        result = await self._mcp.call_tool(tool, arguments)
        return result.content[0].text, result.structured_content

    async def open(self, session, marker):
        """Find a chat in the editor: by its session, else by a marker in one of its answers.

        Returns its name there and the text of each block by reference, or None.
        """
        async with self._http.post(f"{self._url}/_ctxedit/flush") as reply:
            reply.raise_for_status()
        names = [session] if session else [c.id for c in await self._editor.conversations(RECENT)]
        for name in names:
            with contextlib.suppress(CtxeditError):
                blocks = (await self._editor.open(name)).blocks()
                texts = {block.ref: block.original or block.text for block in blocks}
                if session or any(b.role == "assistant" and marker in texts[b.ref] for b in blocks):
                    return name, texts
        return None

    async def apply(self, name, action, *arguments):
        """Make a change in the editor. Returns `applied`, or why it was not."""
        try:
            done = await self._editor.apply(name, getattr(commands, action)(*arguments))
        except CtxeditError as error:
            return str(getattr(error, "reason", error))
        return "applied" if done.changes_anything else "nothing to change"
