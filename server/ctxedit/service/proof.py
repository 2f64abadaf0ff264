"""Showing that removed text stayed out: a check of each request that is sent, and its report.

The check runs after the request has left, on the messages that it held. The second pass has by
then taken out what it may. What is left came with the user's own words, an attachment or a tool's
result, which are never altered, or stands in a message that was not removed.
"""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from ctxedit.core import wrapping
from ctxedit.core.edits import Cut, EditState, Exclude, Replace
from ctxedit.core.messages import Block, Kind, Message, Role, digest
from ctxedit.core.nodes import Node
from ctxedit.core.passages import Source
from ctxedit.core.second_pass import Road, SecondPass
from ctxedit.phrases import Phrase
from ctxedit.store import requests
from ctxedit.store.database import Database
from ctxedit.store.requests import Check, Finding

_MOST_FINDINGS = 10
_MOST_COUNTED = 1000
_ROADS = {
    Kind.USER: Road.USER,
    Kind.ATTACHMENT: Road.ATTACHMENT,
    Kind.RESULT: Road.TOOL_RESULT,
    Kind.ANSWER: Road.ANSWER,
    Kind.REASONING: Road.ANSWER,
    Kind.CALL: Road.ANSWER,
}


class Proof(Struct, frozen=True):
    """What the requests since a chat's latest change show."""

    # How many of the latest, in a row, held none of the removed text.
    clean: int
    # What the latest one held of it.
    came_back: tuple[Finding, ...] = ()
    # The roads by which the host put some back into the latest one, where ctxedit took it out.
    taken_out: tuple[str, ...] = ()


class Checker:
    """Checks the requests of one conversation. A message is read once for each set of edits."""

    def __init__(self) -> None:
        # Held while a check runs in a thread.
        self.lock = asyncio.Lock()
        self._second_pass: SecondPass | None = None
        self._roads: dict[Message | int, Road | None] = {}

    def is_warm(self, second_pass: SecondPass | None) -> bool:
        """Whether a check can run now, and will have to read only what is new."""
        is_indexed = second_pass is not None and second_pass.is_indexed
        return is_indexed and second_pass is self._second_pass and not self.lock.locked()

    def __call__(
        self,
        second_pass: SecondPass,
        sent: Sequence[Message],
        systems: Sequence[str],
        nodes: dict[Message, Node | None],
    ) -> tuple[Finding, ...]:
        """`systems`: the system prompt as the host sent it. `nodes`: by the host's messages."""
        known = self._roads if second_pass is self._second_pass else {}
        roads: dict[Message | int, Road | None] = {}
        findings = []
        for text in systems:
            key = hash(text)
            roads[key] = known[key] if key in known else _in_system(second_pass, text)
            findings += [Finding(Road.SYSTEM)] * bool(roads[key])
        for message in sent:
            if message in known and known[message] is None:
                roads[message] = None
                continue
            node = nodes.get(message.source or message)
            road = roads[message] = known.get(message) or _road_of(second_pass, message, node)
            findings += [Finding(road, node.ref if node else "")] if road else []
        self._second_pass, self._roads = second_pass, roads
        return tuple(dict.fromkeys(findings))[-_MOST_FINDINGS:]


def edits_hash(state: EditState) -> int:
    """Stands for the edits in force. 0 if none of them removes any text."""
    edits = state.edits
    removes = any(isinstance(c, Cut | Exclude | Replace) for edit in edits for c in edit.changes)
    return digest(*(edit.id for edit in edits)) if removes else 0


async def of_chat(database: Database, conversation: str, state: EditState) -> Proof | None:
    """None where nothing is removed, or the gateway does not see the chat's requests."""
    if not (edits := edits_hash(state)):
        return None
    recent = await requests.recent(database, conversation, _MOST_COUNTED)
    if any(sent.effect != "live" for sent in recent[:1]):
        return None
    every = (sent.check or Check(0) for sent in recent)
    checks = list(takewhile(lambda check: check.edits == edits, every))
    clean = sum(1 for _ in takewhile(lambda check: not check.came_back, checks))
    return Proof(clean, checks[0].came_back, checks[0].taken_out) if checks else Proof(0)


def describe(proof: Proof) -> str:
    return " ".join(sentences(proof))


def sentences(proof: Proof) -> list[Phrase]:
    """The headline, then the details. They quote nothing, since they may stay in the chat."""
    if proof.came_back:
        headline = Phrase("proof.back")
    else:
        headline = Phrase("proof.clean" if proof.clean else "proof.waiting", n=proof.clean)
    taken = (Phrase("proof.taken", road=Phrase(f"road.{road}")) for road in proof.taken_out)
    return [headline, *map(_advice, proof.came_back), *taken]


def _advice(found: Finding) -> Phrase:
    how = "inApp" if not found.ref else "detach" if found.road == Road.ATTACHMENT else "remove"
    return Phrase(f"proof.{how}", ref=found.ref, road=Phrase(f"road.{found.road}"))


def _in_system(second_pass: SecondPass, text: str) -> Road | None:
    sent = second_pass.in_instructions(text)
    hits = second_pass.passages.whole_in(sent, [Source.ANSWER, Source.RESULT])
    return Road.SYSTEM if any(hit.passage.telling for hit in hits) else None


def _road_of(second_pass: SecondPass, message: Message, node: Node | None) -> Road | None:
    """How removed text came to be in a message. None if it holds none."""
    is_seen = node is not None and node.observed
    # The model cannot have quoted what it did not get, so any likeness is chance.
    if message.role is Role.SYSTEM or (
        node and is_seen and (node.edits_before or 0) > second_pass.last_edit
    ):
        return None
    if node and _asks_to_clear(second_pass.state, node):
        return None
    for road, text in (pair for block in message.blocks for pair in _texts_of(block)):
        if second_pass.passages.is_in(text, in_part=not is_seen):
            return road
        # Tools print the same ids all the time. A user who types one again means it.
        if road is Road.USER and second_pass.passages.has_identifier_in(text):
            return road
    return None


def _asks_to_clear(state: EditState, node: Node) -> bool:
    """Whether this asks for a clear in an earlier request's words, or is the call with them."""
    if node.observed and node.message.has_ours:
        node = next((above for above in node.lineage() if above.message.is_prompt), node)
    clears = {e.anchor for e in state.edits if e.exchange and isinstance(e.changes[0], Cut)}
    earlier = (above for above in node.lineage() if above.id in clears and above is not node)
    return node.id in clears and any(
        n.message.fingerprint == node.message.fingerprint for n in earlier
    )


def _texts_of(block: Block) -> Iterator[tuple[Road, str]]:
    if block.kind is Kind.USER and (wrapped := wrapping.unwrap(block.text)).retrieved:
        yield Road.USER, wrapped.words
        yield Road.ATTACHMENT, wrapped.retrieved
    elif not (block.identity or block.kind in (Kind.STANDING, Kind.REMINDER)):
        yield _ROADS.get(block.kind, Road.HOST), block.text
