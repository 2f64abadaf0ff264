"""The hashes by which a conversation is looked up: how each of its blocks opens.

They find the few candidates for a request among thousands of stored chats, and prove nothing:
the candidates are loaded, and compared with the request.
"""

from enum import IntEnum

from ctxedit.core import words, wrapping
from ctxedit.core.messages import Block, Kind, Message, canonical_json, digest
from ctxedit.core.nodes import Node
from ctxedit.hosts import quirks

INSERT = "INSERT OR IGNORE INTO fingerprints VALUES (?, ?, ?)"
QUOTABLE = (Kind.USER, Kind.ANSWER, Kind.RESULT, Kind.SUMMARY)
# From so many messages on, they are hashed or parsed in a thread, so that other chats do not wait.
MANY = 500
# In characters. A shorter reply to a side request is a title or a label.
_SHORTEST_SUMMARY = 40


class Author(IntEnum):
    # Also a reply that the gateway never saw written, which any chat may have been given.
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


def of_message(message: Message) -> list[int]:
    return list(filter(None, map(of_block, message.blocks)))


def own_text(block: Block) -> str:
    """As a host quotes it, which is without what it once wrapped around the user's words."""
    return wrapping.bare(block.text) if block.kind is Kind.USER else block.text


def author_of(node: Node) -> Author:
    if not node.observed:
        return Author.OTHER
    before = node.parent.message if node.parent else None
    is_long = len(node.message.text_of(Kind.ANSWER)) >= _SHORTEST_SUMMARY
    if is_long and (node.is_aside or (before and quirks.may_ask_for_summary(before))):
        return Author.SUMMARY
    return Author.MODEL
