"""Whether the user asked for a change. Only the user's own latest message counts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from msgspec import structs

from ctxedit import guard
from ctxedit.core.edits import Actor, EditState, Exclude, Replace, Undo
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
from ctxedit.guard import Change, Verdict
from ctxedit.service import branches, commands, planning, policy
from ctxedit.service.commands import Command, Range
from ctxedit.service.planning import Plan
from ctxedit.service.results import Answer, Question, Reason, Refusal
from ctxedit.service.tools.questions import Proposal, keys_in, previous_turn
from ctxedit.service.tools.stakes import with_stakes
from ctxedit.service.view import ConversationView

# What the `clear` prompt puts in the chat. It is the user's own command.
CLEAR_COMMAND = "Clear everything above. (Call ctxedit's clear_conversation tool to do so.)"
CLEAR_QUESTION = "Clear the earlier conversation, so that the model no longer receives it?"

_WORD = re.compile(r"[A-Za-z0-9]+|\S")


# On whose word a change is made; or, if the user has to be asked, the question for them.
Grounds = Actor | str


class Unconfirmed(Exception):
    """The user has to be asked first."""

    def __init__(self, question: Question) -> None:
        self.question = question


@dataclass(frozen=True)
class Consent:
    """Judges what one tool call asks for, by the user's words and by any answer of theirs."""

    view: ConversationView
    # From a dialog, if the call is being made again after one.
    answer: Answer | None
    # `assistant_may_clear` in the config.
    may_clear: bool

    def authorise(self, command: Command, plan: Plan) -> Actor:
        """On whose word the plan is made. Raises `Refusal` or `Unconfirmed`."""
        return self._confirmed(plan, self._grounds(command, plan))

    def require_reading_removed(self) -> None:
        self._confirmed(Plan((), "searched"), _for_reading_removed(self.view))

    def clear_command(self, asked: commands.Clear) -> commands.Clear:
        """After a yes, the turn that asked stays too, so that its follow-up survives."""
        confirmed = structs.replace(asked, keep_turns=asked.keep_turns + 1)
        is_yes = self.may_clear and _turn_before_yes(self.view)
        plan = planning.plan(self.view, confirmed, policy.TOOL) if is_yes else None
        return confirmed if plan and self._is_confirmed_clear(plan) else asked

    def _is_confirmed_clear(self, plan: Plan) -> bool:
        return _proposal(self.view, plan, CLEAR_QUESTION).is_agreed()

    def _confirmed(self, plan: Plan, grounds: Grounds) -> Actor:
        if isinstance(grounds, Actor):
            return grounds
        proposal = _proposal(self.view, plan, grounds)
        if proposal.is_agreed(self.answer):
            return Actor.USER
        raise Unconfirmed(with_stakes(proposal.question, self.view, plan))

    def _grounds(self, command: Command, plan: Plan) -> Grounds:
        view = self.view
        match command:
            case commands.Clear() if self.may_clear and self._is_confirmed_clear(plan):
                return Actor.USER
            case commands.Clear():
                offered = _may_mean_clear(view)
                return for_clear(view.words, command, allowed=self.may_clear, after_offer=offered)
            case commands.ExcludeOnly(part="media") if guard.asks_for(
                Change.DROP_MEDIA, view.words
            ):
                return Actor.USER
            case commands.ExcludeOnly():
                return _for_exclude(view, plan, commands.Exclude(()), may_clear=self.may_clear)
            case commands.ReplaceAll():
                return _for_replacing(view, command)
            case commands.Redo():
                return _for_redo(view, plan)
            case commands.Exclude() | commands.Tidy():
                return _for_exclude(view, plan, command, may_clear=self.may_clear)
            case commands.Reword():
                return _for_reword(view, plan)
            case commands.Undo():
                return _for_undo(view, plan)
            case commands.Restore():
                return _for_restore(view, plan)
            case commands.Pin():
                return _for_pin(view, plan, on=command.on)
            case commands.CreateBranch():
                return Actor.MODEL
            case commands.SwitchBranch() | commands.DeleteBranch():
                return _for_branch(view, plan, command)
        return _ask(plan)


def _proposal(view: ConversationView, plan: Plan, text: str) -> Proposal:
    # A model that repeats a call words its summary anew, so only whether there is one counts.
    changes = [(c.targets, bool(c.summary)) if isinstance(c, Exclude) else c for c in plan.changes]
    return Proposal(view, text, changes)


def _turn_before_yes(view: ConversationView) -> Sequence[Node]:
    """Empty unless the user's latest message is a yes."""
    return previous_turn(view) if view.says_yes else []


def for_clear(
    words: str, command: commands.Clear, *, allowed: bool, after_offer: bool = False
) -> Grounds:
    """The command has to keep what the words want kept, and no more."""
    is_full = command == commands.Clear()
    if words.strip() == CLEAR_COMMAND and is_full:
        return Actor.USER
    if not allowed:
        raise Refusal(
            Reason.DISABLED,
            "Clearing from the chat is switched off (assistant_may_clear in config.toml). The user"
            " can type `ctx clear`, or use ctxedit's clear prompt or `ctxedit ui`.",
        )
    if keeping := guard.keeping_in(words):
        if is_full:
            raise Refusal(
                Reason.INVALID_ARGUMENTS,
                "The user wants something kept. Call again with keep_last, keep or summary.",
            )
        given = guard.Keeping(command.keep_turns, bool(command.summary))
        fits = given == keeping and bool(command.keep) == (keeping == guard.Keeping())
        return Actor.USER if fits else CLEAR_QUESTION
    verdict = guard.judge_clear(words)
    if verdict is Verdict.ALLOW and is_full:
        return Actor.USER
    if (
        verdict is not Verdict.REJECT
        or after_offer
        or (not is_full and guard.mentions_keeping(words))
    ):
        return CLEAR_QUESTION
    raise Refusal(
        Reason.NOT_REQUESTED,
        "The user's latest message does not ask to clear this conversation. Answer it as usual,"
        " and do not call this tool again for it.",
    )


def _may_mean_clear(view: ConversationView) -> bool:
    """Whether to ask, though the user's message as a whole is no request to clear.

    It may be a yes that follows a question of ctxedit's or an answer that spoke of clearing, or a
    request inside a wrapping that is not known for the host's.
    """
    if (
        view.likely_words != view.words
        and guard.judge_clear(view.likely_words) is not Verdict.REJECT
    ):
        return True
    blocks = (block for node in _turn_before_yes(view) for block in node.message.blocks)
    return any(
        guard.mentions_clearing(block.text) if block.kind is Kind.ANSWER else keys_in(block)
        for block in blocks
    )


def _for_exclude(
    view: ConversationView,
    plan: Plan,
    command: commands.Exclude | commands.Tidy,
    *,
    may_clear: bool,
) -> Grounds:
    asked = guard.asks_for(Change.EXCLUDE, view.words)
    going = [block for block in plan.blocks if not block.removed]
    # The others are the places of summaries, which go or get other words.
    old = (block.block_edit for block in plan.blocks if block.removed)
    if not asked and any(each and each.edit.actor is Actor.USER for each in old):
        return _ask(plan)
    if not any(block.is_users for block in going):
        # A summary over what the user removed would put words in its place.
        if command.summary and not going and not asked:
            return _ask(plan)
        return Actor.USER if asked else Actor.MODEL
    if not _amounts_to_clear(view, plan):
        return Actor.USER if asked else _ask(plan)
    if may_clear and asked:
        turns = {block.node for block in going if block.kind is Kind.USER}
        ends = [e for ref in command.refs if isinstance(ref, Range) for e in (ref.start, ref.end)]
        named = bool(ends) and all(guard.supplies(view.words, end) for end in ends)
        if len(turns) == 1 or named or guard.judge_clear(view.words) is Verdict.ALLOW:
            return Actor.USER
        return _ask(plan)
    if may_clear and guard.keeping_in(view.words):
        return _ask(plan)
    cleared = for_clear(view.words, commands.Clear(), allowed=may_clear, after_offer=view.says_yes)
    return cleared if isinstance(cleared, Actor) else _ask(plan)


def _for_reword(view: ConversationView, plan: Plan) -> Grounds:
    asked = guard.asks_for(Change.EDIT, view.words)
    guarded = any(
        block.is_users or (block.block_edit and block.block_edit.edit.actor is Actor.USER)
        for block in plan.blocks
    )
    if not guarded:
        return Actor.USER if asked else Actor.MODEL
    new = next((change.text for change in plan.changes if isinstance(change, Replace)), "")
    old = "\n".join(block.text for block in plan.blocks)
    if asked and (not plan.blocks[0].is_users or _is_supplied(view.words, old, new)):
        return Actor.USER
    return f'Change an earlier message, so that the model reads it as "{new[:300]}"?'


def _for_replacing(view: ConversationView, command: commands.ReplaceAll) -> Grounds:
    """What it finds is left out of the question's text, which stays in the chat."""
    is_given = all(guard.supplies(view.words, part) for part in (command.find, command.replace))
    if is_given and guard.asks_for(Change.REPLACE_EVERYWHERE, view.words):
        return Actor.USER
    return f'Replace those words everywhere in this chat by "{command.replace[:300]}"?'


def _for_redo(view: ConversationView, plan: Plan) -> Grounds:
    undone = (view.conversation.edits[c.edit] for c in plan.changes if isinstance(c, Undo))
    if guard.asks_for(Change.REDO, view.words):
        return Actor.USER
    is_own = all(edit.actor is Actor.MODEL for edit in undone)
    return Actor.MODEL if is_own else "Make the change that you last undid again?"


def _for_undo(view: ConversationView, plan: Plan) -> Grounds:
    if guard.asks_for(Change.UNDO, view.words):
        return Actor.USER
    undone = (view.conversation.edits[c.edit] for c in plan.changes if isinstance(c, Undo))
    edit = next(undone, None)
    if edit is None or edit.actor is Actor.MODEL:
        return Actor.MODEL
    return "Undo your latest change to this chat, so that the model gets it as it was?"


def _for_restore(view: ConversationView, plan: Plan) -> Grounds:
    if guard.asks_for(Change.UNDO, view.words):
        return Actor.USER
    # A later change of the model's to the same block does not make the user's change its own.
    own = [edit for edit in view.state.edits if edit.actor is Actor.USER]
    users = EditState(own, view.conversation.nodes)
    block_edits = (
        users.of_block(block.node, block.address, block.original) for block in plan.returning
    )
    if any(
        block_edit and (block_edit.removed or isinstance(block_edit.change, Replace))
        for block_edit in block_edits
    ):
        return "Give the model a part of this chat back, as it was written?"
    return Actor.MODEL


def _for_pin(view: ConversationView, plan: Plan, *, on: bool) -> Grounds:
    """A pin outlasts the user's clears, so a web page must not be able to set one either."""
    if guard.asks_for(Change.PIN if on else Change.UNPIN, view.words):
        return Actor.USER
    if not plan.changes:
        return Actor.MODEL
    return f"Let later clears {'leave' if on else 'take'} a part of this chat?"


def _for_branch(
    view: ConversationView, plan: Plan, command: commands.SwitchBranch | commands.DeleteBranch
) -> Grounds:
    """The model may move only between branches that agree on all that the user has changed."""
    if not plan.changes:
        return Actor.MODEL
    is_deleting = isinstance(command, commands.DeleteBranch)
    if guard.asks_for_branch("delete" if is_deleting else "switch", command.name, view.words):
        return Actor.USER
    key = branches.key_of(view, command.name)
    if is_deleting:
        return f"Delete the context branch {command.name}?"
    if branches.users_edits(view, key) == branches.users_edits(view, view.branches.active):
        return Actor.MODEL
    return " ".join([f"Switch to the context branch {command.name}?", *plan.remarks])


def _for_reading_removed(view: ConversationView) -> Grounds:
    if all(edit.actor is Actor.MODEL for edit in view.state.edits):
        return Actor.MODEL
    if guard.asks_for(Change.READ_REMOVED, view.words) or guard.asks_for(Change.UNDO, view.words):
        return Actor.USER
    return "Let the model read text that you removed from this conversation?"


def _ask(plan: Plan) -> Grounds:
    match plan.changes:
        case [Exclude(summary=""), *_]:
            return "Take a part of this chat out of what the model receives?"
        case [Exclude(), *_]:
            return "Put the model's summary in place of a part of this chat?"
    return "Change what the model receives of this chat?"


def _amounts_to_clear(view: ConversationView, plan: Plan) -> bool:
    """Whether nothing would be left of what the user wrote before the turn that asked."""
    going = set(plan.blocks)
    asking = next(iter(_turn_before_yes(view)), view.prompt)
    earlier = view.kept(asking.depth if asking else None)
    return all(block in going for block in earlier if block.kind in (Kind.USER, Kind.SUMMARY))


def _is_supplied(words: str, old: str, new: str) -> bool:
    """Whether the user gave the whole new text, or each part that differs."""
    if guard.supplies(words, new):
        return True
    before, after = (list(_WORD.finditer(text)) for text in (old, new))
    matcher = SequenceMatcher(None, [w[0].lower() for w in before], [w[0].lower() for w in after])
    for verb, start, stop, first, last in matcher.get_opcodes():
        added = new[after[first].start() : after[last - 1].end()] if last > first else ""
        dropped = old[before[start].start() : before[stop - 1].end()] if stop > start else ""
        part = added if any(map(str.isalnum, added)) else dropped
        if verb != "equal" and any(map(str.isalnum, part)) and not guard.supplies(words, part):
            return False
    return True
