"""The hooks and the status line that setup gives Claude Code, as its settings hold them."""

import json
import shlex
from typing import Any


def shell_command(server: dict[str, Any], name: str) -> str:
    """One of ctxedit's commands, run as the MCP server's entry is."""
    variables = [f"{key}={shlex.quote(value)}" for key, value in server["env"].items()]
    return " ".join([*variables, shlex.join([server["command"], *server["args"][:-1], name])])


def hooks(server: dict[str, Any], settings_file: str) -> dict[str, dict[str, Any]]:
    """By event. What follows `||` needs only the shell, so it outlives ctxedit."""
    gone = (
        "ctxedit cannot be run, and Claude Code cannot connect without its gateway. If you"
        " uninstalled it, install it again and run `ctxedit uninstall` first. Or take"
        f" env.ANTHROPIC_BASE_URL and the ctxedit hooks out of {settings_file}, and restart."
    )
    run = shell_command(server, "hook")
    say = shlex.join(["printf", "%s", json.dumps({"systemMessage": gone})])
    return {
        "UserPromptSubmit": {"hooks": [{"type": "command", "command": f"{run} || {say}"}]},
        "PreCompact": {"matcher": "auto", "hooks": [{"type": "command", "command": f"{run} || :"}]},
    }
