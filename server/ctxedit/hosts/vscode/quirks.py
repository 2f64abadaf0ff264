"""VS Code's chat. It puts the user's words in a tag, after the files and the editor's state.

Source: extensions/copilot/src/extension/prompts/node in microsoft/vscode.
"""

from ctxedit.core.messages import Kind
from ctxedit.hosts.host import Quirks, Side

QUIRKS = Quirks(
    openings={
        "<environment_info>": Kind.STANDING,
        "When generating code, please follow these user provided coding": Kind.STANDING,
        "<conversation-summary>": Kind.SUMMARY,
    },
    prompt_tags=("userRequest", "user_query"),
    prior_summary_tags=("conversation-summary",),
    side_systems={
        "Your task is to create a comprehensive, detailed summary of": Side.FLATTENED,
        "You are an expert in crafting ultra-compact titles": Side.FLATTENED,
        "You are an expert in crafting pithy": Side.FLATTENED,
        "You are a background task tracker": Side.FLATTENED,
    },
    side_prompts={
        "The conversation has grown too large for the context window and must": Side.FLATTENED,
    },
)
