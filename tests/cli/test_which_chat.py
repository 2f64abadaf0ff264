"""Which chat a command acts on, and how it says so."""

import json
import os
import sys

import anyio
import pytest

from tests.support.world import CTXEDIT

LONG = " This goes on for the length of an ordinary answer, which is well over eighty characters."
CLAUDE = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "session-a"}


async def chat_in(world, fact, session=None, client="other/1.0"):
    chat = world.chat(session=session)
    chat.headers["User-Agent"] = client
    await chat.say(f"Remember {fact}.", f"I will remember {fact}.{LONG}")
    return chat


async def recalls(chat, fact):
    await chat.say("Go on")
    return fact in chat.world.sent.text


@pytest.fixture
def shell(monkeypatch):
    def shell(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return shell


async def test_a_session_names_its_own_fork(world, run):
    original = await chat_in(world, "the start", "session-a")
    fork = original.fork()
    fork.headers = {"x-session-id": "session-b"}
    await original.say("Mine is TEAL.", f"Original.{LONG}")
    await fork.say("Mine is PLUM.", f"Fork.{LONG}")
    await fork.say("More.")

    shown = (await run("export", "-c", "session-a")).stdout
    assert ("TEAL" in shown, "PLUM" in shown) == (True, False)
    await run("clear", "-c", "session-a")
    assert (await recalls(original, "TEAL"), await recalls(fork, "PLUM")) == (False, True)


async def test_a_session_with_several_conversations_names_its_latest(world, editor):
    chat = await chat_in(world, "TEAL", "session-a")
    await world.settle()
    first = await editor.open("session-a")
    await chat_in(world, "PLUM", "session-a")
    await world.settle()
    assert "PLUM" in (await editor.open("session-a")).document()
    await chat.say("Back again.")
    await world.settle()
    assert (await editor.open("session-a")).id == first.id


@pytest.mark.parametrize(
    ("variables", "session", "client"),
    [
        (CLAUDE, "session-a", "other/1.0"),
        ({"CODEX_THREAD_ID": "session-a"}, "session-a", "other/1.0"),
        ({"CLAUDECODE": "1"}, "session-a", "claude-cli/2.0.1 (external, cli)"),
        ({"GEMINI_CLI": "1"}, None, "GeminiCLI-tui/0.72.0/gemini-3.1-pro-preview (linux; x64)"),
        ({"OPENCODE": "1"}, "session-a", "opencode/1.19.5 ai-sdk/provider-utils/4.0.23"),
        ({"PI_CODING_AGENT": "true"}, None, "pi/1.10.0 (linux; node/v22.22.3; x64)"),
    ],
)
async def test_in_a_hosts_shell_a_command_acts_on_its_chat(
    world, run, ask, shell, variables, session, client
):
    other = await chat_in(world, "PLUM", "session-b")
    shell(variables)
    refused = await ask("clear", code=1)
    assert (refused["reason"], "has not seen" in refused["message"]) == ("unknown_reference", True)

    own = await chat_in(world, "TEAL", session, client)
    await other.say("I spoke last.")
    await run("clear")
    assert (await recalls(own, "TEAL"), await recalls(other, "PLUM")) == (False, True)


async def test_the_option_outranks_the_shell(world, run, shell):
    other = await chat_in(world, "PLUM", "session-b")
    shell(CLAUDE)
    await run("clear", "-c", "session-b")
    assert not await recalls(other, "PLUM")


async def test_of_nested_hosts_the_nearer_one_counts(world):
    outer = await chat_in(world, "PLUM", "session-a")
    inner = await chat_in(world, "TEAL", client="GeminiCLI/0.72.0")
    await outer.say("I spoke last.")
    await world.settle()
    host = (
        "import os, subprocess, sys; os.environ['GEMINI_CLI'] = '1'; subprocess.run(sys.argv[1:])"
    )
    env = os.environ | CLAUDE | {"CTXEDIT_HOME": str(world.home)}
    await anyio.run_process([sys.executable, "-c", host, *CTXEDIT, "clear"], env=env)
    assert (await recalls(inner, "TEAL"), await recalls(outer, "PLUM")) == (False, True)


async def test_nested_hosts_that_cannot_be_told_apart_are_refused(world):
    await chat_in(world, "PLUM", "session-a")
    await world.settle()
    env = os.environ | CLAUDE | {"OPENCODE": "1", "CTXEDIT_HOME": str(world.home)}
    done = await anyio.run_process([*CTXEDIT, "clear", "--json"], env=env, check=False)
    assert json.loads(done.stdout)["reason"] == "ambiguous_reference"


CHANGES = [["clear"], ["exclude", "m1"], ["edit", "m1", "--text", "Hello."]]


@pytest.mark.parametrize("command", [*CHANGES, ["branch", "create", "b"], ["purge", "-y"]])
async def test_a_change_names_its_chat(world, run, ask, command):
    await chat_in(world, "TEAL", "session-a", "claude-cli/2.1.358")
    [listed] = await ask("list")
    command = [*command, *["-c"] * (command[0] != "purge"), listed["id"]]
    named = {"id": listed["id"], "title": "Remember TEAL.", "host": "Claude Code", "messages": 2}
    assert (await ask(*command, "--dry-run"))["chat"] == named
    line = f'Chat: {listed["id"]} "Remember TEAL." (Claude Code, 2 message(s))'
    assert line in (await run(*command)).stdout


@pytest.mark.parametrize("options", [[], ["--json"], ["--dry-run"]])
@pytest.mark.parametrize("command", CHANGES)
async def test_in_a_hosts_shell_a_change_quotes_nothing_that_it_removes(
    world, run, shell, command, options
):
    await chat_in(world, "teal_4711", "session-a", "claude-cli/2.1.358")
    shell(CLAUDE)
    output = (await run(*command, *options)).output
    assert "Claude Code" in output
    assert "teal_4711" not in output
