"""A chat app whose history belongs to no dialect, so that a test can change it or its format."""

import copy
import json
import secrets

import aiohttp

from ctxedit.mcp import definitions
from tests.stories import wires
from tests.stories.model import Call
from tests.stories.wires import Entry
from tests.support import provider
from tests.support.wires import KEY, Refused

CLEAR = "Clear everything above, then tell me a joke"
READ = {"name": "read", "description": "Read a file.", "parameters": {"type": "object"}}
_HEADERS = {"anthropic-version": "2023-06-01", "authorization": f"Bearer {KEY}"}


class App:
    """Each method that sends returns the text that the provider received."""

    def __init__(self, world, session=None, dialect=None, history=()):
        self.world, self.session, self.dialect = world, session, dialect or world.dialect
        self.history = copy.deepcopy(list(history))
        self.system = "You are a careful assistant."
        self.tools = []
        # Applied to the newest prompt alone, as it is sent.
        self.wrap = str
        self.last_body = b""

    def copy(self, session=None):
        return App(self.world, session, self.dialect, self.history)

    def offer_ctxedit(self, rename):
        self.tools = [
            {"name": rename(t.name), "description": t.description, "parameters": t.input_schema}
            for t in definitions.tools()
        ]

    @property
    def is_untouched(self):
        """Whether the provider got its latest request byte for byte."""
        return self.world.sent.raw == self.last_body

    async def say(self, text, answer=None):
        self.history.append(Entry("user", [text]))
        return await self.answer(answer)

    async def answer(self, text=None):
        """Send the history as it stands."""
        text = text or f"Here is my answer, number {secrets.token_hex(4)}."
        said = await self._post(provider.Reply(text))
        self.history.append(Entry("assistant", [wires.answer_text(self.dialect, said)]))
        return self.world.sent.text

    async def regenerate(self, text=None):
        self.history.pop()
        return await self.answer(text)

    async def type(self, command):
        """A command that the gateway answers itself. Returns that answer."""
        before = len(self.world.provider.requests)
        self.history.append(Entry("user", [command]))
        answer = wires.answer_text(self.dialect, await self._post(None))
        assert len(self.world.provider.requests) == before, "it went to the model"
        self.history.append(Entry("assistant", [answer]))
        return answer

    async def read(self, text, *outputs):
        """A whole turn in which the model reads files, all in one step."""
        self.tools = self.tools or [READ]
        self.history.append(Entry("user", [text]))
        paths = [{"path": f"{number}.txt"} for number in range(len(outputs))]
        for call, output in zip(await self._calls("read", *paths), outputs, strict=True):
            call.result = output
        return await self.answer()

    async def use(self, text, tool="clear_conversation", named=None, /, **arguments):
        """A whole turn with a call to ctxedit, and a retry if it asks. Returns the result."""
        if tool == "clear_conversation":
            arguments.setdefault("request", text)
        self.history.append(Entry("user", [text]))
        result = {"status": "retry", "retry_with": {}}
        while result["status"] == "retry":
            arguments |= result["retry_with"]
            [call] = await self._calls(named or f"mcp__ctxedit__{tool}", dict(arguments))
            result = (await self.world.mcp.call_tool(tool, arguments)).structured_content
            call.result = result["message"]
        await self.answer()
        return result

    async def clear(self):
        result = await self.use(CLEAR)
        assert (result["status"], result.get("effect")) == ("applied", "live"), result

    async def _calls(self, name, *arguments):
        calls = [Call(name, each, f"call_{secrets.token_hex(12)}") for each in arguments]
        said = await self._post(
            provider.Reply(calls=[provider.Call(c.name, c.arguments, c.id) for c in calls])
        )
        if self.dialect == "gemini":
            part = json.loads(said)["candidates"][0]["content"]["parts"][0]
            calls[0].signature = part.get("thoughtSignature", "")
        self.history.append(Entry("assistant", [], calls))
        return calls

    async def _post(self, reply):
        entries = copy.deepcopy(self.history)
        newest = [entry for entry in entries if entry.role == "user"][-1]
        newest.texts = [self.wrap(newest.text)]
        path, body = wires.encode(self.dialect, self.system, entries, self.tools, False)
        self.last_body = json.dumps(body).encode()
        headers = _HEADERS | {"content-type": "application/json"}
        headers |= {"x-session-id": self.session} if self.session else {}
        if reply:
            self.world.provider.will(reply)
        url = f"{self.world.gateway}/test{path}"
        async with aiohttp.request("POST", url, data=self.last_body, headers=headers) as response:
            said = await response.text()
        if not response.ok:
            raise Refused(said)
        return said
