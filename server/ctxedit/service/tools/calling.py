"""A tool call from start to result: find its chat, then run its command or answer its question."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, assert_never

from ctxedit.config import Config, ConfigFile
from ctxedit.core.markers import Receipt, Tool
from ctxedit.errors import to_show
from ctxedit.hosts.advice import OnGateway
from ctxedit.service import commands, policy, suggestions
from ctxedit.service.backends.base import Backend
from ctxedit.service.backends.stored import Stored
from ctxedit.service.caller import Caller
from ctxedit.service.commands import Command, Range
from ctxedit.service.execute import execute
from ctxedit.service.planning.selection import is_list
from ctxedit.service.results import (
    Answer,
    Effect,
    Question,
    Reason,
    Refusal,
    Result,
    Retry,
    ask_in_chat,
    new_receipt,
)
from ctxedit.service.tools import arguments, going_live, reports, search
from ctxedit.service.tools.arguments import Arguments, ToolCall
from ctxedit.service.tools.consent import Consent, Unconfirmed
from ctxedit.service.tools.going_live import GoingLive
from ctxedit.service.tools.unseen import Unseen

# Gives the backend of a call's chat, or None if the chat is not of its kind. It may raise `Retry`.
Finder = Callable[[Arguments, Caller], Awaitable[Backend | None]]
# See `gateway_use.on_gateway`.
GatewayCheck = Callable[[Arguments, Caller], Awaitable[OnGateway]]

_BRANCH_COMMANDS: dict[str, Callable[[str], Command]] = {
    "create": commands.CreateBranch,
    "switch": commands.SwitchBranch,
    "delete": commands.DeleteBranch,
}


class Tools:
    """ctxedit's tools, for an MCP server or a native adapter. A call returns, and never raises."""

    def __init__(
        self,
        config: ConfigFile,
        finders: Sequence[Finder],
        on_gateway: GatewayCheck | None = None,
        switches: going_live.Switches | None = None,
    ) -> None:
        """The first finder that knows a call's chat has it. If none does, the call is soft."""
        self._config = config
        self._finders = finders
        self._on_gateway = on_gateway
        self._switches = switches
        self._unseen = Unseen()

    async def call(
        self, tool: Tool, given: Mapping[str, Any], caller: Caller, answer: Answer | None = None
    ) -> Result | Question:
        """After a `Question`, make the same call again with the user's answer."""
        try:
            call, config, backend = arguments.parse(tool, given), self._config.current(), None
            for finder in self._finders:
                backend = backend or await finder(call, caller)
            if self._on_gateway and not isinstance(backend, Stored):
                caller = replace(caller, on_gateway=await self._on_gateway(call, caller))
            live = self._going_live(call, backend, caller, answer)
            answer = going_live.earlier_answer(answer)
            if live and (result := await live.follow_up(call)):
                return result
            if isinstance(call, arguments.RealClears):
                _stop_if_declined(answer)
                if live is None:
                    raise going_live.no_switch(caller)
                return await live.set(on=not call.off)
            if backend and _can_serve(backend, call):
                return await _run(call, backend, caller, answer, config, live)
            _stop_if_declined(answer)
            outcome = self._unseen.call(call, caller, answer, may_clear=config.assistant_may_clear)
            return await live.after_unseen(call, outcome) if live else outcome
        except Retry as retry:
            return retry.result()
        except Refusal as refusal:
            return refusal.result()
        except Exception as error:
            return Refusal(Reason.UNAVAILABLE, str(to_show(error))).result()

    def _going_live(
        self, call: ToolCall, backend: Backend | None, caller: Caller, answer: Answer | None
    ) -> GoingLive | None:
        """None unless the call may switch real clears, since the switch is slow to load."""
        effect = backend.effect if backend else Effect.SOFT
        is_off = effect is Effect.SOFT and caller.on_gateway is not OnGateway.YES
        is_about = isinstance(call, arguments.RealClears) or (
            isinstance(call, arguments.Changing) and (is_off or call.token)
        )
        switch = self._switches(caller.client) if self._switches and is_about else None
        view = backend.view if backend else None
        return GoingLive(switch, caller, view, answer) if switch else None


def _can_serve(backend: Backend, call: ToolCall) -> bool:
    """Some calls need a record of earlier changes, which not every backend keeps."""
    if isinstance(call, arguments.UndoLatest | arguments.RestoreRange | arguments.PinRange):
        return backend.effect is not Effect.SOFT
    return isinstance(backend, Stored) or not isinstance(
        call, arguments.ContextBranch | arguments.RedoLatest
    )


async def _run(
    call: arguments.OnChat,
    backend: Backend,
    caller: Caller,
    answer: Answer | None,
    config: Config,
    live: GoingLive | None,
) -> Result | Question:
    consent = Consent(backend.view, answer, may_clear=config.assistant_may_clear)
    receipt = new_receipt(Receipt.CHANGE)
    try:
        _stop_if_declined(answer)
        match call:
            case arguments.SearchContext():
                if call.include_removed:
                    consent.require_reading_removed()
                receipt = new_receipt(Receipt.SEARCH)
                result = await search.search(backend, call, receipt)
            case arguments.InspectContext():
                result = await reports.inspect(backend, config, receipt)
            case arguments.ContextBranch(action="list" | "diff"):
                result = reports.on_branches(backend.view, call, receipt)
            case _:
                command = _command_of(call, backend, consent)
                done = await execute(command, backend, policy.TOOL, consent.authorise)
                if live and backend.effect is Effect.SOFT:
                    return await live.offer(done, partial(backend.result, done))
                return backend.result(done, caller)
    except Refusal as refusal:
        if live and refusal.reason is Reason.NOT_REQUESTED and (soft := await live.after_no()):
            return soft
        result = refusal.result(receipt := new_receipt(Receipt.CHANGE))
    except Unconfirmed as doubt:
        if caller.can_ask and answer is None:
            return doubt.question
        # A host's own mechanism could not take the first words out of the question again.
        may_quote = isinstance(backend, Stored) or backend.effect is Effect.SOFT
        question = doubt.question if may_quote else replace(doubt.question, in_chat="")
        result, receipt = ask_in_chat(question), question.key
    await backend.commit(receipt, None)
    return result


def _command_of(call: arguments.Changing, backend: Backend, consent: Consent) -> Command:
    match call:
        case arguments.ClearConversation():
            keep = tuple(map(_ref, call.keep))
            return consent.clear_command(commands.Clear(call.keep_last, keep, call.summary))
        case arguments.ExcludeRange(start=suggestions.ALL, end="") if (
            backend.effect is not Effect.SOFT
        ):
            return commands.Tidy(summary=call.summary)
        case arguments.ExcludeRange() if call.only:
            return commands.ExcludeOnly((_ref(call.start, call.end),), call.only)
        case arguments.ExcludeRange():
            return commands.Exclude((_ref(call.start, call.end),), call.summary)
        case arguments.EditMessage(everywhere=True):
            return commands.ReplaceAll(call.find, call.replace or "")
        case arguments.EditMessage():
            text = (call.replace or "") if call.find else call.text
            return commands.Reword(_ref(call.message), text, call.find)
        case arguments.RestoreRange():
            return commands.Restore((_ref(call.start, call.end),), call.keep_edits)
        case arguments.PinRange():
            return commands.Pin((_ref(call.start, call.end),), on=not call.unpin)
        case arguments.UndoLatest():
            return commands.Undo()
        case arguments.RedoLatest():
            return commands.Redo()
        case arguments.ContextBranch():
            return _BRANCH_COMMANDS[call.action](call.name)
        case _:
            assert_never(call)


def _ref(start: str, end: str = "") -> str | Range:
    return start if not end and is_list(start) else Range(start, end or start)


def _stop_if_declined(answer: Answer | None) -> None:
    if answer and answer.agreed is False:
        raise Refusal(Reason.DECLINED, "The user said no. Carry on without it.")
