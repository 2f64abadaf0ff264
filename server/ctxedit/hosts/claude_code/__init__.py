from ctxedit.hosts.claude_code.quirks import QUIRKS
from ctxedit.hosts.host import Host

HOST = Host(
    "claude-code",
    "Claude Code",
    program="claude",
    usual_folder=".claude",
    folder_variable="CLAUDE_CONFIG_DIR",
    client="claude-code",
    user_agent="claude-cli/",
    shell_marker="CLAUDECODE",
    shell_session="CLAUDE_CODE_SESSION_ID",
    base_url_args=("--settings", '{"env": {"ANTHROPIC_BASE_URL": "{base_url}"}}'),
    resume="claude --resume",
    own_way="type /clear",
    quirks=QUIRKS,
)
