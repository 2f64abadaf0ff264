"""DeepSeek Harness: its web app, driven through the API that its own page uses."""

import asyncio
import contextlib
import uuid
from collections.abc import Iterator
from typing import Any

import aiohttp

from tests.support.hosts.base import DUMMY_KEY, PATIENCE_SECONDS, Host, HostError, Json, Session
from tests.support.provider import Call, Reply, Seen


class Dsh(Host):
    """Unlike the other drivers it stays up between turns: use it inside `serving()`."""

    program = "dsh"
    upstream = "openai"
    url: str

    def configure(self) -> None:
        self.env |= {"DEEPSEEK_BASE_URL": f"{self.base_url}/v1", "DEEPSEEK_API_KEY": DUMMY_KEY}

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        with self.start("web", "--no-open", "--port", "0") as dsh:
            while not (line := dsh.read_line()).startswith("dsh web: http"):
                pass
            self.url = line.split()[2].rstrip("/")
            yield

    def call(self, seen: Seen, tool: str, arguments: Json) -> Call:
        return Call(tool, arguments)

    def read(self, name: str) -> Call:
        return Call("read", {"file_path": name})

    def side_reply(self, seen: Seen) -> Reply | None:
        is_compaction = "x-deepseek-harness-compact" in seen.headers
        return Reply(self.summary) if is_compaction else super().side_reply(seen)

    def say(self, session: Session, text: str, attach: str | None) -> str:
        if session.forked_from and not session.id:
            session.id = self.rpc("session.fork", sessionId=session.forked_from)["sessionId"]
        session.id = session.id or self.rpc("session.create", cwd=str(self.project))["sessionId"]
        events = asyncio.run(asyncio.wait_for(self._turn(session.id, text), PATIENCE_SECONDS))
        if error := events[-1]["data"]["reason"].get("error"):
            raise HostError(f"dsh got no answer: {error['message']}")
        answer = [event for event in events if event["type"] == "assistant/message"][-1]
        return "".join(block.get("text", "") for block in answer["data"]["message"]["content"])

    def compact(self, session: Session) -> None:
        self.command(session, "/compact")

    def command(self, session: Session, line: str) -> str:
        """Type a slash command, and return what the user is shown."""
        words = {"agentId": session.id, "line": line, "images": []}
        result = self.rpc("commands/execute", args=words)["result"]
        if result["kind"] != "success":
            raise HostError(f"{line} failed: {result['text']}")
        return result.get("text", "")

    def rpc(self, method: str, channel: str = "api", **payload: object) -> Any:
        return asyncio.run(self._rpc(method, channel, payload))

    async def _rpc(self, method: str, channel: str, payload: Json) -> Any:
        body = {"type": "client-request", "rpcId": str(uuid.uuid4()), "method": method}
        url = f"{self.url}/{channel}/{method}"
        async with aiohttp.request("POST", url, json=body | {"payload": payload}) as response:
            result = (await response.json())["result"]
        if not result["ok"]:
            raise HostError(f"{method} failed: {result['error']}")
        return result["value"]

    async def _turn(self, id: str, text: str) -> list[Json]:
        prompt = {"sessionId": id, "mode": "queue", "content": [{"type": "text", "text": text}]}
        events: list[Json] = []
        async with (
            aiohttp.ClientSession() as client,
            client.ws_connect(f"{self.url}/api/events.mux") as socket,
        ):
            await self._rpc("session.prompt", "api", prompt)
            while not events or events[-1]["type"] != "turn/end":
                frame = (await socket.receive_json())["payload"]
                if frame.get("sessionId") == id and "event" in frame:
                    events.append(frame["event"])
        return events
