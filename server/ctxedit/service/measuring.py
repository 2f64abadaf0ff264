"""The size of the next request, with the edits now in force.

Sizes are estimates, which the view's `scale` turns into the provider's tokens. So the total is the
provider's own until something changes what will be sent.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import anyio

from ctxedit import models
from ctxedit.config import Config
from ctxedit.core import notes, tokens, windows
from ctxedit.core.messages import Block, Message
from ctxedit.core.reasoning import is_unsigned
from ctxedit.dialects import settings
from ctxedit.dialects.base import Request
from ctxedit.dialects.settings import Definition
from ctxedit.service import calibration, usage
from ctxedit.service.upcoming import UpcomingRequest, without_placeholder
from ctxedit.service.usage import Category, Usage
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

    @cached_property
    def counts(self) -> Counter[Category]:
        return usage.tally(self.messages, self.systems, self.loaded)


def contents_of(view: ConversationView, upcoming: UpcomingRequest | None) -> Contents:
    """What the model will receive."""
    if upcoming is None:
        return Contents(view.projection().messages)
    contents = Contents.of(upcoming.next)
    *messages, final = contents.messages
    return replace(contents, messages=[*messages, without_placeholder(final)])


def unedited(view: ConversationView, upcoming: UpcomingRequest | None) -> Contents:
    """What the host will send."""
    if upcoming is None:
        return Contents([node.message for node in view.path if node.depth in view.shown])
    messages = [*upcoming.received.messages, *(node.message for node in upcoming.reply)]
    return replace(Contents.of(upcoming.received), messages=messages)


def saving(view: ConversationView, before: Contents, after: Contents) -> int:
    """How much smaller the second is. Negative if it is larger."""
    return view.scale.part(before.size - after.size)


def lost_reasoning(
    view: ConversationView, whole: Sequence[Message], sent: Sequence[Message]
) -> tuple[list[str], list[str]]:
    """The references of the signed blocks that are left out, and of those that are blanked."""

    def signed(messages: Sequence[Message]) -> dict[str, Block]:
        return {b.signature: b for m in messages if m.is_signed for b in m.blocks if b.signature}

    before, after = signed(whole), signed(sent)
    blanked = {signature for signature, now in after.items() if now.text == notes.REMOVED}
    missing = before.keys() - after.keys()
    # Unsigned reasoning is never left out. Its made-up signature changes with its text.
    blanked |= {signature for signature in missing if is_unsigned(before[signature])}
    blocks = list(view.received()) if missing or blanked else []
    dropped = missing - blanked
    return (
        [block.ref for block in blocks if block.original.signature in dropped],
        [block.ref for block in blocks if block.original.signature in blanked],
    )


def usage_of(
    view: ConversationView,
    contents: Contents,
    last: Sent,
    upcoming: UpcomingRequest | None,
    config: Config,
) -> Usage:
    scale, window = view.scale, _window(last, upcoming, config)
    output_limit = settings.output_limit(upcoming.received) if upcoming else None
    return usage.measure(
        contents.counts,
        (scale.whole if upcoming else scale.part)(contents.size),
        scale.rate,
        estimated=upcoming is None or contents.size != scale.exact_at,
        reported=last.input_tokens,
        whole=upcoming is not None,
        window=window,
        output_limit=windows.reserved(last.model, window, output_limit or 0),
    )


async def usage_in_turn(database: Database | None, view: ConversationView, config: Config) -> Usage:
    """For a chat whose model is making a call. With no store, only its messages are known."""
    id, last, upcoming = view.conversation.id, Sent(at=0), None
    if database:
        [last] = await requests.recent(database, id, 1) or [last]
        upcoming = UpcomingRequest.of(view, await requests.latest(database, id))
    # The first look-up loads a library, and an MCP server may serve other chats meanwhile.
    await anyio.to_thread.run_sync(_window, last, None, config)
    return usage_of(view, contents_of(view, upcoming), last, upcoming, config)


def _window(last: Sent, upcoming: UpcomingRequest | None, config: Config) -> int | None:
    stated = settings.stated_window(upcoming.received) if upcoming else None
    window = models.window_of(
        last.model, config, last.upstream, headers=last.headers, stated=stated
    )
    # A size is wrong if the provider has taken more than that.
    return window if window and (last.input_tokens or 0) <= window else None
