"""Gemini CLI. It sends no session id, and shows a router the last few messages before each turn."""

from ctxedit.core.messages import Kind
from ctxedit.hosts.host import Quirks, Side

QUIRKS = Quirks(
    openings={
        "<session_context>": Kind.STANDING,
        "<loaded_context>": Kind.STANDING,
        "This is the Gemini CLI. We are setting up the context": Kind.STANDING,
        "<state_snapshot>": Kind.SUMMARY,
        "<scratchpad>": Kind.SUMMARY,
        # These summaries are put into a message that stays, which must still be recognised.
        "<intent_summary>": Kind.ATTACHMENT,
        "### [System Note: Conversation History Truncated]": Kind.ATTACHMENT,
        "<hook_context>": Kind.REMINDER,
        "Here is the user's editor context as a JSON object": Kind.REMINDER,
        "Here is a summary of changes in the user's editor context": Kind.REMINDER,
        "System: Potential loop detected": Kind.OTHER,
    },
    attachment_runs={"--- Content from referenced files ---": "--- End of content ---"},
    result_trailers=dict.fromkeys(
        ("read_file", "read_many_files", "list_directory", "write_file", "replace"),
        ("--- Newly Discovered Project Context ---", "--- End Project Context ---"),
    ),
    # The user's own GEMINI.md. The project's is in the first message.
    instruction_files=(r"^--- Context from: ([^\n]+) ---\n(.*?)^--- End of Context from: \1 ---",),
    side_systems={
        "You are a specialized Task Routing AI": Side.STRUCTURED,
        "You are a specialized system component responsible for distilling": Side.FLATTENED,
        "You are a diagnostic agent that determines whether": Side.STRUCTURED,
        "You are an expert context compressor": Side.FLATTENED,
        "You are an expert Context Memory Manager": Side.FLATTENED,
    },
    side_prompts={
        "Summarize the user's primary intent or goal in this conversation": Side.FLATTENED,
        "Analyze *only* the content and structure of your immediately": Side.STRUCTURED,
        "### State Update: Agent Continuity": Side.FLATTENED,
        # Its reviews are one user message, which anyone could type into a chat. As structured
        # requests they go unchanged, and a chat that imitates one is still edited.
        "You are a security expert responsible for generating fine-grained": Side.STRUCTURED,
        "You are a security enforcement engine": Side.STRUCTURED,
    },
)
