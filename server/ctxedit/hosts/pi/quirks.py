"""Pi. It puts attached files in the same string as the user's words."""

from ctxedit.core.messages import Kind
from ctxedit.hosts.host import Quirks, Side

QUIRKS = Quirks(
    tags={"file": Kind.ATTACHMENT},
    openings={
        "The conversation history before this point was compacted": Kind.SUMMARY,
        "The following is a summary of a branch that this conversation": Kind.SUMMARY,
    },
    prior_summary_tags=("previous-summary",),
    side_systems={
        "You are a context summarization assistant": Side.FLATTENED,
        "You are helping a user file a bug report about pi": Side.FLATTENED,
    },
    instruction_files=(r'<project_instructions path="([^"\n]*)">\n(.*?)</project_instructions>',),
)
