"""OpenCode: `opencode run` for turns, and its server for compaction."""

import contextlib
import http.client
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tests.support.hosts.base import (
    DUMMY_KEY,
    PATIENCE_SECONDS,
    SERVER,
    Host,
    HostError,
    Json,
    Session,
    json_lines,
)
from tests.support.provider import Call, Seen

PROVIDER, MODEL = "stand-in", "model"


class OpenCode(Host):
    program = "opencode"
    upstream = "openai"

    def configure(self) -> None:
        self.env |= {
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",
        }
        # It installs a package from npm unless that seems to be there, and plugins wait for it.
        locked = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self.write_config(".config/opencode/package-lock.json", locked)
        (self.home / ".config/opencode/node_modules").mkdir(exist_ok=True)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.base_url}/v1", "apiKey": DUMMY_KEY},
            "models": {MODEL: {"limit": {"context": 200_000, "output": 8_000}}},
        }
        server = {"type": "local", "command": self.mcp_command, "environment": self.mcp_env}
        self.write_config(
            ".config/opencode/opencode.json",
            {
                "model": f"{PROVIDER}/{MODEL}",
                "provider": {PROVIDER: provider},
                "enabled_providers": [PROVIDER],
                "share": "disabled",
                "mcp": {SERVER: server} if self.mcp_command else {},
            },
        )

    def call(self, seen: Seen, tool: str, arguments: Json) -> Call:
        return Call(f"{SERVER}_{tool}", arguments)

    def read(self, name: str) -> Call:
        return Call("read", {"filePath": str(self.project / name)})

    def say(self, session: Session, text: str, attach: str | None) -> str:
        args = ["run", "--format", "json"]
        if session.id:
            args += ["--session", session.id]
        elif session.forked_from:
            args += ["--session", session.forked_from, "--fork"]
        if attach:
            args += ["--file", attach]
        # On the command line, a message with spaces would reach the model in quotation marks.
        events = json_lines(self.run(*args, stdin=text))
        session.id = events[0]["sessionID"]
        answers = [event["part"]["text"] for event in events if event["type"] == "text"]
        return answers[-1] if answers else ""

    def compact(self, session: Session) -> None:
        with self.serving() as server:
            server.compact(session)

    @contextlib.contextmanager
    def serving(self) -> Iterator["Server"]:
        """One process that stays up, as it does behind OpenCode's own interfaces."""
        with self.start("serve", "--hostname", "127.0.0.1", "--port", "0") as server:
            while not (address := re.search(r"http://(127\.0\.0\.1:\d+)", server.read_line())):
                pass
            yield Server(address[1])


@dataclass
class Server:
    address: str

    def ask(self, method: str, path: str, body: Json | None = None) -> Any:
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE_SECONDS)
        with contextlib.closing(connection):
            headers = {"Content-Type": "application/json"}
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read()
        if response.status != 200:
            raise HostError(f"OpenCode refused {path}: {answer!r}")
        return json.loads(answer)

    def compact(self, session: Session) -> None:
        model = {"providerID": PROVIDER, "modelID": MODEL}
        if self.ask("POST", f"/session/{session.id}/summarize", model) is not True:
            raise HostError("OpenCode did not compact.")
