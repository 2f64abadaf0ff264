"""Which calls in a reply may be meant for ctxedit, so that the MCP server can find their chat.

Hosts rename tools, and some have the model write its calls as plain text. So a call is taken on
any one sign: its name, its tool's definition, or its arguments. A needless record does no harm.
"""

from functools import cached_property, lru_cache

from ctxedit.core import markers
from ctxedit.core.markers import Tool
from ctxedit.dialects import settings, wire
from ctxedit.dialects.base import MALFORMED, Call
from ctxedit.service.traffic.recognition import Reading

# Each tool that takes any has one of these.
_LEADING_ARGUMENTS = {"request", "start", "message", "query", "action"}


class Offer:
    """How a request offers ctxedit's tools to the model."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    @cached_property
    def descriptions(self) -> dict[str, str]:
        """Of the tools that are defined as ctxedit defines them, by the host's names."""
        request = self._reading.request
        span = request.spans.get("tools") or request.spans.get("functions")
        return _ours_among(request.body[slice(*span)]) if span else {}

    @cached_property
    def is_in_text(self) -> bool:
        """The system prompt describes them, so a host may run a call before the reply has ended."""
        marks = (Tool.CLEAR, markers.TOKEN_DESCRIPTION)
        systems = self._reading.systems if not self._reading.frame.has_tools else ()
        return any(mark in text for text in systems for mark in marks)

    @property
    def is_made(self) -> bool:
        return bool(self.descriptions) or self.is_in_text

    def may_be_ours(self, call: Call) -> bool:
        return bool(
            markers.tool_named(call.name)
            or markers.tools_wrapped(call.arguments)
            or markers.receipts_in(call.arguments)
            or call.name in self.descriptions
            or _has_our_arguments(call.arguments)
            or markers.may_hold_a_request(call.arguments)
        )


@lru_cache(maxsize=8)
def _ours_among(tools: bytes) -> dict[str, str]:
    return {
        tool.name: tool.description
        for tool in settings.defined_in(wire.loads(tools))
        if markers.TOKEN_DESCRIPTION in tool.text or markers.tool_named(tool.name) is Tool.CLEAR
    }


def _has_our_arguments(arguments: str) -> bool:
    try:
        given = wire.loads(arguments.encode()) if len(arguments) < 2**16 else {}
        return not _LEADING_ARGUMENTS.isdisjoint(given) and markers.ARGUMENTS.issuperset(given)
    except MALFORMED:
        return False
