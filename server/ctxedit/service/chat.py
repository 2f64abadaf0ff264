"""A conversation as one request shows it, block by block."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ctxedit import guard
from ctxedit.core import markers, routes, tokens, wrapping
from ctxedit.core.conversation import Conversation, Node
from ctxedit.core.edits import Branches, Cut, Edit, Exclude, Fate, Outcome, Replace, Target
from ctxedit.core.messages import PASSING, Block, Kind, Message, Role
from ctxedit.core.pairs import pairs_in, step_around
from ctxedit.core.projection import project
from ctxedit.core.references import REFERENCE
from ctxedit.core.seams import Projection
from ctxedit.core.wrapping import Wrapped
from ctxedit.hosts import catalog, quirks
from ctxedit.service.results import Reason, Refusal

# For the model and for a person.
_HOW_TO_FIND = "Find the reference with search_context, or with `ctxedit search`."


@dataclass(frozen=True)
class Spot:
    """One block of a chat."""

    node: Node
    index: int
    block: Block = field(compare=False)
    address: str = field(compare=False)
    fate: Fate | None = field(compare=False)

    @property
    def ref(self) -> str:
        only = len(self.node.message.blocks) == 1
        return self.node.ref if only else f"{self.node.ref}.{self.index + 1}"

    @property
    def target(self) -> Target:
        return Target(self.node.id, self.address)

    @property
    def removed(self) -> bool:
        return self.fate is not None and self.fate.removed

    @property
    def cleared(self) -> bool:
        return self.fate is not None and isinstance(self.fate.change, Cut)

    @property
    def edited(self) -> bool:
        return self.fate is not None and isinstance(self.fate.change, Replace)

    @property
    def text(self) -> str:
        """As the model receives it, or would if it were not removed."""
        return self.fate.text_of(self.block) if self.fate else self.block.text

    @property
    def summary(self) -> str:
        """The text that stands in for the range that it is in, if any."""
        change = self.fate.change if self.fate else None
        return change.summary if isinstance(change, Exclude) else ""

    @property
    def tokens(self) -> int:
        if self.removed:
            return 0
        return tokens.estimate(self.text) if self.edited else tokens.of_block(self.block)

    @property
    def is_users(self) -> bool:
        """Whether the user wrote or brought it, or it tells what they did."""
        others = (Kind.RESULT, Kind.STANDING, Kind.REMINDER)
        return self.node.message.role is Role.USER and self.block.kind not in others


@dataclass(frozen=True)
class Selection:
    """What a reference names: a whole message, or one block of it."""

    node: Node
    index: int | None = None


@dataclass
class Chat:
    conversation: Conversation
    path: list[Node]
    # The depths of the messages that the host still sends.
    shown: set[int]
    session: str = ""
    # The request in progress, if this view was made for one, and the model's reply so far.
    exchange: str = ""
    reply: Sequence[Message] = ()
    # The host has put a summary in place of some messages.
    compacted: bool = False
    # See `Dialect.remote_history`.
    remote_history: str = ""
    # What the host wrapped around the user's earlier messages.
    wrappings: Sequence[Wrapped] = ()

    @cached_property
    def log(self) -> list[Edit]:
        edits = self.conversation.edits.values()
        siblings = {
            edit.receipt for edit in edits if self.exchange and edit.exchange == self.exchange
        }
        return self.conversation.log_on(self.path, self.session, siblings)

    @cached_property
    def outcome(self) -> Outcome:
        return self.conversation.outcome(self.log)

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.log)

    @cached_property
    def left_out(self) -> set[int]:
        """The depths that the router holds back. They are not removed, and a search finds them."""
        route = routes.held_on(self.path, self.conversation.routes)
        return {node.depth for node in routes.left_out(route, self.path, self.outcome)}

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

    def spots(self, node: Node) -> list[Spot]:
        named = zip(node.message.blocks, node.message.addresses(), strict=True)
        return [
            Spot(node, index, block, address, self.outcome.of_block(node, address, block))
            for index, (block, address) in enumerate(named)
        ]

    def is_pinned(self, spot: Spot) -> bool:
        return bool(self.outcome.pinned) and spot.target in self.outcome.pinned

    def sent(self, stop: int | None = None, skip: Container[Node] = ()) -> Iterator[Spot]:
        """The blocks above a depth that the model receives."""
        outcome = self.outcome
        for node in self.path[:stop]:
            if node in skip:
                continue
            if node.depth in self.shown and (
                node.depth >= outcome.cut or outcome.singles_out(node)
            ):
                yield from (spot for spot in self.spots(node) if not spot.removed)

    def projection(self) -> Projection:
        """What the model receives between turns, from the stored messages alone."""
        nodes = [node for node in self.path if node.depth in self.shown]
        return project([node.message for node in nodes], nodes, self.outcome, keep_prompt=False)

    def pairs_around(self, depths: Sequence[int]) -> Iterator[tuple[Spot, Spot | None]]:
        """Each call, with its result, in the steps that hold these sorted depths."""
        stop = 0
        for depth in depths:
            if depth < stop:
                continue
            step = step_around(self._messages, depth)
            stop = step.stop
            for pair in pairs_in(self._messages, step):
                result = self._spot(*pair.result) if pair.result else None
                yield self._spot(*pair.call), result

    @cached_property
    def ours(self) -> set[tuple[int, int]]:
        """Where ctxedit's own calls and their results are: a depth and an index for each."""
        depths = [node.depth for node in self.path if node.message.has_ours]
        return {
            (spot.node.depth, spot.index)
            for call, result in self.pairs_around(depths)
            if call.block.may_be_ours
            and (
                markers.is_surely_ours(call.block.name)
                or not result
                or result.node.message.receipts
            )
            for spot in (call, result)
            if spot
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
            (spot.node, text)
            for spot in self.sent()
            if wanted
            and wanted in (text := _plain(spot.text))
            and (spot.node.depth, spot.index) not in self.ours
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

    def _spot(self, depth: int, index: int) -> Spot:
        return self.spots(self.nodes[depth])[index]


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
