"""oterm, in a terminal."""

import contextlib
import sqlite3

from tests.apps.base import MODEL, App, until
from tests.apps.terminal import Terminal


class Oterm(App):
    name = "oterm"

    @contextlib.asynccontextmanager
    async def opened(self):
        config = {
            "splash-screen": False,
            "mcpServers": {"ctxedit": self.mcp_server},
            "openaiCompatible": {"gateway": {"base_url": self.base_url}},
        }
        self.write("oterm/config.json", config)
        # The dialog for a new chat begins by listing Ollama's models: not the machine's own.
        self.env |= {"OTERM_DATA_DIR": str(self.home / "oterm"), "OLLAMA_URL": self.base_url}
        with Terminal(self).running(self.name) as self.terminal:
            await self._new_chat()
            yield

    async def _new_chat(self):
        terminal = self.terminal
        await terminal.shows("Welcome to oterm!")
        terminal.press("C-n")
        for choice in ("Ollama", "gateway", MODEL):
            await terminal.click(choice)
        await terminal.shows(f"Model: {MODEL}")
        # A ticked box differs from an empty one in colour alone.
        unticked = terminal.style_of("undo")
        await terminal.click("ctxedit")
        await until(lambda: terminal.style_of("undo") != unticked, "the tools to be ticked")
        await terminal.click("Save")
        await terminal.shows("submit")

    async def say(self, text, answer):
        self.terminal.type(text)
        await self.terminal.shows(text)
        self.terminal.press("Enter")
        await self.terminal.shows(answer)
        await until(lambda: self._saved(answer), "the turn to end")

    async def resend(self):
        """Restart, after which oterm sends the chat without its calls and results."""
        self.terminal.restart()
        await self.terminal.shows("submit")

    def _saved(self, answer):
        with contextlib.closing(sqlite3.connect(self.home / "oterm" / "store.db")) as store:
            return store.execute("SELECT 1 FROM message WHERE text = ?", [answer]).fetchall()
