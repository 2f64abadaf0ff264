"""Switching real clears on and off from the chat.

The first soft change that the user asks for brings the question, once for each host. Only a dialog
or the user's own next message answers it. The clear that was asked for is deferred, and becomes
real as soon as the chat reaches the gateway.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

from anyio import to_thread

from ctxedit.core import words
from ctxedit.core.edits import Actor
from ctxedit.core.markers import Receipt
from ctxedit.core.messages import Kind
from ctxedit.errors import CtxeditError
from ctxedit.hosts import advice
from ctxedit.service import commands, deferred
from ctxedit.service.backends import soft
from ctxedit.service.backends.base import Done
from ctxedit.service.caller import Caller
from ctxedit.service.planning import Plan
from ctxedit.service.results import (
    Answer,
    Effect,
    Question,
    Reason,
    Refusal,
    Result,
    Status,
    ask_in_chat,
    new_receipt,
    stamped,
)
from ctxedit.service.tools import arguments
from ctxedit.service.tools.questions import Proposal
from ctxedit.service.view import ConversationView

# How the key of the dialog begins. After a space comes the key of one that was agreed to before it.
_KEY = "live"
_QUOTED = (Kind.USER, Kind.ANSWER)
_NOW_ON = (
    "Real clears are now on. Tell the user that they can ask you to switch them off, and must do so"
    " before they remove ctxedit."
)
_ON = "Switch real clears on, so that cleared text is no longer sent?"
_ON_AND_CLEAR = "Switch real clears on, and really clear this chat?"
_OFF_QUESTION = (
    "Switch real clears off? The app's settings go back to how they were.\n"
    "It then sends every chat whole again, with all that was cleared."
)


class Follows(Enum):
    """Whether the session that is running takes up a new base URL."""

    SURELY = auto()
    MAYBE = auto()
    AFTER_RESTART = auto()


class Switch(ABC):
    """One host's way to the gateway. `setup` provides it. Each method may block, or raise."""

    # The state folder.
    home: Path

    @abstractmethod
    def is_on(self) -> bool: ...

    @abstractmethod
    def terms(self) -> str:
        """What switching on changes and costs, in short lines.

        Raises `CtxeditError` if it would not help.
        """

    @abstractmethod
    def turn_on(self) -> Follows:
        """Returns once the session has had the time to follow."""

    @abstractmethod
    def turn_off(self) -> str:
        """Returns what was done."""


# By the MCP client's name. None for an app that ctxedit cannot set up by itself.
Switches = Callable[[str], Switch | None]


@dataclass(frozen=True)
class GoingLive:
    """Serves one tool call. `view` is None if ctxedit cannot read the chat."""

    switch: Switch
    caller: Caller
    view: ConversationView | None
    answer: Answer | None

    async def follow_up(self, call: arguments.ToolCall) -> Result | None:
        """For a call that brings a yes to the question, or the token of a check."""
        checked = call.token.replace(Receipt.RETRY, Receipt.CHANGE)
        if checked in deferred.waiting(self.home):
            return self._after_restart("This session did not take up the new setting.", "")
        if self.view and checked in self.view.conversation.edits:
            return _live("", "This chat now passes through ctxedit's gateway.")
        proposal = await self._open_proposal() if self.view and self.view.says_yes else None
        if proposal and proposal.is_agreed():
            receipt = self._deferred_with(proposal)
            if receipt or not isinstance(call, arguments.RealClears):
                return await self._turn_on(receipt)
        return None

    async def after_no(self) -> Result | None:
        """A model may repeat its call after the user's no, which is no request to clear."""
        proposal = await self._open_proposal()
        if not (proposal and (receipt := self._deferred_with(proposal))):
            return None
        command = deferred.load(self.home, receipt).command
        return soft.cleared(self._declined, command)

    async def after_unseen(
        self, call: arguments.OnChat, outcome: Result | Question
    ) -> Result | Question:
        """With no view of the chat, only a dialog can bring the user's own yes."""
        is_done = isinstance(outcome, Result) and outcome.status is Status.APPLIED
        if not (is_done and isinstance(call, arguments.ClearConversation)) or call.token:
            return outcome
        command = commands.Clear(call.keep_last, tuple(call.keep), call.summary)
        done = Done(command, Plan((), ""), "", None)
        return await self.offer(done, partial(soft.cleared, command=command))

    async def offer(self, done: Done, soft_result: Callable[[Caller], Result]) -> Result | Question:
        """Offer real clears after a soft change that the user asked for. Else, its own result."""
        is_users = done.edit and done.edit.actor is Actor.USER
        if not (is_users or isinstance(done.command, commands.Clear)):
            return soft_result(self.caller)
        try:
            return await self._offer(done, soft_result)
        except CtxeditError as error:
            obstacle = str(error)
        except OSError as error:
            obstacle = f"Cannot use {self.home}: {error.strerror}. Check its owner and mode."
        return soft_result(replace(self.caller, advice=obstacle))

    async def _offer(
        self, done: Done, soft_result: Callable[[Caller], Result]
    ) -> Result | Question:
        caller, answer, text = self.caller, self.answer, await self._question()
        if self.switch.is_on():
            # With no view, nothing but the model's word says that the user asked.
            receipt = self._defer(done) if self.view else ""
            news = "Real clears are on, but not yet in this session."
            return self._after_restart(news, receipt, holds=bool(receipt))
        if self._marker.exists():
            return soft_result(self._declined)
        if not (answer and is_dialog(answer)):
            if caller.can_ask:
                key = f"{_KEY} {answer.key}" if answer else _KEY
                is_clear = isinstance(done.command, commands.Clear)
                return Question(text.replace(_ON, _ON_AND_CLEAR) if is_clear else text, key)
        elif answer.agreed:
            return await self._turn_on(self._defer(done))
        elif answer.agreed is False:
            self._remember()
            return soft_result(self._declined)
        if self.view is None:
            return soft_result(caller)
        self._remember()
        message = (
            f'Ask the user, word for word: "{text}" Ask nothing else, and end your turn. If their'
            " next message is a yes, make this call again. If it is not, go by this:"
            f" {soft_result(self._declined).message}"
        )
        key = Proposal(self.view, text).question.key
        message = stamped(stamped(message, self._defer(done)), key)
        return Result(Status.NEEDS_CONFIRMATION, message, Effect.SOFT, Reason.UNCONFIRMED)

    async def set(self, *, on: bool) -> Result | Question:
        """The tool `real_clears`. It always asks, whatever the user's message says."""
        if self.switch.is_on() == on:
            not_ours = "Nothing to switch off: ctxedit has not changed this app's base URL."
            return Result(Status.OK, "Real clears are on already." if on else not_ours)
        text = await self._question() if on else _OFF_QUESTION
        proposal = Proposal(self.view, text)
        if not proposal.is_agreed(self.answer):
            if self.caller.can_ask and self.answer is None:
                return proposal.question
            if self.view is None:
                raise no_switch(self.caller)
            return ask_in_chat(proposal.question)
        self._remember()
        if not on:
            return Result(Status.APPLIED, await to_thread.run_sync(self.switch.turn_off))
        is_sure = await to_thread.run_sync(self.switch.turn_on) is Follows.SURELY
        step = "" if is_sure else advice.resuming(self.caller.client, self._session, holds=False)
        return Result(Status.APPLIED, f"{_NOW_ON} {step}".strip())

    async def _turn_on(self, receipt: str) -> Result:
        """Switch on after a yes. `receipt` is the deferred clear's, if the change is one."""
        self._remember()
        follows = await to_thread.run_sync(self.switch.turn_on)
        if follows is Follows.AFTER_RESTART:
            return self._after_restart(_NOW_ON, receipt, holds=bool(receipt))
        if not receipt:
            again = "The change itself is not made yet. In your next step, make this call again."
            return Result(Status.RETRY, f"{_NOW_ON} {again}")
        if follows is Follows.SURELY:
            return _live(receipt, _NOW_ON)
        token = receipt.replace(Receipt.CHANGE, Receipt.RETRY)
        message = (
            f"{_NOW_ON} It is not known yet whether this session follows the new setting, and so"
            " whether the clear is real. To check, make the same call again in your next step, with"
            f' token="{token}".'
        )
        return Result(Status.RETRY, stamped(message, receipt), retry_with={"token": token})

    def _after_restart(self, news: str, receipt: str, *, holds: bool = True) -> Result:
        message = (
            f"{news} So far the change is soft: act as if it were made, and tell the user that no"
            f" tokens were saved yet. {advice.resuming(self.caller.client, self._session, holds)}"
        )
        return Result(Status.APPLIED, stamped(message, receipt), Effect.SOFT)

    def _defer(self, done: Done) -> str:
        """Leave a clear for the gateway to make, and return its receipt. Empty for other changes.

        The gateway may number the messages differently, so one with `keep` is not deferred.
        """
        if not isinstance(done.command, commands.Clear) or done.command.keep:
            return ""
        nodes = {*done.plan.whole, *(block.node for block in done.plan.blocks)}
        texts = (b.text for n in nodes for b in n.message.blocks if b.kind in _QUOTED)
        receipt = new_receipt(Receipt.CHANGE)
        clear = deferred.DeferredClear(done.command, frozenset(map(words.opening, texts)))
        deferred.save(self.home, receipt, clear)
        return receipt

    @property
    def home(self) -> Path:
        return self.switch.home

    @property
    def _declined(self) -> Caller:
        return replace(self.caller, advice=advice.switching_on(self.caller.client))

    @property
    def _marker(self) -> Path:
        """Exists once this host's user has been asked."""
        return self.home / "asked" / advice.name_of(self.caller.client)

    def _remember(self) -> None:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._marker.parent.mkdir(mode=0o700, exist_ok=True)
        self._marker.touch()

    @property
    def _session(self) -> str:
        return self.view.conversation.id if self.view else ""

    async def _question(self) -> str:
        terms = await to_thread.run_sync(self.switch.terms)
        return f"{_ON} {terms}"

    async def _open_proposal(self) -> Proposal | None:
        """To switch real clears on, if the user has been asked that and they are still off."""
        with suppress(CtxeditError):
            if self._marker.exists() and not self.switch.is_on():
                return Proposal(self.view, await self._question())
        return None

    def _deferred_with(self, proposal: Proposal) -> str:
        """The receipt of the clear that brought the question in the previous turn, if one did."""
        return min(deferred.waiting(self.home).intersection(proposal.receipts()), default="")


def is_dialog(answer: Answer) -> bool:
    return answer.key.partition(" ")[0] == _KEY


def earlier_answer(answer: Answer | None) -> Answer | None:
    """The answer that counts for the change itself: this module's dialog comes only after a yes."""
    if not (answer and is_dialog(answer)):
        return answer
    _, was_asked, key = answer.key.partition(" ")
    return Answer(key, True) if was_asked else None


def no_switch(caller: Caller) -> Refusal:
    command = f"ctxedit setup {advice.name_of(caller.client) or 'HOST'}"
    return Refusal(
        Reason.NEEDS_GATEWAY,
        f"Here, that takes a terminal: `{command}` switches real clears on, and `{command} --undo`"
        " off.",
    )


def _live(receipt: str, news: str) -> Result:
    message = (
        f"Done (live): cleared. {news} The originals stay in the app and in ctxedit, and undo"
        " brings them back. Carry on with anything else that the user asked."
    )
    return Result(Status.APPLIED, stamped(message, receipt), Effect.LIVE)
