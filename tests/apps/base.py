"""What every app's driver shares: a scratch home, an emptied environment, and waiting."""

import contextlib
import json
import os
import signal
import subprocess
from abc import ABC, abstractmethod

import anyio

from tests.support.hosts.base import INSTALLED, PATIENCE_SECONDS, HostError
from tests.support.provider import Call, Reply
from tests.support.world import CTXEDIT

MODEL = "test-model"


class App(ABC):
    """One chat in a real app, which uses the model at `base_url` and ctxedit's MCP server."""

    name: str

    def __init__(self, scratch, base_url, state, env):
        self.bin = INSTALLED / "apps" / self.name / "bin"
        if not (self.bin / self.name).exists():
            raise HostError(f"{self.name} is not installed. Run tests/apps/pins/install.sh.")
        self.scratch, self.base_url, self.state = scratch, base_url, state
        self.home, self.project, temp = (scratch / name for name in ("home", "project", "tmp"))
        for folder in (self.home, self.project, temp):
            folder.mkdir(parents=True, exist_ok=True)
        self.env = env | {
            "HOME": str(self.home),
            "TMPDIR": str(temp),
            "PATH": os.pathsep.join([str(self.bin), os.defpath]),
            "LANG": "C.UTF-8",
        }
        self.mcp_server = {
            "command": CTXEDIT[0],
            "args": [*CTXEDIT[1:], "mcp"],
            "env": {"CTXEDIT_HOME": str(state)},
        }

    @abstractmethod
    def opened(self):
        """An async context manager: within it the app is set up, with a new chat."""

    @abstractmethod
    async def say(self, text, answer):
        """Send a message. Return once the app shows `answer` and has made its side requests."""

    async def resend(self):
        """Do what else, in this app, sends the history again or in another shape."""
        return

    def call(self, seen, tool, arguments):
        """What a model that got the request `seen` replies, to call a tool."""
        [name] = [name for name in seen.tools if tool in name]
        return Reply(calls=[Call(name, arguments)])

    def side_request(self, body):
        """The kind of side request that a body is, or None if it is a turn of the chat."""
        return

    def side_reply(self, kind, seen):
        raise NotImplementedError

    def write(self, path, content):
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        file.write_text(text, encoding="utf-8")

    @contextlib.contextmanager
    def start(self, *command, log, env=None):
        """On leaving the block, the process and all that it started are gone."""
        with (
            log.open("wb") as output,
            subprocess.Popen(
                command,
                cwd=self.project,
                env=self.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            ) as process,
        ):
            try:
                yield process
            except HostError as error:
                raise HostError(f"{error}\n{log.read_text('utf-8')[-4000:]}") from None
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    async def run(self, *args, shows):
        """Run the app to its end, and check what it printed."""
        log = self.scratch / f"{self.name}.log"
        with self.start(self.name, *args, log=log) as process:
            await until(lambda: process.poll() is not None, f"{self.name} to end")
            if process.returncode != 0 or shows not in log.read_text("utf-8"):
                raise HostError(f"Expected {shows!r}. The status was {process.returncode}.")


async def until(condition, what):
    with anyio.move_on_after(PATIENCE_SECONDS):
        while not condition():
            await anyio.sleep(0.05)
        return
    raise HostError(f"Gave up waiting for {what}.")
