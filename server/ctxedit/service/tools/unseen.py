"""The tools, for a chat of which ctxedit sees nothing but the call. Every change is soft."""

from collections import deque
from dataclasses import replace

from ctxedit import guard
from ctxedit.core.edits import Actor
from ctxedit.core.markers import Receipt
from ctxedit.core.references import REFERENCE
from ctxedit.service import commands
from ctxedit.service.backends import soft
from ctxedit.service.backends.soft import needs_gateway, quoted
from ctxedit.service.caller import Caller
from ctxedit.service.results import (
    Answer,
    Question,
    Reason,
    Refusal,
    Result,
    ask_in_chat,
    new_receipt,
)
from ctxedit.service.tools import arguments, consent
from ctxedit.service.tools.questions import Proposal

_MOST_WAITING = 1000


class Unseen:
    """It goes by the model's own quotes, and remembers only the questions that are open.

    Nothing in a call tells chats apart: one MCP session may carry several. So a question comes with
    a token, and only a call that brings the token back can answer it, for the same command.
    """

    def __init__(self) -> None:
        # Each token, with its question's key.
        self._waiting: deque[tuple[str, str]] = deque(maxlen=_MOST_WAITING)

    def call(
        self, call: arguments.OnChat, caller: Caller, answer: Answer | None, *, may_clear: bool
    ) -> Result | Question:
        match call:
            case arguments.ClearConversation():
                return self._clear(call, caller, answer, may_clear)
            case arguments.ExcludeRange() if call.only:
                return soft.excluded_only(caller, call.only)
            case arguments.ExcludeRange():
                return soft.excluded(caller, *_ends(caller, call.start, call.end), call.summary)
            case arguments.EditMessage(everywhere=True):
                return soft.replaced(caller)
            case arguments.EditMessage():
                return soft.reworded(caller, _ends(caller, call.message, "")[0])
            case arguments.UndoLatest():
                return soft.undone()
            case arguments.RestoreRange():
                return soft.restored(*_ends(caller, call.start, call.end))
            case arguments.RedoLatest():
                raise needs_gateway(caller, "A redo needs a record of the chat's changes")
            case arguments.PinRange():
                raise needs_gateway(caller, "A pin has to be kept with the chat")
            case arguments.ContextBranch():
                raise needs_gateway(caller, "A branch has to be kept with the chat")
            case arguments.InspectContext():
                raise needs_gateway(caller, "Inspecting needs a copy of the chat")
            case arguments.SearchContext():
                raise needs_gateway(caller, "Searching needs a copy of the chat")

    def _clear(
        self,
        call: arguments.ClearConversation,
        caller: Caller,
        answer: Answer | None,
        may_clear: bool,
    ) -> Result | Question:
        if not call.request.strip():
            message = "`request` is empty. Call again with the user's latest message in it."
            raise Refusal(Reason.INVALID_ARGUMENTS, message)
        is_yes = guard.is_yes(call.request)
        command = commands.Clear(call.keep_last, tuple(call.keep), call.summary)
        given = consent.for_clear(call.request, command, allowed=may_clear, after_offer=is_yes)
        proposal = Proposal(
            None, consent.CLEAR_QUESTION, [call.keep_last, call.keep, bool(call.summary)]
        )
        question = proposal.question
        if was_asked := (call.token, question.key) in self._waiting:
            self._waiting.remove((call.token, question.key))
        if isinstance(given, Actor) or (is_yes and was_asked) or proposal.is_agreed(answer):
            return soft.cleared(caller, command)
        if caller.can_ask and answer is None:
            return question
        token = new_receipt(Receipt.RETRY)
        self._waiting.append((token, question.key))
        asking = ask_in_chat(question, f', with their answer as `request` and token="{token}"')
        return replace(asking, retry_with={"token": token})


def _ends(caller: Caller, start: str, end: str) -> tuple[str, str]:
    if not start.strip():
        raise Refusal(Reason.UNKNOWN_REFERENCE, "The quote is empty. Quote the message.")
    if REFERENCE.fullmatch(start) or REFERENCE.fullmatch(end):
        raise needs_gateway(
            caller, "Quote the message instead: a reference needs a copy of the chat"
        )
    return quoted(start), quoted(end)
