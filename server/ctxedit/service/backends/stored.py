"""Edits that go into ctxedit's store, where the gateway and native adapters read them."""

from collections.abc import Awaitable, Callable

from ctxedit.core.edits import Edit
from ctxedit.service.backends.base import Backend
from ctxedit.service.library import Library
from ctxedit.service.results import Effect
from ctxedit.service.view import Chat
from ctxedit.store import conversations
from ctxedit.store.database import Writer

# Runs in the commit's transaction, with the receipt. It stops the commit by raising.
Precondition = Callable[[Writer, str], Awaitable[None]]


class Stored(Backend):
    def __init__(
        self,
        library: Library,
        chat: Chat,
        effect: Effect,
        call_id: str = "",
        precondition: Precondition | None = None,
    ) -> None:
        super().__init__(chat, effect, call_id)
        self.database = library.database
        self._library = library
        self._tracked = library.tracking(chat.conversation)
        self._precondition = precondition

    async def commit(self, receipt: str, edit: Edit | None) -> None:
        if not (edit or self._precondition):
            return
        async with self._library.saving(self._tracked, move_head=False) as writer:
            if self._precondition:
                await self._precondition(writer, receipt)
            if edit:
                await conversations.append(writer, self.chat.conversation, edit)
