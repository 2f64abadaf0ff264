"""What each command comes to, or why it cannot be done.

A planner takes a view, a command and a policy. It returns a `Plan` or raises a `Refusal`, and
changes nothing.

plans      a change that has been worked out, where its edit hangs, and how it is reported
selection  from references to blocks, so that no call is split from its result
clear      all that lies above a point
exclude    chosen blocks, pins, and the clean-up suggestions
reword     other words in a block's place
undo       undo, redo, and restoring blocks
branch     branches, and their skills and tools
"""

from typing import assert_never

from ctxedit.core.edits import Routing, Trimming
from ctxedit.phrases import Phrase
from ctxedit.service import commands
from ctxedit.service.planning import branch, clear, exclude, reword, undo
from ctxedit.service.planning.plans import Plan, report, saving
from ctxedit.service.policy import Policy
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView

__all__ = ["Plan", "plan", "report", "saving"]


def plan(view: ConversationView, command: commands.Command, policy: Policy) -> Plan:
    if view.remote_history:
        raise Refusal(
            Reason.SERVER_SIDE_HISTORY, Phrase("refusal.remote", field=view.remote_history)
        )
    planned = _by_its_planner(view, command, policy)
    # So that a preview is refused where the change would be.
    planned.branch(view)
    return planned


def _by_its_planner(view: ConversationView, command: commands.Command, policy: Policy) -> Plan:
    match command:
        case commands.Clear():
            return clear.clear(view, command, policy)
        case commands.Exclude():
            return exclude.exclude(view, command, policy)
        case commands.ExcludeOnly():
            return exclude.exclude_only(view, command, policy)
        case commands.Pin():
            return exclude.pin(view, command)
        case commands.Tidy():
            return exclude.tidy(view, command)
        case commands.Reword():
            return reword.reword(view, command, policy)
        case commands.ReplaceAll():
            return reword.replace_all(view, command, policy)
        case commands.Rewrite():
            return reword.rewrite(view, command, policy)
        case commands.Restore():
            return undo.restore(view, command)
        case commands.Undo():
            return undo.undo(view, command)
        case commands.Redo():
            return undo.redo(view)
        case commands.CreateBranch():
            return branch.create(view, command)
        case commands.SwitchBranch():
            return branch.switch(view, command)
        case commands.DeleteBranch():
            return branch.delete(view, command)
        case commands.SetOverride():
            return branch.override(view, command)
        case commands.SetRouting(on):
            return Plan((Routing(on),), Phrase("did.routerOn" if on else "did.routerOff"))
        case commands.SetTrimming(on):
            return Plan((Trimming(on),), Phrase("did.trimOn" if on else "did.trimOff"))
        case _:
            assert_never(command)
