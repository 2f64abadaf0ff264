"""A chat, with the way that changes to it take effect."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from ctxedit.core.edits import Edit
from ctxedit.service.caller import Caller
from ctxedit.service.commands import Command
from ctxedit.service.planning import Plan, report
from ctxedit.service.policy import Policy
from ctxedit.service.results import Effect, Result, Status, stamped
from ctxedit.service.view import ConversationView


@dataclass(frozen=True)
class Done:
    """A command that has been carried out."""

    command: Command
    plan: Plan
    receipt: str
    # None if things were as asked already.
    edit: Edit | None


@dataclass
class Backend(ABC):
    """It serves one command or tool call, on the view that it was made with."""

    view: ConversationView
    effect: Effect
    # The call's id, where it is certain to be this very call's. It then marks the edit.
    call_id: str = ""

    @abstractmethod
    async def commit(self, receipt: str, edit: Edit | None) -> None:
        """Make an edit take effect. A tool call that made none ends with this too."""

    async def saving(self, plan: Plan, policy: Policy) -> int:
        """The tokens that a plan saves, as well as this backend can know them."""
        return plan.saved_tokens

    def result(self, done: Done, caller: Caller) -> Result:
        """What the model is told."""
        text = f"{report(done.plan, self.effect)} Carry on with anything else that the user asked."
        return Result(Status.APPLIED, stamped(text, done.receipt), self.effect)
