"""The real Pi with the extension. Each `say` is a new process, so each is a resume."""

import contextlib
import json
import os
import shlex
import shutil
import signal
from urllib.request import urlopen

import pytest

from ctxedit.service import commands
from tests.hosts.native import natively
from tests.setup.world import fake_program
from tests.support.hosts import HostError, Pi
from tests.support.hosts.base import json_lines
from tests.support.provider import Call, Reply
from tests.support.world import CTXEDIT, GatewayProcess, configure

pytestmark = pytest.mark.hosts

OTHER_EXTENSION = """
export default function (pi) {
  const all = (ctx, role) => ctx.sessionManager.getBranch().filter((e) => e.message?.role === role);
  pi.registerCommand("shorten", { handler: async (_, ctx) => {
    ctx.sessionManager.appendContextEdit(all(ctx, "user").at(-1).id, { content: "Shortened." });
    ctx.ui.notify("done");
  } });
  pi.registerCommand("back", { handler: async (_, ctx) => {
    await ctx.navigateTree(all(ctx, "assistant")[0].id, { summarize: true });
    ctx.ui.notify("done");
  } });
}
"""


class NativePi(Pi):
    def call(self, seen, tool, arguments):
        return Call(tool, arguments)


class Open:
    """A Pi that stays open, as it does for a person."""

    def __init__(self, process):
        self.process = process

    def do(self, type, **fields):
        self.process.send({"type": type, **fields})
        response = self.process.wait_for(type="response", command=type)
        assert response["success"], response
        return response.get("data")

    def say(self, text, *, agreeing=None):
        self.process.send({"type": "prompt", "message": text})
        if agreeing is not None:
            id = self.process.wait_for(method="confirm")["id"]
            self.process.send({"type": "extension_ui_response", "id": id, "confirmed": agreeing})
        self.process.wait_for(type="agent_settled")

    def type(self, command):
        self.process.send({"type": "prompt", "message": command})
        return self.process.wait_for(method="notify")["message"]

    @property
    def id(self):
        return self.do("get_state")["sessionId"]


@contextlib.contextmanager
def opened(stage, *args):
    with stage.host.start("--mode", "rpc", *args) as process:
        yield Open(process)
        process.finish()


@pytest.fixture
def stage(tmp_path):
    with natively(NativePi, tmp_path) as stage:
        yield stage


def entries_of(stage, session):
    [file] = stage.host.home.rglob(f"*{session.id}.jsonl")
    return json_lines(file.read_text(encoding="utf-8"))


def test_a_clear_by_tool_holds_until_it_is_undone(stage):
    host, model = stage.host, stage.model
    host.write_instructions("Always be brief.")
    host.write_file("notes.txt", "The key is under the mat.")
    session, twin = host.session(), host.session()
    model.will(Reply(calls=[host.read("notes.txt")]), Reply("Noted: like moss."))
    session.say("My favourite colour is chartreuse.")
    twin.say("My favourite colour is chartreuse.")
    secrets = "chartreuse", "under the mat", "like moss"

    refusal = stage.use(session, "What is 2+2?", "clear_conversation", request="Clear everything")
    assert "does not ask to clear" in refusal
    assert all(secret in model.last.text for secret in secrets)

    assert "Done (native)" in stage.clear(session)
    assert not any(secret in model.last.text for secret in secrets)
    assert "tell me a joke" in model.last.text
    with stage.never_sending(*secrets):
        session.say("Another one")
        assert "Always be brief." in model.last.text
        fork = session.fork()
        fork.say("And one on a fork")
    twin.say("Which colour?")
    assert "chartreuse" in model.last.text

    entries = entries_of(stage, session)
    assert all(secret in json.dumps(entries) for secret in secrets)
    assert any(entry["type"] == "context_edit" for entry in entries)

    assert "Done (native)" in stage.use(session, "Undo that clear", "undo")
    assert all(secret in model.last.text for secret in secrets)
    with stage.never_sending(*secrets):
        fork.say("The fork stays cleared")
        fork.compact()
        assert "on a fork" in model.side_requests[-1].text + model.side_requests[0].text
        assert "compacted" in stage.use(fork, "Undo that clear", "undo")


def test_commands_and_the_editor_reach_all_that_pi_sends(stage):
    model = stage.model
    with opened(stage) as pi:
        assert "nothing has been said" in pi.type("/clear")
        pi.say("My cat is called Pixel.")
        pi.say("My door code is 4711.")
        pi.say("I live in Oslo.")
        assert "6 of 6 messages" in pi.type("/context")
        assert "use /ctx, /ctx clear" in pi.type("/ctx nonsense")

        with urlopen(pi.type("/ctx").split()[-1]) as page:
            assert page.status == 200

        # Pi has chosen what to summarise before the extension hears of this edit.
        assert stage.edit(pi, commands.Exclude(("m3",))).effect == "native"
        with stage.never_sending("4711"):
            pi.do("compact")
        assert "Pixel" in model.side_requests[0].text

        # Pi cannot edit a summary or a `!` command, so the extension has to.
        pi.do("bash", command="echo marzipan")
        pi.say("Hello")
        assert "A short summary." in model.last.text
        assert "marzipan" in model.last.text
        assert "Done (native)" in pi.type("/clear")
        with stage.never_sending("A short summary.", "marzipan", "Hello"):
            pi.say("Fresh start")
        assert "undid" in pi.type("/ctx undo")
        pi.say("Back again")
        assert "marzipan" in model.last.text

        # A clone is cleared before it has a message of its own. The original must not be.
        original = pi.do("get_state")["sessionFile"]
        pi.do("clone")
        pi.type("/clear")
        with stage.never_sending("A short summary.", "marzipan", "Back again"):
            pi.say("In the clone")
            pi.say("Still in the clone")
            pi.do("compact")
        pi.do("switch_session", sessionPath=original)

        for agreeing in (False, True):
            model.will_call("exclude_range", {"start": "Back again"})
            pi.say("What now?", agreeing=agreeing)
            said = [turn.text for turn in model.last.turns if turn.role == "user"]
            assert any("Back again" in text for text in said) is not agreeing


def test_a_branch_summary_and_other_extensions_meet_the_edits(stage):
    stage.host.write_file("other.js", OTHER_EXTENSION)
    with opened(stage, "--extension", "./other.js") as pi:
        pi.say("Hello")
        pi.say("My cat is called Pixel.")
        pi.type("/shorten")
        pi.do("bash", command="echo marzipan")
        pi.say("My door code is 4711.")
        pi.say("I live in Oslo.")
        stage.edit(pi, commands.Exclude(("m3-m6",)))
        pi.say("Go on")
        stage.edit(pi, commands.Undo())
        pi.say("And on")
        assert "Shortened." in stage.model.last.text
        assert "Pixel" not in stage.model.last.text

        stage.edit(pi, commands.Exclude(("m5-m6",)))
        with stage.never_sending("marzipan", "4711", "Pixel"):
            pi.type("/back")
        assert "Oslo" in stage.model.side_requests[-1].text


def test_an_edited_chat_is_never_sent_unedited(stage):
    session, plain = stage.host.session(), stage.host.session()
    session.say("My door code is 4711.")
    session.say("Thanks")
    stage.edit(session, commands.Reword("m1", "My door code is secret."))

    with stage.without_python():
        before = len(stage.provider.requests)
        with opened(stage, "--session", session.id) as pi:
            pi.process.send({"type": "prompt", "message": "Hello"})
            error = pi.process.wait_for(notifyType="error")["message"]
            pi.process.wait_for(type="agent_settled")
        assert "cannot start" in error
        assert "nothing was sent" in error
        with pytest.raises(HostError, match="did not compact"):
            session.compact()
        assert len(stage.provider.requests) == before
        assert plain.say("A chat with no edits goes on")

    pid = stage.state / "pid"
    fake_program(stage.state, "noting", f'echo $$ > "{pid}"; exec {shlex.join(CTXEDIT)} "$@"')
    with stage.never_sending("4711"):
        with stage.starting(stage.state / "noting"), opened(stage, "--session", session.id) as pi:
            pi.say("Python is back")
            os.kill(int(pid.read_text(encoding="utf-8")), signal.SIGKILL)
            pi.say("And is started again")
        assert "started again" in stage.model.last.text

        # With the store gone, the session file's edits stay, even past an undo.
        shutil.rmtree(stage.state)
        stage.clear(session)
        stage.use(session, "Undo that clear", "undo")
    assert "My door code is secret." in stage.model.last.text


def test_beside_the_mcp_server_and_the_gateway_nothing_happens_twice(stage):
    host, model = stage.host, stage.model
    configure(stage.state, stage.provider.url)
    with GatewayProcess(stage.state) as gateway:
        host.base_url = f"{gateway.url}/openai"
        host.mcp_command, host.mcp_env = [*CTXEDIT, "mcp"], {"CTXEDIT_HOME": str(stage.state)}
        host.server_options = {"exposure": "direct"}
        host.configure()
        session = host.session()
        session.say("My favourite colour is chartreuse.")
        assert "Done (native)" in stage.clear(session)
        assert model.last.text.count("the user cleared the earlier conversation") == 1
        stage.use(session, "Undo that clear", "undo")
        assert "chartreuse" in model.last.text
    for seen in model.chats:
        assert [name for name in seen.tools if "clear_" in name] == ["clear_conversation"]
