"""The size of the next request, with the edits now in force.

Sizes are estimates, which the view's `scale` turns into the provider's tokens. So the total is the
provider's own until something changes what will be sent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import anyio

from ctxedit import models
from ctxedit.config import Config
from ctxedit.core import notes, tokens, windows
from ctxedit.core.edits import Actor
from ctxedit.core.messages import Block, Message
from ctxedit.core.reasoning import is_unsigned
from ctxedit.dialects import settings
from ctxedit.dialects.base import Request
from ctxedit.dialects.settings import Definition
from ctxedit.service import calibration, policy, usage
from ctxedit.service.planning import Plan
from ctxedit.service.upcoming import UpcomingRequest, without_placeholder
from ctxedit.service.usage import Usage
from ctxedit.service.view import ConversationView
from ctxedit.store import requests
from ctxedit.store.database import Database
from ctxedit.store.requests import Sent


@dataclass(frozen=True)
class Contents:
    """A request, or as much of one as is known."""

    messages: Sequence[Message]
    systems: Sequence[str] = ()
    loaded: Sequence[Definition] = ()
    deferred: Sequence[Definition] = ()
    safeguards: object = None
    # An estimate for `systems` and `loaded`.
    frame: int = 0

    @classmethod
    def of(cls, request: Request) -> "Contents":
        return cls(
            request.messages,
            request.dialect.system_texts(request),
            *calibration.split_tools(request),
            request.field("safeguards"),
            calibration.frame_size(request),
        )

    @cached_property
    def size(self) -> int:
        return self.frame + tokens.of_messages(self.messages)


@dataclass(frozen=True)
class Measurement:
    """A view's next request, with its edits and without. Each part is worked out once.

    With no `upcoming`, only the messages are known, and not the system prompt or the tools.
    """

    view: ConversationView
    upcoming: UpcomingRequest | None

    def under(self, view: ConversationView) -> "Measurement":
        """The same request with other edits in force."""
        if view is self.view:
            return self
        return Measurement(view, self.upcoming and replace(self.upcoming, view=view))

    @cached_property
    def edited(self) -> Contents:
        """What the model will receive."""
        if self.upcoming is None:
            return Contents(self.view.projection().messages)
        contents = Contents.of(self.upcoming.next)
        *messages, final = contents.messages
        return replace(contents, messages=[*messages, without_placeholder(final)])

    @cached_property
    def unedited(self) -> Contents:
        """What the host will send."""
        view, upcoming = self.view, self.upcoming
        if upcoming is None:
            return Contents([node.message for node in view.path if node.depth in view.shown])
        messages = [*upcoming.received.messages, *(node.message for node in upcoming.reply)]
        return replace(Contents.of(upcoming.received), messages=messages)

    @property
    def used_tokens(self) -> int:
        scale, size = self.view.scale, self.edited.size
        return scale.whole(size) if self.upcoming else scale.part(size)

    @property
    def saved_tokens(self) -> int:
        return max(0, self.view.scale.part(self.unedited.size - self.edited.size))

    def saving_of(self, plan: Plan) -> int:
        """What a plan would take out of each request. Negative if it adds to it.

        The request is projected again, so this counts all that follows from a change: the note in
        a block's place, the definition of a tool, and reasoning that the provider would now refuse.
        """
        view = self.view
        if not plan.changes or plan.queued:
            return plan.estimated_saving(view.scale)
        after = self.under(view.with_entry(plan.edit(view, policy.EDITOR, "", Actor.USER)))
        return view.scale.part(self.edited.size - after.edited.size)

    @cached_property
    def lost_reasoning(self) -> tuple[list[str], list[str]]:
        """The references of the signed blocks that are left out, and of those that are blanked."""
        before, after = _signed(self.unedited.messages), _signed(self.edited.messages)
        blanked = {signature for signature, now in after.items() if now.text == notes.REMOVED}
        missing = before.keys() - after.keys()
        # Unsigned reasoning is never left out. Its made-up signature changes with its text.
        blanked |= {signature for signature in missing if is_unsigned(before[signature])}
        blocks = self.view.received() if missing or blanked else []
        dropped = missing - blanked
        return (
            [block.ref for block in blocks if block.original.signature in dropped],
            [block.ref for block in blocks if block.original.signature in blanked],
        )

    def usage(self, last: Sent, config: Config) -> Usage:
        """`last`: the latest request, which names the model."""
        scale, upcoming, contents = self.view.scale, self.upcoming, self.edited
        used, window = self.used_tokens, _window(last, upcoming, config)
        output_limit = settings.output_limit(upcoming.received) if upcoming else None
        reserved = windows.reserved(last.model, window, output_limit or 0)
        counts = usage.tally(contents.messages, contents.systems, contents.loaded)
        shares = usage.shares(counts, used, window, reserved)
        return Usage(
            used=used,
            estimated=upcoming is None or contents.size != scale.exact_at,
            whole=upcoming is not None,
            reported=last.input_tokens,
            window=window,
            percent=round(100 * used / window, 1) if window else None,
            shares=shares,
            grid=[share.category for share in shares for _ in range(share.cells)],
            scale=scale.rate,
        )


async def usage_in_turn(database: Database | None, view: ConversationView, config: Config) -> Usage:
    """For a chat whose model is making a call. With no store, only its messages are known."""
    id, last, upcoming = view.conversation.id, Sent(at=0), None
    if database:
        [last] = await requests.recent(database, id, 1) or [last]
        upcoming = UpcomingRequest.of(view, await requests.latest(database, id))
    # The first look-up loads a library, and an MCP server may serve other chats meanwhile.
    await anyio.to_thread.run_sync(_window, last, None, config)
    return Measurement(view, upcoming).usage(last, config)


def _signed(messages: Sequence[Message]) -> dict[str, Block]:
    return {b.signature: b for m in messages if m.is_signed for b in m.blocks if b.signature}


def _window(last: Sent, upcoming: UpcomingRequest | None, config: Config) -> int | None:
    stated = settings.stated_window(upcoming.received) if upcoming else None
    window = models.window_of(
        last.model, config, last.upstream, headers=last.headers, stated=stated
    )
    # A size is wrong if the provider has taken more than that.
    return window if window and (last.input_tokens or 0) <= window else None
