"""Creating, switching and deleting branches, and what is set on one besides its blocks."""

from itertools import count

from ctxedit.core import references
from ctxedit.core.edits import MAIN, ORIGINAL, Drop, Fork, Switch
from ctxedit.phrases import Phrase
from ctxedit.service import commands
from ctxedit.service.blocks import depths_of
from ctxedit.service.branches import differing, key_named, key_of, require_name
from ctxedit.service.planning.plans import Plan
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView


def create(view: ConversationView, command: commands.CreateBranch) -> Plan:
    """A copy of a branch as it is now."""
    name = command.name
    if view.branches.named(require_name(name, "branch")) is not None:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.branchExists", name=name))
    source = key_of(view, command.base)
    every = (change for edit in view.conversation.edits.values() for change in edit.changes)
    taken = {change.key for change in every if isinstance(change, Fork)}
    key = next(key for number in count(1) if (key := f"{name}#{number}") not in taken)
    id = "did.forkAndSwitch" if command.switch else "did.fork"
    label = Phrase(id, name=name, base=view.branches.names[source])
    if not command.switch:
        return Plan((Fork(key, name, source),), label)
    changes = Fork(key, name, source), Switch(key)
    return _moving(view, source, Plan(changes, label))


def switch(view: ConversationView, command: commands.SwitchBranch) -> Plan:
    key = key_named(view, command.name)
    label = Phrase("did.switch", name=view.branches.names[key])
    if key == view.branches.active:
        return Plan((), label, [Phrase("remark.alreadyActive")])
    return _moving(view, key, Plan((Switch(key),), label))


def delete(view: ConversationView, command: commands.DeleteBranch) -> Plan:
    name = command.name
    key = key_named(view, name)
    if key in (MAIN, ORIGINAL):
        raise Refusal(Reason.PROTECTED, Phrase("refusal.builtInBranch", name=name))
    if key == view.branches.active:
        raise Refusal(Reason.PROTECTED, Phrase("refusal.activeBranch", name=name))
    return Plan((Drop(key),), Phrase("did.drop", name=name), [Phrase("remark.undoable")])


def override(view: ConversationView, command: commands.SetOverride) -> Plan:
    change = command.change
    if change.kind == "tool" and change.state in ("edited", "added"):
        raise Refusal(Reason.PROTECTED, Phrase("refusal.toolEdit"))
    now = view.state.override(change.kind, change.name)
    state = "edited" if change.added and now.added else change.state
    label = Phrase(f"did.{change.kind}.{state}", name=change.name)
    if now == change:
        return Plan((), label, [Phrase("remark.alreadySo")])
    return Plan((change,), label, [Phrase("remark.missesCache")])


def _moving(view: ConversationView, key: str, plan: Plan) -> Plan:
    """Add to a plan what going to a branch's edits does to the next request."""
    target = view.with_branch(key)
    changed = depths_of(old.block for old, _ in differing(view, target))
    if sent := changed & view.shown:
        plan.remarks.append(Phrase("remark.differs", refs=references.describe(sent)))
    if gone := changed - view.shown:
        plan.remarks.append(Phrase("remark.gone", refs=references.describe(gone)))
    if target.state.overrides != view.state.overrides:
        plan.remarks.append(Phrase("remark.gearDiffers"))
    plan.saved_tokens = view.size - target.size
    plan.differs_from = min(sent, default=None)
    return plan
