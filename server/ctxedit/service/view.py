"""The one answer to "what does the model receive?"."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from ctxedit import guard
from ctxedit.core import edits, in_force, markers, references, routes, wrapping
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import (
    EVERY,
    Actor,
    Branches,
    Edit,
    EditState,
    Routing,
    Switch,
    Target,
    Trimming,
)
from ctxedit.core.gap_repair import Projection
from ctxedit.core.messages import PASSING, Kind, Message, Role
from ctxedit.core.nodes import Node
from ctxedit.core.pairs import pairs_in, steps_around
from ctxedit.core.projection import project
from ctxedit.core.references import REFERENCE, Spans
from ctxedit.core.routes import Route
from ctxedit.core.tokens import Scale
from ctxedit.core.trims import Batch, Trim
from ctxedit.core.wrapping import Wrapped
from ctxedit.hosts import catalog, quirks
from ctxedit.service.blocks import BlockRef, blocks_in, size_of
from ctxedit.service.results import Reason, Refusal

# For the model and for a person.
_HOW_TO_FIND = "Find the reference with search_context, or with `ctxedit search`."


@dataclass(frozen=True)
class Selection:
    """What a reference names: a whole message, or one block of it."""

    node: Node
    index: int | None = None


@dataclass(frozen=True)
class ConversationView:
    """One path through a conversation at one moment, with all that changes what is sent.

    That is the active branch's edits, the queued ones that are due, and the route. The
    gateway's request and every figure, search, export and preview are derived from a view. It
    never changes, although its conversation grows: the `with_` methods give another.
    """

    conversation: Conversation
    path: Sequence[Node]
    # The log's entries that hold on the path: on any branch, undone or not, due or not.
    entries: Sequence[Edit]
    route: Route | None
    # The depths of the messages that the host still sends.
    shown_spans: Spans
    # A turn is in progress.
    busy: bool
    session: str = ""
    # The id of the request through the gateway that this view was made for, if any.
    exchange: str | None = None
    # The model's reply so far, which is not in the tree yet.
    reply: Sequence[Message] = ()
    # The host has put a summary in place of some messages.
    compacted: bool = False
    # See `Dialect.remote_history`.
    remote_history: str = ""
    # What the host wrapped around the user's earlier messages.
    wrappings: Sequence[Wrapped] = ()
    # For a branch with no switch of its own. True leaves the gateway's latest choice as it is.
    routes_by_default: bool = True
    trims_by_default: bool = True
    # For sizes that are shown. No choice depends on it, so the gateway leaves it as it is.
    scale: Scale = field(default_factory=Scale)

    @classmethod
    def of(
        cls,
        conversation: Conversation,
        path: Sequence[Node],
        session: str = "",
        receipts: Collection[str] = (),
        *,
        shown: Spans | None = None,
        busy: bool = False,
    ) -> Self:
        """`receipts`: of edits that are known to hold, though the path has no sign of them yet."""
        return cls(
            conversation,
            path,
            in_force.entries_on(conversation, path, session, receipts),
            routes.held_on(path, conversation.routes),
            ((0, len(path)),) if shown is None else shown,
            busy or not (path and in_force.is_turn_over(path)),
            session,
        )

    def with_entry(self, edit: Edit) -> Self:
        return replace(self, entries=[*self.entries, edit])

    def with_route(self, route: Route | None) -> Self:
        return self if route is self.route else replace(self, route=route)

    def with_branch(self, key: str) -> Self:
        """As it would be after a switch."""
        if key == self.branches.active:
            return self
        switch = Edit(
            id="",
            changes=(Switch(key),),
            actor=Actor.USER,
            anchor=self.path[0].id,
            origin=self.path[-1].id,
            label="",
            made_at=0,
            branch=EVERY,
        )
        return self.with_entry(switch)

    def with_prompt(self, message: Message) -> Self:
        """As it would be once the user has sent this."""
        conversation, last = self.conversation, self.path[-1]
        node = conversation.child(last, message)
        path = [*self.path, node or Node.below(last, message, len(conversation.edits))]
        return replace(
            self,
            path=path,
            route=conversation.routes.get(path[-1].id, self.route),
            shown_spans=references.spans([*self.shown, len(self.path)]),
            busy=True,
        )

    # What the edits, the router and trimming do

    @cached_property
    def log(self) -> list[Edit]:
        """The entries that are due, as they apply to this path."""
        return in_force.applicable(self.conversation, self.entries, self.path, busy=self.busy)

    @cached_property
    def state(self) -> EditState:
        return self.conversation.state(self.log)

    @cached_property
    def branches(self) -> Branches:
        found = Branches(self.log)
        # A rewind past a deletion brings a branch back, although a newer one may have its name.
        for key in reversed(found.names):
            while found.named(found.names[key]) != key:
                found.names[key] += "-old"
        return found

    @cached_property
    def shown(self) -> set[int]:
        return references.depths_in(self.shown_spans)

    @cached_property
    def is_routed(self) -> bool:
        return edits.is_on(Routing, self.log, self.routes_by_default)

    @cached_property
    def is_trimmed(self) -> bool:
        return edits.is_on(Trimming, self.log, self.trims_by_default)

    @cached_property
    def left_out(self) -> set[int]:
        """The depths that the router holds back. They are not removed, and a search finds them."""
        if not (self.route and self.is_routed):
            return set()
        return {node.depth for node in routes.left_out(self.route, self.path, self.state)}

    @cached_property
    def batches(self) -> dict[int, Batch]:
        """Trimming's batches, by the depth of the message that each one's request ended with."""
        found = routes.batches_on(self.path, self.conversation.routes, self.route)
        return found if found and self.is_trimmed else {}

    @cached_property
    def trims(self) -> dict[Target, Trim]:
        """By the calls and results that are shortened. A search still finds their whole text."""
        if not self.batches:
            return {}
        return routes.trims_in_force(self.batches.values(), self.conversation.nodes, self.state)

    @property
    def trimmed_tokens(self) -> int:
        return self.route.trimmed if self.route else 0

    @cached_property
    def routed_log(self) -> Sequence[Edit]:
        """What a request is projected with: the log, and the router's choice on top."""
        return routes.on_top_of(self.log, [self.path[depth] for depth in sorted(self.left_out)])

    # The user's words

    @cached_property
    def prompt(self) -> Node | None:
        """The user's latest message."""
        return self.prompt_before(len(self.path))

    @cached_property
    def words(self) -> str:
        """The user's latest message, without what the host is known to have wrapped around it."""
        return self.words_of(self.prompt) if self.prompt else ""

    @cached_property
    def likely_words(self) -> str:
        """The same without all that looks like a host's wrapping. It may be the user's paste."""
        return self.words_of(self.prompt, certain=False) if self.prompt else ""

    @property
    def says_yes(self) -> bool:
        text = self._text_of(self.prompt) if self.prompt else ""
        reply = wrapping.reply_in(text, [*self.wrappings, *quirks.WRAPPINGS])
        return guard.is_yes(self.words) or guard.is_yes(reply)

    def prompts(self) -> Iterator[Node]:
        """The messages that open a turn, newest first."""
        prompt = self.prompt
        while prompt:
            yield prompt
            prompt = self.prompt_before(prompt.depth)

    def prompt_before(self, depth: int) -> Node | None:
        earlier = (self.path[index] for index in range(depth - 1, -1, -1))
        asking = (n for n in earlier if n.message.is_prompt or self._is_typed(n))
        return next((node for node in asking if not _is_text_result(node)), None)

    def _is_typed(self, node: Node) -> bool:
        """OpenCode's question for a summary comes first in a request. Later, the user typed it."""
        asks = Kind.SUMMARY in node.message.kinds and any(
            map(catalog.asks_for_summary, node.message.blocks)
        )
        return asks and node.depth - 1 in self.shown

    def words_of(self, prompt: Node, *, certain: bool = True) -> str:
        text = self._text_of(prompt)
        wrapped = wrapping.unwrap(text, [*self.wrappings, *quirks.WRAPPINGS])
        return wrapped.words if wrapped.is_certain or not certain else text

    def _text_of(self, prompt: Node) -> str:
        fresh = prompt.message.blocks[self.left_over(prompt) :]
        return "\n".join(block.text for block in fresh if block.kind is Kind.USER)

    def left_over(self, prompt: Node) -> int:
        """How many of a prompt's blocks are an earlier, unanswered one that the host merged in."""
        own = _lasting(prompt.message)
        longest = 0
        for sibling in self.conversation.children(prompt.parent):
            other = [essence for _, essence in _lasting(sibling.message)]
            if 0 < len(other) < len(own) and other == [essence for _, essence in own[: len(other)]]:
                longest = max(longest, own[len(other) - 1][0] + 1)
        return longest

    # Blocks

    def blocks(self, node: Node) -> list[BlockRef]:
        return blocks_in(node, self.state, self.trims)

    def is_pinned(self, block: BlockRef) -> bool:
        return bool(self.state.pinned) and block.target in self.state.pinned

    def received(self) -> list[BlockRef]:
        """The blocks that the model receives."""
        left_out = self.left_out
        return [b for b in self._kept if b.node.depth not in left_out or b.kind is Kind.STANDING]

    def kept(self, stop: int | None = None) -> Iterable[BlockRef]:
        """The blocks above a depth that no edit has removed. The router may yet leave some out."""
        return self._kept if stop is None else self.kept_in(self.path[:stop])

    def kept_in(self, nodes: Iterable[Node]) -> Iterator[BlockRef]:
        state = self.state
        for node in nodes:
            if node.depth in self.shown and (node.depth >= state.cut or state.singles_out(node)):
                yield from (block for block in self.blocks(node) if not block.removed)

    @cached_property
    def _kept(self) -> tuple[BlockRef, ...]:
        return tuple(self.kept_in(self.path))

    @cached_property
    def size(self) -> int:
        """An estimate for the blocks that the model receives."""
        return size_of(self.received())

    def projection(self) -> Projection:
        """What the model receives between turns, from the stored messages alone."""
        nodes = [node for node in self.path if node.depth in self.shown]
        state = self.conversation.state(self.routed_log)
        return project(
            [node.message for node in nodes], nodes, state, keep_prompt=False, trims=self.trims
        )

    def pairs_around(self, depths: Iterable[int]) -> Iterator[tuple[BlockRef, BlockRef | None]]:
        """Each call, with its result, in the steps that hold these depths."""
        for step in steps_around(self._messages, sorted(depths)):
            for pair in pairs_in(self._messages, step):
                result = self._block(*pair.result) if pair.result else None
                yield self._block(*pair.call), result

    @cached_property
    def ours(self) -> set[tuple[int, int]]:
        """The positions of ctxedit's own calls and their results."""
        depths = [node.depth for node in self.path if node.message.has_ours]
        return {
            block.position
            for call, result in self.pairs_around(depths)
            if call.original.may_be_ours
            and (
                markers.is_surely_ours(call.original.name)
                or not result
                or result.node.message.receipts
            )
            for block in (call, result)
            if block
        }

    @cached_property
    def nodes(self) -> list[Node]:
        """The path, and after it the reply in progress, which is not in the tree yet."""
        nodes = list(self.path)
        for message in self.reply:
            if message.numbered:
                nodes.append(Node(0, nodes[-1], len(nodes), message))
        return nodes

    def select(self, text: str) -> Selection:
        """What a reference or a quote names."""
        reference = REFERENCE.fullmatch(text)
        if reference is None:
            return Selection(self._quoted(text))
        number, block = int(reference[1]), reference[2]
        if not 1 <= number <= len(self.nodes):
            raise Refusal(
                Reason.UNKNOWN_REFERENCE,
                f"There is no m{number}: this conversation has m1 to m{len(self.path)}."
                f" {_HOW_TO_FIND}",
            )
        node = self.nodes[number - 1]
        count = len(node.message.blocks)
        if block is not None and not 1 <= int(block) <= count:
            raise Refusal(
                Reason.UNKNOWN_REFERENCE,
                f"There is no m{number}.{block}: m{number} has {count} block(s). {_HOW_TO_FIND}",
            )
        return Selection(node, None if block is None else int(block) - 1)

    def _quoted(self, quote: str) -> Node:
        """Only text that the model receives can match, so a quote is no way to probe the rest."""
        wanted = _plain(quote.strip().strip("\"'“”‘’「」…."))
        texts = [
            (block.node, text)
            for block in self.kept()
            if wanted and wanted in (text := _plain(block.text)) and block.position not in self.ours
        ]
        # The user's request usually holds the quote too.
        earlier = [(node, text) for node, text in texts if node is not self.prompt] or texts
        whole = [node for node, text in earlier if text.rstrip(".") == wanted]
        found = list(dict.fromkeys(whole or [node for node, _ in earlier]))
        if len(found) == 1:
            return found[0]
        if not found:
            raise Refusal(
                Reason.UNKNOWN_REFERENCE,
                f"No message holds that quote, word for word. {_HOW_TO_FIND}",
            )
        refs = ", ".join(node.ref for node in found[:10])
        raise Refusal(
            Reason.AMBIGUOUS_REFERENCE,
            f"That quote is in {len(found)} messages ({refs}). Give one of those references,"
            " or a longer quote.",
        )

    @cached_property
    def _messages(self) -> list[Message]:
        return [node.message for node in self.nodes]

    def _block(self, depth: int, index: int) -> BlockRef:
        return self.blocks(self.nodes[depth])[index]


def _is_text_result(node: Node) -> bool:
    """Whether a user message is ctxedit's answer to a call that the model wrote as plain text."""
    answer = node.parent.message if node.parent and node.message.receipts else None
    return bool(
        answer
        and answer.role is Role.ASSISTANT
        and markers.may_call_in(answer.text_of(Kind.ANSWER))
    )


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _lasting(message: Message) -> list[tuple[int, str]]:
    return [
        (index, block.identity or block.call_id or block.text.strip())
        for index, block in enumerate(message.blocks)
        if block.kind not in PASSING and block.kind is not Kind.STANDING
    ]
