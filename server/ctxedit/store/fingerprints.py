"""The hashes by which a conversation is looked up: how each of its blocks opens.

They find the few candidates for a request among thousands of stored chats, and prove nothing:
the candidates are loaded, and compared with the request.
"""

from collections.abc import Iterator
from enum import IntEnum

from ctxedit.core import words, wrapping
from ctxedit.core.messages import Block, Kind, Message, canonical_json, digest
from ctxedit.hosts import quirks

INSERT = "INSERT OR IGNORE INTO fingerprints VALUES (?, ?, ?)"
QUOTABLE = (Kind.USER, Kind.ANSWER, Kind.RESULT, Kind.SUMMARY)
# In characters. A shorter reply to a side request is a title or a label.
_SHORTEST_SUMMARY = 40


class Author(IntEnum):
    OTHER = 0
    MODEL = 1
    # The model, summing up the chat for the host.
    SUMMARY = 2


def of_block(block: Block) -> int:
    """0 for a block that nothing is looked up by."""
    if block.kind is Kind.CALL:
        return digest(block.name, canonical_json(block.text))
    if block.kind not in QUOTABLE or block.identity:
        return 0
    return words.opening(own_text(block))


def own_text(block: Block) -> str:
    """As a host quotes it, which is without what it once wrapped around the user's words."""
    return wrapping.bare(block.text) if block.kind is Kind.USER else block.text


def is_summary(reply: Message, prompt: Message | None, *, is_aside: bool) -> bool:
    if not reply.by_model or len(reply.text_of(Kind.ANSWER)) < _SHORTEST_SUMMARY:
        return False
    return is_aside or (prompt is not None and quirks.may_ask_for_summary(prompt))


def rows(
    conversation: str, message: Message, before: Message | None, *, is_aside: bool = False
) -> Iterator[tuple[int, str, int]]:
    """For `INSERT`."""
    author = Author.MODEL if message.by_model else Author.OTHER
    if is_summary(message, before, is_aside=is_aside):
        author = Author.SUMMARY
    elif is_aside:
        return
    for key in filter(None, map(of_block, message.blocks)):
        yield key, conversation, author
