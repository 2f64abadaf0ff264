"""Real clears, switched on and off from a chat whose host has nothing but the MCP server."""

import json
import os
import sys

import mcp_types as types
import pytest
from mcp import Client

from ctxedit.mcp.server import build
from ctxedit.service import deferred
from ctxedit.service.tools import transcript
from ctxedit.setup import switch
from ctxedit.store.database import FILE_NAME, Database
from tests.setup.world import fake_program, snapshot
from tests.transcripts.logs import ClaudeCode, Codex

CLEAR = "Clear everything above"
SETTINGS = ".claude/settings.json"


class Desk:
    """`answers` are what the user does with each dialog. With None, the host has no dialogs."""

    def __init__(self, world):
        self.world, self.home, self.project = world, world.home, world.project
        self.answers, self.dialogs, self.mode = None, [], "legacy"

    async def call(self, client, tool, meta=None, /, **arguments):
        async def answer(context, params):
            self.dialogs.append(params.message)
            return types.ElicitResult(action=self.answers.pop(0))

        async with (
            Database(self.world.state / FILE_NAME) as database,
            Client(
                build(self.world.state, database, switches=switch.switch_for),
                client_info=types.Implementation(name=client, version="1"),
                elicitation_callback=None if self.answers is None else answer,
                mode=self.mode,
            ) as mcp,
        ):
            return (await mcp.call_tool(tool, arguments, meta=meta)).structured_content

    def chat(self, kind=ClaudeCode):
        return kind(self).turn("My favourite colour is green.", "Noted.")

    def started_as(self, command):
        fake_program(self.world.bin, "ps", f"echo ' 1 {command}'")

    def settings(self):
        return {name: file for name, file in snapshot(self.home).items() if "projects" not in name}

    @property
    def base_url(self):
        return self.world.get(SETTINGS, "env", "ANTHROPIC_BASE_URL")


@pytest.fixture
def desk(world, monkeypatch):
    monkeypatch.setattr(transcript, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(switch, "FOLLOW_SECONDS", 0)
    os.environ["CLAUDE_CODE_ENTRYPOINT"] = "cli"
    world.write(SETTINGS, {"model": "opus"})
    desk = Desk(world)
    desk.started_as("claude --model opus")
    return desk


async def say(chat, words, tool="clear_conversation", **arguments):
    chat.user(words)
    if tool == "clear_conversation":
        arguments.setdefault("request", words)
    result = await chat.use(tool, **arguments)
    chat.answer("So it is.")
    return result


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_yes_sets_the_base_url_alone_and_setup_can_undo_it(desk, world, mode):
    before, desk.answers, desk.mode = desk.settings(), ["accept"], mode
    result = await say(desk.chat(), CLEAR)

    for part in (f"~/{SETTINGS}", "other running sessions", "Remote Control", "api.anthropic.com"):
        assert part in desk.dialogs[0]
    # All that Claude Code shows of a dialog, in a terminal of 80 columns.
    assert [len(line) <= 74 for line in desk.dialogs[0].splitlines()] == [True] * 4
    assert result["effect"] == "live"
    [receipt] = deferred.waiting(world.state)
    assert receipt in result["message"]
    assert desk.base_url == f"{world.gateway}/anthropic"
    assert not (world.home / ".claude.json").exists()
    assert "missing" not in world.ctxedit("doctor", "claude")

    world.ctxedit("setup", "claude", "--undo")
    assert desk.settings() == before
    assert (await say(desk.chat(), CLEAR))["effect"] == "soft"
    assert len(desk.dialogs) == 1


async def test_a_no_changes_no_file_and_is_remembered_until_the_user_asks(desk, world):
    before, desk.answers = desk.settings(), ["decline", "accept"]
    for _ in range(2):
        result = await say(desk.chat(), CLEAR)
        assert (result["status"], result["effect"]) == ("applied", "soft")
    assert (desk.settings(), len(desk.dialogs)) == (before, 1)
    assert not deferred.waiting(world.state)

    await say(desk.chat(), "Switch real clears on", "real_clears")
    assert desk.base_url


async def test_only_a_request_that_the_guard_allows_brings_the_question(desk):
    desk.answers = []
    chat = desk.chat()
    assert (await say(chat, "Forget it", request=CLEAR))["reason"] == "not_requested"
    assert (await say(chat, "Go on", "exclude_range", start="m2"))["effect"] == "soft"
    assert desk.dialogs == []


async def test_it_follows_a_confirmation_of_the_clear_itself(desk):
    desk.answers = ["accept", "accept"]
    assert (await say(desk.chat(), "Tyhjennä keskustelu"))["effect"] == "live"


@pytest.mark.parametrize("answers", [None, ["cancel"]])
async def test_with_no_dialog_only_this_chats_next_message_agrees(desk, answers):
    chat, other, desk.answers = desk.chat(), desk.chat(), answers
    chat.user(CLEAR)
    assert (await chat.use("clear_conversation", request=CLEAR))["status"] == "needs_confirmation"
    desk.answers = None
    await chat.use("clear_conversation", request="yes")
    await chat.use("real_clears")
    await say(other, "yes")
    assert desk.base_url is None

    chat.answer("Shall I?")
    assert (await say(chat, "yes"))["effect"] == "live"
    assert desk.base_url


async def test_a_no_in_the_chat_leaves_the_clear_soft(desk):
    chat, before = desk.chat(), desk.settings()
    await say(chat, CLEAR)
    for words in ("No thanks", CLEAR):
        result = await say(chat, words, request="yes")
        assert (result["status"], result["effect"]) == ("applied", "soft")
    assert desk.settings() == before


async def test_asking_in_the_chat_switches_it_off_after_a_yes(desk):
    chat, before = desk.chat(), desk.settings()
    await say(chat, CLEAR)
    await say(chat, "yes")
    asked = await say(chat, "Switch real clears off", "real_clears", off=True)
    assert (asked["status"], bool(desk.base_url)) == ("needs_confirmation", True)
    await say(chat, "yes", "real_clears", off=True)
    assert desk.settings() == before


@pytest.mark.parametrize("command", ["claude --settings mine.json", "some-other-app"])
async def test_a_session_that_may_not_follow_is_checked_before_anything_is_claimed(desk, command):
    desk.started_as(command)
    chat, desk.answers = desk.chat(), ["accept"]
    chat.user(CLEAR)
    first = await chat.use("clear_conversation", request=CLEAR)
    assert (first["status"], "effect" in first) == ("retry", False)
    second = await chat.use("clear_conversation", request=CLEAR, **first["retry_with"])
    assert second["effect"] == "soft"
    assert f"`claude --resume {chat.session}`" in second["message"]


async def test_a_projects_own_base_url_is_named_and_never_copied(desk):
    (desk.project / ".claude").mkdir()
    env = {"ANTHROPIC_BASE_URL": "https://proxy.example"}
    (desk.project / SETTINGS).write_text(json.dumps({"env": env}), encoding="utf-8")
    os.environ.update(env)
    desk.answers = []
    result = await say(desk.chat(), CLEAR)
    assert "sets another base URL for this folder" in result["message"]
    assert (result["effect"], desk.base_url) == ("soft", None)


async def test_another_change_is_to_be_asked_for_again_through_the_gateway(desk, world):
    desk.answers = ["accept"]
    result = await say(desk.chat(), "Remove your last answer", "exclude_range", start="m2")
    assert result["status"] == "retry"
    assert desk.base_url
    assert not deferred.waiting(world.state)


async def test_every_codex_chat_that_is_open_gets_its_own_resume_command(desk, world):
    world.write(".codex/auth.json", {"OPENAI_API_KEY": "dummy"})
    desk.answers = ["accept"]
    for chat in (desk.chat(Codex), desk.chat(Codex)):
        result = await say(chat, CLEAR)
        assert result["effect"] == "soft"
        assert f"`codex resume {chat.session}`" in result["message"]
    assert len(deferred.waiting(world.state)) == 2


async def test_with_no_transcript_only_a_dialog_can_agree(desk):
    for words in (CLEAR, "yes"):
        await desk.call("claude-code", "clear_conversation", request=words)
    assert (await desk.call("claude-code", "real_clears"))["status"] == "rejected"
    assert desk.base_url is None
    desk.answers = ["accept"]
    assert (await desk.call("claude-code", "clear_conversation", request=CLEAR))["effect"] == "live"


async def test_after_a_yes_that_cannot_be_carried_out_the_clear_is_soft_and_says_why(desk, world):
    (world.state / "deferred").touch()
    desk.answers = ["accept"]
    result = await say(desk.chat(), CLEAR)
    assert (result["effect"], desk.base_url) == ("soft", None)
    assert f"Cannot use {world.state}" in result["message"]


async def test_a_copy_in_uvs_cache_goes_live_without_a_service(desk, world, monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/home/a/.cache/uv/archive-v0/abc")
    desk.answers = ["accept"]
    assert (await say(desk.chat(), CLEAR))["effect"] == "live"
    assert world.calls == []


@pytest.mark.parametrize("tool", ["real_clears", "clear_conversation"])
async def test_a_yes_that_came_before_the_question_does_not_answer_it(desk, tool):
    chat = desk.chat()
    await say(chat, "Tyhjennä keskustelu")
    chat.user("yes")
    assert (await chat.use(tool))["status"] == "needs_confirmation"
    await chat.use(tool)
    assert desk.base_url is None

    chat.answer("Shall I?")
    await say(chat, "yes", tool)
    assert desk.base_url


async def test_a_clear_works_after_the_working_folder_was_deleted(desk, world, monkeypatch):
    gone = world.root / "worktree"
    gone.mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    os.environ["CLAUDE_PROJECT_DIR"], desk.answers = str(world.project), ["accept"]
    assert (await say(desk.chat(), CLEAR))["effect"] == "live"


@pytest.mark.parametrize("tool", ["real_clears", "clear_conversation"])
async def test_an_ok_typed_while_the_model_works_switches_nothing(desk, tool):
    chat = desk.chat()
    chat.user(CLEAR)
    assert (await chat.use(tool))["status"] == "needs_confirmation"
    await say(chat, "ok", tool)
    assert desk.base_url is None


async def test_a_yes_to_a_later_question_switches_nothing(desk):
    chat = desk.chat()
    chat.user("reset")
    await chat.use("real_clears")
    await chat.use("clear_conversation", request="reset")
    chat.answer("Clear the earlier conversation?")
    assert (await say(chat, "yes", "real_clears"))["status"] == "needs_confirmation"
    assert desk.base_url is None

    await say(chat, "yes", "real_clears")
    assert desk.base_url
