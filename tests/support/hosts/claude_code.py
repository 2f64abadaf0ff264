"""Claude Code, in print mode."""

import json

from tests.support.hosts.base import DUMMY_KEY, SERVER, Host, Json, Session
from tests.support.provider import Call, Reply, Seen
from tests.support.provider.anthropic import referenced_tools


class ClaudeCode(Host):
    program = "claude"
    upstream = "anthropic"
    instructions_file = "CLAUDE.md"
    nests_instructions = True

    def configure(self) -> None:
        self.env |= {
            "ANTHROPIC_BASE_URL": self.base_url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        self.write_config(".claude.json", {"mcpServers": self.mcp_servers()})
        self.write_config(".claude/settings.json", {"permissions": {"allow": [f"mcp__{SERVER}"]}})

    def call(self, seen: Seen, tool: str, arguments: Json) -> Call:
        """The call itself or, while the tool is deferred, the search that loads it."""
        name = f"mcp__{SERVER}__{tool}"
        if self.must_load(seen, tool):
            return Call("ToolSearch", {"query": f"select:{name}", "max_results": 1})
        return Call(name, arguments)

    def must_load(self, seen: Seen, tool: str) -> bool:
        """A deferred tool may be declared, yet is usable only after a `tool_reference` to it."""
        name = f"mcp__{SERVER}__{tool}"
        declared = next((each for each in seen.body["tools"] if each.get("name") == name), None)
        return declared is None or (
            declared.get("defer_loading", False) and name not in referenced_tools(seen.body)
        )

    def read(self, name: str) -> Call:
        return Call("Read", {"file_path": str(self.project / name)})

    def delegate(self, task: str) -> Call:
        return Call("Agent", {"description": task, "prompt": task, "subagent_type": "fork"})

    def is_sub_agent(self, seen: Seen) -> bool:
        return "x-claude-code-agent-id" in seen.headers

    def side_reply(self, seen: Seen) -> Reply | None:
        said = [message for message in seen.body["messages"] if message["role"] != "system"]
        if "CRITICAL: Respond with TEXT ONLY" in json.dumps(said[-1]):
            return Reply(f"<summary>{self.summary}</summary>")
        return super().side_reply(seen)

    def say(self, session: Session, text: str, attach: str | None) -> str:
        args = ["--print", "--output-format", "json"]
        if session.id:
            args += ["--resume", session.id]
        elif session.forked_from:
            args += ["--resume", session.forked_from, "--fork-session"]
        result = json.loads(self.run(*args, stdin=f"{text} @{attach}" if attach else text))
        session.id = result["session_id"]
        return str(result["result"])

    def compact(self, session: Session) -> None:
        session.say("/compact")


class ClaudeCodeOlder(ClaudeCode):
    """Claude Code with a model that takes no system messages, so all comes in the user's."""

    nests_instructions = False

    def configure(self) -> None:
        super().configure()
        self.env["ANTHROPIC_MODEL"] = "claude-sonnet-4-5"
