"""Where a tool call has landed: a chat, and the way that changes to it take effect."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from ctxedit.core.edits import Edit
from ctxedit.hosts.advice import OnGateway
from ctxedit.service import usage
from ctxedit.service.chat import Chat
from ctxedit.service.proof import Proof
from ctxedit.service.results import Effect, Result
from ctxedit.service.tools.arguments import Arguments
from ctxedit.service.usage import Usage


@dataclass(frozen=True)
class Caller:
    # The MCP client's name for itself.
    client: str = ""
    # The model's ids for the call, where the host passes them on.
    call_ids: tuple[str, ...] = ()
    # The host can put a question to the user.
    can_ask: bool = False
    # The call's `_meta`, in which some hosts name the chat.
    meta: Mapping[str, object] = field(default_factory=dict)
    # The server serves many chats at once (over HTTP), so the call may be any of theirs.
    shared: bool = False
    # Set for a call that the gateway has no record of. It chooses the advice.
    on_gateway: OnGateway = OnGateway.NO


class Seat(ABC):
    chat: Chat
    effect: Effect
    # The call's id, where it is certain to be this very call's. It then marks the edit.
    call_id: str = ""

    # The conversation is in ctxedit's store, where the editor can open it.
    is_stored: bool = False

    @abstractmethod
    async def commit(self, receipt: str, edit: Edit | None) -> Result | None:
        """Finish the call, with its edit if it made one. A result replaces the call's own."""

    async def scores(self, terms: list[str]) -> Mapping[int, float]:
        """What an index finds, by node."""
        return {}

    async def usage(self, windows: Mapping[str, int]) -> Usage:
        """What fills the context. `windows`: the sizes that the user has configured."""
        return usage.of_messages(self.chat)

    async def proof(self) -> Proof | None:
        """What the requests since the latest change show, where ctxedit sees them."""
        return None


# Gives the seat; or a result, to end the call there; or None, if the chat is not its kind.
Finder = Callable[[Arguments, Caller], Awaitable[Seat | Result | None]]
# See `unmatched`.
GatewayCheck = Callable[[Arguments, Caller], Awaitable[OnGateway]]
