"""The next request as far as it can be known: the latest one, its reply, and today's edits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ctxedit.core import placement
from ctxedit.core.alignment import History
from ctxedit.core.conversation import Node, Placed, Rewritten, is_on
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects import DIALECTS
from ctxedit.dialects.request import Reader, Request
from ctxedit.service import branches, routing
from ctxedit.service.chat import Chat
from ctxedit.service.projecting import projected
from ctxedit.store import requests
from ctxedit.store.database import Database
from ctxedit.store.requests import Latest, Sent

PLACEHOLDER = "[your next message]"


@dataclass
class Upcoming:
    chat: Chat
    # A turn is in progress.
    busy: bool
    latest: Latest
    reader: Reader
    received: Request
    # One for each of the request's messages that has a reference.
    nodes: Sequence[Node | None]
    # What the conversation has gained since.
    reply: Sequence[Node]
    # See `Placed`.
    rewritten: Mapping[int, Rewritten]

    @classmethod
    async def load(cls, database: Database, chat: Chat, *, busy: bool) -> "Upcoming | None":
        """None where no request is kept, or the one that is kept lies on another branch."""
        latest = await requests.latest(database, chat.conversation.id)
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
        return cls(chat, busy, latest, reader, received, nodes, reply, placed.rewritten)

    def is_of(self, sent: Sent) -> bool:
        """The body is written a moment after the request's row, so it can be the one before."""
        return bool(sent.shown) and sent.shown[-1][1] + len(self.reply) == len(self.chat.path)

    @cached_property
    def sent(self) -> Request:
        return self._read(self.latest.sent) if self.latest.sent else self.received

    @cached_property
    def next(self) -> Request:
        """Between turns, it ends with a placeholder for what the user will say."""
        return self.asking(PLACEHOLDER)

    @property
    def awaits_prompt(self) -> bool:
        return not self.busy and self.chat.path[-1].message.role is Role.ASSISTANT

    def asking(self, prompt: str, branch: str | None = None) -> Request:
        """The next request with these words, if it awaits any, and on the branch with this key."""
        chat, dialect = self.chat, self.received.dialect
        path, added = chat.path, list(self.reply)
        if self.awaits_prompt:
            raw = dialect.encode_changed(Message(Role.USER, (Block(Kind.USER, prompt),)))
            added.append(Node(0, path[-1], len(path), dialect.message(raw)))
            path = [*path, added[-1]]
        messages = [*self.received.messages, *(node.message for node in added)]
        request = self._read(self.received.rebuilt([message.raw for message in messages], {}))
        own = chat.conversation.log_on(path, chat.session)
        own = own if branch is None else branches.switched(chat, own, branch)
        log = routing.held(chat.conversation, path, own)
        nodes = [*self.nodes, *added]
        body = projected(
            request, nodes, chat.conversation, log, keep_prompt=True, rewritten=self.rewritten
        ).body
        return self._read(body) if body else request

    def _read(self, body: bytes) -> Request:
        return self.reader.read_own(self.received.dialect, body)
