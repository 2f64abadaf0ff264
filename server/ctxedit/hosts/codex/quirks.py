"""Codex CLI. Its compaction keeps every earlier user message in front of the summary."""

from ctxedit.core.messages import Kind
from ctxedit.hosts.host import Quirks, Side

QUIRKS = Quirks(
    # `session-id` is shared with sub-agents and the reviewer.
    session_headers=("thread-id", "session-id", "session_id"),
    fork_headers={"x-codex-turn-metadata": r'"(?:forked_from|parent)_thread_id":\s*"([^"]+)"'},
    call_id_keys=("itemId", "callId"),
    openings={
        "# AGENTS.md instructions": Kind.STANDING,
        "<environment_context>": Kind.STANDING,
        "<user_instructions>": Kind.STANDING,
        "Another language model started to solve this problem": Kind.SUMMARY,
        "<turn_aborted>": Kind.REMINDER,
        "<skill>": Kind.ATTACHMENT,
        "<user_shell_command>": Kind.OTHER,
        "<subagent_notification>": Kind.OTHER,
        "Side conversation boundary.": Kind.OTHER,
    },
    quoted_sessions=(r"\n- rollout_path: [^\n]*-([0-9a-f-]{36})\.jsonl",),
    side_systems={
        "You are judging one planned coding-agent action": Side.REVIEW,
        "## Memory Writing Agent": Side.FLATTENED,
        "You are part of an agent memory system": Side.FLATTENED,
    },
    side_prompts={
        "You are performing a CONTEXT CHECKPOINT COMPACTION": Side.FLATTENED,
        "Generate a concise, single-line task title": Side.FLATTENED,
        "Write a brief catch-up for a user returning to this task": Side.FLATTENED,
        "Analyze this rollout and produce JSON with": Side.FLATTENED,
    },
    side_headers={
        ("x-openai-subagent", "guardian"): Side.REVIEW,
        ("x-codex-turn-metadata", '"request_kind":"compaction"'): Side.STRUCTURED,
    },
    skill_lists=(r"<skills_instructions>.*?</skills_instructions>",),
    loaded_skills=(r"<skill>\s*<name>([^<\n]+)",),
    commands=(r"<user_shell_command>\s*<command>\s*([^\n<]+)",),
    command_outputs=("<user_shell_command>",),
)
