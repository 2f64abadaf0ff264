"""gptme, at its prompt in a terminal."""

import contextlib
import json
import re

import tomlkit

from tests.apps.base import MODEL, App, until
from tests.apps.terminal import Terminal
from tests.support.provider import Reply

# Words from the system prompt of each side request.
TASKS = {
    "title": "Generate concise conversation titles",
    "summary": "helps summarize messages into bullet format",
}
_EMPTY_PROMPT = re.compile(r"^User: *(·.*)?$", re.MULTILINE)


class Gptme(App):
    name = "gptme"

    def __init__(self, *args, tool_format):
        super().__init__(*args)
        self.tool_format = tool_format

    @contextlib.asynccontextmanager
    async def opened(self):
        servers = [{"name": "ctxedit", "enabled": True, **self.mcp_server}]
        config = {"mcp": {"enabled": True, "auto_start": True, "servers": servers}}
        self.write(".config/gptme/config.toml", tomlkit.dumps(config))
        self.env |= {
            "OPENAI_BASE_URL": self.base_url,
            "GPTME_NO_LOCAL_DISCOVERY": "1",
            "GPTME_TIKTOKEN_TIMEOUT": "0",
            "GPTME_TELEMETRY_ENABLED": "false",
        }
        options = ["--name", "chat", "-m", f"local/{MODEL}", "--tool-format", self.tool_format]
        with Terminal(self).running(self.name, "--no-confirm", *options) as self.terminal:
            await self._prompt()
            yield

    async def say(self, text, answer):
        self.terminal.type(text)
        self.terminal.press("Enter")
        # On the screen, a line about the title may cut the answer in two.
        log = self.home / ".local/share/gptme/logs/chat/conversation.jsonl"
        await until(lambda: answer in log.read_text("utf-8"), f"{answer!r} in the chat's log")
        await self._prompt()

    async def resend(self):
        self.terminal.type("/summarize")
        self.terminal.press("Enter")
        await self.terminal.shows("a summary of the conversation")
        await self._prompt()

    async def _prompt(self):
        await until(lambda: _EMPTY_PROMPT.search(self.terminal.screen), "the prompt")

    def call(self, seen, tool, arguments):
        if self.tool_format == "tool":
            return super().call(seen, tool, arguments)
        if tool == "shell":
            return Reply(f"```shell\n{arguments['command']}\n```")
        return Reply(f"```ctxedit.{tool}\n{json.dumps(arguments)}\n```")

    def side_request(self, body):
        system = json.dumps(body["messages"][0])
        return next((kind for kind, prompt in TASKS.items() if prompt in system), None)

    def side_reply(self, kind, seen):
        return Reply("Colour and notes" if kind == "title" else "- The talk was of beacons.")
