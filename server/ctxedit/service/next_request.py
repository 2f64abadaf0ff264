"""The next request as far as it can be known: the latest one, its reply, and today's edits."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ctxedit.config import Config
from ctxedit.core import in_force, placement
from ctxedit.core.alignment import History
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.core.nodes import Node, Placed, is_on
from ctxedit.dialects import DIALECTS
from ctxedit.dialects.base import Request
from ctxedit.dialects.reader import Reader
from ctxedit.service.projecting import Projected, projected
from ctxedit.service.routing import Router
from ctxedit.service.view import Chat
from ctxedit.store.requests import Latest, Sent

PLACEHOLDER = "[your next message]"


@dataclass(frozen=True)
class Upcoming:
    """A view, with the host's latest request. Together they give the bytes that are sent next.

    It is made by the same steps as in the gateway: the view, its route, then the projection. A
    host may add to it, such as a reminder, or the last reply's reasoning where that is an item of
    its own.
    """

    chat: Chat
    latest: Latest
    reader: Reader
    received: Request
    placed: Placed
    # What the conversation has gained since.
    reply: Sequence[Node]

    @classmethod
    def of(cls, chat: Chat, latest: Latest | None) -> "Upcoming | None":
        """None where no request is kept, or the one that is kept lies on another path."""
        reader = Reader()
        reader.know(node.message for node in chat.path)
        received = latest and reader.read(DIALECTS[latest.dialect], latest.received)
        if not (latest and received):
            return None
        history = History(received.messages, chat.session)
        placed = Placed(history.messages, [*chat.path[: len(history.messages)]])
        own = [node.message.fingerprint for node in chat.path[: len(history.messages)]]
        if own != [message.fingerprint for message in history.messages]:
            conversation, unplaced = chat.conversation, Placed([], [])
            placed, _ = placement.line_up(conversation, history.messages, unplaced, chat.session)
        nodes = placed.nodes
        tip = max(filter(None, nodes), key=lambda node: node.depth, default=None)
        if not (tip and is_on(chat.path, tip) and len(nodes) == len(history.messages)):
            return None
        reply = [n for n in chat.path[tip.depth + 1 :] if n.message.dialect == latest.dialect]
        return cls(chat, latest, reader, received, placed, reply)

    def is_of(self, sent: Sent) -> bool:
        """The body is written a moment after the request's row, so it can be the one before."""
        return bool(sent.shown) and sent.shown[-1][1] + len(self.reply) == len(self.chat.path)

    @cached_property
    def sent(self) -> Request:
        return self._read(self.latest.sent) if self.latest.sent else self.received

    @cached_property
    def next(self) -> Request:
        """Between turns, it ends with a placeholder for what the user will say."""
        return self._as_sent(*self._next)

    @property
    def messages(self) -> list[tuple[Message, Node | None]]:
        """Those of `next`, each with its node. A note that ctxedit adds has none."""
        request, placed, projection = self._next
        pairs = zip(placed.messages, placed.nodes, strict=True)
        nodes = {message: node for message, node in pairs if node and is_on(self.chat.path, node)}
        sent = projection.messages or request.messages
        return [(without_placeholder(m), nodes.get(m.source or m)) for m in sent]

    @property
    def awaits_prompt(self) -> bool:
        return not self.chat.busy and in_force.is_turn_over(self.chat.path)

    def asking(self, prompt: str, config: Config) -> Request:
        """The next request with these words. The router chooses for them, if it is on."""
        return self._as_sent(*self._project(prompt, config))

    def on_branch(self, key: str) -> "Upcoming":
        return replace(self, chat=self.chat.with_branch(key))

    def again(self) -> Request:
        """The latest request, with today's edits."""
        path = self.chat.path[: len(self.chat.path) - len(self.reply)]
        return replace(self, chat=replace(self.chat, path=path, busy=True), reply=()).next

    @cached_property
    def _next(self) -> tuple[Request, Placed, Projected]:
        return self._project(PLACEHOLDER, None)

    def _project(self, prompt: str, config: Config | None) -> tuple[Request, Placed, Projected]:
        chat, dialect, added = self.chat, self.received.dialect, list(self.reply)
        if self.awaits_prompt:
            raw = dialect.encode_changed(Message(Role.USER, (Block(Kind.USER, prompt),)))
            chat = chat.with_prompt(dialect.message(raw))
            added.append(chat.path[-1])
        messages = [*self.received.messages, *(node.message for node in added)]
        request = self._read(self.received.rebuilt([message.raw for message in messages], {}))
        if config:
            idle = time.time() - chat.conversation.active_at
            chat = chat.with_route(Router().route(chat, request, config, idle))
        numbered = History(request.messages, "").messages
        placed = replace(self.placed, messages=numbered, nodes=[*self.placed.nodes, *added])
        return request, placed, projected(chat, request, placed)

    def _as_sent(self, request: Request, _: Placed, projection: Projected) -> Request:
        return self._read(projection.body) if projection.body else request

    def _read(self, body: bytes) -> Request:
        return self.reader.read_own(self.received.dialect, body)


def without_placeholder(message: Message) -> Message:
    if Kind.USER not in message.kinds:
        return message
    return message.with_blocks(block for block in message.blocks if block.text != PLACEHOLDER)
