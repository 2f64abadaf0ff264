"""Claude Code. It wraps standing instructions, files and passing remarks in the same tag."""

from ctxedit.core.messages import Kind
from ctxedit.hosts.host import Quirks, Side

QUIRKS = Quirks(
    session_headers=("x-claude-code-session-id",),
    agent_headers=("x-claude-code-agent-id",),
    call_id_keys=("claudecode/toolUseId",),
    tags={
        "system-reminder": Kind.REMINDER,
        "ide_selection": Kind.ATTACHMENT,
        "ide_opened_file": Kind.REMINDER,
    },
    reminder_openings={
        # Files and outputs. They go with a clear even if they mention CLAUDE.md.
        "Called the ": Kind.ATTACHMENT,
        "Result of calling the ": Kind.ATTACHMENT,
        "Note: ": Kind.ATTACHMENT,
        "[SYSTEM NOTIFICATION - NOT USER INPUT]": Kind.OTHER,
        "The user sent a new message while you were working": Kind.USER,
        "Attribution for git commits and pull requests": Kind.STANDING,
        "Codebase and user instructions are shown below": Kind.STANDING,
        "Instruction files were re-read": Kind.STANDING,
        # Newer models get these in system messages.
        "# Environment": Kind.STANDING,
        "# MCP Server Instructions": Kind.STANDING,
        "Available agent types for the Agent tool": Kind.STANDING,
        "The following deferred tools ": Kind.STANDING,
        "The following skills ": Kind.STANDING,
        "Today's date is": Kind.STANDING,
        "You are powered by the model named": Kind.STANDING,
    },
    openings={
        "Base directory for this skill: ": Kind.ATTACHMENT,
        "This session is being continued from a previous conversation": Kind.SUMMARY,
        "[Request interrupted by user": Kind.REMINDER,
        "Stop hook feedback:": Kind.OTHER,
        "<local-command-": Kind.OTHER,
        "<command-": Kind.OTHER,
        "<bash-": Kind.OTHER,
    },
    mid_turn={
        "The user sent a new message while you were working:": "This is how Claude Code surfaces"
    },
    whole_texts={"Tool loaded.": Kind.REMINDER, "Tool loaded.\n": Kind.REMINDER},
    side_systems={
        "You are naming a coding session": Side.FLATTENED,
        "Generate a short kebab-case name": Side.FLATTENED,
        "You are a helpful AI assistant tasked with summarizing conversations": Side.FLATTENED,
        "You are selecting memories that will be useful": Side.FLATTENED,
        "A user kicked off a Claude Code agent": Side.FLATTENED,
        "Write a short summary label describing what these tool calls": Side.FLATTENED,
        # It decides whether the work is done, and permits nothing.
        "You are evaluating a stop-condition hook in Claude Code": Side.FLATTENED,
        "You are evaluating a hook in Claude Code": Side.REVIEW,
        "You are evaluating a hook condition in Claude Code": Side.REVIEW,
        "You are a security monitor for autonomous": Side.REVIEW,
    },
    side_prompts={
        "CRITICAL: Respond with TEXT ONLY": Side.FLATTENED,
        "Your task is to create a detailed summary of": Side.FLATTENED,
        "Analyze this Claude Code session and extract": Side.FLATTENED,
        "Summarize this portion of a Claude Code session transcript": Side.FLATTENED,
        "Describe your most recent action in 3-5 words": Side.STRUCTURED,
        "[SUGGESTION MODE:": Side.STRUCTURED,
        "The user stepped away and is coming back": Side.STRUCTURED,
        "This is a side question from the user": Side.STRUCTURED,
        "You are now acting as the memory extraction subagent": Side.STRUCTURED,
    },
    skill_lists=(
        r"The following skills are available[^\n]*\n+"
        r"(?:(?!\n\n(?!- )|</system-reminder>).)*",
    ),
    loaded_skills=(r"Base directory for this skill: (?:.*[/\\])?([^/\\\n]+)",),
    commands=(r"<(?:command-name|bash-input)>([^\n<]+)",),
    command_outputs=("<local-command-std", "<bash-std"),
)
