"""What the model receives: a pure function of the host's messages and the edits in force.

1. Edits decide which blocks survive. Standing instructions and the latest prompt always do.
2. A call and its result stay or go together. A clear keeps a pair that it would cut in two, unless
   the result ends a turn that was stopped.
3. Removed text is taken out of whatever those steps did not account for (`second_pass`).
4. ctxedit's own earlier calls and search results lose what they quoted (`scrub`).
5. A prompt that names a removed file says to read it again (`mentions`).
6. Old calls that nothing above has changed are shortened, if trimming is on (`trims`).
7. The gaps are closed so that roles still alternate (`gap_repair`).

A message that none of this touches is passed on as the same object, and so as the same bytes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ctxedit.core import mentions, notes, rewording
from ctxedit.core.edits import BlockEdit, EditState, Replace, Target
from ctxedit.core.gap_repair import Draft, Projection, close_gaps
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.core.nodes import Node, Origin, Rewritten
from ctxedit.core.pairs import Pair, late_results, pairs_in, provider_pairs, steps_around
from ctxedit.core.scrub import scrub
from ctxedit.core.second_pass import Road, SecondPass
from ctxedit.core.trims import Trim, shorten


def project(
    messages: Sequence[Message],
    nodes: Sequence[Node | None],
    state: EditState,
    *,
    keep_prompt: bool = True,
    rewritten: Mapping[int, Rewritten] | None = None,
    second_pass: SecondPass | None = None,
    trims: Mapping[Target, Trim] | None = None,
) -> Projection:
    """`nodes` runs parallel to `messages`, and `rewritten` goes by their indexes.

    A side request has no prompt of the user's to keep.
    """
    draft = Draft(messages)
    if state.edits or state.targeted:
        prompt = latest_prompt(messages) if keep_prompt else None
        drafter = _Drafter(draft, nodes, rewritten or {}, state, prompt)
        drafter.run()
        mentions.note_missing_files(draft)
        if second_pass and second_pass.is_active:
            drafter.check(second_pass)
        scrub(draft, nodes, state)
    if trims:
        shorten(draft, nodes, rewritten or {}, trims)
    return close_gaps(draft)


@dataclass
class _Drafter:
    """Works out which blocks of a request survive, and writes that into the draft."""

    draft: Draft
    nodes: Sequence[Node | None]
    rewritten: Mapping[int, Rewritten]
    state: EditState
    # The index of the prompt that stays whatever the edits say.
    prompt: int | None

    def __post_init__(self) -> None:
        self.messages = self.draft.messages
        self.summarised: set[int] = set()

    def check(self, second_pass: SecondPass) -> None:
        """Step 3 above."""
        draft, count = self.draft, 0
        for index, (message, node) in enumerate(zip(self.messages, self.nodes, strict=True)):
            rewritten = self.rewritten.get(index)
            is_sent = index >= draft.cut or index in draft.changed or message.role is Role.SYSTEM
            if is_sent and (rewritten or second_pass.is_due(count, message, node)):
                blocks, is_newest = draft.blocks(index), index == self.prompt
                cleaned = second_pass.cleaned(
                    blocks, message, node, rewritten, is_first=not count, is_newest=is_newest
                )
                if cleaned != blocks:
                    draft.changed[index] = cleaned
                    draft.taken_out.add(Road.SYSTEM if message.role is Role.SYSTEM else Road.HOST)
            count += message.numbered

    def run(self) -> None:
        """Steps 1 and 2 above."""
        draft, singles_out = self.draft, self.state.singles_out
        draft.cut = self._cut()
        named = [i for i, node in enumerate(self.nodes) if node and singles_out(node)]
        if self.prompt is not None and self._was_reworded(self.nodes[self.prompt]):
            named = sorted({*named, self.prompt})
        if self.rewritten:
            named = sorted({*named, *filter(self._holds_edited, self.rewritten)})
        for index in named:
            self._apply_edits(index)
        for index in named:
            self._take_companions(index)
        for step in steps_around(self.messages, sorted({*named, draft.cut} - {len(self.messages)})):
            for pair in pairs_in(self.messages, step):
                self._keep_together(pair)
        self._keep_together_across_steps()

    def _cut(self) -> int:
        """The index of the first message that the clears leave."""
        depth, cut = self.state.cut, 0
        if depth:
            for index, node in enumerate(self.nodes):
                if node is None:
                    continue
                if node.depth >= depth:
                    cut = index if node.depth == depth else cut
                    break
                cut = index + 1
        if self.prompt is not None and self.prompt < cut:
            later = (message for message in self.messages[cut:] if message.role is Role.USER)
            if any(Kind.OTHER in message.kinds for message in later):
                # The user ran a command after the clear, so that prompt is not being answered.
                self.prompt = None
        return cut if self.prompt is None else min(cut, self.prompt)

    def _was_reworded(self, node: Node | None) -> bool:
        return node is not None and any(node.id == each.node for each in self.state.rewordings)

    def _holds_edited(self, index: int) -> bool:
        return any(
            self.state.singles_out(node)
            or (index >= self.draft.cut and node.depth < self.state.cut)
            for node in self.rewritten[index].nodes
        )

    def _apply_edits(self, index: int) -> None:
        message = self.messages[index]
        blocks: list[Block | None] = []
        for position, address in enumerate(message.addresses()):
            block = message.blocks[position]
            block_edit, origin = self._edit_of(index, position, address)
            if block_edit and block_edit.removed:
                blocks.append(None)
                self._summarise(index, block_edit)
            elif block_edit and isinstance(block_edit.change, Replace):
                text = block_edit.change.text
                if origin:
                    text = rewording.carried_over(block.text, origin.block.text, text)
                blocks.append(block.with_text(text))
            else:
                blocks.append(block)
        self.draft.changed[index] = blocks

    def _edit_of(
        self, index: int, position: int, address: str
    ) -> tuple[BlockEdit | None, Origin | None]:
        """An edit follows its block into whichever message now holds it."""
        message, node = self.messages[index], self.nodes[index]
        rewritten = self.rewritten.get(index)
        assert node is not None
        block = message.blocks[position]
        origin = rewritten.origins.get(position) if rewritten else None
        if origin:
            node, address, block = origin.node, origin.address, origin.block
        whole = self.state.of_message(node)
        if rewritten and not origin and position in (each.position for each in message.identities):
            # A block that the host merged or added goes only if all that it may hold has gone.
            block_edits = map(self.state.of_message, rewritten.nodes)
            block_edit = whole if all(each and each.removed for each in block_edits) else None
        else:
            block_edit = self.state.of_block(node, address, block)
        if index == self.prompt and block_edit is whole:
            # The prompt that is being answered stays, as it read before it was removed.
            block_edit = self.state.rewordings.get(Target(node.id, address))
        return block_edit, origin

    def _summarise(self, index: int, block_edit: BlockEdit) -> None:
        summary, change = block_edit.summary, id(block_edit.change)
        if summary and change not in self.summarised:
            self.summarised.add(change)
            text = summary if block_edit.is_routers else notes.summary(summary)
            self.draft.notes.setdefault(index, []).append(text)

    def _take_companions(self, index: int) -> None:
        """A message without a reference goes with the removed message that it belongs to."""
        if not self.draft.is_emptied(index):
            return
        start = index
        while start > 0 and self.nodes[start - 1] is None:
            start -= 1
        inside = start > 0 and self.draft.is_emptied(start - 1)
        for other in range(start, index):
            message = self.messages[other]
            if inside or (message.role is Role.ASSISTANT and not message.numbered):
                self.draft.changed[other] = Draft.standing_only(message)

    def _keep_together(self, pair: Pair) -> None:
        if pair.result is None:
            return
        draft = self.draft
        has_call, has_result = draft.at(pair.call) is not None, draft.at(pair.result) is not None
        is_cut = has_result and not has_call and pair.call[0] < draft.cut <= pair.result[0]
        if is_cut and not self._was_interrupted(*pair.result):
            draft.put(pair.call, self.messages[pair.call[0]].blocks[pair.call[1]])
        elif has_call != has_result:
            draft.put(pair.call, None)
            draft.put(pair.result, None)
        if draft.at(pair.result) is None:
            self._take_media_of_results(pair.result[0])

    def _was_interrupted(self, index: int, position: int) -> bool:
        """Whether a result belongs to a cleared turn, although it lies below the cut."""
        message = self.messages[index]
        if self.nodes[index] is None:
            return message.is_prompt
        block_edit, _ = self._edit_of(index, position, message.addresses()[position])
        return bool(block_edit and block_edit.removed)

    def _keep_together_across_steps(self) -> None:
        draft = self.draft
        for call, result in late_results(self.messages):
            if draft.at(result) and not draft.at(call):
                draft.put(result, None)
        for call, result in provider_pairs(self.messages):
            # Only the calls that it waited for may stand between the two, so all of those must.
            between = range(call[0] + 1, result[0])
            is_whole = draft.at(call) and draft.at(result)
            if not is_whole or any(map(draft.is_emptied, between)):
                for place in filter(draft.at, (call, result)):
                    draft.put(place, None)

    def _take_media_of_results(self, index: int) -> None:
        """Some hosts put a tool's image beside its result."""
        kept = self.draft.kept([index])
        if self.messages[index].is_prompt or any(block.kind is Kind.RESULT for _, block in kept):
            return
        for place, block in kept:
            if block.kind is Kind.MEDIA:
                self.draft.put(place, None)


def latest_prompt(messages: Sequence[Message]) -> int | None:
    return next((i for i in range(len(messages) - 1, -1, -1) if messages[i].is_prompt), None)
