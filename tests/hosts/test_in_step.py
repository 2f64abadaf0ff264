"""Interactive Claude Code keeps its own idea of the chat. ctxedit has to stay in step with it."""

import pytest

from ctxedit.core import notes
from tests.apps.base import until
from tests.hosts.keyboard import at_the_keyboard
from tests.hosts.stage import held_by
from tests.hosts.wiring import desk_with
from tests.support.hosts import ClaudeCode
from tests.support.provider import Call, Reply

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
    waiting = Call("Bash", {"command": "touch on; until [ -e off ]; do sleep 0.1; done; cat *.py"})
    desk.model.will(Reply(calls=[waiting]))
    async with at_the_keyboard(desk.host, "--allowedTools=Bash") as keyboard:
        await keyboard.send("Paint it chartreuse")
        await until((desk.host.project / "on").exists, "the tool's start")
        await keyboard.send("ctx clear")
        await keyboard.shows("queued message")
        desk.host.write_file("off", "")
        await keyboard.shows("Done (live)")
        assert len(desk.model.chats) == 1

        await keyboard.say("My cat is called Pixel", "Answer 2.")
        assert held_by(desk.model.last, [*SECRETS, "touch on"]) == []

        await keyboard.say("ctx clear, then tell me a joke", "Answer 3.")
        assert held_by(desk.model.last, ["Pixel", "clear, then tell", "a joke"]) == ["a joke"]
