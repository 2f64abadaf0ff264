"""Interactive Claude Code keeps its own idea of the chat. ctxedit has to stay in step with it."""

import re
from unittest import mock

import pytest

from ctxedit.core import notes
from tests.apps.base import until
from tests.hosts.keyboard import at_the_keyboard
from tests.hosts.stage import held_by
from tests.hosts.wiring import desk_with
from tests.setup.world import CTXEDIT
from tests.support.hosts import ClaudeCode
from tests.support.provider import Call, Reply, wire

pytestmark = pytest.mark.hosts

SECRETS = ["chartreuse", "READ_SECRET", "WRITE_SECRET"]


@pytest.fixture
def desk(tmp_path):
    with desk_with(ClaudeCode, tmp_path) as desk:
        desk.host.write_file("other.py", "READ_SECRET = 1\n")
        desk.ctxedit("setup", "claude")
        yield desk
        assert [seen.refusal for seen in desk.provider.refused] == []


async def until_the_write_waits(desk, keyboard):
    write = Call("Write", {"file_path": str(desk.host.project / "new"), "content": "WRITE_SECRET"})
    desk.model.will(Reply(calls=[desk.host.read("other.py")]), Reply(calls=[write]))
    await keyboard.send("Paint it chartreuse")
    await keyboard.shows("Do you want")


async def escape(desk, keyboard):
    keyboard.press("Escape")
    await keyboard.shows("Rejected write")
    [transcript] = desk.host.home.glob(".claude/projects/*/*.jsonl")
    await until(lambda: b"Request interrupted" in transcript.read_bytes(), "the transcript")


async def test_a_clear_takes_the_interrupted_turn_and_a_named_file_is_read_again(desk):
    async with at_the_keyboard(desk.host) as keyboard:
        await until_the_write_waits(desk, keyboard)
        await escape(desk, keyboard)
        desk.model.will_call("clear_conversation", {"request": "Clear everything above"})
        desk.model.will(Reply("It is gone."))
        await keyboard.say("Clear everything above", "It is gone.")
        assert held_by(desk.model.last, [*SECRETS, "want to proceed"]) == []

        desk.model.will(Reply(calls=[desk.host.read("other.py")]), Reply("It sets one name."))
        await keyboard.say("What does @other.py do", "It sets one name.")
        asked, read = desk.model.chats[-2:]
        assert held_by(asked, [*SECRETS, notes.READ_AGAIN]) == [notes.READ_AGAIN]
        assert held_by(read, SECRETS) == ["READ_SECRET"]


@pytest.mark.parametrize("queued", [False, True])
async def test_after_esc_a_compaction_gets_nothing_that_the_command_line_cleared(desk, queued):
    async with at_the_keyboard(desk.host) as keyboard:
        await until_the_write_waits(desk, keyboard)
        if not queued:
            await escape(desk, keyboard)
        desk.settle()
        assert ("queued" in desk.ctxedit("clear")) == queued
        if queued:
            await escape(desk, keyboard)

        await keyboard.say("/compact", "Compacted")
        [compaction] = [seen for seen in desk.provider.requests if "CRITICAL: Resp" in seen.text]
        await keyboard.say("Go on", "Answer 3.")
        assert held_by(compaction, SECRETS) == held_by(desk.model.last, SECRETS) == []


async def test_commands_typed_while_a_tool_runs_and_with_more_after_them(desk):
    # The model would go on for ever, so only ctxedit's answer can end the turn.
    working = Reply(calls=[Call("Bash", {"command": "touch on; sleep 0.5; cat other.py"})])
    desk.provider.model = lambda seen: desk.host.side_reply(seen) or working
    async with at_the_keyboard(desk.host, "--allowedTools=Bash") as keyboard:
        await keyboard.send("Paint it chartreuse")
        await until((desk.host.project / "on").exists, "the tool's start")
        await keyboard.say("ctx clear", "Done (live)")
        desk.provider.model = desk.model

        await keyboard.say("My cat is called Pixel", "Answer 1.")
        assert held_by(desk.model.last, [*SECRETS, "touch on"]) == []

        await keyboard.say("ctx clear, then tell me a joke", "Answer 2.")
        assert held_by(desk.model.last, ["Pixel", "clear, then tell", "a joke"]) == ["a joke"]


def counting(count):
    """Within this block, the provider says that a request has so many tokens."""
    return mock.patch.object(wire, "tokens", lambda part: count if "messages" in part else 1)


async def test_at_the_context_limit_a_clear_is_made_and_the_way_out_is_named(desk):
    desk.host.env |= {"ANTHROPIC_MODEL": "claude-sonnet-4-5", "DISABLE_AUTO_COMPACT": "1"}
    async with at_the_keyboard(desk.host) as keyboard:
        await keyboard.say("Paint it chartreuse", "Answer 1.")
        desk.model.will(Reply(calls=[desk.host.read("other.py")]))
        with counting(199_000):
            await keyboard.say("Read it", "Context limit reached")
        [transcript] = desk.host.home.glob(".claude/projects/*/*.jsonl")
        await until(lambda: b"is too long" in transcript.read_bytes(), "the transcript")
        start = len(desk.provider.requests)

        await keyboard.say("Clear everything above", "Done (live)")
        await keyboard.shows("/compact to go on")
        await keyboard.say("/compact", "Compacted")
        await keyboard.say("Go on", "Answer 3.")
        assert [held_by(seen, SECRETS) for seen in desk.provider.requests[start:]] == [[], []]


async def test_a_clear_from_outside_puts_off_compaction_where_the_host_can_go_on(desk):
    desk.host.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "200000"
    steps = [(175_000, True, 0), (175_000, False, 1), (990_000, True, 2)]
    async with at_the_keyboard(desk.host) as keyboard:
        # Clearing it has to save more than the note that a clear leaves.
        desk.model.will(Reply("Answer 1. " + "It takes two coats. " * 50))
        await keyboard.say("Paint it chartreuse", "Answer 1.")
        for number, (count, cleared, compactions) in enumerate(steps, 1):
            with counting(count):
                await keyboard.say("One more coat", f"Answer {2 * number}.")
            if cleared:
                desk.settle()
                desk.ctxedit("clear", "--keep", "1")
            await keyboard.say("Go on", f"Answer {2 * number + 1}.")
            assert sum("CRITICAL: Resp" in s.text for s in desk.provider.requests) == compactions


async def test_the_status_line_and_tools_that_are_allowed_everywhere(desk):
    desk.ctxedit("setup", "claude", "--undo")
    desk.host.write_config(".claude/settings.json", {})
    desk.ctxedit("setup", "claude", "--status-line", "--allow-tools")
    async with at_the_keyboard(desk.host) as keyboard:
        await keyboard.shows("ctxedit: live")
        desk.model.will(Reply("Answer 1. " + "It takes two coats. " * 50))
        await keyboard.say("Paint it chartreuse", "Answer 1.")
        desk.model.will_call("clear_conversation", {"request": "Clear everything above"})
        desk.model.will(Reply("It is gone."))
        await keyboard.say("Clear everything above", "It is gone.")
        line = re.compile(r"ctxedit: live \| ~?[\d,]+ tokens \(\d+%\) \| ~\d+ saved")
        await until(lambda: line.search(keyboard.screen), "the saving")


async def test_a_removed_ctxedit_is_named_as_the_cause_and_uninstall_mends_it(desk):
    # The hooks get a copy of the program's path that leads nowhere, as after `pip uninstall`.
    settings = desk.host.home / ".claude/settings.json"
    working = settings.read_text("utf-8")
    settings.write_text(working.replace(CTXEDIT, f"{desk.scratch}/gone"), "utf-8")
    async with at_the_keyboard(desk.host, "--strict-mcp-config") as keyboard:
        desk.stop_gateway()
        await keyboard.send("Hello")
        await keyboard.shows("ctxedit cannot be run")
        assert desk.model.chats == []

    settings.write_text(working, "utf-8")
    desk.ctxedit("setup", "claude")
    assert "The gateway is stopped" in desk.ctxedit("uninstall")
    assert desk.host.session().say("Hello") == "Answer 1."
    assert "gateway: not running" in desk.ctxedit("doctor", "claude")
