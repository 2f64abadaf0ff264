"""Which chats a request quotes, when it continues none.

A request that quotes several of a chat's messages, at least one of them the model's, is that
chat's side request, whatever it asks for and whichever field holds them. A single message may be
the user's own paste, so it counts only with other evidence that the host is asking.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest
from itertools import islice

import anyio

from ctxedit.core import markers, references, words
from ctxedit.core.conversation import Conversation
from ctxedit.core.messages import Kind, Message
from ctxedit.core.nodes import Node, last_shared
from ctxedit.service.repository import Repository
from ctxedit.store import conversations, fingerprints
from ctxedit.store.fingerprints import Author

# So many of a message's first words make a sure quote.
_SURE_WORDS = 12
# In bytes. Shorter texts turn up by chance, unless they stand in a transcript.
_TELLING = 12
# In words. Many chats open with the same shorter message.
_OWN_OPENING = 4
_CUT_SHORT = re.compile(r"…|\.\.\.|truncat", re.IGNORECASE)
# The store may not yet have the chats that were last used, so both their ends are looked at.
_RECENT_CHATS, _RECENT_NODES = 4, 8
_RECENT_EDITS = 16
# In characters. A shorter text is quicker to search than to hand to a thread.
_IN_A_THREAD = 50_000


@dataclass(frozen=True)
class Quote:
    node: Node
    text: str
    # More than its opening is there, or all of it.
    is_sure: bool

    @property
    def is_summary(self) -> bool:
        return self.is_sure and fingerprints.author_of(self.node) is Author.SUMMARY


@dataclass
class Quoted:
    """A chat, and what a request quotes of it."""

    conversation: Conversation
    # The request has its session id, or one of its receipts.
    is_named: bool
    # The paths that hold the most of the quotes, and those quotes.
    paths: list[list[Node]] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)
    summaries: list[Quote] = field(default_factory=list)

    def has_several(self, messages: Sequence[Message]) -> bool:
        """Whether enough is quoted to make a side request, with no other evidence.

        What a summary repeats does not count, nor a whole one of the request's own `messages`.
        """
        whole = {block.text.strip() for message in messages for block in message.blocks}
        own = [
            quote
            for quote in self.quotes
            if quote.text.strip() not in whole
            and not any(quote.text in s.text for s in self.summaries)
        ]
        sure = [quote for quote in own if quote.is_sure] if len(own) < 3 else own
        is_telling = any(map(_is_telling, sure))
        # What the gateway never saw written may be an example that many chats are given.
        return len(sure) > 1 and is_telling and any(quote.node.observed for quote in sure)

    @property
    def may_be_chance(self) -> bool:
        """Some messages open alike, and none of them goes on alike."""
        return not (self.is_named or self.summaries or any(q.is_sure for q in self.quotes))

    @property
    def weight(self) -> int:
        """How much is quoted. Stock phrases, which many chats have, are short or open alike."""
        return sum(map(words.size, {words.first_words(q.text) for q in self.quotes}))

    @property
    def newest(self) -> Node:
        """The newest message that is quoted, or that a quoted summary was written from."""
        summed_up = (last_shared(self.paths[0], summary.node) for summary in self.summaries)
        nodes = [self.paths[0][0], *filter(None, summed_up), *(quote.node for quote in self.quotes)]
        return max(nodes, key=lambda node: node.depth)

    @property
    def depths(self) -> set[int]:
        """The depths of all the messages that are quoted or summed up."""
        spans = (span for q in self.summaries for span in q.node.sources or [(0, q.node.depth)])
        return references.depths_in(spans) | {quote.node.depth for quote in self.quotes}

    @property
    def has_a_sure_answer(self) -> bool:
        return any(q.node.observed and q.is_sure and _is_telling(q) for q in self.quotes)

    @property
    def has_an_answer(self) -> bool:
        return any(quote.node.message.by_model for quote in self.quotes)

    @property
    def has_a_seen_part(self) -> bool:
        """An answer that the gateway saw written, or the first message, if it saw that answered."""
        opening = self.paths[0][:2]
        is_answered = len(opening) == 2 and opening[1].observed
        firsts = (q.text for q in self.quotes if is_answered and q.node is opening[0])
        return any(quote.node.observed for quote in self.quotes) or any(
            words.is_long(words.first_words(text), _OWN_OPENING) for text in firsts
        )


class Text:
    """All the text of a request, ready to be searched."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.receipts = [receipt for text in texts for receipt in markers.receipts_in(text)]
        self._text = words.searched_part(*texts)
        self.openings = words.openings_in(self._text)
        self._words: str | None = None
        self._is_cut = False

    def quotes_of(self, nodes: Iterable[Node]) -> Iterator[Quote]:
        for node in nodes:
            for block in node.message.blocks if not node.message.purged else ():
                if block.kind is not Kind.CALL and fingerprints.of_block(block) in self.openings:
                    text = fingerprints.own_text(block)
                    yield Quote(node, text, self._is_sure(text))

    def _is_sure(self, text: str) -> bool:
        """Whether the request goes on like a text whose opening it has, or has cut some short."""
        if self._words is None:
            self._words = f" {' '.join(words.words_of(self._text))} "
            self._is_cut = bool(_CUT_SHORT.search(self._text))
        first = words.words_of(text[:2000])[: 2 * _SURE_WORDS]
        first = first[:_SURE_WORDS] if words.is_long(first[:_SURE_WORDS], _SURE_WORDS) else first
        return self._is_cut or f" {' '.join(first)} " in self._words


async def find(
    repository: Repository,
    texts: Sequence[str],
    session: str,
    *,
    one_is_enough: bool,
    besides: Conversation | None = None,
) -> list[Quoted]:
    """The chats that some texts quote or name, the likeliest first.

    `one_is_enough`: look also at those of which it quotes a single message.
    `besides`: a chat that the caller knows of already.
    """
    is_long = sum(map(len, texts)) > _IN_A_THREAD
    searched = await anyio.to_thread.run_sync(Text, texts) if is_long else Text(texts)
    sessions = [session] if session else []
    ids = await conversations.candidates(
        repository.database, receipts=searched.receipts, sessions=sessions
    )
    ids += [
        candidate.conversation
        for candidate in await conversations.holding(repository.database, searched.openings)
        if one_is_enough
        or candidate.author is Author.SUMMARY
        or (candidate.hits > 1 and candidate.author is Author.MODEL)
    ]
    latest = nlargest(_RECENT_CHATS, repository.in_memory(), key=lambda each: each.active_at)
    recent = [each for each in latest if any(searched.quotes_of(_ends(each)))]
    recent += [each for each in repository.in_memory() if session in each.sessions]
    known = dict.fromkeys([*await repository.load_all(dict.fromkeys(ids)), *recent])
    # The trees grow on this thread, so the other one gets their paths.
    trees = [(c, _paths(c, session), _off_path(c)) for c in known if c.head and c is not besides]
    if not trees:
        return []

    def compare() -> list[Quoted]:
        return [_quoted(searched, session, *each) for each in trees]

    found = [
        q for q in await anyio.to_thread.run_sync(compare) if q.is_named or q.quotes or q.summaries
    ]
    return sorted(found, key=lambda q: (q.weight, q.is_named), reverse=True)


def likeliest(sources: list[Quoted]) -> list[Quoted]:
    """The chat that the request names, and those that it quotes more. In a tie, all count."""
    named = [source for source in sources if source.is_named][:1]
    # Another session's user may well have typed the same words.
    others = [s for s in sources if s.quotes and (s.has_an_answer or not named)]
    most = max((source.weight for source in others), default=0)
    if named and named[0].weight >= most:
        return named
    return [source for source in others if source.weight == most] + named or sources[:1]


def _is_telling(quote: Quote) -> bool:
    return words.size(words.first_words(quote.text)) >= _TELLING


def _ends(conversation: Conversation) -> list[Node]:
    """Its first and its newest messages, and its latest aside."""
    newest = islice(conversation.head.lineage() if conversation.head else (), _RECENT_NODES)
    return [*newest, *conversation.asides[-1:], *islice(conversation.nodes.values(), _RECENT_NODES)]


def _paths(conversation: Conversation, session: str) -> list[list[Node]]:
    """The paths that a request may quote, the current one first. A fork may have spoken last."""
    edits = [] if session in conversation.heads else list(conversation.edits.values())
    origins = (conversation.nodes[edit.origin] for edit in edits[: -_RECENT_EDITS - 1 : -1])
    ends = [conversation.head_of(session), *map(conversation.newest_below, origins)]
    if not conversation.sessions:
        ends += [
            n for n, down in conversation.below(None) if down and not conversation.newest_child(n)
        ]
    return [end.path() for end in list(dict.fromkeys(ends))[: 2 * _RECENT_EDITS] if end]


def _off_path(conversation: Conversation) -> list[Node]:
    on_path = set(conversation.head.path() if conversation.head else ())
    return [
        node
        for node in conversation.nodes.values()
        if (node.observed or node.is_aside) and node not in on_path
    ]


def _quoted(
    text: Text,
    session: str,
    conversation: Conversation,
    paths: list[list[Node]],
    others: list[Node],
) -> Quoted:
    by_node: dict[Node, list[Quote]] = {}
    for quote in text.quotes_of({node for nodes in (*paths, others) for node in nodes}):
        node = quote.node.parent if quote.node.is_variant and quote.node.parent else quote.node
        by_node.setdefault(node, []).append(replace(quote, node=node))

    def on(path: Sequence[Node]) -> list[Quote]:
        return list({q.text: q for node in path for q in by_node.get(node, ())[:1]}.values())

    counts = [len(on(path)) for path in paths]
    best = [path for path, count in zip(paths, counts, strict=True) if count == max(counts)]
    # A side request follows its chat's turn, so in a tie the path last used is the one.
    best = best[:1] if best[0] is paths[0] else best
    is_named = session in conversation.sessions or any(map(conversation.knows, text.receipts))
    summaries = [quote for quotes in by_node.values() for quote in quotes if quote.is_summary]
    return Quoted(conversation, is_named, best, on(best[0]), summaries)
