"""Who is calling a tool."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ctxedit.hosts.advice import OnGateway


@dataclass(frozen=True)
class Caller:
    """All that MCP and the host tell of a call, apart from its arguments."""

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
    # The next step towards real changes, where more is known than the general advice.
    advice: str = ""
