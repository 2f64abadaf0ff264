"""The dependency checker: which result answers which call.

A step is a run of assistant messages and all that follows it up to the next such run. A result
answers the first unanswered call of its step with the same id, or failing ids, the same name.

Two kinds of result can come in a later step, and go by their ids alone: that of a tool which the
provider runs, and a further result of a call that went on running.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.core.nodes import Node

# A block's position: the index of its message, and its index in that message.
Place = tuple[int, int]


@dataclass(slots=True)
class Pair:
    call: Place
    result: Place | None = None


def step_around(messages: Sequence[Message], index: int) -> range:
    start = index
    while start > 0 and messages[start].role is not Role.ASSISTANT:
        start -= 1
    while start > 0 and messages[start - 1].role is Role.ASSISTANT:
        start -= 1
    stop = index + 1
    while stop < len(messages) and not _starts_step(messages, stop):
        stop += 1
    return range(start, stop)


def steps_around(messages: Sequence[Message], indexes: Iterable[int]) -> Iterator[range]:
    """The steps that hold these sorted indexes, each once."""
    step = range(0)
    for index in indexes:
        if index >= step.stop:
            yield (step := step_around(messages, index))


def pairs_in(messages: Sequence[Message], span: range) -> list[Pair]:
    """Every call within whole steps, with its result if it has one."""
    pairs: list[Pair] = []
    waiting: list[tuple[Block, Pair]] = []
    for index in span:
        if _starts_step(messages, index):
            waiting = []
        for position, block in enumerate(messages[index].blocks):
            if block.kind is Kind.CALL:
                pairs.append(Pair((index, position)))
                waiting.append((block, pairs[-1]))
            elif block.kind is Kind.RESULT and (found := _answered(waiting, block)) is not None:
                waiting.pop(found)[1].result = (index, position)
    return pairs


def provider_pairs(messages: Sequence[Message]) -> Iterator[tuple[Place, Place]]:
    """Each call that the provider ran itself, with its result."""
    waiting: dict[str, Place] = {}
    for index in [i for i, message in enumerate(messages) if Kind.OTHER in message.kinds]:
        blocks = messages[index].blocks if messages[index].role is Role.ASSISTANT else ()
        for position, block in enumerate(blocks):
            if block.kind is Kind.OTHER and block.call_id in waiting:
                yield waiting.pop(block.call_id), (index, position)
            elif block.kind is Kind.OTHER and block.call_id:
                waiting[block.call_id] = (index, position)


def has_late_results(messages: Sequence[Message]) -> bool:
    """Whether whole steps hold more results than calls."""
    return sum([message.opens for message in messages]) < 0


def late_results(messages: Sequence[Message]) -> Iterator[tuple[Place, Place]]:
    """Each result after the first of its call, behind that call."""
    calls: dict[str, Place] = {}
    answered: set[Place] = set()
    for index, message in enumerate(messages if has_late_results(messages) else []):
        for position, block in enumerate(message.blocks):
            if block.kind is Kind.CALL and block.call_id:
                calls[block.call_id] = (index, position)
            elif block.kind is Kind.RESULT and (call := calls.get(block.call_id)):
                if call in answered:
                    yield call, (index, position)
                answered.add(call)


def _starts_step(messages: Sequence[Message], index: int) -> bool:
    return messages[index].role is Role.ASSISTANT and (
        index == 0 or messages[index - 1].role is not Role.ASSISTANT
    )


def _answered(waiting: list[tuple[Block, Pair]], result: Block) -> int | None:
    for position, (call, _) in enumerate(waiting):
        if call.call_id and result.call_id:
            if call.call_id == result.call_id:
                return position
        elif result.name in ("", call.name):
            return position
    return None


def begins_reply(node: Node) -> bool:
    """Each reply of the model's answers one request."""
    before = node.parent.message.role if node.parent else None
    return node.message.role is Role.ASSISTANT and before is not Role.ASSISTANT
