"""The chats that hosts keep on disk. They are only ever read.

`base` has what a reader is given and what it returns. A reader is a host's `transcript.py`, with
two functions: `files` names the transcripts that may be the caller's, and `read` gives the active
branch of one, as the messages that the gateway would have seen. Its class `Events` reads every
request of a file instead, with the recorded usage: see `events`.
"""

from ctxedit.hosts import registry
from ctxedit.hosts.transcripts.base import SearchHints, Transcript, TranscriptReader

__all__ = ["READERS", "SearchHints", "Transcript", "TranscriptReader"]

# By the MCP client's name for itself.
READERS: dict[str, TranscriptReader] = {
    host.client: reader for host, reader in registry.parts("transcript").items()
}
