import json
import subprocess

import pytest

from tests.setup.world import snapshot

SETTINGS = ".claude/settings.json"
OWN_HOOK = {"hooks": [{"type": "command", "command": "true"}]}
OWN_LINE = {"type": "command", "command": "date"}


def change(world, **more):
    world.write(SETTINGS, world.get(SETTINGS) | more)


def test_neither_extra_comes_unasked(world):
    assert "--status-line and --allow-tools" in world.ctxedit("setup", "claude")
    assert world.get(SETTINGS).keys() == {"env", "hooks"}


def test_the_users_own_items_stay_through_setup_and_undo(world):
    own = {"hooks": {"PreCompact": [OWN_HOOK]}, "permissions": {"allow": ["Read"]}}
    world.write(SETTINGS, own)
    world.ctxedit("setup", "claude", "--allow-tools", "--status-line")
    assert "nothing to change" in world.ctxedit("setup", "claude")
    assert len(world.get(SETTINGS, "hooks", "PreCompact")) == 2
    assert world.get(SETTINGS, "permissions", "allow") == ["Read", "mcp__ctxedit"]

    change(world, permissions={"allow": ["Read", "mcp__ctxedit", "Bash"]})
    world.ctxedit("setup", "claude", "--undo")
    assert world.get(SETTINGS) == own | {"permissions": {"allow": ["Read", "Bash"]}}


@pytest.mark.parametrize("own", [[], ["mcp__ctxedit"]])
def test_an_extra_is_taken_back_alone_and_only_if_setup_added_it(world, own):
    world.write(SETTINGS, {"permissions": {"allow": own}})
    world.ctxedit("setup", "claude", "--allow-tools", "--status-line")
    change(world, model="opus")
    world.ctxedit("setup", "claude", "--no-allow-tools")
    assert world.get(SETTINGS, "permissions", "allow") == own
    assert world.get(SETTINGS, "statusLine", "command").endswith(" status")


@pytest.mark.parametrize("set_up_first", [True, False])
def test_the_users_status_line_is_never_replaced(world, set_up_first):
    world.write(SETTINGS, {})
    if set_up_first:
        world.ctxedit("setup", "claude", "--status-line")
    change(world, statusLine=OWN_LINE)
    assert "Your status line stays" in world.ctxedit("setup", "claude", "--status-line")
    assert world.get(SETTINGS, "statusLine") == OWN_LINE
    world.ctxedit("setup", "claude", "--undo")
    assert world.get(SETTINGS) == {"statusLine": OWN_LINE}


def test_mistakes_are_named(world):
    assert "has no --status-line" in world.ctxedit("setup", "codex", "--status-line", status=2)
    world.write(SETTINGS, {"hooks": {"PreCompact": OWN_HOOK}})
    assert "hooks.PreCompact must be a list" in world.ctxedit("setup", "claude", status=1)


def test_a_hook_is_silent_about_a_chat_that_it_does_not_know(world):
    world.ctxedit("setup", "claude")
    event = json.dumps({"session_id": "x", "trigger": "auto", "transcript_path": "\0"})
    for [hook] in world.get(SETTINGS, "hooks").values():
        command = ["/bin/sh", "-c", hook["hooks"][0]["command"]]
        assert subprocess.check_output(command, input=event, encoding="utf-8") == "{}\n"


def test_uninstall_undoes_every_setup_wherever_it_was_made(world):
    world.write(SETTINGS, {"model": "opus"})
    before = snapshot(world.home)
    world.ctxedit("setup", "claude", "--status-line")
    world.ctxedit("setup", "claude", CLAUDE_CONFIG_DIR=str(world.home / "work"))
    world.ctxedit("setup", "cursor")
    set_up = snapshot(world.home)

    assert "~/work/settings.json" in world.ctxedit("uninstall", "--dry-run")
    assert snapshot(world.home) == set_up
    assert "pip uninstall ctxedit" in world.ctxedit("uninstall")
    assert snapshot(world.home) == before


def test_uninstall_goes_on_past_a_broken_file_and_says_to_keep_ctxedit(world):
    world.ctxedit("setup", "claude")
    world.ctxedit("setup", "cursor")
    world.write(SETTINGS, "{")
    output = world.ctxedit("uninstall", status=1)
    assert "Cursor: done" in output
    assert "so keep it" in output
