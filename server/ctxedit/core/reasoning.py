"""Dropping exactly the signed reasoning that an edit has invalidated.

Some providers bind a reasoning block to everything before it. A *prefix hash* stands for how the
projection has changed the messages so far, 0 for not at all. The gateway notes the hash under which
each block was written, and a block is sent only while the hash before it is the same. So an edit
drops the blocks after it, those written since are kept, and an undo drops these.

A dialect may sign other blocks that are right only for the messages that they were written after.

*Unbound* reasoning is the other kind, such as DeepSeek's: the provider does not check it, but wants
it back with its step. It may quote what an edit has removed, so where the first kind would be
dropped, this keeps its place and a note replaces its text. With no edit before it, it stays.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ctxedit.core import notes
from ctxedit.core.gap_repair import Projection
from ctxedit.core.messages import Block, Kind, Message, Role, digest
from ctxedit.core.pairs import step_around

# By the digest of a block's signature, the prefix hash that it was written under.
PrefixHashes = Mapping[int, int]

_UNSIGNED = "unsigned:"


def made_up_signature(text: str) -> str:
    """Stands in for a signature, so that the gateway can note the hash for reasoning with none."""
    return f"{_UNSIGNED}{digest(*text.split()):x}"


def is_unsigned(block: Block) -> bool:
    return block.signature.startswith(_UNSIGNED)


def drop_invalid_reasoning(
    projection: Projection,
    hashes: PrefixHashes,
    *,
    turn_needs_it: bool = False,
    is_unbound: Callable[[Block], bool] = is_unsigned,
) -> None:
    """Change the projection in place, and leave it the hash that the next reply is written under.

    `turn_needs_it`: the provider wants the turn in progress to open with reasoning, which outranks
    everything else.
    """
    sent, origins, prefix_hash = projection.messages, projection.origins, projection.prefix_hash
    turn = turn_in_progress(sent) if turn_needs_it else len(sent)
    expected = 0
    for position, message in enumerate(sent):
        if origins[position] != expected:
            prefix_hash = digest(prefix_hash, expected, origins[position])
        expected = origins[position] + 1
        if message.is_signed:
            intact = _with_nothing_changed_before(message)
            valid = [
                block
                for place, block in enumerate(message.blocks)
                if not block.signature
                or is_unbound(block)
                or (place < intact and hashes.get(digest(block.signature), 0) == prefix_hash)
                or (block.kind is Kind.REASONING and position >= turn)
                # The host has dropped what this sums up.
                or (block.kind is Kind.SUMMARY and origins[position] == 0)
            ]
            message = _blank_stale(message.with_blocks(valid), hashes, prefix_hash, is_unbound)
            sent[position] = message
        if not message.raw:
            prefix_hash = digest(prefix_hash, position, *(block.text for block in message.blocks))
    if expected != len(projection.draft.messages):
        prefix_hash = digest(prefix_hash, expected, len(projection.draft.messages))
    projection.prefix_hash = prefix_hash
    _reopen_turn(projection, turn, is_unbound)


def lost_reasoning(
    projection: Projection, is_unbound: Callable[[Block], bool]
) -> Iterator[tuple[int, Message]]:
    """Each step that no longer opens with its unbound reasoning, the last one first.

    Gives the step's position, and the host's message that began with that reasoning. A message
    that stands in for removed ones counts as the last step among them.
    """
    messages, sent, origins = projection.draft.messages, projection.messages, projection.origins
    for position in reversed(range(1, len(sent))):
        message, origin = sent[position], origins[position]
        is_untouched = message.raw and origins[position - 1] == origin - 1
        if is_untouched or message.role is not Role.ASSISTANT or _opening_reasoning(message):
            continue
        start = step_around(messages, origin if message.raw or message.source else origin - 1).start
        is_first = sent[position - 1].role is not Role.ASSISTANT or origins[position - 1] < start
        if is_first and (block := _opening_reasoning(messages[start])) and is_unbound(block):
            yield position, messages[start]


def _opening_reasoning(message: Message) -> Block | None:
    return next((block for block in message.blocks[:1] if block.kind is Kind.REASONING), None)


def _blank_stale(
    message: Message, hashes: PrefixHashes, prefix_hash: int, is_unbound: Callable[[Block], bool]
) -> Message:
    """Unbound reasoning is stale after an edit that it did not see, or one in its own message."""
    original = (message.source or message).blocks
    is_edited = any(b.kind is not Kind.REASONING and b not in message.blocks for b in original)

    def is_stale(block: Block) -> bool:
        # What is not in the original is the user's own rewording.
        if not (block.text and is_unbound(block) and block in original):
            return False
        return is_edited or prefix_hash not in (0, hashes.get(digest(block.signature), 0))

    return message.with_blocks(
        block.with_text(notes.REMOVED) if is_stale(block) else block for block in message.blocks
    )


def _with_nothing_changed_before(message: Message) -> int:
    """A number of first blocks. In a changed message, only the signed ones that open it count."""
    if message.source is None:
        return len(message.blocks)
    count = 0
    for now, old in zip(message.blocks, message.source.blocks, strict=False):
        count += bool(now.signature) and now.signature == old.signature
        if not now.signature or now != old:
            break
    return count


def turn_in_progress(messages: list[Message]) -> int:
    """The index after the last user message that carries no result."""
    return next((i + 1 for i in reversed(range(len(messages))) if _ends_turn(messages[i])), 0)


def _ends_turn(message: Message) -> bool:
    return message.role is Role.USER and Kind.RESULT not in message.kinds


def _reopen_turn(projection: Projection, turn: int, is_unbound: Callable[[Block], bool]) -> None:
    sent = projection.messages
    first = next((p for p in range(turn, len(sent)) if sent[p].role is Role.ASSISTANT), None)
    if first is None or _signed_reasoning(sent[first]):
        return
    opening: list[Block] = []
    for message in reversed(projection.draft.messages[: projection.origins[first] + 1]):
        if _ends_turn(message):
            break
        bound = [block for block in _signed_reasoning(message) if not is_unbound(block)]
        opening = [replace(block, slot=None) for block in bound] or opening
    sent[first] = sent[first].with_blocks([*opening, *sent[first].blocks])


def _signed_reasoning(message: Message) -> list[Block]:
    return [block for block in message.blocks if block.signature and block.kind is Kind.REASONING]
