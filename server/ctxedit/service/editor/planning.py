"""What each action comes to, and where in the conversation its edit hangs."""

import re
from collections.abc import Sequence

from ctxedit.core import edits
from ctxedit.core.conversation import Node, turn_start
from ctxedit.core.messages import Kind
from ctxedit.phrases import Phrase
from ctxedit.service import branches, finding, plans, suggestions
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.editor import actions, document, history
from ctxedit.service.editor.actions import Action
from ctxedit.service.editor.selecting import read_only, spots_of, texts_of
from ctxedit.service.plans import Plan
from ctxedit.service.results import Reason, Refusal


def plan(chat: Chat, action: Action, *, busy: bool) -> Plan:
    """`busy`: a turn is in progress, so its prompt must stay, and a clear waits for its end."""
    match action:
        case actions.Exclude():
            return _exclude(chat, action, busy)
        case actions.Restore(refs):
            return plans.restore(chat, spots_of(chat, refs))
        case actions.Edit(ref, text):
            return plans.reword(chat, texts_of(chat, ref), text)
        case actions.Replace():
            return _replace(chat, action)
        case actions.Rewrite(text):
            return _rewrite(chat, text, busy)
        case actions.Pin(refs, on):
            return plans.pin(chat, spots_of(chat, refs), on=on)
        case actions.Clear(keep_turns):
            return _clear(chat, keep_turns, busy)
        case actions.Tidy(refs):
            return suggestions.plan(chat, refs)
        case actions.Route(on):
            return Plan(
                (edits.Routing(on),), Phrase("did.routerOn") if on else Phrase("did.routerOff")
            )
        case actions.Undo(edit):
            return history.undo(chat, edit)
        case actions.Redo():
            return history.redo(chat)
        case actions.CreateBranch(name, base, switch):
            return branches.create(chat, name, base, switch=switch)
        case actions.SwitchBranch(name):
            return branches.switch(chat, name)
        case actions.DeleteBranch(name):
            return branches.delete(chat, name)
        case actions.Equip(change):
            return branches.equip(chat, change)


def anchor_of(chat: Chat, made: Plan) -> Node:
    """An edit from the editor hangs as early as it can, so that no rewind in the app lifts it."""
    conversation = chat.conversation
    match made.changes[0]:
        case edits.Undo(edit):
            return conversation.nodes[conversation.edits[edit].anchor]
        case edits.Cut() if made.queued:
            return chat.prompt or chat.path[0]
    return branches.anchor(chat)


def _exclude(chat: Chat, action: actions.Exclude, busy: bool) -> Plan:
    asked = spots_of(chat, action.refs)
    spots = plans.with_partners(chat, asked, mending=not busy)
    loose = [s for s in spots if action.standing or s.block.kind is not Kind.STANDING]
    if not loose:
        raise Refusal(Reason.PROTECTED, Phrase("refusal.standing"))
    _require_prompt_stays(chat, loose, busy)
    made = plans.removal(chat, loose, action.summary)
    made.remarks += plans.widening(asked, spots)
    if len(loose) < len(spots):
        made.remarks.append(Phrase("remark.standingStay"))
    return made


def _require_prompt_stays(chat: Chat, going: Sequence[Spot], busy: bool) -> None:
    own = {s for s in chat.spots(chat.prompt) if s.is_users} if chat.prompt else set()
    if busy and own and own <= set(going):
        raise Refusal(Reason.PROTECTED, Phrase("refusal.answering"))


def _replace(chat: Chat, action: actions.Replace) -> Plan:
    if not action.find:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.nothingToFind"))
    pattern = re.compile(re.escape(action.find), 0 if action.match_case else re.IGNORECASE)
    kinds = finding.kinds_of(action.kinds)
    scope = spots_of(chat, action.refs) if action.refs else chat.sent()
    found = [s for s in scope if s.block.kind in kinds and not s.removed and pattern.search(s.text)]
    parts = [
        plans.replacement(chat, spot, pattern.sub(lambda _: action.replace, spot.text))
        for spot in found
        if not read_only(spot)
    ]
    if not parts:
        raise Refusal(Reason.NO_MATCH, Phrase("refusal.noMatch"))
    made = _joined(parts)
    if skipped := [spot.ref for spot in found if read_only(spot)]:
        made.remarks.append(Phrase("remark.alsoReadOnly", refs=", ".join(skipped[:20])))
    return made


def _rewrite(chat: Chat, text: str, busy: bool) -> Plan:
    changed = document.changes(chat, text)
    emptied = [spot for spot, new in changed if not new.strip()]
    going = plans.with_partners(chat, emptied, mending=not busy)
    _require_prompt_stays(chat, going, busy)
    parts = [plans.replacement(chat, spot, new) for spot, new in changed if spot not in going]
    made = _joined([*parts, plans.removal(chat, going)] if going else parts)
    made.remarks += plans.widening(emptied, going)
    return made


def _joined(parts: Sequence[Plan]) -> Plan:
    spots = [spot for part in parts for spot in part.spots]
    changes = tuple(change for part in parts for change in part.changes)
    if not changes:
        return Plan((), Phrase("did.editNothing"), [Phrase("remark.noDifference")])
    saved = sum(part.saved_tokens for part in parts)
    return Plan(changes, Phrase("did.edit", refs=plans.describe(spots)), [], spots, saved)


def _clear(chat: Chat, keep_turns: int, busy: bool) -> Plan:
    if keep_turns < 0:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.negative"))
    prompts = [node for node in chat.path if node.message.is_prompt]
    if keep_turns >= len(prompts) > 0:
        return Plan((), Phrase("did.clearNothing"), [Phrase("remark.fewTurns", n=len(prompts))])
    depth = turn_start(prompts[-keep_turns]) if keep_turns and prompts else len(chat.path)
    made = plans.cut(chat, depth, mending=True)
    spots = [*(spot for node in made.whole for spot in chat.spots(node)), *made.spots]
    made.spots = sorted(spots, key=lambda spot: (spot.node.depth, spot.index))
    if busy and made.changes:
        made.queued = True
        made.changes = made.changes if keep_turns else (edits.Cut(edits.NEXT_TURN),)
        made.remarks.append(Phrase("remark.queued"))
    return made
