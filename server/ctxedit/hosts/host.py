"""The classes that describe a host, and the environment in which it finds its files."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from ctxedit.core.messages import Kind


def _working_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:  # It was deleted under this process, as a Git worktree may be.
        return Path(os.devnull)


@dataclass
class Environment:
    """What decides where a host keeps its files: by default, as this process sees it."""

    env: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    home: Path = field(default_factory=Path.home)
    cwd: Path = field(default_factory=_working_folder)

    def folder(self, variable: str, default: Path) -> Path:
        """The folder that a variable names, if it is set."""
        value = self.env.get(variable)
        return self.path(value) if value else default

    def path(self, text: str) -> Path:
        is_in_home = text == "~" or text.startswith(("~/", "~\\"))
        return self.home / text[2:] if is_in_home else self.cwd / text


class Side(Enum):
    """A request that is not a turn of the chat."""

    # Holds the chat's messages as messages, perhaps only some of them.
    STRUCTURED = auto()
    # May hold them as one text instead.
    FLATTENED = auto()
    # From a host that is not known: it has no tools, and its prompt is laid out as a transcript.
    GUESSED = auto()
    # A guardrail's look at an action. It must see the user's words as they were.
    REVIEW = auto()


@dataclass(frozen=True)
class Quirks:
    """What a host puts in its requests besides the chat. Each table applies to every request."""

    # Headers that name the chat, best first.
    session_headers: tuple[str, ...] = ()
    # Headers that name a sub-agent within that chat.
    agent_headers: tuple[str, ...] = ()
    # For a header, a pattern whose group is the session that this one was forked from.
    fork_headers: Mapping[str, str] = field(default_factory=dict)
    # Keys in a tool call's `_meta` that carry the model's id for the call.
    call_id_keys: tuple[str, ...] = ()
    # How text in a user message begins when it is not the user's own words.
    openings: Mapping[str, Kind] = field(default_factory=dict)
    # Whole texts of that sort, which a user's message could well begin with.
    whole_texts: Mapping[str, Kind] = field(default_factory=dict)
    # Tags that the host wraps such text in, even inside the string that holds the user's words.
    tags: Mapping[str, Kind] = field(default_factory=dict)
    # Tags that the host wraps the user's own words in, at the end of all that it adds.
    prompt_tags: tuple[str, ...] = ()
    # How the rules begin that the host puts before retrieved text and the user's words.
    wrappings: tuple[str, ...] = ()
    # How the texts begin that it puts before and after words typed while a turn is running.
    mid_turn: Mapping[str, str] = field(default_factory=dict)
    # How text begins inside a tag for reminders. A user could begin a message with the same words.
    reminder_openings: Mapping[str, Kind] = field(default_factory=dict)
    # Blocks from one that begins with the key to one that begins with the value are attachments.
    attachment_runs: Mapping[str, str] = field(default_factory=dict)
    # Tools after whose result the host may append standing instructions, and the marks around them.
    # Only tools for the project's own files belong here: a web page could imitate the marks.
    result_trailers: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    # The tags around the summary before this one, in a flattened compaction request.
    prior_summary_tags: tuple[str, ...] = ()
    # Patterns whose group is the session that a flattened request is about, if not its own.
    quoted_sessions: tuple[str, ...] = ()
    # Side requests, by how a system text begins, how the last user message begins, or a header.
    side_systems: Mapping[str, Side] = field(default_factory=dict)
    side_prompts: Mapping[str, Side] = field(default_factory=dict)
    side_headers: Mapping[tuple[str, str], Side] = field(default_factory=dict)
    # Patterns for an instruction file in its system prompt, with groups for the path and the text.
    instruction_files: tuple[str, ...] = ()
    # Patterns for its list of skills, and with one group for the name, for how a loaded one begins.
    skill_lists: tuple[str, ...] = ()
    loaded_skills: tuple[str, ...] = ()
    # Patterns whose group is a command that the user ran, and how the output of one begins.
    commands: tuple[str, ...] = ()
    command_outputs: tuple[str, ...] = ()

    def __add__(self, other: "Quirks") -> "Quirks":
        """One table with the entries of both."""
        both = vars(self).copy()
        for name, more in vars(other).items():
            both[name] = both[name] + more if isinstance(more, tuple) else both[name] | more
        return Quirks(**both)


@dataclass(frozen=True, eq=False)
class Host:
    """An app that sends chats to a model. Every process loads this, so it holds data alone."""

    # What `ctxedit setup` takes.
    name: str
    title: str
    # The command that starts it.
    program: str = ""
    aliases: tuple[str, ...] = ()
    # Its own folder within the user's home, and the variable that names another. Without the
    # first, `folder` gives the home itself.
    usual_folder: str = ""
    folder_variable: str = ""
    # Its name as an MCP client. Advice also goes by a longer name that holds these words.
    client: str = ""
    # The name of its MCP library, if it gives that in place of its own.
    mcp_library: str = ""
    # It may decline an MCP server's question without showing it to the user.
    declines_unasked: bool = False
    # How its User-Agent begins, in lower case.
    user_agent: str = ""
    # Variables in the shells that it starts: any that marks them, and one with the session id.
    shell_marker: str = ""
    shell_session: str = ""
    # Arguments that give one run the `{base_url}`, if its own settings would win over a variable.
    base_url_args: tuple[str, ...] = ()
    # The command that resumes a chat, less the session id.
    resume: str = ""
    # How its user clears a chat without ctxedit.
    own_way: str = "start a new chat"
    quirks: Quirks = field(default_factory=Quirks)

    @property
    def adapter_sessions(self) -> str:
        """How the session names of its native adapter begin. Those chats have no User-Agent."""
        return f"{self.name}:"

    def folder(self, environment: Environment) -> Path:
        return environment.folder(self.folder_variable, environment.home / self.usual_folder)

    def sent(self, user_agent: str) -> bool:
        return bool(self.user_agent) and user_agent.lower().startswith(self.user_agent)
