"""What the gateway's trimming would have saved. The policy is `router.replay`; this feeds it."""

from collections.abc import Iterable
from typing import NamedTuple

from ctxedit.analysis.context import Context
from ctxedit.analysis.report import Part
from ctxedit.core import tokens
from ctxedit.core.messages import Block, Kind
from ctxedit.hosts.tool_results import is_more_than_output
from ctxedit.router.cache import Cache
from ctxedit.router.replay import Replay
from ctxedit.router.runs import Run

# The share of the saving that is set aside for what the model would have read again, which no
# transcript can show. docs/analyze.md has the measurement that it rests on.
READ_AGAIN = 0.15
# The replay holds this many times the recorded context only if the host has dropped history.
_OUT_OF_STEP = 2


class Effect(NamedTuple):
    """On one request, in the provider's tokens."""

    saved: int = 0
    # What the cache lacks because a batch was made here.
    rebilled: int = 0


class TrimReplay:
    """Follows a chat's context. When the history is rewritten it starts again, with no saving."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._replay = Replay()
        self._unanswered: dict[str, Block] = {}

    def add_reply(self, blocks: Iterable[Block]) -> None:
        for call in self._unanswered.values():
            self._add_text(call)
        self._unanswered.clear()
        self._replay.begin_step()
        self.add(blocks)

    def add(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            if block.kind is Kind.CALL:
                self._unanswered[block.call_id] = block
            elif block.kind is Kind.RESULT and (call := self._unanswered.pop(block.call_id, None)):
                self._add_run(call, block)
            elif block.kind is not Kind.STANDING:
                self._add_text(block)

    def request(self, cache: Cache, context: Context) -> Effect:
        """`context` is as the request sent it."""
        system = context.sizes[Part.SYSTEM]
        whole, history = self._replay.tokens + self._replay.saved, context.carried - system
        if whole > _OUT_OF_STEP * context.carried:
            self.restart()
            return Effect()
        batch = self._replay.request(cache, fixed=round(system))
        saved = min(self._replay.saved * context.tool_scale, context.sizes[Part.TOOLS])
        # The break also takes in what the transcript does not show, such as hidden reasoning.
        rebilled = batch.rebilled * history / whole if batch else 0
        return Effect(round(saved), round(rebilled))

    def _add_run(self, call: Block, result: Block) -> None:
        if is_more_than_output(call, result):
            self._add_text(call)
            self._add_text(result)
        else:
            self._replay.add_run(Run(call.name, call.text, result.text))

    def _add_text(self, block: Block) -> None:
        self._replay.add_text(block.text, tokens.of_block(block))
