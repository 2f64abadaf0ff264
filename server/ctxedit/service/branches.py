"""Branches: named sets of edits over one conversation. `core.edits` says what holds on which.

Creating, switching and deleting are entries of the log, so undo takes them back, and a rewind
or a fork treats them like any other edit.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from msgspec import Struct

from ctxedit.core import edits, references
from ctxedit.core.conversation import Node, is_on
from ctxedit.core.edits import MAIN, ORIGINAL, Actor, Branches, Drop, Equip, Fork, Switch
from ctxedit.phrases import Phrase
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.plans import Plan
from ctxedit.service.results import Reason, Refusal

_NAME = re.compile(r"\w(?:[\w.-]{0,38}\w)?")


class Listed(Struct, frozen=True):
    name: str
    active: bool
    # `main` and `original` cannot be deleted.
    built_in: bool
    # The labels of the edits in force on it, oldest first.
    changes: list[str]
    # An estimate, for the messages alone.
    tokens: int


class Difference(Struct, frozen=True):
    """A block, skill or tool that two branches send differently. Empty text: it is not sent."""

    # A reference, or such as `tool Bash`.
    ref: str
    before: str
    after: str
    # Each is as written, edited, summarised, removed, off, added or absent.
    before_state: str
    after_state: str


def require_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.name", what=what))
    return name


def active(chat: Chat) -> str:
    return chat.branches.names[chat.branches.active]


def listing(chat: Chat) -> list[Listed]:
    known = chat.branches
    views = {key: seen_on(chat, key) for key in known.names}
    return [
        Listed(
            known.names[key],
            key == known.active,
            key in (MAIN, ORIGINAL),
            [edit.phrase for edit in view.outcome.edits],
            _size(view),
        )
        for key, view in views.items()
    ]


def key_of(chat: Chat, name: str) -> str:
    """With no name, the active branch."""
    known = chat.branches
    key = known.named(name) if name else known.active
    if key is None:
        raise Refusal(
            Reason.UNKNOWN_REFERENCE,
            Phrase("refusal.noBranch", names=", ".join(known.names.values())),
        )
    return key


def seen_on(chat: Chat, key: str) -> Chat:
    """The chat as it would be after a switch. Nothing is written."""
    view = replace(chat)
    view.log = switched(chat, chat.log, key)
    return view


def switched(chat: Chat, log: Sequence[edits.Edit], key: str) -> list[edits.Edit]:
    if key == Branches(log).active:
        return list(log)
    return [*log, Plan((Switch(key),), "").edit(chat, "", Actor.USER, chat.path[0])]


def create(chat: Chat, name: str, base: str = "", *, switch: bool = True) -> Plan:
    """A copy of a branch as it is now; by default, of the active one."""
    if chat.branches.named(require_name(name, "branch")) is not None:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.branchExists", name=name))
    source = key_of(chat, base)
    every = (change for edit in chat.conversation.edits.values() for change in edit.changes)
    taken = {change.key for change in every if isinstance(change, Fork)}
    key = next(key for number in count(1) if (key := f"{name}#{number}") not in taken)
    id = "did.forkAndSwitch" if switch else "did.fork"
    label = Phrase(id, name=name, base=chat.branches.names[source])
    if not switch:
        return Plan((Fork(key, name, source),), label)
    changes = Fork(key, name, source), Switch(key)
    return _moving(chat, source, Plan(changes, label))


def switch(chat: Chat, name: str) -> Plan:
    key = key_of(chat, require_name(name, "branch"))
    label = Phrase("did.switch", name=chat.branches.names[key])
    if key == chat.branches.active:
        return Plan((), label, [Phrase("remark.alreadyActive")])
    return _moving(chat, key, Plan((Switch(key),), label))


def delete(chat: Chat, name: str) -> Plan:
    key = key_of(chat, require_name(name, "branch"))
    if key in (MAIN, ORIGINAL):
        raise Refusal(Reason.PROTECTED, Phrase("refusal.builtInBranch", name=name))
    if key == chat.branches.active:
        raise Refusal(Reason.PROTECTED, Phrase("refusal.activeBranch", name=name))
    return Plan((Drop(key),), Phrase("did.drop", name=name), [Phrase("remark.undoable")])


def equip(chat: Chat, change: Equip) -> Plan:
    now = chat.outcome.equipment.get((change.kind, change.name), Equip(change.kind, change.name))
    if change.kind == "tool" and change.state in ("edited", "added"):
        raise Refusal(Reason.PROTECTED, Phrase("refusal.toolEdit"))
    label = Phrase(f"did.{change.kind}.{change.state}", name=change.name)
    if now == change:
        return Plan((), label, [Phrase("remark.alreadySo")])
    return Plan((change,), label, [Phrase("remark.missesCache")])


def diff(chat: Chat, first: str, second: str) -> list[Difference]:
    one, other = (seen_on(chat, key_of(chat, name)) for name in (first, second))
    found = [
        Difference(old.ref, _text(old), _text(new), _state(old), _state(new))
        for old, new in _differing(one, other)
    ]
    before, after = one.outcome.equipment, other.outcome.equipment
    for kind, name in sorted({*before, *after}):
        was, now = (side.get((kind, name), Equip(kind, name)) for side in (before, after))
        if was != now:
            texts = ("\n\n".join(filter(None, [e.description, e.text])) for e in (was, now))
            # The other side of an added skill has no such skill at all.
            states = [
                "absent" if (was.added or now.added) and not e.added else e.state
                for e in (was, now)
            ]
            found.append(Difference(f"{kind} {name}", *texts, *states))
    return found


def report(chat: Chat) -> str:
    """For the model. It quotes nothing, since it stays in the chat."""
    return "\n".join(
        f"{branch.name}{' (active)' * branch.active}: about {branch.tokens:,} tokens;"
        f" {'; '.join(branch.changes[-5:]) or 'no edits'}"
        for branch in listing(chat)
    )


def diff_report(chat: Chat, name: str) -> str:
    """Likewise."""
    found = diff(chat, "", require_name(name, "branch"))
    lines = [f"{d.ref}: {d.before_state} -> {d.after_state}" for d in found[:50]]
    lines += [f"and {len(found) - 50} more"] if len(found) > 50 else []
    return "\n".join([f"From {active(chat)} to {name}:", *(lines or ["no difference"])])


def users_edits(chat: Chat, key: str) -> set[str]:
    return {edit.id for edit in seen_on(chat, key).outcome.edits if edit.actor is Actor.USER}


def anchor(chat: Chat) -> Node:
    """Where a change to the whole chat hangs: as early as it can without reaching a fork."""
    depth = 0
    for session, head in chat.conversation.heads.items():
        shared = next((node for node in head.lineage() if is_on(chat.path, node)), None)
        if shared and session != chat.session:
            depth = max(depth, shared.depth + 1)
    return chat.path[min(depth, len(chat.path) - 1)]


def _moving(chat: Chat, key: str, plan: Plan) -> Plan:
    """Add to a plan what going to a branch's edits does to the next request."""
    target = seen_on(chat, key)
    changed = [old for old, _ in _differing(chat, target)]
    if sent := {spot.node.depth for spot in changed} & chat.shown:
        plan.remarks.append(Phrase("remark.differs", refs=references.describe(sent)))
    if gone := {spot.node.depth for spot in changed} - chat.shown:
        plan.remarks.append(Phrase("remark.gone", refs=references.describe(gone)))
    if target.outcome.equipment != chat.outcome.equipment:
        plan.remarks.append(Phrase("remark.gearDiffers"))
    plan.saved_tokens = _size(chat) - _size(target)
    plan.differs_from = min(sent, default=None)
    return plan


def _differing(one: Chat, other: Chat) -> list[tuple[Spot, Spot]]:
    cut = max(one.outcome.cut, other.outcome.cut)
    return [
        (old, new)
        for node in one.path
        if node.depth < cut or one.outcome.singles_out(node) or other.outcome.singles_out(node)
        for old, new in zip(one.spots(node), other.spots(node), strict=True)
        if (_state(old), _text(old)) != (_state(new), _text(new))
    ]


def _size(chat: Chat) -> int:
    return sum(spot.tokens for spot in chat.sent())


def _text(spot: Spot) -> str:
    return spot.summary if spot.removed else spot.text


def _state(spot: Spot) -> str:
    if spot.removed:
        return "summarised" if spot.summary else "removed"
    return "edited" if spot.edited else "as written"
