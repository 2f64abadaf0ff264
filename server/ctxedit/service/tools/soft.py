"""What the tools do when ctxedit cannot change what the host sends: they ask, and say so."""

import time
from collections.abc import Iterable

from ctxedit import guard
from ctxedit.core.markers import Receipt
from ctxedit.core.references import REFERENCE
from ctxedit.hosts import advice
from ctxedit.hosts.advice import OnGateway
from ctxedit.service.plans import Plan
from ctxedit.service.results import (
    Answer,
    Effect,
    Question,
    Reason,
    Refusal,
    Result,
    Status,
    ask_in_chat,
    stamped,
)
from ctxedit.service.tools import arguments, consent
from ctxedit.service.tools.arguments import Arguments
from ctxedit.service.tools.seat import Caller

_QUESTION_LIFETIME_SECONDS = 600
# A soft change keeps no state, so these marks in the chat's own tool results are its only record.
_CHANGE_MARK, _UNDO_MARK = "ctx-soft", "ctx-soft-undo"


class Soft:
    """For a chat of which ctxedit sees nothing but the call."""

    def __init__(self) -> None:
        self._asked_at: float | None = None

    def call(
        self, call: Arguments, caller: Caller, answer: Answer | None, *, may_clear: bool
    ) -> Result | Question:
        match call:
            case arguments.Clear():
                return self._clear(call, caller, answer, may_clear)
            case arguments.Exclude(start=start, end=end):
                _need_quotes(caller, start, end or start)
                return excluded(caller, _quote(start), _quote(end), call.summary)
            case arguments.Reword():
                _need_quotes(caller, call.message)
                return reworded(caller, _quote(call.message))
            case arguments.Undo():
                return undone()
            case arguments.Restore() | arguments.Pin():
                return restored(call, caller)
            case arguments.Branch():
                raise no_branches(caller)
            case arguments.Inspect():
                raise _needs_gateway(caller, "Inspecting needs a copy of the chat")
        raise _needs_gateway(caller, "Searching needs a copy of the chat")

    def _clear(
        self, call: arguments.Clear, caller: Caller, answer: Answer | None, may_clear: bool
    ) -> Result | Question:
        if not call.request.strip():
            message = "`request` is empty. Call again with the user's latest message in it."
            raise Refusal(Reason.INVALID_ARGUMENTS, message)
        is_yes = guard.is_yes(call.request)
        given = consent.for_clear(call.request, allowed=may_clear, after_offer=is_yes)
        asked_at, self._asked_at = self._asked_at, None
        was_asked = (
            asked_at is not None and time.monotonic() - asked_at < _QUESTION_LIFETIME_SECONDS
        )
        if given.actor or (is_yes and was_asked) or (answer and answer.agreed):
            return cleared(caller)
        question = Question(given.question, "")
        if caller.can_ask and answer is None:
            return question
        self._asked_at = time.monotonic()
        return ask_in_chat(question, ", with their answer as `request`")


def cleared(caller: Caller) -> Result:
    without_gateway = (
        f" To really clear without it, they can {advice.own_way(caller.client)}. Offer a handoff:"
        " if they want one, write a short brief of only what they want to keep, in one code block,"
        " to paste as the first message of a new chat."
    )
    return _soft(
        caller,
        "Soft clear: from now on, disregard everything before the user's request to clear, and"
        " keep following your standing instructions.",
        f"{'' if caller.on_gateway is OnGateway.YES else without_gateway} Then carry on with"
        " anything else they asked.",
    )


def excluded(caller: Caller, first: str, last: str, summary: str) -> Result:
    what = (
        f"the messages from the one {first} to the one {last}" if last else f"the message {first}"
    )
    instead = ", and go by your summary instead" if summary.strip() else ""
    return _soft(caller, f"Soft exclude: from now on, disregard {what}{instead}.")


def reworded(caller: Caller, which: str) -> Result:
    return _soft(caller, f"Soft edit: from now on, read the message {which} with your change made.")


def undone() -> Result:
    message = (
        "Soft undo: if a soft change was made in this chat, stop applying the latest one; if none"
        " was, say so. The app never stopped sending the text, so no tokens were saved or added."
    )
    return Result(Status.APPLIED, stamped(message, _UNDO_MARK), Effect.SOFT)


def restored(call: arguments.Restore | arguments.Pin, caller: Caller) -> Result:
    """Goes by the model's own quotes, since the app may hold text that it no longer sends."""
    if isinstance(call, arguments.Pin):
        raise _needs_gateway(caller, "A pin has to be kept with the chat")
    _need_quotes(caller, call.start, call.end or call.start)
    last = f", up to the one {_quote(call.end)}" if call.end else ""
    return Result(
        Status.APPLIED,
        f"Soft restore: stop applying soft changes to the message {_quote(call.start)}{last}."
        " The app never stopped sending it for those, so no tokens were saved or added.",
        Effect.SOFT,
    )


def no_branches(caller: Caller) -> Refusal:
    return _needs_gateway(caller, "A branch has to be kept with the chat")


def any_standing(results: Iterable[str]) -> bool:
    """Whether a chat's tool results, oldest first, report a soft change that is not undone."""
    standing = 0
    for result in results:
        if Receipt.SEARCH not in result:
            step = (f"[{_CHANGE_MARK}]" in result) - (f"[{_UNDO_MARK}]" in result)
            standing = max(0, standing + step)
    return standing > 0


def _soft(caller: Caller, instruction: str, more: str = "") -> Result:
    message = (
        f"{instruction} Tell the user plainly that this was soft: the app still sends the text, so"
        f" no tokens were saved. {advice.going_live(caller.client, caller.on_gateway)}{more}"
    )
    return Result(Status.APPLIED, stamped(message, _CHANGE_MARK), Effect.SOFT)


def ends_of(plan: Plan) -> tuple[str, str]:
    """The first and last message of a plan, in words that the model can find them by."""
    texts = [spot.text for spot in plan.spots if spot.text.strip()] or [plan.label]
    return _quote(texts[0]), _quote(texts[-1]) if len(texts) > 1 else ""


def _quote(text: str) -> str:
    return f'that says "{" ".join(text.split())[:80]}"' if text.strip() else ""


def _need_quotes(caller: Caller, *places: str) -> None:
    if not all(place.strip() for place in places):
        raise Refusal(Reason.UNKNOWN_REFERENCE, "The quote is empty. Quote the message.")
    if any(map(REFERENCE.fullmatch, places)):
        raise _needs_gateway(
            caller, "Quote the message instead: a reference needs a copy of the chat"
        )


def _needs_gateway(caller: Caller, what: str) -> Refusal:
    next_step = advice.going_live(caller.client, caller.on_gateway)
    return Refusal(Reason.NEEDS_GATEWAY, f"{what}. {next_step}")
