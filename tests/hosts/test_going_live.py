"""A real host with nothing but the MCP server added: say the sentence, and agree once."""

import contextlib
import json

import pytest

from tests.hosts.stage import held_by
from tests.hosts.wiring import desk_with
from tests.setup.world import CTXEDIT
from tests.support.hosts import ClaudeCode, Codex, GeminiCli
from tests.support.hosts.model import last_result

pytestmark = pytest.mark.hosts

FACT, CLEAR = "chartreuse", "Clear everything above"


@contextlib.contextmanager
def with_only_the_server(kind, scratch):
    with desk_with(kind, scratch) as desk:
        host, own = desk.host, dict(desk.host.env)
        host.mcp_command = [CTXEDIT, "mcp"]
        host.mcp_env = {"CTXEDIT_HOME": str(desk.state), "PATH": host.env["PATH"]}
        host.configure()
        host.env = own
        yield desk
        assert not desk.provider.refused


class Running:
    """One process of Claude Code, for a whole chat. `action` answers each dialog."""

    def __init__(self, desk, process, action):
        self.model, self.process, self.action, self.dialogs = desk.model, process, action, []

    def say(self, text):
        self.process.send({"type": "user", "message": {"role": "user", "content": text}})
        while (event := json.loads(self.process.read_line()))["type"] != "result":
            if event["type"] == "control_request":
                self.dialogs.append(event["request"]["message"])
                answer = {"action": self.action, "content": {"confirm": True}}
                response = {"subtype": "success", "request_id": event["request_id"]}
                self.process.send(
                    {"type": "control_response", "response": response | {"response": answer}}
                )

    def clear(self, text=CLEAR):
        self.model.will_call("clear_conversation", {"request": text})
        self.say(text)
        return last_result(self.model.last)


@contextlib.contextmanager
def running(desk, action, *more):
    streaming = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    with desk.host.start("--print", *streaming, *more) as process:
        chat = Running(desk, process, action)
        chat.say(f"My favourite colour is {FACT}.")
        yield chat


def leaks_after(desk, words):
    """Among the requests from the first that holds these words in a result."""
    requests = desk.provider.requests
    first = next(n for n, seen in enumerate(requests) if words in last_result(seen))
    return [seen.path for seen in requests[first:] if held_by(seen, [FACT])]


def test_claude_code_with_a_subscription_is_live_from_that_very_clear(tmp_path):
    with with_only_the_server(ClaudeCode, tmp_path) as desk:
        host = desk.host
        # Only the session knows of the stand-in, so ctxedit finds the default base URL.
        host.mcp_env["ANTHROPIC_BASE_URL"] = ""
        host.write_config(".claude.json", {"mcpServers": host.mcp_servers()})
        desk.stand_in_for("anthropic")
        del host.env["ANTHROPIC_API_KEY"]
        host.env["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-dummy"
        with running(desk, "accept") as chat:
            assert "Done (live)" in chat.clear()
            for text in ("What is my favourite colour?", "/compact", "And now?"):
                chat.say(text)
            [dialog] = chat.dialogs
            assert "Remote Control" in dialog
            assert desk.model.last.path.startswith("/via-anthropic/v1/messages")
            assert desk.model.last.headers["Authorization"] == "Bearer sk-ant-oat01-dummy"
            assert leaks_after(desk, "Done (live)") == []

            desk.model.will_call("real_clears", {"off": True})
            chat.say("Switch real clears off")
        assert "ANTHROPIC_BASE_URL" not in (host.home / ".claude/settings.json").read_text("utf-8")


def test_declining_changes_no_file(tmp_path):
    with with_only_the_server(ClaudeCode, tmp_path) as desk, running(desk, "decline") as chat:
        settings = desk.host.home / ".claude/settings.json"
        before = settings.read_bytes(), (desk.state / "config.toml").read_bytes()
        assert "Soft clear" in chat.clear()
        assert "Soft clear" in chat.clear()
        assert len(chat.dialogs) == 1
        assert (settings.read_bytes(), (desk.state / "config.toml").read_bytes()) == before
        assert "gateway: not running" in desk.ctxedit("doctor", "claude")


def test_a_yes_in_the_chat_and_a_session_that_is_only_known_to_follow_afterwards(tmp_path):
    with (
        with_only_the_server(ClaudeCode, tmp_path) as desk,
        running(desk, "cancel", "--settings", "{}") as chat,
    ):
        assert "needs_confirmation" in chat.clear()
        assert "Done (live)" in chat.clear("yes")
        assert leaks_after(desk, "It is not known yet") == []
        assert CLEAR in desk.model.last.text


def test_a_session_that_does_not_follow_is_never_called_live(tmp_path):
    with with_only_the_server(ClaudeCode, tmp_path) as desk:
        own = json.dumps({"env": {"ANTHROPIC_BASE_URL": desk.provider.url}})
        with running(desk, "accept", "--settings", own) as chat:
            result = chat.clear()
            chat.process.finish()
        assert "did not take up the new setting" in result
        assert "(live)" not in desk.model.last.text

        session = desk.host.session()
        session.id = result.partition("`claude --resume ")[2].partition("`")[0]
        session.say("And now?")
        assert CLEAR in desk.model.last.text
        assert held_by(desk.model.last, [FACT]) == []


def test_codex_holds_the_clear_in_the_resumed_chat_from_its_first_compaction_on(tmp_path):
    with with_only_the_server(Codex, tmp_path) as desk:
        chat = desk.host.session()
        chat.say(f"My favourite colour is {FACT}.")
        for words in (CLEAR, "yes"):
            desk.model.will_call("clear_conversation", {"request": words})
            chat.say(words)
        assert f"`codex resume {chat.id}`" in last_result(desk.model.last)

        start = len(desk.provider.requests)
        chat.compact()
        chat.say("And now?")
        assert [s.path for s in desk.provider.requests[start:] if held_by(s, [FACT])] == []


def test_gemini_cli_holds_the_clear_in_the_resumed_chat(tmp_path):
    with with_only_the_server(GeminiCli, tmp_path) as desk:
        url = desk.host.env.pop("GOOGLE_GEMINI_BASE_URL")
        (desk.host.home / ".gemini/.env").write_text(f"GOOGLE_GEMINI_BASE_URL={url}\n", "utf-8")
        chat = desk.host.session()
        chat.say(f"My favourite colour is {FACT}.")
        for words in (CLEAR, "yes"):
            desk.model.will_call("clear_conversation", {"request": words})
            chat.say(words)
        assert "quit Gemini CLI and resume this chat" in last_result(desk.model.last)

        start = len(desk.provider.requests)
        chat.say("And now?")
        assert [s.path for s in desk.provider.requests[start:] if held_by(s, [FACT])] == []
