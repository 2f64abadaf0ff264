"""The only way from a command, through consent, to a commit."""

from collections.abc import Callable

from msgspec import structs

from ctxedit.core.edits import Actor
from ctxedit.core.markers import Receipt
from ctxedit.service import commands, planning
from ctxedit.service.backends.base import Backend, Done
from ctxedit.service.commands import Command
from ctxedit.service.planning import Plan
from ctxedit.service.policy import Policy
from ctxedit.service.results import new_receipt

# Says on whose word a planned command is made, or raises if it may not be.
Authorise = Callable[[Command, Plan], Actor]


async def execute(
    command: Command,
    backend: Backend,
    policy: Policy,
    authorise: Authorise = lambda *_: Actor.USER,
    *,
    once: bool = False,
    receipt: str = "",
) -> Done:
    """Raises a `Refusal` if it cannot be done. `once`: the change holds for one request only.

    `receipt`: one that the chat has been given already.
    """
    plan = planning.plan(backend.view, command, policy)
    plan.saved_tokens = await backend.saving(plan, policy)
    actor = authorise(command, plan)
    receipt, edit = receipt or new_receipt(Receipt.CHANGE), None
    if plan.changes:
        edit = plan.edit(backend.view, policy, receipt, actor)
        once = once and commands.can_lapse(command)
        edit = structs.replace(edit, call_id=backend.call_id, once=once)
    await backend.commit(receipt, edit)
    return Done(command, plan, receipt, edit)
