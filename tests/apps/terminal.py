"""A program in a terminal: a tmux server of its own, typed into and read like a screen."""

import contextlib
import shutil
import subprocess

from tests.apps.base import until
from tests.support.hosts.base import HostError


class Terminal:
    def __init__(self, app):
        self._app = app
        self._program = shutil.which("tmux")
        assert self._program, "tmux is not on PATH. Install it, as with `apt install tmux`."

    @contextlib.contextmanager
    def running(self, *command):
        size = ["-x", "160", "-y", "100"]
        # The screen outlives a program that fails, so that the error can show it.
        keep = ["set-option", "-g", "remain-on-exit", "on", ";"]
        self._tmux(*keep, "new-session", "-d", "-c", self._app.project, *size, *command)
        try:
            yield self
        except HostError as error:
            raise HostError(f"{error}\n{self.screen}") from None
        finally:
            self._tmux("kill-server")

    def restart(self):
        self._tmux("respawn-pane", "-k")

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p")

    def style_of(self, text):
        """The lines that hold a text, with their colour codes."""
        return [line for line in self._tmux("capture-pane", "-p", "-e").split("\n") if text in line]

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def type(self, text):
        self._tmux("send-keys", "-l", text)

    async def click(self, text):
        """Click where a text first appears, by the escape codes that a terminal would send."""
        await self.shows(text)
        row, line = next(each for each in enumerate(self.screen.split("\n")) if text in each[1])
        button = f"\x1b[<0;{line.index(text) + 1};{row + 1}"
        self.type(f"{button}M{button}m")

    async def shows(self, text):
        await until(lambda: text in self.screen, f"{text!r} on the screen")

    def _tmux(self, *args):
        # The socket's path is relative, as a whole one may be longer than the system allows.
        command = [self._program, "-S", "tmux.socket", "-f", "/dev/null", *args]
        app = self._app
        return subprocess.check_output(command, cwd=app.scratch, env=app.env, encoding="utf-8")
