"""Whether the user asked for a change. Only the user's own latest message counts."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from ctxedit import guard
from ctxedit.core.conversation import Node
from ctxedit.core.edits import Actor, Edit, Exclude, Outcome, Replace
from ctxedit.core.markers import RECEIPT_DIGITS, Receipt
from ctxedit.core.messages import Kind, Role, digest
from ctxedit.guard import Change, Verdict
from ctxedit.service import branches
from ctxedit.service.chat import Chat
from ctxedit.service.plans import Plan
from ctxedit.service.results import Question, Reason, Refusal
from ctxedit.service.tools import arguments

# What the `clear` prompt puts in the chat. It is the user's own command.
CLEAR_COMMAND = "Clear everything above. (Call ctxedit's clear_conversation tool to do so.)"
CLEAR_QUESTION = "Clear the earlier conversation, so that the model no longer receives it?"

_WORD = re.compile(r"[A-Za-z0-9]+|\S")


@dataclass(frozen=True)
class Consent:
    # None: the user has to be asked.
    actor: Actor | None
    question: str = ""


USERS = Consent(Actor.USER)
MODELS = Consent(Actor.MODEL)


def question(chat: Chat, plan: Plan, text: str) -> Question:
    """The key names the chat and the change, so a yes covers that and nothing else."""
    # A model that repeats a call words its summary anew.
    changes = [c.targets if isinstance(c, Exclude) else c for c in plan.changes]
    key = f"{digest(chat.conversation.id, text, *changes):016x}"[-RECEIPT_DIGITS:]
    return Question(text, Receipt.QUESTION + key)


def asking_message(chat: Chat) -> Node | None:
    """The user's message before the latest, if the latest is a yes."""
    if chat.prompt is None or not chat.says_yes:
        return None
    return chat.prompt_before(chat.prompt.depth)


def was_agreed_in_chat(chat: Chat, asked: Question) -> bool:
    return any(asked.key in node.message.receipts for node in _turn_before_yes(chat))


def for_clear(words: str, *, allowed: bool, after_offer: bool = False) -> Consent:
    if words.strip() == CLEAR_COMMAND:
        return USERS
    if not allowed:
        raise Refusal(
            Reason.DISABLED,
            "Clearing from the chat is switched off (assistant_may_clear in config.toml). The user"
            " can type `ctx clear`, or use ctxedit's clear prompt or `ctxedit ui`.",
        )
    verdict = guard.judge_clear(words)
    if verdict is Verdict.ALLOW:
        return USERS
    if verdict is Verdict.CONFIRM or after_offer:
        return Consent(None, CLEAR_QUESTION)
    raise Refusal(
        Reason.NOT_REQUESTED,
        "The user's latest message does not ask to clear this conversation. Answer it as usual,"
        " and do not call this tool again for it.",
    )


def may_mean_clear(chat: Chat) -> bool:
    """Whether to ask, though the user's message as a whole is no request to clear.

    It may be a yes to an answer that spoke of clearing, or a request inside a wrapping that
    is not known for the host's.
    """
    if (
        chat.likely_words != chat.words
        and guard.judge_clear(chat.likely_words) is not Verdict.REJECT
    ):
        return True
    answers = (n.message for n in _turn_before_yes(chat) if n.message.role is Role.ASSISTANT)
    return any(guard.mentions_clearing(answer.text_of(Kind.ANSWER)) for answer in answers)


def for_exclude(chat: Chat, plan: Plan, call: arguments.Exclude, *, may_clear: bool) -> Consent:
    asked = guard.asks_for(Change.EXCLUDE, chat.words)
    if not any(spot.is_users for spot in plan.spots):
        # A summary over what the user removed would put words in its place.
        if call.summary and not plan.spots and not asked:
            return _ask(plan)
        return USERS if asked else MODELS
    if not _amounts_to_clear(chat, plan):
        return USERS if asked else _ask(plan)
    if may_clear and asked:
        turns = {spot.node for spot in plan.spots if spot.block.kind is Kind.USER}
        named = all(guard.supplies(chat.words, end) for end in (call.start, call.end or call.start))
        if len(turns) == 1 or named or guard.judge_clear(chat.words) is Verdict.ALLOW:
            return USERS
        return _ask(plan)
    cleared = for_clear(chat.words, allowed=may_clear, after_offer=chat.says_yes)
    return cleared if cleared.actor else _ask(plan)


def for_reword(chat: Chat, plan: Plan) -> Consent:
    asked = guard.asks_for(Change.EDIT, chat.words)
    guarded = any(
        spot.is_users or (spot.fate and spot.fate.edit.actor is Actor.USER) for spot in plan.spots
    )
    if not guarded:
        return USERS if asked else MODELS
    new = next((change.text for change in plan.changes if isinstance(change, Replace)), "")
    old = "\n".join(spot.text for spot in plan.spots)
    if asked and (not plan.spots[0].is_users or _is_supplied(chat.words, old, new)):
        return USERS
    return Consent(None, f"Change {plan.spots[0].ref} so that the model reads it as: {new[:300]}")


def for_undo(chat: Chat, edit: Edit) -> Consent:
    if guard.asks_for(Change.UNDO, chat.words):
        return USERS
    if edit.actor is Actor.MODEL:
        return MODELS
    return Consent(None, f"Undo the change that {edit.label}, so that the model gets it back?")


def for_restore(chat: Chat, plan: Plan) -> Consent:
    if guard.asks_for(Change.UNDO, chat.words):
        return USERS
    # A later change of the model's to the same block does not make the user's change its own.
    own = [edit for edit in chat.outcome.edits if edit.actor is Actor.USER]
    users = Outcome(own, chat.conversation.nodes)
    fates = (users.of_block(spot.node, spot.address, spot.block) for spot in plan.returning)
    if any(fate and (fate.removed or isinstance(fate.change, Replace)) for fate in fates):
        return _ask(plan)
    return MODELS


def for_pin(chat: Chat, plan: Plan, *, on: bool) -> Consent:
    """A pin outlasts the user's clears, so a web page must not be able to set one either."""
    if guard.asks_for(Change.PIN if on else Change.UNPIN, chat.words):
        return USERS
    if not plan.changes:
        return MODELS
    return Consent(
        None, f"Go ahead, so that later clears treat this chat as if you had {plan.label}?"
    )


def for_branch(chat: Chat, plan: Plan, call: arguments.Branch) -> Consent:
    """The model may move only between branches that agree on all that the user has changed."""
    if call.action == "create" or not plan.changes:
        return MODELS
    if guard.asks_for_branch(
        "delete" if call.action == "delete" else "switch", call.name, chat.words
    ):
        return USERS
    key = branches.key_of(chat, call.name)
    if call.action == "delete":
        return Consent(None, f"Delete the context branch {call.name}?")
    if branches.users_edits(chat, key) == branches.users_edits(chat, chat.branches.active):
        return MODELS
    return Consent(None, " ".join([f"Switch to the context branch {call.name}?", *plan.remarks]))


def for_reading_removed(chat: Chat) -> Consent:
    if all(edit.actor is Actor.MODEL for edit in chat.outcome.edits):
        return MODELS
    if guard.asks_for(Change.READ_REMOVED, chat.words) or guard.asks_for(Change.UNDO, chat.words):
        return USERS
    return Consent(None, "Let the model read text that you removed from this conversation?")


def _ask(plan: Plan) -> Consent:
    return Consent(None, f"Go ahead, so that the model gets this chat as if you had {plan.label}?")


def _turn_before_yes(chat: Chat) -> list[Node]:
    asking = asking_message(chat)
    return chat.path[asking.depth : chat.prompt.depth + 1] if asking and chat.prompt else []


def _amounts_to_clear(chat: Chat, plan: Plan) -> bool:
    """Whether nothing would be left of what the user wrote before the turn that asked."""
    going = set(plan.spots)
    asking = asking_message(chat) or chat.prompt
    earlier = chat.sent(asking.depth if asking else None)
    return all(spot in going for spot in earlier if spot.block.kind in (Kind.USER, Kind.SUMMARY))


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
