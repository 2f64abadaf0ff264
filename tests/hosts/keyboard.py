"""Claude Code in a terminal, as a person uses it."""

import contextlib
import json
from types import SimpleNamespace

from tests.apps.base import until
from tests.apps.terminal import Terminal
from tests.support.hosts.base import BIN, DUMMY_KEY


class Keyboard(Terminal):
    async def send(self, text):
        self.type(text)
        await until(lambda: text in self.screen.rpartition("❯")[2], f"{text!r} in the input box")
        self.press("Enter")

    async def say(self, text, answer):
        """Send a message, and wait until the answer is shown and the turn is over."""
        await self.send(text)
        await self.shows(answer)
        await until(lambda: "esc to interrupt" not in self.screen, "the end of the turn")


@contextlib.asynccontextmanager
async def at_the_keyboard(host, *args):
    """Start it past its first-run questions."""
    state = json.loads((host.home / ".claude.json").read_bytes())
    answered = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [DUMMY_KEY]},
        "projects": {str(host.project): {"hasTrustDialogAccepted": True}},
    }
    host.write_config(".claude.json", state | answered)
    app = SimpleNamespace(scratch=host.home.parent, project=host.project, env=host.env)
    with Keyboard(app).running(BIN / host.program, "--permission-mode=default", *args) as keyboard:
        await keyboard.shows("❯")
        yield keyboard
