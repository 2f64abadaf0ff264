"""Which conversation a request continues, going by the evidence in all of it.

These count:

- the session id, once any message matches;
- a receipt in a tool's result;
- replies that the gateway saw the model write. One is enough if it is long, or if the request
  agrees with the conversation in most else, so short ones add up.

Text that the gateway never saw written (a preset, a greeting, examples) counts for nothing, with
one exception: a request that holds all of a chat's latest request is that chat, tried again.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from ctxedit.core import in_force, markers, placement
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Fork, Switch, still_standing
from ctxedit.core.matching import TELLING, Fit, Match
from ctxedit.core.messages import Kind, Message, answered_count
from ctxedit.core.nodes import Node, Placed

# Two chats are unlikely to share replies of this many characters in all.
TELLING_REPLY_LENGTH = 80
# Replies shorter than this in all are stock phrases.
_STOCK_LENGTH = 20


class History:
    """The messages of a request that have references, and what names their chat."""

    def __init__(self, messages: Sequence[Message], session: str, forked_from: str = "") -> None:
        self.messages = [message for message in messages if message.numbered]
        self.session = session
        self.kin = {session, forked_from} - {""}
        marked = [message for message in self.messages if message.receipts]
        self.receipts = [receipt for message in marked for receipt in message.receipts]
        # A user can paste a receipt into any chat, so only these say which chat it is.
        self.in_results = [r for m in marked if Kind.RESULT in m.kinds for r in m.receipts]
        self.answered = answered_count(self.messages)
        # A host with no tool calls may add a result to the answer, and have the model go on.
        if self.messages and self.messages[-1].by_model:
            self.receipts += markers.receipts_in(self.messages[-1].text_of(Kind.ANSWER))

    @property
    def replies(self) -> list[Message]:
        return [message for message in self.messages if message.by_model]


@dataclass(slots=True)
class Alignment:
    """Where a request lies in a conversation."""

    conversation: Conversation
    placed: Placed
    # What the remaining messages follow.
    tip: Node | None
    # For the part that had to be lined up block by block.
    matches: list[Match] = field(default_factory=list)

    @property
    def nodes(self) -> list[Node | None]:
        return self.placed.nodes

    def explains(self, history: History) -> bool:
        """Whether all that the model wrote is accounted for."""
        if len(self.nodes) < history.answered:
            return False
        pairs = () if all(self.nodes) else zip(self.placed.messages, self.nodes, strict=True)
        return all(n or Kind.SUMMARY in m.kinds or not m.by_model for m, n in pairs)

    @property
    def is_at_end(self) -> bool:
        """Whether the request goes on where a path of the conversation had got to."""
        return self.tip is not None and self.conversation.newest_child(self.tip) is None

    @property
    def guesses_a_reply(self) -> bool:
        """Whether some reply is known only by its place, or by a likeness."""
        return any(m.fit <= Fit.ALIKE and m.identity.kind is Kind.ANSWER for m in self.matches)

    def is_beyond_doubt(self, history: History) -> bool:
        """Whether no conversation that was not considered could fit better."""
        conversation = self.conversation
        return (
            self.explains(history)
            and all(map(conversation.knows, history.in_results))
            and (
                history.session in conversation.sessions
                if history.session
                else self.is_at_end and not self.guesses_a_reply
            )
        )


class Ambiguous(Exception):
    """A request fits two conversations, and their edits differ. The first has some in force."""

    def __init__(self, edited: Alignment, other: Alignment) -> None:
        self.edited, self.other = edited, other


def align(history: History, conversations: Iterable[Conversation]) -> Alignment | None:
    """None if it continues none of them. Raises `Ambiguous`."""
    walks = [(c, placement.walk(c, history.messages)) for c in conversations]
    quick = [Alignment(conversation, walked, walked.last) for conversation, walked in walks]
    sure = (a for a in quick if a.is_at_end and a.is_beyond_doubt(history))
    if not (found := [alignment for alignment in sure if _has_evidence(history, alignment)]):
        lined_up = (_lined_up(history, alignment) for alignment in quick)
        found = [alignment for alignment in lined_up if _has_evidence(history, alignment)]
    if len(found) < 2:
        return next(iter(found), None)
    ranks = {each.conversation: _rank(history, each) for each in found}
    found.sort(key=lambda a: (ranks[a.conversation], a.conversation.active_at), reverse=True)
    best, *others = found
    for other in others:
        is_tie = ranks[other.conversation] == ranks[best.conversation] and not history.session
        if is_tie and _in_force(history, best) != _in_force(history, other):
            raise Ambiguous(*((best, other) if _in_force(history, best) else (other, best)))
        # A chat that was lost from sight has gone on as a second conversation.
        if _has_more(other, best) and _in_force(history, other) - _in_force(history, best):
            if _in_force(history, best):
                raise Ambiguous(other, best)
            return other
    return best


def from_head(
    history: History, conversation: Conversation, summaries: Container[Node]
) -> Alignment:
    """For a request that is known to be this chat's, though it holds too little of it to show that.

    If the chat ended with one of the summaries that it quotes, that exchange was the host's own.
    """
    found = _lined_up(history, Alignment(conversation, Placed([], []), None))
    if any(match.identity.size >= TELLING for match in found.matches):
        return found
    head = _head(history, conversation)
    if head and head in summaries and head.parent:
        head = head.parent.parent or head
    return Alignment(conversation, Placed([], [], exact=False), head)


def _lined_up(history: History, walked: Alignment) -> Alignment:
    conversation = walked.conversation
    if len(walked.nodes) == len(history.messages):
        return walked
    placed, matches = placement.line_up(
        conversation, history.messages, walked.placed, history.session
    )
    # An old path that has these very messages is a better guess than a newer one that lacks some.
    found = walked
    if len(placed.nodes) > len(walked.nodes):
        found = Alignment(conversation, placed, placed.last, matches)
        found = _as_rewind(history, found) or found
    return _after_summary(history, found) or found


def _as_rewind(history: History, found: Alignment) -> Alignment | None:
    """A newest prompt that is known from later in the chat can mean two things.

    The host deleted what lay between, or the user went back and typed it again. The second is
    taken only if the first would bring removed text back, and the second none.
    """
    if not (found.conversation.edits and len(found.nodes) > history.answered):
        return None
    placed, prompt = found.placed.first(history.answered), found.nodes[history.answered]
    if prompt is None or placed.last in (None, prompt.parent):
        return None
    matches = [match for match in found.matches if match.message < history.answered]
    rewound = Alignment(found.conversation, placed, placed.last, matches)
    return rewound if _in_force(history, rewound) > _in_force(history, found) else None


def _after_summary(history: History, found: Alignment) -> Alignment | None:
    """A new summary follows the head, whichever older messages the host has kept in front of it."""
    conversation, messages = found.conversation, history.messages
    summaries = (i for i in reversed(range(history.answered)) if Kind.SUMMARY in messages[i].kinds)
    if (index := next(summaries, None)) is None:
        return None
    later = found.nodes[index:]
    # Hosts put stock phrases around a summary, so it is known only together with what follows.
    opening = [message.fingerprint for message in messages[index : index + 2]]
    is_known = opening == [node and node.message.fingerprint for node in later[:2]]
    if is_known or any(node and node.observed for node in later):
        return None
    head = _head(history, conversation)
    if head is None or history.kin.isdisjoint(conversation.sessions):
        return None
    placed = found.placed.first(index)
    placed.nodes += [None] * (index - len(placed.nodes))
    placed.messages, placed.exact = messages[:index], False
    return Alignment(conversation, placed, head)


def _head(history: History, conversation: Conversation) -> Node | None:
    """A fork's first request continues its original."""
    known = history.kin & conversation.sessions
    return conversation.head_of(history.session if history.session in known else min(known or [""]))


def _has_evidence(history: History, found: Alignment) -> bool:
    """Whether the request is this conversation's, by the rules at the top of this module."""
    conversation = found.conversation
    if found.tip is None or _is_prefilled_transcript(history, found):
        return False
    if not history.kin.isdisjoint(conversation.sessions):
        return found.tip is not found.placed.last or any(
            node and (node.message.is_prompt or node.message.by_model) for node in found.nodes
        )
    if any(map(conversation.knows, history.in_results)):
        return True
    return _has_seen_replies(history, found) or _is_tried_again(history, found)


def _is_prefilled_transcript(history: History, found: Alignment) -> bool:
    """The chat is all in one prompt, and the only reply is how the host wants the next to begin."""
    if not (found.matches and len(found.nodes) < history.answered == len(history.messages)):
        return False
    return len(history.replies) == 1 and any(match.merged for match in found.matches)


def _has_seen_replies(history: History, found: Alignment) -> bool:
    if _shares_only_a_greeting(history, found):
        return False
    if not found.matches:
        return any(node and node.observed for node in reversed(found.nodes))
    lined_up = {match.origin.node for match in found.matches}
    if any(node and node.observed and node not in lined_up for node in found.nodes):
        return True
    fitting = [match for match in found.matches if match.fit is not Fit.PLACE]
    replies = {m.identity.content_key: m for m in fitting if _is_seen_reply(m)}
    # One reply in another role is the user's paste. Several are a host that has changed the roles.
    if [match.identity.kind for match in replies.values()] == [Kind.USER]:
        return False
    quoted = {node for match in fitting for node in match.merged if node.observed}
    length = sum(map(_length, replies.values()))
    length += sum(len(node.message.text_of(Kind.ANSWER)) for node in quoted)
    asked = {_prompt_of(match.origin.node) for match in replies.values()}
    prompts = {m.identity.content_key: m.identity.size for m in fitting if m.origin.node in asked}
    if length + sum(prompts.values()) >= TELLING_REPLY_LENGTH:
        return True
    agreeing = len(replies) + len(quoted) + len(prompts)
    differing = found.nodes.count(None) + sum(
        match.fit is Fit.PLACE and match.identity.kind in (Kind.USER, Kind.ANSWER)
        for match in found.matches
    )
    if history.session and found.conversation.sessions:
        # Stock replies do not show that another session is a fork of this one.
        return agreeing > 2 * differing and length + sum(prompts.values()) / 2 >= _STOCK_LENGTH
    if agreeing == 1:
        return not differing and found.tip is found.conversation.head and length >= _STOCK_LENGTH
    return agreeing > 2 * differing


def _shares_only_a_greeting(history: History, found: Alignment) -> bool:
    """A chat from before the gateway may open as a known one does, and then go its own way."""
    if len(found.nodes) != 2 or history.answered <= 2 or found.is_at_end:
        return False
    texts = (message.text_of(Kind.USER, Kind.ANSWER) for message in history.messages[:2])
    is_opening = found.placed.exact and Kind.CALL not in history.messages[1].kinds
    return is_opening and sum(map(len, texts)) < TELLING_REPLY_LENGTH


def _prompt_of(reply: Node) -> Node | None:
    return next((node for node in reply.lineage() if node.message.is_prompt), None)


def _is_seen_reply(match: Match) -> bool:
    is_reply = match.origin.node.observed and match.origin.block.kind in (Kind.ANSWER, Kind.CALL)
    return is_reply and match.fit > Fit.ALIKE


def _length(match: Match) -> int:
    """A call's own id says as much as a long reply."""
    known = match.origin.node.message.identities
    if match.identity.id_key and any(match.identity.id_key == each.id_key for each in known):
        return TELLING_REPLY_LENGTH
    # Any chat may read the same file.
    return 0 if match.identity.kind is Kind.CALL else match.identity.size


def _is_tried_again(history: History, found: Alignment) -> bool:
    """Whether the request holds the chat's latest one, whose reply is missing or another."""
    conversation, asked = found.conversation, found.conversation.asked
    if found.tip is not asked or asked is None or None in found.nodes:
        return False
    if any(match.fit is Fit.PLACE for match in found.matches):
        return False
    has_replies = any(message.by_model for message in found.placed.messages)
    if not (has_replies or found.placed.exact):
        return False
    goes_on = len(found.nodes) < history.answered
    is_whole = goes_on or len(found.nodes) == len(history.messages)
    # A new chat can open with the very same request. Only an edit is worth that risk.
    is_edited = not history.session and bool(_in_force(history, found))
    is_same_session = not (history.session and conversation.sessions)
    return is_same_session and ((has_replies and goes_on) or (is_whole and is_edited))


def _rank(history: History, found: Alignment) -> tuple[int, ...]:
    """How well a conversation fits, with the weightiest evidence first. Greater is better."""
    conversation = found.conversation
    # Each reply counts once, so that repeats of "OK" do not outweigh one that says something.
    replies = {m.fingerprint: m for m in map(found.placed.messages.__getitem__, _seen(found))}
    lengths = (len(reply.text_of(Kind.ANSWER, Kind.CALL)) + 1 for reply in replies.values())
    seen = sum(min(length, TELLING_REPLY_LENGTH) for length in lengths)
    is_own = history.session in conversation.sessions
    return (
        is_own and seen > 0,
        sum(map(conversation.knows, history.in_results)),
        seen,
        is_own,
        len(found.nodes) - found.nodes.count(None),
        -sum(match.fit <= Fit.ALIKE for match in found.matches),
        # Of two chats with the same words, the one that has not yet gone on from here.
        found.is_at_end,
        found.placed.exact,
    )


def _seen(found: Alignment) -> set[int]:
    """The indexes of the request's messages that the gateway saw written in this conversation."""
    guessed = {match.origin.node for match in found.matches if match.fit <= Fit.ALIKE}
    return {i for i, n in enumerate(found.nodes) if n and n.observed and n not in guessed}


def _has_more(other: Alignment, best: Alignment) -> bool:
    """Whether another conversation saw replies written that come before all that the best saw."""
    if other.conversation.sessions != best.conversation.sessions:
        return False
    first = min(_seen(best), default=0)
    earlier = {
        other.placed.messages[index].text_of(Kind.ANSWER) for index in _seen(other) if index < first
    }
    return sum(map(len, earlier)) >= _STOCK_LENGTH


def _in_force(history: History, found: Alignment) -> set[str]:
    """The receipts of the edits that would hold. A move between branches removes nothing itself."""
    conversation = found.conversation
    if not (conversation.edits and found.tip):
        return set()
    log = in_force.entries_on(conversation, found.tip.path(), history.session, history.receipts)
    standing = still_standing(log)
    return {edit.receipt for edit in standing if not isinstance(edit.changes[0], Fork | Switch)}
