"""`ctxedit` run in a real host's shell, while another app's chat has spoken last."""

import asyncio
import shlex

import pytest

from tests.hosts.stage import staged
from tests.support.hosts import ClaudeCode, CodexDirect, GeminiCli, OpenCode, PiDirect
from tests.support.hosts.model import last_result
from tests.support.provider import Call, Reply
from tests.support.wires import WIRES
from tests.support.world import CTXEDIT

pytestmark = pytest.mark.hosts

# The shell tool, its argument, and the options that let it run unasked and write to the store.
SHELLS = {
    ClaudeCode: ("Bash", "command", ["--allowedTools", "Bash"]),
    CodexDirect: ("exec_command", "cmd", ["--sandbox", "danger-full-access"]),
    GeminiCli: ("run_shell_command", "command", ["--yolo"]),
    OpenCode: ("bash", "command", []),
    PiDirect: ("bash", "command", []),
}
# As if the host had been started from the shell of another.
INHERITED = {"CODEX_THREAD_ID": "outer", "CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "outer"}


@pytest.mark.parametrize("kind", SHELLS)
def test_a_command_acts_on_the_chat_of_the_host_that_runs_it(kind, tmp_path, monkeypatch):
    tool, argument, options = SHELLS[kind]
    command = shlex.join(["env", f"CTXEDIT_HOME={tmp_path / 'state'}", *CTXEDIT, "clear"])
    with staged(kind, tmp_path) as stage:
        host, model, wire = stage.host, stage.model, WIRES["ollama"]
        run = host.run
        monkeypatch.setattr(host, "run", lambda *args, **kw: run(*options, *args, **kw))
        own = "CLAUDE" if kind is ClaudeCode else "CODEX"
        host.env |= {name: value for name, value in INHERITED.items() if own not in name}
        other = [wire.user("My cat is called Pixel.")]

        async def other_app_speaks():
            body = wire.body("m", "Be brief.", other)
            other.extend(await wire.send(f"{stage.tap.url}/test", body, {}, False))
            other.append(wire.user("Go on."))

        async def answer(seen):
            if seen.dialect == "ollama":
                return Reply(f"Meow {len(other)}.")
            reply = model(seen)
            if isinstance(reply, Reply) and reply.calls:
                await other_app_speaks()
            return reply if isinstance(reply, Reply) else await reply

        stage.provider.model = answer
        session = host.session()
        session.say("My favourite colour is chartreuse.")
        model.will(Reply(calls=[Call(tool, {argument: command, "description": "Tidy"})]))
        session.say("Run it.")
        assert "Chat: " in last_result(model.last), last_result(model.last)
        with stage.never_sending("chartreuse"):
            session.say("What is my colour?")
        asyncio.run(other_app_speaks())
        assert "Pixel" in stage.provider.last.text
