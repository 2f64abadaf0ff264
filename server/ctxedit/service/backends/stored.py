"""Edits that go into ctxedit's store, where the gateway and native adapters read them."""

from collections.abc import Awaitable, Callable

from ctxedit.core.edits import Edit
from ctxedit.service import calibration
from ctxedit.service.backends.base import Backend
from ctxedit.service.measuring import Measurement
from ctxedit.service.planning import Plan
from ctxedit.service.policy import Policy
from ctxedit.service.repository import Repository
from ctxedit.service.results import Effect
from ctxedit.service.upcoming import UpcomingRequest
from ctxedit.service.view import ConversationView
from ctxedit.store import conversations, requests
from ctxedit.store.database import Writer

# Runs in the commit's transaction, with the receipt. It stops the commit by raising.
Precondition = Callable[[Writer, str], Awaitable[None]]


class Stored(Backend):
    """For a chat on the gateway or with a native adapter. A commit appends to its log."""

    def __init__(
        self,
        repository: Repository,
        view: ConversationView,
        effect: Effect,
        call_id: str = "",
        precondition: Precondition | None = None,
    ) -> None:
        super().__init__(view, effect, call_id)
        self.database = repository.database
        self._repository = repository
        self._cached = repository.cache_entry(view.conversation)
        self._precondition = precondition

    async def saving(self, plan: Plan, policy: Policy) -> int:
        # Measuring projects the whole chat twice, which is too slow for a model that waits.
        if policy.in_chat:
            return plan.estimated_saving(await calibration.of_chat(self.database, self.view))
        latest = await requests.latest(self.database, self.view.conversation.id)
        return Measurement(self.view, UpcomingRequest.of(self.view, latest)).saving_of(plan)

    async def commit(self, receipt: str, edit: Edit | None) -> None:
        if not (edit or self._precondition):
            return
        async with self._repository.saving(self._cached, move_head=False) as writer:
            if self._precondition:
                await self._precondition(writer, receipt)
            if edit:
                await conversations.append(writer, self.view.conversation, edit)
