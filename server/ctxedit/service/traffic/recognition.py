"""What a request is: a turn of which chat, or a side request about which.

Its shape decides, and the tables of known hosts count as evidence.

- One that continues a chat is a turn, whatever it says. The exception goes back to older messages
  under another system prompt, or with a request for a summary that would lift an edit.
- One that continues none, yet quotes a chat, is that chat's side request (`quotes`).
- One that opens with a summary of a chat, which the gateway saw written, continues that chat.
- Any other begins a conversation.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import anyio

from ctxedit.core import alignment, markers, words, wrapping
from ctxedit.core.alignment import Alignment, Ambiguous, History
from ctxedit.core.conversation import Conversation
from ctxedit.core.messages import Kind, Message, Role, digest
from ctxedit.dialects import extras, wire
from ctxedit.dialects.base import Purpose, Request
from ctxedit.errors import CtxeditError
from ctxedit.hosts import quirks
from ctxedit.hosts.quirks import Side
from ctxedit.service.repository import NEWEST, Repository
from ctxedit.service.traffic import quotes
from ctxedit.service.traffic.incoming import LARGE_BYTES, Incoming
from ctxedit.service.traffic.quotes import Quoted
from ctxedit.service.view import ConversationView
from ctxedit.store import requests
from ctxedit.store.requests import Frame

# So many characters of a system prompt tell a chat's from a side request's.
_SYSTEM_OPENING = 40


@dataclass(frozen=True)
class Turn:
    """A request of the chat itself. With no alignment, its first."""

    found: Alignment | None = None


@dataclass(frozen=True)
class StructuredSide:
    """A side request that holds a chat's messages as messages."""

    found: Alignment
    # It may yet prove to be a turn.
    is_guess: bool = False


@dataclass(frozen=True)
class FlattenedSide:
    """A side request that holds chats as plain text. It may be about none that is known."""

    sources: Sequence[Quoted] = ()
    receipts: Sequence[str] = ()


Recognised = Turn | StructuredSide | FlattenedSide


@dataclass
class Reading:
    """A request, with what its headers and the hosts' tables say of it."""

    incoming: Incoming
    request: Request
    systems: list[str] = field(init=False)
    # The last message, if it is the user's. A plain prompt counts as one.
    prompt: Message | None = field(init=False)
    side: Side | None = field(init=False)
    history: History = field(init=False)

    def __post_init__(self) -> None:
        request, headers, dialect = self.request, self.incoming.headers, self.request.dialect
        self.systems = dialect.system_texts(request)
        for message in request.messages:
            if message.role is not Role.SYSTEM:
                break
            self.systems += [block.text for block in message.blocks]
        last = request.last
        if request.prompt_key:
            text = "\n".join(extras.texts_in(request.field(request.prompt_key)))
            last = dialect.message(wire.dumps({"role": "user", "content": text}))
        self.prompt = last if last and last.role is Role.USER else None
        has_tools = self.frame.has_tools
        self.side = quirks.side_of(headers, self.systems, self.prompt, has_tools=has_tools)
        if self.compacts:
            self.side = Side.STRUCTURED
        session = wire.well_formed(quirks.session_of(headers) or dialect.session(request))
        self.history = History(request.messages, session, quirks.forked_from(headers))

    @property
    def compacts(self) -> bool:
        is_route = self.incoming.purpose is Purpose.COMPACT
        return is_route or self.request.dialect.asks_to_compact(self.request)

    @cached_property
    def frame(self) -> Frame:
        opening = re.sub(
            r"\d+", "", "".join(self.systems[:1]).lstrip()[:_SYSTEM_OPENING].partition("\n")[0]
        )
        return Frame(digest(opening), self.request.dialect.has_tools(self.request))

    def texts(self) -> list[str]:
        """All of its strings. Each message is decoded alone, so that other threads get a turn.

        Not a `cached_property`, whose lock in Python 3.11 would make all requests wait for one.
        """
        request = self.request
        rest = request.rebuilt([], {}) if request.messages else request.body
        pieces = (rest, *(message.raw for message in request.messages))
        return [text for piece in pieces for text in extras.texts_in(wire.loads(piece))]

    def task_texts(self) -> list[str]:
        """Where a host puts a chat that it asks about: the prompt, and with no tools, the system.

        A chat's own history is left out, since any two long chats have some words in common.
        """
        asked = [self.prompt.text_of(Kind.USER)] if self.prompt else []
        return asked if self.frame.has_tools else [*self.systems, *asked]

    @cached_property
    def wants_title(self) -> bool:
        if self.history.answered or self.frame.has_tools:
            return False
        asking = self.history.messages or filter(None, [self.prompt])
        prompt = "\n".join(message.text_of(Kind.USER) for message in asking)
        return quirks.may_ask_for_title(self.systems, prompt)

    @property
    def is_known_side(self) -> bool:
        return self.side in (Side.STRUCTURED, Side.FLATTENED)


async def recognise(repository: Repository, reading: Reading) -> Recognised:
    history = reading.history
    try:
        found = await repository.locate(history)
        # A flattened side request can open with the very words of a chat's first message.
        if found is None or (reading.is_known_side and not history.answered):
            return await _by_quotes(repository, reading)
        is_weak = found.guesses_a_reply or not found.explains(history)
        if is_weak and history.session not in found.conversation.sessions:
            found = await _best_of_quoted(repository, history, found)
    except Ambiguous as doubt:
        if not reading.is_known_side and reading.incoming.purpose is Purpose.CHAT:
            raise _fits_two(doubt) from None
        found = doubt.edited
    if reading.is_known_side:
        return StructuredSide(found)
    if await _only_looks_like_a_rewind(repository, reading, found):
        return StructuredSide(found, is_guess=True)
    return Turn(found)


async def _best_of_quoted(repository: Repository, history: History, found: Alignment) -> Alignment:
    """Try the chats that it quotes too: `locate` misses one whose replies the host has changed."""
    # A chat that fits better is quoted where this one stops fitting.
    start = max(0, len(found.nodes) - NEWEST) if found.placed.exact else 0
    texts = [block.text for message in history.messages[start:] for block in message.blocks]
    quoted = await quotes.find(
        repository, texts, history.session, one_is_enough=False, besides=found.conversation
    )
    others = [q.conversation for q in quoted if not q.may_be_chance]
    return (others and alignment.align(history, [found.conversation, *others])) or found


async def _by_quotes(repository: Repository, reading: Reading) -> Recognised:
    """What a request is that continues no known chat, going by the chats that it quotes."""
    history, side = reading.history, reading.side
    if side is Side.STRUCTURED and not (reading.compacts or history.answered):
        return FlattenedSide()
    is_hosts = side is not None and not (side is Side.GUESSED and history.answered)
    is_large = len(reading.request.body) >= LARGE_BYTES
    texts = await anyio.to_thread.run_sync(reading.texts) if is_large else reading.texts()
    is_one_prompt = not (history.answered or reading.frame.has_tools)
    # Joining a large request would hold up the others, so it is done only where it may be a side.
    text = "\n".join(texts) if is_hosts or is_one_prompt else ""
    session = (quirks.session_quoted_in(text) if is_hosts else "") or history.session
    is_transcript = is_one_prompt and quirks.names_speakers(text)
    one_is_enough = is_hosts or is_transcript or reading.wants_title
    quoted = await quotes.find(repository, texts, session, one_is_enough=one_is_enough)
    # The host may have added to every reply, so that none was recognised as it stands.
    likely = [q.conversation for q in quoted if history.answered and not q.may_be_chance]
    if found := alignment.align(history, likely):
        return StructuredSide(found) if reading.is_known_side else Turn(found)
    sources = [
        q
        for q in quoted
        # Anyone may write a text that is laid out as a chat, with words that a user once typed.
        if (is_hosts and (side is not Side.GUESSED or q.is_named or q.has_a_seen_part))
        or (is_transcript and q.has_a_sure_answer)
        or await _is_side_of(repository, reading, q)
    ]
    if sources or is_hosts or not history.messages:
        receipts = [receipt for each in texts for receipt in markers.receipts_in(each)]
        return FlattenedSide(quotes.likeliest(sources), receipts)
    for each in quoted:
        if await _goes_on_unseen(repository, reading, each):
            summaries = [summary.node for summary in each.summaries]
            return Turn(alignment.from_head(history, each.conversation, summaries))
    return Turn()


async def _is_side_of(repository: Repository, reading: Reading, quoted: Quoted) -> bool:
    """Whether a request that no host's table knows is a side request of a chat that it quotes."""
    history, conversation = reading.history, quoted.conversation
    is_own = history.session in conversation.sessions
    # The user pasted a transcript, and has gone on from the answer: that is a chat of its own.
    answers = {aside.message.fingerprint for aside in conversation.asides if aside.observed}
    if not is_own and any(reply.fingerprint in answers for reply in history.replies):
        return False
    if quoted.has_several(history.messages):
        return True
    if history.answered or not quoted.quotes or quoted.summaries:
        return False
    if reading.wants_title and any(quote.node.parent is None for quote in quoted.quotes):
        return True
    is_folded = any(wrapping.leading_quote(m.text_of(Kind.USER)) for m in history.messages[:1])
    if quoted.is_named and quoted.has_an_answer and not is_folded:
        return True
    return is_own and await _has_another_frame(repository, reading, conversation)


async def _goes_on_unseen(repository: Repository, reading: Reading, quoted: Quoted) -> bool:
    """Whether this is the chat, though none of the messages that the gateway knows is left."""
    history, conversation = reading.history, quoted.conversation
    if not history.kin.isdisjoint(conversation.sessions):
        if quoted.summaries or quoted.has_an_answer:
            return True
        return history.answered > 0 and (
            bool(conversation.edits)
            or not await _has_another_frame(repository, reading, conversation)
        )
    if history.session and conversation.sessions:
        return False
    # What the user pastes into the newest message is their own act.
    *earlier, newest = history.messages
    texts = [*reading.systems, wrapping.leading_quote(newest.text_of(Kind.USER))]
    texts += [block.text for message in earlier[:2] for block in message.blocks]
    openings = words.openings_in("\n".join(texts))
    return any(words.opening(summary.text) in openings for summary in quoted.summaries)


async def _only_looks_like_a_rewind(
    repository: Repository, reading: Reading, found: Alignment
) -> bool:
    """Whether a request that stops short of its chat's end is the host's, and not the user's."""
    history, conversation, tip = reading.history, found.conversation, found.tip
    if tip is None or found.is_at_end or len(found.nodes) < history.answered:
        return False
    newest, last = conversation.newest_below(tip, history.session), history.messages[-1]
    has_more = len(found.nodes) < len(history.messages)
    later = newest.path()[tip.depth + 1 :]
    if not (has_more or any(node.message.is_prompt for node in later)):
        return False
    here, there = (
        ConversationView.of(conversation, n.path(), history.session).log for n in (tip, newest)
    )
    lifts_an_edit = not {edit.id for edit in there} <= {edit.id for edit in here}
    if newest is not tip and await _has_another_frame(repository, reading, conversation):
        # The latest request may have been the host's own, with its task put after the whole chat.
        is_one_turn = sum(node.message.is_prompt for node in later) <= 1
        is_back = is_one_turn and reading.frame == repository.cache_entry(conversation).frame_before
        return lifts_an_edit or not is_back
    return has_more and history.answered > 0 and lifts_an_edit and quirks.may_ask_for_summary(last)


async def _has_another_frame(
    repository: Repository, reading: Reading, conversation: Conversation
) -> bool:
    """Whether the chat's latest turn had another system prompt, or tools where this has none."""
    known = repository.cache_entry(conversation).frame
    if known is None:
        known = next(
            (s.frame for s in await requests.recent(repository.database, conversation.id, 1)), None
        )
    if known is None:
        return False
    return known.system != reading.frame.system or known.has_tools > reading.frame.has_tools


def _fits_two(doubt: Ambiguous) -> CtxeditError:
    edited, other = doubt.edited.conversation.id, doubt.other.conversation.id
    return CtxeditError(
        f"Nothing was sent: this request fits two chats, {edited} and {other}, whose edits differ."
        f" Take those of {edited} back with `ctxedit undo -c {edited}`, send one message, and make"
        " them again. Or start a new chat."
    )
