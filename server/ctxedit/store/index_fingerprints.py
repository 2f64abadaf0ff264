"""Hashes by which a request can be told to hold part of an edited chat, without the store.

A request is a run of a chat's messages: its newest (a turn, a sliding window) or its oldest (a
title, a compaction). So both ends of the chat are covered closely, and the rest at intervals.
A false match costs a refused request and a missed one a leak, so all doubt counts as a match.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from ctxedit.core.alignment import TELLING_REPLY_LENGTH
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Edit, Exclude, Replace
from ctxedit.core.messages import Kind, Message, digest, is_distinctive
from ctxedit.core.nodes import Node

_ENDS = 24
_BETWEEN = 32
# In letters. A text is known by the longest opening that it has.
_OPENINGS = (24, 16, 8)
_QUOTED = (Kind.USER, Kind.ANSWER, Kind.RESULT)
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_WORD = re.compile(r"[^\W_]+")


def of_edit(conversation: Conversation, edit: Edit) -> set[int]:
    found = of_sessions(conversation.sessions)
    for node in _sample(conversation, edit):
        # "hi" alone proves nothing, unless it is all that there is to know the chat by.
        if node.parent or node.id == edit.origin:
            found.update(_of_message(node.parent.message if node.parent else None, node.message))
        for block in node.message.blocks:
            if block.kind in _QUOTED:
                letters = "".join(_words(block.text[:400]))
                found.update([digest(letters[:n]) for n in _OPENINGS if n <= len(letters)][:1])
    return found


def of_sessions(sessions: Iterable[str]) -> set[int]:
    return {digest("session", session) for session in sessions}


def of_messages(messages: Sequence[Message]) -> set[int]:
    pairs = zip([None, *messages], messages, strict=False)
    return {each for pair in pairs for each in _of_message(*pair)}


def of_flattened(text: str) -> Iterator[int]:
    """A quoted message may begin at any word."""
    words = _words(text)
    letters = "".join(words)
    for start in accumulate(map(len, words), initial=0):
        yield from (digest(letters[start : start + n]) for n in _OPENINGS)


def _of_message(before: Message | None, message: Message) -> Iterator[int]:
    yield digest(before.fingerprint if before else 0, message.fingerprint)
    if message.by_model and (
        any(is_distinctive(block.call_id) for block in message.blocks)
        or len(message.text_of(Kind.ANSWER)) >= TELLING_REPLY_LENGTH
    ):
        yield message.fingerprint


def _sample(conversation: Conversation, edit: Edit) -> set[Node]:
    path = conversation.nodes[edit.origin].path()
    depths = {depth for span in edit.took for depth in (span[0], span[1] - 1)}
    for change in edit.changes:
        if isinstance(change, Replace | Exclude):
            targets = change.targets if isinstance(change, Exclude) else [change.target]
            depths.update(conversation.nodes[target.node].depth for target in targets)
    touched = [node for depth in sorted(depths) for node in path[depth : depth + 2]]
    return {*_thinned(path), *_thinned(touched)}


def _thinned(nodes: list[Node]) -> list[Node]:
    return nodes[:_ENDS] + nodes[:: 1 + len(nodes) // _BETWEEN] + nodes[-_ENDS:]


def _words(text: str) -> list[str]:
    """The same however often a host has escaped the text."""
    return _WORD.findall(_ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else " ", text))
