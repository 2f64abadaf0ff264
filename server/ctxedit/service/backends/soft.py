"""What the tools do when ctxedit cannot change what the host sends: they ask, and say so."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from ctxedit.core.edits import Edit
from ctxedit.core.markers import Receipt
from ctxedit.hosts import advice
from ctxedit.hosts.advice import OnGateway
from ctxedit.service import commands
from ctxedit.service.backends.base import Backend, Done
from ctxedit.service.caller import Caller
from ctxedit.service.results import Effect, Reason, Refusal, Result, Status, stamped
from ctxedit.service.view import ConversationView

# A soft change keeps no state, so these marks in the chat's own tool results are its only record.
_CHANGE_MARK, _UNDO_MARK = "ctx-soft", "ctx-soft-undo"


class Soft(Backend):
    """For a chat that ctxedit can read, such as from the host's transcript, but not change."""

    def __init__(self, view: ConversationView) -> None:
        super().__init__(view, Effect.SOFT)

    async def commit(self, receipt: str, edit: Edit | None) -> None:
        """A soft change keeps no state."""

    def result(self, done: Done, caller: Caller) -> Result:
        texts = [block.text for block in done.plan.blocks if block.text.strip()] or [
            done.plan.label
        ]
        first, last = quoted(texts[0]), quoted(texts[-1]) if len(texts) > 1 else ""
        match done.command:
            case commands.Clear():
                return cleared(caller, done.command)
            case commands.ExcludeOnly(part=part):
                return excluded_only(caller, part)
            case commands.ReplaceAll():
                return replaced(caller)
            case commands.Exclude(summary=summary):
                return excluded(caller, first, last, summary)
            case commands.Reword():
                return reworded(caller, first)
        raise needs_gateway(caller, "That change has to be kept with the chat")


def cleared(caller: Caller, command: commands.Clear) -> Result:
    but = "" if command == commands.Clear() else " but what your call keeps"
    without_gateway = (
        f" To really clear without it, they can {advice.own_way(caller.client)}. Offer a handoff:"
        " if they want one, write a short brief of only what they want to keep, in one code block,"
        " to paste as the first message of a new chat."
    )
    return _soft(
        caller,
        f"Soft clear: from now on, disregard everything before the user's request to clear{but},"
        " and keep following your standing instructions.",
        f"{'' if caller.on_gateway is OnGateway.YES else without_gateway} Then carry on with"
        " anything else they asked.",
    )


def excluded(caller: Caller, first: str, last: str, summary: str) -> Result:
    what = (
        f"the messages from the one {first} to the one {last}" if last else f"the message {first}"
    )
    instead = ", and go by your summary instead" if summary.strip() else ""
    return _soft(caller, f"Soft exclude: from now on, disregard {what}{instead}.")


def excluded_only(caller: Caller, part: commands.Part) -> Result:
    what = part.replace("_", " ")
    return _soft(caller, f"Soft exclude: from now on, disregard the {what} in that range.")


def replaced(caller: Caller) -> Result:
    return _soft(caller, "Soft edit: from now on, read the whole chat with your replacement made.")


def reworded(caller: Caller, which: str) -> Result:
    return _soft(caller, f"Soft edit: from now on, read the message {which} with your change made.")


def undone() -> Result:
    message = (
        "Soft undo: if a soft change was made in this chat, stop applying the latest one; if none"
        " was, say so. The app never stopped sending the text, so no tokens were saved or added."
    )
    return Result(Status.APPLIED, stamped(message, _UNDO_MARK), Effect.SOFT)


def restored(first: str, last: str) -> Result:
    up_to = f", up to the one {last}" if last else ""
    return Result(
        Status.APPLIED,
        f"Soft restore: stop applying soft changes to the message {first}{up_to}."
        " The app never stopped sending it for those, so no tokens were saved or added.",
        Effect.SOFT,
    )


def any_standing(results: Iterable[str]) -> bool:
    """Whether a chat's tool results, oldest first, report a soft change that is not undone."""
    standing = 0
    for step in _steps(results):
        standing = max(0, standing + step)
    return standing > 0


def is_taken_back(later_results: Iterable[str]) -> bool:
    """Whether the tool results that came after a soft change report its undo."""
    return any(standing < 0 for standing in accumulate(_steps(later_results)))


def _steps(results: Iterable[str]) -> Iterator[int]:
    own = (result for result in results if Receipt.SEARCH not in result)
    return ((f"[{_CHANGE_MARK}]" in result) - (f"[{_UNDO_MARK}]" in result) for result in own)


def _soft(caller: Caller, instruction: str, more: str = "") -> Result:
    next_step = caller.advice or advice.going_live(caller.client, caller.on_gateway)
    message = (
        f"{instruction} Tell the user plainly that this was soft: the app still sends the text, so"
        f" no tokens were saved. {next_step}{more}"
    )
    return Result(Status.APPLIED, stamped(message, _CHANGE_MARK), Effect.SOFT)


def quoted(text: str) -> str:
    """Words by which the model can find a message."""
    return f'that says "{" ".join(text.split())[:80]}"' if text.strip() else ""


def needs_gateway(caller: Caller, what: str) -> Refusal:
    next_step = advice.going_live(caller.client, caller.on_gateway)
    return Refusal(Reason.NEEDS_GATEWAY, f"{what}. {next_step}")
