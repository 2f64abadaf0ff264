"""llm, with the plugin llm-tools-mcp. Each turn is a new process that continues the chat."""

import contextlib

from tests.apps.base import MODEL, App


class Llm(App):
    name = "llm"

    @contextlib.asynccontextmanager
    async def opened(self):
        model = {"model_id": MODEL, "model_name": MODEL, "api_base": self.base_url}
        # JSON is YAML too.
        self.write("llm/extra-openai-models.yaml", [model | {"supports_tools": True}])
        self.write(".llm-tools-mcp/mcp.json", {"mcpServers": {"ctxedit": self.mcp_server}})
        self.env["LLM_USER_PATH"] = str(self.home / "llm")
        self._continuing = []
        yield

    async def say(self, text, answer):
        await self.run("-m", MODEL, "-T", "MCP", *self._continuing, text, shows=answer)
        self._continuing = ["--continue"]
