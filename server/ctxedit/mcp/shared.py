"""The tools, where one server serves many chats."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ctxedit.core.markers import Receipt, Tool, receipts_in
from ctxedit.service.caller import Caller
from ctxedit.service.results import Answer, Question, Result, Status, new_receipt
from ctxedit.service.tools.calling import Tools

_MOST_WAITING = 1000


class SharedTools:
    """Gives each call `Tools` of its own, since those remember a question asked in a soft chat.

    An MCP session does not tell chats apart: one may carry several, and a host may open a new one
    for each request. So such a question comes with a token, and only a call that brings the token
    back can answer it.
    """

    def __init__(self, new_tools: Callable[[], Tools]) -> None:
        self._new_tools = new_tools
        self._waiting: dict[str, Tools] = {}

    async def call(
        self, tool: Tool, given: Mapping[str, Any], caller: Caller, answer: Answer | None = None
    ) -> Result | Question:
        waiting = self._waiting.pop(str(given.get("token")), None)
        tools = waiting or self._new_tools()
        outcome = await tools.call(tool, given, caller, answer)
        if isinstance(outcome, Question) or outcome.status is not Status.NEEDS_CONFIRMATION:
            return outcome
        # In a chat that ctxedit can see, the question's receipt does the same job.
        if receipts_in(outcome.message):
            return outcome
        token = new_receipt(Receipt.RETRY)
        self._waiting[token] = tools
        if len(self._waiting) > _MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]
        message = f'{outcome.message} Give that call token="{token}".'
        return replace(outcome, message=message, retry_with={"token": token})
