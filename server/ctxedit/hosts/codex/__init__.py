from ctxedit.hosts.codex.quirks import QUIRKS
from ctxedit.hosts.host import Host

HOST = Host(
    "codex",
    "Codex",
    program="codex",
    aliases=("codex-cli",),
    usual_folder=".codex",
    folder_variable="CODEX_HOME",
    client="codex-mcp-client",
    # It does so under `approval_policy = "never"`.
    declines_unasked=True,
    user_agent="codex",
    shell_session="CODEX_THREAD_ID",
    base_url_args=("-c", 'openai_base_url="{base_url}"'),
    resume="codex resume",
    own_way="type /new",
    quirks=QUIRKS,
)
