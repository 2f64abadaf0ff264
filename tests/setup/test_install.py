import codecs
import errno
import json
import sys
from pathlib import Path

import pytest

from ctxedit.errors import CtxeditError
from ctxedit.setup import hosts, install
from ctxedit.setup.files import Files
from tests.setup.world import CTXEDIT, SECRET, answering, free_port, snapshot

NAMES = [host.name for host in hosts.every()]
SETTINGS = ".claude/settings.json"
MESSY = '\ufeff{\r\n\t// Mine\r\n\t"token": "%s", /* é */\r\n}' % SECRET  # noqa: UP031
CONFIGS = {
    ".claude.json": MESSY,
    SETTINGS: MESSY,
    ".codex/auth.json": {"OPENAI_API_KEY": SECRET},
    ".codex/config.toml": f'\ufeff# Mine\r\ntoken = "{SECRET}"\r\n[tui]\r\nx = 1',
    ".gemini/settings.json": MESSY,
    ".gemini/.env": f"# Mine\r\nGEMINI_API_KEY={SECRET}",
    ".config/opencode/opencode.jsonc": MESSY.replace('"token"', '"provider": {"xai": {}}, "t"'),
    ".pi/agent/models.json": MESSY,
    ".pi/agent/mcp.json": "",
    ".config/Claude/claude_desktop_config.json": codecs.BOM_UTF16_LE + "{}".encode("utf-16-le"),
    ".config/Code/User/mcp.json": MESSY,
    ".cursor/mcp.json": MESSY,
    ".local/share/oterm/config.json": MESSY,
    ".lmstudio/mcp.json": MESSY,
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("configs", [{}, CONFIGS], ids=["empty", "lived-in"])
def test_setup_is_idempotent_and_undo_gives_every_byte_back(world, name, configs):
    for path, content in configs.items():
        world.write(path, content).chmod(0o640)
    before = snapshot(world.home)

    world.ctxedit("setup", name)
    after = snapshot(world.home), snapshot(world.state)
    assert after[0] != before
    for path in configs:
        assert after[0][path][1] == 0o640
        assert (b"Mine" in after[0][path][2]) == (b"Mine" in before[path][2])

    world.ctxedit("setup", name)
    assert (snapshot(world.home), snapshot(world.state)) == after
    world.ctxedit("setup", name, "--undo")
    assert snapshot(world.home) == before
    assert "nothing to change" in world.ctxedit("setup", name, "--undo")


def test_keys_are_copied_only_into_private_backups(world):
    for path, content in CONFIGS.items():
        world.write(path, content)
    before = snapshot(world.home)
    for name in NAMES:
        world.ctxedit("setup", name)
    ours = snapshot(world.state)
    holders = {
        (Path(p).parent.name, m) for p, (_, m, c) in ours.items() if c and SECRET.encode() in c
    }
    assert holders == {("backups", 0o600)}

    for name in NAMES:
        world.ctxedit("setup", name, "--undo")
    assert snapshot(world.home) == before
    assert not [path for path in (world.state / "setup").rglob("*") if path.is_file()]


def test_the_server_is_registered_by_its_full_path_and_state_folder(world):
    world.ctxedit("setup", "cursor")
    assert world.get(".cursor/mcp.json", "mcpServers", "ctxedit") == {
        "type": "stdio",
        "command": CTXEDIT,
        "args": ["mcp"],
        "env": {"CTXEDIT_HOME": str(world.state)},
    }
    assert (world.home / ".cursor/skills/ctxedit/SKILL.md").is_file()


def test_a_dry_run_changes_and_starts_nothing(cold):
    before = snapshot(cold.root)
    output = cold.ctxedit("setup", "claude", "--dry-run", ANTHROPIC_BASE_URL="https://corp.test")
    assert "create ~/.claude/settings.json: env.ANTHROPIC_BASE_URL" in output
    assert "add the upstream corp.test = https://corp.test" in output
    assert snapshot(cold.root) == before


def test_a_dry_run_of_undo_changes_nothing(world):
    world.ctxedit("setup", "claude")
    before = snapshot(world.root)
    assert "remove ~/.claude.json" in world.ctxedit("setup", "claude", "--undo", "--dry-run")
    assert snapshot(world.root) == before


@pytest.mark.parametrize("broken", [SETTINGS, ".claude.json"])
def test_one_broken_file_stops_everything(cold, broken):
    path = cold.write(broken, f'{{\n  "a": 1,\n  "key": {SECRET}\n}}')
    before = snapshot(cold.root)
    assert f"{path}: line 3" in cold.ctxedit("setup", "claude", status=1)
    assert snapshot(cold.root) == before


def test_a_read_only_file_stops_everything(cold):
    cold.write(SETTINGS, {}).chmod(0o444)
    before = snapshot(cold.root)
    assert "read-only" in cold.ctxedit("setup", "claude", status=1)
    assert snapshot(cold.root) == before


def test_a_full_disk_midway_puts_everything_back(world, monkeypatch):
    world.write(".claude.json", {"mine": 1})
    before, replace = snapshot(world.home), Path.replace

    def fail_on_settings(draft, target):
        if target.name == "settings.json":
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", fail_on_settings)
    assert "No space left" in world.ctxedit("setup", "claude", status=1)
    assert snapshot(world.home) == before
    assert not (world.state / "setup").exists()


def test_a_file_that_its_host_saves_meanwhile_is_not_overwritten(world):
    files, path = Files(), world.write("a.json", {})
    files.put(path, ("ours",), 1)
    world.write("a.json", {"theirs": 1})
    with pytest.raises(CtxeditError, match="changed while"):
        files.commit()
    assert world.get("a.json") == {"theirs": 1}


def test_a_link_into_dotfiles_stays_a_link(world):
    world.write(".cursor/other", "")
    (world.home / ".cursor/mcp.json").symlink_to(world.write("dotfiles/mcp.json", {}))
    before = snapshot(world.home)
    world.ctxedit("setup", "cursor")
    assert world.get("dotfiles/mcp.json", "mcpServers", "ctxedit")
    world.ctxedit("setup", "cursor", "--undo")
    assert snapshot(world.home) == before


@pytest.mark.parametrize("again", [False, True])
def test_undo_takes_only_our_part_out_of_a_file_changed_since(world, again):
    text = '{\n  // work\n  "env": {"ANTHROPIC_BASE_URL": "https://corp.test/a"},\n  "n": 1\n}\n'
    path = world.write(SETTINGS, text)
    world.ctxedit("setup", "claude")
    path.write_bytes(path.read_bytes().replace(b'"n": 1', b'"n": 2'))
    world.write(".claude.json", world.get(".claude.json") | {"numStartups": 1})
    if again:
        assert "nothing to change" in world.ctxedit("setup", "claude")
    world.ctxedit("setup", "claude", "--undo")
    assert path.read_text("utf-8") == text.replace('"n": 1', '"n": 2')
    assert world.get(".claude.json") == {"numStartups": 1}


def test_undo_keeps_a_value_and_a_skill_that_the_user_changed(world):
    world.ctxedit("setup", "claude")
    world.write(SETTINGS, {"env": {"ANTHROPIC_BASE_URL": "https://new.test"}})
    skill = world.write(".claude/skills/ctxedit/SKILL.md", "my own words")
    assert "SKILL.md was changed after setup" in world.ctxedit("setup", "claude", "--undo")
    assert world.get(SETTINGS) == {"env": {"ANTHROPIC_BASE_URL": "https://new.test"}}
    assert skill.read_text("utf-8") == "my own words"


def test_what_a_host_adds_to_our_entry_survives_setup_and_goes_with_undo(world):
    path = world.write(".codex/config.toml", "a = 1\n")
    world.ctxedit("setup", "codex")
    approval = '\n[mcp_servers.ctxedit.tools.undo]\napproval_mode = "approve"\n'
    path.write_bytes(path.read_bytes() + approval.encode())
    assert "nothing to change" in world.ctxedit("setup", "codex")
    world.ctxedit("setup", "codex", "--undo")
    assert path.read_text("utf-8") == "a = 1\n"


def test_undo_works_with_a_broken_config_of_our_own(world):
    world.ctxedit("setup", "claude")
    (world.state / "config.toml").write_text("[", encoding="utf-8")
    world.ctxedit("setup", "claude", "--undo")
    assert snapshot(world.home) == {}


def test_undo_never_deletes_a_file_whose_backup_is_lost(world):
    world.write(".cursor/mcp.json", {"mine": 1})
    world.ctxedit("setup", "cursor")
    for backup in (world.state / "setup/backups").iterdir():
        backup.unlink()
    world.ctxedit("setup", "cursor", "--undo")
    assert world.get(".cursor/mcp.json") == {"mine": 1}


def test_setup_follows_a_new_port_and_remembers_the_shells_base_url(world):
    world.ctxedit("setup", "claude", ANTHROPIC_BASE_URL=f"https://corp.test/{SECRET}")
    assert SECRET not in (world.state / "config.toml").read_text("utf-8")
    old = world.port
    world.use_port(free_port())
    with world.pretend_gateway():
        world.ctxedit("setup", "claude")
    route = world.get(SETTINGS, "env", "ANTHROPIC_BASE_URL")
    assert world.leads_to(route) == f"https://corp.test/{SECRET}"
    assert str(old) not in json.dumps(world.get(SETTINGS))


def test_a_host_is_never_pointed_at_a_port_that_is_not_ours(cold):
    with answering(cold.port, {"service": "other"}):
        assert "Another program is using port" in cold.ctxedit("setup", "claude", status=1)
    assert snapshot(cold.home) == {}


def test_a_proxy_that_would_swallow_loopback_keeps_the_host_direct(world):
    output = world.ctxedit("setup", "pi", HTTPS_PROXY="http://proxy.test")
    assert "add 127.0.0.1 to NO_PROXY" in output
    assert not (world.home / ".pi/agent/models.json").exists()
    assert "live" in world.ctxedit("setup", "pi", HTTPS_PROXY="http://p.test", NO_PROXY="127.0.0.1")
    assert (world.home / ".pi/agent/models.json").exists()


def test_two_accounts_are_set_up_and_undone_apart(world):
    world.ctxedit("setup", "claude")
    personal = snapshot(world.home)
    world.ctxedit("setup", "claude", CLAUDE_CONFIG_DIR="~/work")
    assert world.get("work/.claude.json", "mcpServers", "ctxedit")
    world.ctxedit("setup", "claude", "--undo", CLAUDE_CONFIG_DIR="~/work")
    assert "It is set up in" in world.ctxedit(
        "setup", "claude", "--undo", CLAUDE_CONFIG_DIR="~/work"
    )
    assert snapshot(world.home) == personal


def test_a_throwaway_install_is_refused(world, monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/home/a/.cache/uv/archive-v0/abc")
    with pytest.raises(CtxeditError, match="uv tool install"):
        install.set_up(hosts.named("cursor"), world.machine())


def test_an_unknown_host_gets_a_suggestion(world):
    assert "Did you mean gemini-cli?" in world.ctxedit("setup", "gemeni", status=1)
