"""Which chat a call belongs to, when the host keeps a transcript and there is no gateway.

A transcript is the caller's only once the call itself is in it: under the id that the host passed
on, or else as a call with no result yet. Hosts write in order, so the user's latest message is then
there too. If two could be it, and a clear's `request` does not tell them apart, neither is used.
Nothing can be changed here, so the effect is soft.
"""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from anyio import sleep, to_thread

from ctxedit import guard
from ctxedit.core import markers, references
from ctxedit.core.conversation import Conversation
from ctxedit.core.messages import Block, Role
from ctxedit.core.nodes import Node
from ctxedit.core.pairs import pairs_in, step_around
from ctxedit.dialects.base import MALFORMED
from ctxedit.hosts.transcripts import READERS, SearchHints, Transcript, TranscriptReader
from ctxedit.service.backends.soft import Soft
from ctxedit.service.caller import Caller
from ctxedit.service.tools import arguments
from ctxedit.service.tools.arguments import Arguments
from ctxedit.service.view import ConversationView

# How long a host may take to write a call down.
PATIENCE_SECONDS = 2.0
_POLL_SECONDS = 0.05
# A host may write its first call while this server is still starting.
_START_UP_SECONDS = 60


class Transcripts:
    """The `Finder` for chats that are only in a host's transcript."""

    def __init__(self, started_at: float) -> None:
        """A transcript that has not changed since the server started is some other chat's."""
        self._since = started_at - _START_UP_SECONDS

    async def __call__(self, call: Arguments, caller: Caller) -> Soft | None:
        reader = READERS.get(caller.client)
        if reader is None:
            return None
        deadline = time.monotonic() + PATIENCE_SECONDS
        sizes: dict[Path, int] = {}
        while True:
            # The last look begins after the deadline, however long the ones before it took.
            is_last = time.monotonic() >= deadline
            found = await to_thread.run_sync(self._look, reader, call, caller, sizes)
            # A transcript is begun before the model is asked, so with none there is no use waiting.
            if found or is_last or not sizes:
                break
            await sleep(_POLL_SECONDS)
        if not all(transcript.has_latest_words for transcript in found.values()):
            return None
        chats = [chat_of(path.stem, transcript) for path, transcript in found.items()]
        if len(chats) > 1 and isinstance(call, arguments.ClearConversation):
            chats = [view for view in chats if guard.supplies(view.words, call.request)]
        return Soft(chats[0]) if len(chats) == 1 else None

    def _look(
        self, reader: TranscriptReader, call: Arguments, caller: Caller, sizes: dict[Path, int]
    ) -> dict[Path, Transcript]:
        """The transcripts that hold the call, among those that grew since the last look."""
        found = {}
        with suppress(OSError, RuntimeError, *MALFORMED):
            hints = SearchHints(meta=caller.meta, call_ids=caller.call_ids)
            for path in list(reader.files(hints)):
                with suppress(OSError, *MALFORMED):
                    status = path.stat()
                    if status.st_mtime < self._since or sizes.get(path) == status.st_size:
                        continue
                    sizes[path] = status.st_size
                    transcript = reader.read(path, hints)
                    if transcript and (transcript.has_call_id or _waits_for(transcript, call)):
                        found[path] = transcript
        return found


def chat_of(id: str, transcript: Transcript) -> ConversationView:
    messages, conversation = transcript.messages, Conversation(id)
    start = _start_of_reply(transcript)
    path: list[Node] = []
    for index, message in enumerate(messages[:start]):
        parent = path[-1] if path else None
        if unanswered := transcript.unanswered.get(index):
            conversation.add(parent, unanswered)
        path.append(conversation.add(parent, message))
    shown = set(range(start)) - transcript.dropped
    view = ConversationView.of(conversation, path, shown=references.spans(shown), busy=True)
    return replace(view, reply=messages[start:], compacted=len(shown) < start)


def _start_of_reply(transcript: Transcript) -> int:
    """Where the step in progress begins. It is not part of any request yet."""
    messages = transcript.messages
    start = step_around(messages, len(messages) - 1).start
    is_open = start > 0 and messages[start].role is Role.ASSISTANT
    return start if is_open and not any(m.is_prompt for m in messages[start:]) else len(messages)


def _waits_for(transcript: Transcript, call: Arguments) -> bool:
    """Whether the step in progress has this call, with no result yet."""
    messages = transcript.messages
    step = range(_start_of_reply(transcript) if messages else 0, len(messages))
    unanswered = (pair.call for pair in pairs_in(messages, step) if pair.result is None)
    return any(_may_be(messages[at].blocks[index], call) for at, index in unanswered)


def _may_be(block: Block, call: Arguments) -> bool:
    if markers.tool_named(block.name) is call.tool:
        return call.is_written_in(block.text)
    return call.tool in markers.tools_wrapped(block.text)
