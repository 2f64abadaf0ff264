"""How many of the provider's tokens a plan takes out of each request.

The figure is stored with the edit, so a preview, a report and the history all give the same one.
"""

from dataclasses import replace

from ctxedit.core.edits import Actor, Undo
from ctxedit.core.tokens import Scale
from ctxedit.service import measuring, policy
from ctxedit.service.planning import Plan
from ctxedit.service.upcoming import UpcomingRequest
from ctxedit.service.view import ConversationView


def estimated(plan: Plan, scale: Scale) -> int:
    """From the blocks that the plan names. It is quick, for a model that waits for its result."""
    # The planner of an undo gives back the stored figure, which has been scaled.
    is_undo = plan.changes and isinstance(plan.changes[0], Undo)
    return plan.saved_tokens if is_undo else scale.part(plan.saved_tokens)


def measured(plan: Plan, view: ConversationView, upcoming: UpcomingRequest | None) -> int:
    """From the next request, projected without the plan and with it.

    So it counts all that follows from a change: the note in a block's place, the definition of a
    tool, and reasoning that the provider would now refuse.
    """
    if not plan.changes or plan.queued:
        return estimated(plan, view.scale)
    edited = view.with_entry(plan.edit(view, policy.EDITOR, "", Actor.USER))
    before = measuring.contents_of(view, upcoming)
    after = measuring.contents_of(edited, upcoming and replace(upcoming, view=edited))
    return measuring.saving(view, before, after)
