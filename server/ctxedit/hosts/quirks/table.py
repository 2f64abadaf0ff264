"""The shape of what is known about a host's requests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from ctxedit.core.messages import Kind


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
    # Headers that name the chat, best first.
    session_headers: tuple[str, ...] = ()
    # Keys in a tool call's `_meta` that carry the model's id for the call.
    call_id_keys: tuple[str, ...] = ()
    # Its names as an MCP client, if it may decline a question without showing it to the user.
    declining_clients: tuple[str, ...] = ()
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
    # How text begins inside a tag for reminders. A user could begin a message with the same words.
    reminder_openings: Mapping[str, Kind] = field(default_factory=dict)
    # Blocks from one that begins with the key to one that begins with the value are attachments.
    attachment_runs: Mapping[str, str] = field(default_factory=dict)
    # Tools after whose result the host may append standing instructions, and the marks around them.
    # Only tools for the project's own files belong here: a web page could imitate the marks.
    result_trailers: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    # The tags around the summary before this one, in a flattened compaction request.
    prior_summary_tags: tuple[str, ...] = ()
    # A pattern whose group is the session that a flattened request is about, if not its own.
    quoted_session: str = ""
    # Side requests, by how a system text begins, how the last user message begins, or a header.
    side_systems: Mapping[str, Side] = field(default_factory=dict)
    side_prompts: Mapping[str, Side] = field(default_factory=dict)
    side_headers: Mapping[tuple[str, str], Side] = field(default_factory=dict)
