"""What a native adapter asks, and the answers. `hosts/bridge.mjs` is the other end."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Any, Literal

import msgspec

from ctxedit.config import ConfigFile
from ctxedit.core.gap_repair import Projection
from ctxedit.core.markers import Tool
from ctxedit.core.messages import Message
from ctxedit.dialects import session_formats, wire
from ctxedit.dialects.base import MALFORMED
from ctxedit.dialects.session import SessionFormat
from ctxedit.dialects.wire import Json
from ctxedit.errors import CtxeditError
from ctxedit.service import typed
from ctxedit.service.backends.base import Backend
from ctxedit.service.caller import Caller
from ctxedit.service.repository import Repository
from ctxedit.service.results import Answer, Question
from ctxedit.service.tools import native, native_outage
from ctxedit.service.tools.calling import Tools
from ctxedit.service.tools.native import Native

VERSION = 1
_NOTHING_YET = "ctxedit: nothing has been said in this chat yet."


class _Ask(native.Session, kw_only=True):
    # `edited` follows a `project` that failed, and asks whether the request must be withheld.
    op: Literal["tools", "project", "edited", "call", "clear", "undo", "context", "editor", "typed"]
    # The history begins with this many messages of the one before, which are not sent again.
    known: int = 0
    history: list[Json] = msgspec.field(default_factory=list)
    # An id stands for a message as the history has it.
    context: list[str | Json] = msgspec.field(default_factory=list)

    tool: Tool | None = None
    call_id: str = ""
    arguments: Json = msgspec.field(default_factory=dict)
    can_ask: bool = False
    answer: Answer | None = None
    # A message of the user's that may be a typed command.
    text: str = ""
    embed_in: str = ""
    browse: bool = False


# Gives the editor's address for a conversation. It is told the origin of a page that will frame it
# (if any), and whether to open a browser.
OpenEditor = Callable[[str, str, bool], Awaitable[str]]


class Bridge:
    """Answers one adapter, a line of JSON at a time. It keeps the history that it was last sent."""

    def __init__(
        self, repository: Repository, config: ConfigFile, tools: list[Json], open_editor: OpenEditor
    ) -> None:
        self._repository = repository
        self._config = config
        self._tools = tools
        self._open_editor = open_editor
        self._history: list[tuple[str, Message]] = []

    async def answer(self, line: bytes) -> Json:
        try:
            ask, context = self._read(line)
            if ask.op == "tools":
                return {"tools": self._tools}
            history = [message for _, message in self._history]
            if ask.op == "edited":
                edited = await native_outage.may_have_edits(self._repository, ask, history)
                return {"edited": edited}
            await native_outage.require_nothing_lost(self._repository, ask, history)
            recorded = await native.record(self._repository, ask, history, context)
            if ask.op == "editor" or ask.text.strip().lower() == "ctx":
                return await self._editor(ask)
            if recorded is None:
                is_prompt = ask.op == "typed" and not typed.command_named(ask.text)
                return {"text": "" if is_prompt else _NOTHING_YET, "changes": {}, "receipts": []}
            answer = await self._act(ask, recorded)
            if ask.op != "project":
                await self._repository.load(recorded.conversation.id)
        except CtxeditError as error:
            return {"error": str(error)}
        changes = dict(_changes(_format_of(ask), recorded.projection()))
        receipts = [edit.receipt for edit in recorded.view().log]
        return answer | {"changes": changes, "receipts": receipts}

    def _read(self, line: bytes) -> tuple[_Ask, list[Message]]:
        try:
            given = wire.loads(line)
            if given["version"] != VERSION:
                raise ValueError("it is of another version")
            ask = msgspec.convert(given, _Ask)
            return ask, self._take_messages(ask)
        except MALFORMED as error:
            raise CtxeditError(
                f"The adapter's request cannot be read ({error}). Run `ctxedit doctor`."
            ) from None

    def _take_messages(self, ask: _Ask) -> list[Message]:
        """Bring the history up to date, and return the context."""
        form = _format_of(ask)

        def read(item: Json) -> Message:
            return form.message(wire.dumps(item))

        if ask.known > len(self._history):
            raise ValueError("it goes on from one that was never made")
        self._history[ask.known :] = [(item["id"], read(item)) for item in ask.history]
        by_id = dict(self._history)
        return [by_id[item] if isinstance(item, str) else read(item) for item in ask.context]

    async def _act(self, ask: _Ask, recorded: Native) -> Json:
        match ask.op:
            case "call":
                return await self._call(ask, recorded.backend(ask.call_id))
            case "clear" | "undo" | "context":
                return {"text": await recorded.command(ask.op)}
            case "typed" if name := typed.command_named(ask.text):
                return {"text": await recorded.command(name)}
        return {}

    async def _editor(self, ask: _Ask) -> Json:
        """From the store, since a host shows no messages of a session that it has not loaded."""
        conversation = await self._repository.load(native.conversation_of(ask.name))
        if conversation.head is None:
            return {"text": _NOTHING_YET}
        url = await self._open_editor(conversation.id, ask.embed_in, ask.browse)
        return {"url": url, "text": f"ctxedit: the editor is at {url}"}

    async def _call(self, ask: _Ask, backend: Backend) -> Json:
        async def finder(*_: object) -> Backend:
            return backend

        if ask.tool is None:
            raise CtxeditError("The adapter named no tool. Run `ctxedit doctor`.")
        caller = Caller(ask.host, can_ask=ask.can_ask)
        tools = Tools(self._config, [finder])
        outcome = await tools.call(ask.tool, ask.arguments, caller, ask.answer)
        if isinstance(outcome, Question):
            return {"question": {"text": outcome.in_dialog, "key": outcome.key}}
        return {"text": outcome.message, "status": outcome.status}


def _format_of(ask: _Ask) -> SessionFormat:
    return session_formats()[f"{ask.host}-session"]


def _changes(form: SessionFormat, projection: Projection) -> Iterator[tuple[str, list[Any]]]:
    """For each message that is not sent as it is: its id, and the messages sent in its place."""
    originals = projection.draft.messages
    places: list[list[Message]] = [[] for _ in originals]
    free = 0
    for message, origin in zip(projection.messages, projection.origins, strict=True):
        if not (message.raw or message.source):
            # A host can seldom add a message, so one that closes a gap takes a removed one's place.
            gap = range(origin - 1, free - 1, -1)
            origin = next((i for i in gap if originals[i].role is message.role), origin - 1)
        places[max(origin, 0)].append(message)
        free = origin + 1
    for original, sent in zip(originals, places, strict=True):
        if sent != [original]:
            item = wire.loads(original.raw)
            yield item["id"], [item if m is original else form.write(m, item) for m in sent]
