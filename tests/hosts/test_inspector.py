"""The MCP Inspector's CLI, the reference client, against the real server."""

import json
import os
import subprocess

import pytest

from tests.support.hosts.base import BIN, INSTALLED, PATIENCE_SECONDS
from tests.support.world import CTXEDIT

pytestmark = pytest.mark.hosts

# By the name of an argument, so that a new tool needs no entry here.
EXAMPLES = {
    "request": "Clear everything above",
    "message": "My colour is green.",
    "text": "My colour is blue.",
}
BY_TYPE = {"string": "My colour is green.", "integer": 1, "boolean": False, "array": []}


@pytest.fixture
def inspect(tmp_path):
    server = {"command": CTXEDIT[0], "args": [*CTXEDIT[1:], "mcp"]}
    server["env"] = {"CTXEDIT_HOME": str(tmp_path / "state")}
    config = tmp_path / "servers.json"
    config.write_text(json.dumps({"mcpServers": {"ctxedit": server}}), encoding="utf-8")
    path = os.pathsep.join([str(INSTALLED / "node" / "bin"), *os.get_exec_path()])

    def inspect(method, *args):
        target = ["--config", config, "--server", "ctxedit"]
        done = subprocess.run(
            [BIN / "mcp-inspector", "--cli", *target, "--method", method, *args],
            env={"HOME": str(tmp_path), "PATH": path},
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return inspect


def test_the_inspector_lists_and_calls_every_tool(inspect):
    # With --strict it fails on a schema that some provider would refuse.
    tools = inspect("tools/list", "--strict")["tools"]

    results = {}
    for tool in tools:
        arguments = json.dumps(example_for(tool["inputSchema"]))
        result = inspect("tools/call", "--tool-name", tool["name"], "--tool-args-json", arguments)
        results[tool["name"]] = said = result["structuredContent"]
        assert result["content"] == [{"type": "text", "text": said["message"]}]
        # The Inspector has no chat, so nothing can be live.
        assert said.get("effect", "soft") == "soft"

    for name in ("clear_conversation", "exclude_range", "edit_message", "undo"):
        assert results[name]["status"] == "applied", results[name]
    assert results["search_context"]["reason"] == "needs_gateway"


def example_for(schema):
    return {
        name: EXAMPLES.get(name) or field.get("enum", [BY_TYPE[field["type"]]])[0]
        for name, field in schema["properties"].items()
        if name in EXAMPLES or name in schema.get("required", ())
    }
