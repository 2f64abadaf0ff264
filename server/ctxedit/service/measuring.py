"""The size of the next request, with the edits now in force.

Sizes are estimates. Where the provider has counted the latest request, they are scaled to that
count, so the total is the provider's own until an edit changes what will be sent.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ctxedit import models
from ctxedit.config import Config
from ctxedit.core import tokens, windows
from ctxedit.core.messages import Message, loaded_tools
from ctxedit.dialects import settings
from ctxedit.dialects.base import Request
from ctxedit.dialects.settings import Definition
from ctxedit.service import usage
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

    @classmethod
    def of(cls, request: Request) -> "Contents":
        found = loaded_tools(request.messages)
        tools = settings.tools(request)
        return cls(
            request.messages,
            request.dialect.system_texts(request),
            [tool for tool in tools if not tool.deferred or tool.name in found],
            [tool for tool in tools if tool.deferred and tool.name not in found],
            request.field("safeguards"),
        )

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
    return _with_reply(upcoming.received, upcoming)


def saving(whole: Contents, contents: Contents, scale: float) -> int:
    """How much smaller the edits make the request. `scale` is that of its `Usage`."""
    return max(0, round((whole.counts.total() - contents.counts.total()) * scale))


def usage_of(
    contents: Contents, last: Sent, upcoming: UpcomingRequest | None, config: Config
) -> Usage:
    scale, estimated = 1.0, True
    if upcoming and upcoming.is_of(last) and last.input_tokens:
        visible = tokens.of_messages([node.message for node in upcoming.reply])
        # Providers count reasoning that they hide as output, but the next prompt does not hold it.
        is_counted = last.output_tokens is not None and last.output_tokens <= _at_most(visible)
        output = (last.output_tokens or 0) if is_counted else visible
        then = _with_reply(upcoming.sent, upcoming).counts.total()
        estimated = contents.counts.total() != then or not is_counted
        scale = (last.input_tokens + output) / (then or 1)
    window = _window(last, upcoming, config)
    output_limit = settings.output_limit(upcoming.received) if upcoming else None
    return usage.measure(
        contents.counts,
        scale,
        estimated=estimated,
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
    return usage_of(contents_of(view, upcoming), last, upcoming, config)


def _at_most(estimate: int) -> int:
    """The most that any tokenizer makes of a reply, with the markup around its calls."""
    return 2 * estimate + 100


def _with_reply(request: Request, upcoming: UpcomingRequest) -> Contents:
    reply = (node.message for node in upcoming.reply)
    return replace(Contents.of(request), messages=[*request.messages, *reply])


def _window(last: Sent, upcoming: UpcomingRequest | None, config: Config) -> int | None:
    stated = settings.stated_window(upcoming.received) if upcoming else None
    window = models.window_of(
        last.model, config, last.upstream, headers=last.headers, stated=stated
    )
    # A size is wrong if the provider has taken more than that.
    return window if window and (last.input_tokens or 0) <= window else None
