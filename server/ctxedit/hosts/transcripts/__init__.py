"""The chats that hosts keep on disk. They are only ever read.

`base` has what a reader is given and what it returns. A reader is a host's `transcript.py`, with
two functions: `files` names the transcripts that may be the caller's, and `read` gives the active
branch of one, as the messages that the gateway would have seen. It may have a third,
`was_interrupted`.
"""

import os
import re
from pathlib import Path

from ctxedit.hosts import registry
from ctxedit.hosts.transcripts.base import SearchHints, Transcript, TranscriptReader

__all__ = ["READERS", "SearchHints", "Transcript", "TranscriptReader", "was_interrupted"]

# By the MCP client's name for itself.
READERS: dict[str, TranscriptReader] = {
    host.client: reader for host, reader in registry.parts("transcript").items()
}


def was_interrupted(user_agent: str, session: str) -> bool:
    """Whether the user or an error has stopped a chat's latest turn."""
    # The session's name comes from a header, and becomes part of a path.
    return bool(re.fullmatch(r"[\w-]{1,100}", session)) and any(
        reader.was_interrupted(SearchHints(os.environ, Path.home(), Path()), session)
        for host, reader in registry.parts("transcript").items()
        if host.sent(user_agent) and hasattr(reader, "was_interrupted")
    )
