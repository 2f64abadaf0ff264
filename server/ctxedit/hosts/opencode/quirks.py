"""OpenCode. Its summary is the assistant's answer to a question that the host puts."""

from ctxedit.core.messages import Kind
from ctxedit.hosts.host import Quirks, Side

QUIRKS = Quirks(
    session_headers=("x-opencode-session-id",),
    openings={
        "Called the Read tool with the following input": Kind.ATTACHMENT,
        "<path>": Kind.ATTACHMENT,
        "<conversation-checkpoint>": Kind.SUMMARY,
        "The following tool was executed by the user": Kind.OTHER,
        "Continue if you have next steps, or stop and ask": Kind.OTHER,
        "The previous request exceeded the provider's size limit": Kind.OTHER,
        "Summarize the task tool output above and continue": Kind.OTHER,
    },
    whole_texts={"What did we do so far?": Kind.SUMMARY},
    prior_summary_tags=("prior-summary",),
    side_systems={
        "You are a title generator": Side.FLATTENED,
        "You are a context summarization agent": Side.FLATTENED,
    },
    # Nothing marks a file's end but what comes next.
    instruction_files=(
        r"^Instructions from: ([^\n]+)\n(.*?)"
        r"(?=^Instructions from: |^<mcp_instructions>|^Skills provide specialized instructions|\Z)",
    ),
)
