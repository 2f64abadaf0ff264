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
from ctxedit.dialects.reader import RequestReader
from ctxedit.service.projecting import Projected, projected
from ctxedit.service.routing import Router
from ctxedit.service.view import ConversationView
from ctxedit.store.requests import Latest

PLACEHOLDER = "[your next message]"


@dataclass(frozen=True)
class UpcomingRequest:
    """A view, with the host's latest request. Together they give the bytes that are sent next.

    It is made by the same steps as in the gateway: the view, its route, then the projection. A
    host may add to it, such as a reminder, or the last reply's reasoning where that is an item of
    its own.
    """

    view: ConversationView
    latest: Latest
    reader: RequestReader
    received: Request
    placed: Placed
    # What the conversation has gained since.
    reply: Sequence[Node]

    @classmethod
    def of(cls, view: ConversationView, latest: Latest | None) -> "UpcomingRequest | None":
        """None where no request is kept, or the one that is kept lies on another path."""
        reader = RequestReader()
        reader.know(node.message for node in view.path)
        received = latest and reader.read(DIALECTS[latest.dialect], latest.received)
        if not (latest and received):
            return None
        history = History(received.messages, view.session)
        placed = Placed(history.messages, [*view.path[: len(history.messages)]])
        own = [node.message.fingerprint for node in view.path[: len(history.messages)]]
        if own != [message.fingerprint for message in history.messages]:
            conversation, unplaced = view.conversation, Placed([], [])
            placed, _ = placement.line_up(conversation, history.messages, unplaced, view.session)
        nodes = placed.nodes
        tip = max(filter(None, nodes), key=lambda node: node.depth, default=None)
        if not (tip and is_on(view.path, tip) and len(nodes) == len(history.messages)):
            return None
        reply = [n for n in view.path[tip.depth + 1 :] if n.message.dialect == latest.dialect]
        return cls(view, latest, reader, received, placed, reply)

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
        nodes = {message: node for message, node in pairs if node and is_on(self.view.path, node)}
        sent = projection.messages or request.messages
        return [(without_placeholder(m), nodes.get(m.source or m)) for m in sent]

    @property
    def awaits_prompt(self) -> bool:
        return not self.view.busy and in_force.is_turn_over(self.view.path)

    def asking(self, prompt: str, config: Config) -> Request:
        """The next request with these words. The router chooses for them, if it is on."""
        return self._as_sent(*self._project(prompt, config))

    def on_branch(self, key: str) -> "UpcomingRequest":
        return replace(self, view=self.view.with_branch(key))

    def again(self) -> Request:
        """The latest request, with today's edits."""
        path = self.view.path[: len(self.view.path) - len(self.reply)]
        return replace(self, view=replace(self.view, path=path, busy=True), reply=()).next

    @cached_property
    def _next(self) -> tuple[Request, Placed, Projected]:
        return self._project(PLACEHOLDER, None)

    def _project(self, prompt: str, config: Config | None) -> tuple[Request, Placed, Projected]:
        view, dialect, added = self.view, self.received.dialect, list(self.reply)
        if self.awaits_prompt:
            raw = dialect.encode_changed(Message(Role.USER, (Block(Kind.USER, prompt),)))
            view = view.with_prompt(dialect.message(raw))
            added.append(view.path[-1])
        messages = [*self.received.messages, *(node.message for node in added)]
        request = self._read(self.received.rebuilt([message.raw for message in messages], {}))
        if config:
            idle = time.time() - view.conversation.active_at
            view = view.with_route(Router(may_wait=True).route(view, request, config, idle))
        numbered = History(request.messages, "").messages
        placed = replace(self.placed, messages=numbered, nodes=[*self.placed.nodes, *added])
        return request, placed, projected(view, request, placed)

    def _as_sent(self, request: Request, _: Placed, projection: Projected) -> Request:
        return self._read(projection.body) if projection.body else request

    def _read(self, body: bytes) -> Request:
        return self.reader.read_own(self.received.dialect, body)


def without_placeholder(message: Message) -> Message:
    if Kind.USER not in message.kinds:
        return message
    return message.with_blocks(block for block in message.blocks if block.text != PLACEHOLDER)
