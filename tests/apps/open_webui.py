"""Open WebUI in Chromium. Its settings are the defaults, but for those that keep it offline."""

import contextlib
import json
import socket

from tests.apps.base import App, until
from tests.apps.embeddings import embeddings
from tests.setup.world import free_port
from tests.support.hosts.base import DUMMY_KEY, PATIENCE_SECONDS, HostError
from tests.support.provider import Reply
from tests.support.world import CTXEDIT
from tests.web.browser import chromium

TOKEN = "dummy-token-for-the-mcp-server"
TITLE = "Colour and notes"
OFFLINE = {
    "OFFLINE_MODE": "true",
    "ENABLE_VERSION_UPDATE_CHECK": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "ENABLE_OLLAMA_API": "false",
    "RAG_EMBEDDING_ENGINE": "openai",
}
# How the prompt of each side request begins, after "### Task:".
TASKS = {
    "title": "Generate a concise title",
    "tags": "Generate 1-3 broad tags",
    "follow_ups": "Predict 3-5 useful messages",
    "queries": "Analyze the chat history to determine the necessity of generating search queries",
}


class OpenWebUI(App):
    name = "open-webui"

    def __init__(self, *args):
        super().__init__(*args)
        self._turns = 0

    @contextlib.asynccontextmanager
    async def opened(self):
        async with (
            self._mcp_server() as mcp_url,
            embeddings() as embeddings_url,
            self._server(mcp_url, embeddings_url) as url,
            chromium() as browser,
        ):
            self.page = await browser.new_page(
                locale="en-US", viewport={"width": 1400, "height": 1400}, reduced_motion="reduce"
            )
            self.page.set_default_timeout(PATIENCE_SECONDS * 1000)
            await self.page.route(lambda to: not to.startswith(url), lambda route: route.abort())
            try:
                await self.page.goto(f"{url}/?tools=server:mcp:ctxedit")
                await self.page.get_by_role("button", name="Okay, Let's Go!").click()
                yield
            finally:
                await self.page.screenshot(path=self.scratch / "open-webui.png")

    async def attach(self, name):
        """Add a file of the project to the next message."""
        async with self.page.expect_response("**/process/status*") as processing:
            await self.page.locator("input[type=file][multiple]").first.set_input_files(
                self.project / name
            )
        await (await processing.value).finished()

    async def say(self, text, answer):
        self._turns += 1
        await self.page.locator("#chat-input").fill(text)
        await self.page.locator("#send-message-button").click()
        await self.page.get_by_text(answer).last.wait_for()
        await self.page.get_by_text(self._follow_up).last.wait_for()

    async def resend(self):
        """Have the title written anew."""
        await self.page.get_by_label("Open Sidebar").first.click()
        await self.page.locator("#sidebar").get_by_text(TITLE).dblclick()
        async with self.page.expect_response("**/tasks/title/completions"):
            await self.page.locator("#generate-title-button").click()

    @property
    def _follow_up(self):
        return f"Suggestion {self._turns}"

    def side_request(self, body):
        prompt = str(body["messages"][-1].get("content")).removeprefix("### Task:\n")
        return next((kind for kind, start in TASKS.items() if prompt.startswith(start)), None)

    def side_reply(self, kind, seen):
        values = {"title": TITLE, "follow_ups": [self._follow_up]}
        return Reply(json.dumps({kind: values.get(kind, ["notes"])}))

    def _mcp_server(self):
        env = {"CTXEDIT_HOME": str(self.state), "CTXEDIT_MCP_TOKEN": TOKEN}
        return self._serving("mcp", [*CTXEDIT, "mcp", "--http"], env)

    def _server(self, mcp_url, embeddings_url):
        connection = {
            "type": "mcp",
            "url": f"{mcp_url}/mcp",
            "path": "",
            "auth_type": "bearer",
            "key": TOKEN,
            "config": {"enable": True},
            "info": {"id": "ctxedit", "name": "ctxedit"},
        }
        env = OFFLINE | {
            "DATA_DIR": str(self.home),
            "WEBUI_AUTH": "false",
            "OPENAI_API_BASE_URL": self.base_url,
            "OPENAI_API_KEY": DUMMY_KEY,
            "RAG_OPENAI_API_BASE_URL": embeddings_url,
            "TOOL_SERVER_CONNECTIONS": json.dumps([connection]),
        }
        return self._serving(self.name, [self.name, "serve", "--host", "127.0.0.1"], env)

    @contextlib.asynccontextmanager
    async def _serving(self, name, command, env):
        port = free_port()
        log = self.scratch / f"{name}.log"
        with self.start(*command, "--port", str(port), log=log, env=env) as process:
            await until(lambda: process.poll() is not None or _listening(port), f"{name} to listen")
            if process.returncode is not None:
                raise HostError(f"{name} ended with status {process.returncode}.")
            yield f"http://127.0.0.1:{port}"


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
