import pytest

from ctxedit.setup import hosts
from ctxedit.setup.plan import plan_for

DESKTOP, MAC = "Claude/claude_desktop_config.json", "Library/Application Support"
MSIX = "AppData/Local/Packages/Claude_x/LocalCache/Roaming"


@pytest.mark.parametrize(
    ("name", "platform", "env", "expected"),
    [
        ("claude.exe", "win32", {}, ".claude.json"),
        ("Claude Code", "linux", {"CLAUDE_CONFIG_DIR": "~/c"}, "c/.claude.json"),
        ("codex", "darwin", {"CODEX_HOME": "~/c"}, "c/config.toml"),
        ("gemini", "linux", {"GEMINI_CLI_HOME": "~/g"}, "g/.gemini/settings.json"),
        ("opencode", "win32", {}, ".config/opencode/opencode.json"),
        ("opencode", "darwin", {"XDG_CONFIG_HOME": "~/x"}, "x/opencode/opencode.json"),
        ("opencode", "linux", {"OPENCODE_CONFIG_DIR": "~/o"}, "o/opencode.json"),
        ("pi", "linux", {"PI_CODING_AGENT_DIR": "~/p"}, "p/mcp.json"),
        ("claude-desktop", "darwin", {}, f"{MAC}/{DESKTOP}"),
        ("claude-desktop", "win32", {"APPDATA": "~/r"}, f"r/{DESKTOP}"),
        ("code", "win32", {}, "AppData/Roaming/Code/User/mcp.json"),
        ("vscode", "darwin", {}, f"{MAC}/Code/User/mcp.json"),
        ("vscode", "linux", {"VSCODE_PORTABLE": "~/v"}, "v/user-data/User/mcp.json"),
        ("oterm", "linux", {"OTERM_DATA_DIR": "~/o"}, "o/config.json"),
        ("oterm", "darwin", {}, f"{MAC}/oterm/config.json"),
        ("oterm", "darwin", {"XDG_DATA_HOME": "~/x"}, "x/oterm/config.json"),
        ("oterm", "win32", {"XDG_DATA_HOME": "~/x"}, "AppData/Roaming/oterm/config.json"),
        ("lmstudio", "win32", {}, ".lmstudio/mcp.json"),
        ("lms", "linux", {"LMSTUDIO_HOME": "~/l"}, "l/mcp.json"),
    ],
)
def test_the_server_goes_where_the_host_looks(cold, name, platform, env, expected):
    plan = plan_for(hosts.named(name), cold.machine(platform, **env), native=False)
    assert plan.tools[0].path == cold.home / expected


def test_claude_desktop_from_an_msix_package(cold):
    path = cold.write(f"{MSIX}/{DESKTOP}", {})
    cold.write(f"AppData/Roaming/{DESKTOP}", {})
    assert plan_for(hosts.named("claude-desktop"), cold.machine("win32")).tools[0].path == path


def test_lm_studio_follows_its_pointer(cold):
    cold.write(".lmstudio-home-pointer", f"{cold.home / 'moved'}\r\n")
    cold.ctxedit("setup", "lm-studio")
    assert cold.get("moved/mcp.json", "mcpServers", "ctxedit")


def test_lm_studio_keeps_to_its_older_folder(cold):
    cold.write(".cache/lm-studio/mcp.json", {})
    cold.ctxedit("setup", "lm-studio")
    assert cold.get(".cache/lm-studio/mcp.json", "mcpServers", "ctxedit")
