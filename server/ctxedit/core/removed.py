"""What a conversation's edits have removed, as passages that can be looked for.

These are the blocks that were cleared, excluded or reworded, and what was derived from them: a
summary, a title or another reply outside the chat, which the model wrote while it still had them.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from ctxedit.core import excerpts, in_force, notes, rewording, wrapping
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import (
    Actor,
    BlockEdit,
    Change,
    Cut,
    Edit,
    EditState,
    Exclude,
    Replace,
    Target,
    still_standing,
)
from ctxedit.core.markers import receipts_in
from ctxedit.core.messages import Block, Kind, leaves
from ctxedit.core.nodes import Node, is_on, last_shared
from ctxedit.core.passages import Kept, Passage, Passages, Source
from ctxedit.core.words import RUN, first_words, identifiers_in, is_long, size

# In bytes of words. A message this long, or half as long with a digit, is no stock phrase.
_TELLING = 14
# Corrected words of this size are looked for by themselves.
_CORRECTION = 4
_SOURCES = {Kind.USER: Source.USER, Kind.ANSWER: Source.ANSWER, Kind.RESULT: Source.RESULT}
_TAG = re.compile(r"</?[\w-]{1,40}>")
_WITHOUT_TEXT = (Kind.MEDIA, Kind.REMINDER)


def passages_of(
    conversation: Conversation,
    state: EditState,
    derived: Sequence[Passage],
    *,
    path: Sequence[Node] | None = None,
) -> Passages:
    """`path`: all that stays on it counts as kept, even what is newer than the edits."""
    found = list(_of_edits(conversation, state))
    ends = [conversation.nodes[edit.origin] for edit in state.edits]
    for node in path or ():
        stale = (text for b in node.message.blocks for text in excerpts.stale(node, b, state))
        found += (Passage(text, since=node.depth, in_part=False) for text in stale)
    found += derived
    # Of passages with the same words, the first gives the stand-in.
    found.sort(key=lambda passage: passage.stand_in == notes.REMOVED)

    def kept() -> Iterator[Kept]:
        for node in path or _above(ends):
            for block, block_edit in block_edits_of(state, node):
                is_gone = (block_edit and block_edit.removed) or excerpts.stale(node, block, state)
                if not (is_gone or _may_quote(block, has_derived=bool(derived))):
                    text = block_edit.text_of(block) if block_edit else block.text
                    depth = 0 if path or block_edit else node.depth
                    yield from (Kept(piece, depth) for piece in {text, *_values(block, text)})

    return Passages(found, kept)


def _of_edits(conversation: Conversation, state: EditState) -> Iterator[Passage]:
    """A message that is removed takes the host's later variants of it along."""
    variants = conversation.variants()
    for node in touched(conversation, state):
        pairs = list(block_edits_of(state, node))
        if node in variants:
            removals = {block.kind: each for block, each in pairs if each and each.removed}
            pairs += [(b, removals.get(b.kind)) for each in variants[node] for b in each.blocks]
        for block, block_edit in pairs:
            if block_edit is None or block_edit.is_routers:
                continue
            if block_edit.removed or block_edit.text_of(block) != block.text:
                since = conversation.nodes[block_edit.edit.origin].depth
                yield from _of_block(node, block, block_edit, since)


def touched(conversation: Conversation, state: EditState) -> list[Node]:
    """The nodes that an edit names or a clear covers."""
    nodes = {conversation.nodes[id]: None for id in state.targeted}
    for edit in state.edits:
        if cut := max((c.depth for c in edit.changes if isinstance(c, Cut)), default=0):
            nodes.update(dict.fromkeys(conversation.nodes[edit.origin].path()[:cut]))
    return list(nodes)


def block_edits_of(state: EditState, node: Node) -> Iterator[tuple[Block, BlockEdit | None]]:
    for block, address in zip(node.message.blocks, node.message.addresses(), strict=True):
        yield block, state.of_block(node, address, block)


def derived_from_removed(
    conversation: Conversation, log: Sequence[Edit], path: Sequence[Node]
) -> list[Passage]:
    """The replies off the path that were written from messages which the user has since changed."""
    standing = [edit for edit in still_standing(log) if edit.actor is Actor.USER]
    made, ids = list(conversation.edits.values()), {edit.id for edit in log}
    ended = [edit for edit in made if edit.is_undo and edit.exchange and edit.id not in ids]

    def moment(node: Node) -> tuple[int, list[str]]:
        """When it was written, and the undos that held then though a rewind has ended them."""
        path = node.path() if ended else []
        undos = [edit.id for edit in ended if in_force.is_marked_on(conversation, path, edit)]
        return node.edits_before or 0, undos

    on_path, derived = set(path), []
    others = [n for n in conversation.nodes.values() if n.observed and n not in on_path]
    for (before, undos), nodes in groupby(sorted(others, key=moment), key=moment):
        then = still_standing([e for e in made[:before] if e.id in ids or e.id in undos])
        earlier = {edit.id for edit in then}
        changes = [change for edit in standing if edit.id not in earlier for change in edit.changes]
        for node in nodes if changes else ():
            text = node.message.text_of(Kind.ANSWER)
            shared = last_shared(path, node) if size(first_words(text)) >= _TELLING else None
            sources = (node.sources or [(0, shared.depth + 1)]) if shared else []
            for part in _usable_parts(text) if sources else ():
                if (now := _without_sources(conversation, part, node, sources, changes)) != part:
                    derived.append(Passage(part, Source.DERIVED, now, node.depth, telling=True))
    return derived


def _usable_parts(reply: str) -> list[str]:
    """A host may keep all of a reply, or only what one of its tags or JSON strings holds."""
    parts = _strings_in(reply.strip().removeprefix("```json").removesuffix("```"))
    if not parts and _TAG.match(reply.lstrip()):
        parts = _TAG.split(reply)
    return [reply, *(part for part in parts if is_long(first_words(part), RUN - 1))]


def _without_sources(
    conversation: Conversation,
    text: str,
    reply: Node,
    sources: Sequence[tuple[int, int]],
    changes: Sequence[Change],
) -> str:
    """A derived text follows a small correction of a source. After any other change, it goes."""
    above = reply.path()

    def is_source(target: Target) -> bool:
        node = conversation.nodes[target.node]
        return is_on(above, node) and any(start <= node.depth < stop for start, stop in sources)

    for change in changes:
        match change:
            case Cut(depth) if any(start < depth for start, _ in sources):
                return notes.REMOVED
            case Exclude(targets) if any(map(is_source, targets)):
                return notes.REMOVED
            case Replace(target, new) if is_source(target):
                block = conversation.nodes[target.node].message.by_address().get(target.block)
                old = block.text if block else ""
                corrections = rewording.corrections(old, new)
                if not (corrections or old.strip() in new or notes.is_dropped_output(new)):
                    return notes.REMOVED
                for before, after in corrections:
                    text = text.replace(before, after)
    return text


def _may_quote(block: Block, *, has_derived: bool) -> bool:
    """Such a block is cleaned before it is sent, so its text does not count as kept."""
    is_ours = block.may_be_ours or bool(block.kind is Kind.RESULT and receipts_in(block.text))
    return is_ours or block.kind is Kind.REASONING or (has_derived and block.kind is Kind.SUMMARY)


def _above(ends: Sequence[Node]) -> set[Node]:
    nodes: set[Node] = set()
    for end in ends:
        for node in end.lineage():
            if node in nodes:
                break
            nodes.add(node)
    return nodes


def _of_block(node: Node, block: Block, block_edit: BlockEdit, since: int) -> Iterator[Passage]:
    if node.message.purged or block.identity or block.kind in _WITHOUT_TEXT:
        return
    # ctxedit's own results read alike. What a search quoted is a passage in its own right.
    if block.kind is not Kind.USER and receipts_in(block.text[:2000]):
        return
    source = _SOURCES.get(block.kind, Source.OTHER)
    if source is Source.USER and (node.echoes_system or node.edits_before is None):
        source = Source.OTHER
    if not block_edit.removed:
        yield from _of_rewording(block.text, block_edit.text_of(block), source, since)
        return
    if values := _values(block, block.text):
        is_result = block.kind is Kind.RESULT
        yield from (Passage(v, since=since, telling=is_result and _is_telling(v)) for v in values)
        return
    text = block.text
    if block.kind is Kind.USER:
        wrapped = wrapping.unwrap(text)
        if wrapped.is_certain:
            text = wrapped.words
            yield Passage(wrapped.retrieved, since=since)
        elif wrapped.words != text:
            yield Passage(wrapped.words, source, since=since, telling=_is_telling(wrapped.words))
    yield Passage(text, source, since=since, telling=_is_telling(text))


def _of_rewording(old: str, new: str, source: Source, since: int) -> Iterator[Passage]:
    if old.strip() in new:
        return
    # A duplicate that was tidied away is still in the chat, and meant to be.
    is_secret = not notes.is_dropped_output(new)
    corrections = [pair for pair in rewording.corrections(old, new) if pair[0] not in new]
    findable = [pair for pair in corrections if size(first_words(pair[0])) >= _CORRECTION]
    # Where each correction can be found by itself, the words around them can stay.
    in_part = not corrections or findable != corrections
    yield Passage(old, source, new, since, telling=is_secret and _is_telling(old), in_part=in_part)
    for gone, put in findable:
        yield Passage(gone, Source.OTHER, put or notes.REMOVED, since, telling=is_secret)


def _is_telling(text: str) -> bool:
    words = first_words(text)
    has_digit = any(character.isdigit() for word in words for character in word)
    is_long = size(words) >= (_TELLING // 2 if has_digit else _TELLING)
    return is_long or (len(words) < RUN and bool(identifiers_in(text)))


def _values(block: Block, text: str) -> list[str]:
    """Hosts print a call's arguments in a form of their own, so each value is a passage."""
    found = _strings_in(text) if block.kind in (Kind.CALL, Kind.RESULT) else []
    return [text, *found] if found and block.kind is Kind.RESULT else found


def _strings_in(text: str) -> list[str]:
    """Those of a JSON object or list."""
    if not text.lstrip().startswith(("{", "[")):
        return []
    try:
        return [leaf for leaf in leaves(json.loads(text)) if isinstance(leaf, str)]
    except (ValueError, RecursionError):
        return []
