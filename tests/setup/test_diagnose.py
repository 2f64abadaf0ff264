from dataclasses import replace

from ctxedit.setup import diagnose, hosts
from ctxedit.setup.host import Standing
from tests.setup.world import fake_program, snapshot


def test_an_installed_host_is_soft_until_the_fix_is_run(world):
    fake_program(world.bin, "claude", "")
    before = snapshot(world.root)
    output = world.ctxedit("doctor")
    assert "claude-code: soft" in output
    assert "fix: ctxedit setup claude-code" in output
    assert "Not found: chatbox, cherry-studio, claude-desktop, codex" in output
    assert snapshot(world.root) == before

    world.ctxedit("setup", "claude-code")
    output = world.ctxedit("doctor")
    assert "claude-code: live" in output
    assert "Remote Control" in output
    assert "fix:" not in output


def test_a_gateway_that_is_down_is_a_failure(cold):
    with cold.pretend_gateway():
        cold.ctxedit("setup", "claude")
    assert "not running, so requests fail" in cold.ctxedit("doctor", status=1)


def test_a_gateway_from_before_an_upgrade_is_named(cold):
    with cold.pretend_gateway(version="0.0.1"):
        assert "It is version 0.0.1" in cold.ctxedit("doctor")


def test_a_lost_upstream_is_found_and_setup_puts_it_back(world):
    world.ctxedit("setup", "claude", ANTHROPIC_BASE_URL="https://corp.test")
    world.use_port(world.port)
    assert "lacks the upstream corp.test" in world.ctxedit("doctor", status=1)
    world.ctxedit("setup", "claude")
    assert "gateway to corp.test" in world.ctxedit("doctor")


def test_a_missing_server_entry_is_found(world):
    world.ctxedit("setup", "claude")
    world.write(".claude.json", {})
    assert "~/.claude.json is missing or out of date" in world.ctxedit("doctor")


def test_one_broken_file_does_not_hide_the_other_hosts(world):
    world.ctxedit("setup", "pi")
    world.write(".cursor/mcp.json", "{\n?")
    output = world.ctxedit("doctor", status=1)
    assert "mcp.json: line 2" in output
    assert "pi: live" in output


def test_a_native_adapter_counts_until_the_host_is_live(world):
    native = Standing("native", "its extension is installed")
    pi = replace(hosts.named("pi"), native=lambda machine: native)
    assert diagnose.examine(pi, world.machine()).standing == native
    world.ctxedit("setup", "pi")
    assert diagnose.examine(pi, world.machine()).standing.effect == "live"


def test_a_projects_text_cannot_steer_the_terminal(world):
    world.ctxedit("setup", "opencode", "--no-native", XAI_API_KEY="k")
    world.write(world.project / "opencode.json", {"model": "\x1b[2Jevil/x"})
    assert r"\x1b[2Jevil" in world.ctxedit("doctor", XAI_API_KEY="k")


def test_a_deleted_working_folder_stops_neither_setup_nor_doctor(world, monkeypatch):
    gone = world.root / "worktree"
    gone.mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    for name in ("claude", "gemini", "pi"):
        world.ctxedit("setup", name, XAI_API_KEY="k")
    world.ctxedit("setup", "opencode", "--no-native", XAI_API_KEY="k")
    assert world.ctxedit("doctor", XAI_API_KEY="k").count(": live") == 4
