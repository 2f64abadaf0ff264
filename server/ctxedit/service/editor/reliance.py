"""Warnings that something which stays cites, or rests on, something that is being removed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ctxedit.core.messages import Kind
from ctxedit.service.blocks import BlockRef
from ctxedit.service.view import ConversationView

# What one would cite, and hardly say by chance: paths, identifiers, long numbers, code spans.
_CITABLE = re.compile(
    r"`[^`\n]{3,60}`|\b[\w-]{1,60}(?:[/._][\w-]{2,60}){1,8}|\b[a-z]{1,30}[A-Z]\w{2,40}|\b\d{4,20}\b"
)
_NUMBER = re.compile(r"[\d._/-]+")
_YEAR_OR_ROUND = re.compile(r"(?:19|20)\d\d|\d\d?0{2,}")
_ARGUMENT_NAME = re.compile(r'"\w+"\s*:')
# A tool or the host has its text from elsewhere, whatever the chat said before.
_CITING = (Kind.USER, Kind.ANSWER, Kind.REASONING, Kind.CALL)
_NEAR = 200
_MOST = 8
_READ = 20_000


@dataclass(frozen=True)
class Reliance:
    ref: str
    on: str
    # What it cites. Empty: it is the answer to the removed block.
    term: str = ""

    def __str__(self) -> str:
        if self.term:
            return f"{self.ref} stays and cites {self.term}, which it has from {self.on}."
        return f"{self.ref} stays and rests on {self.on}."


def find(view: ConversationView, going: Sequence[BlockRef]) -> list[Reliance]:
    if not going:
        return []
    gone = set(going)
    staying = [b for b in view.kept() if b not in gone and b.position not in view.ours]
    sources = _sources(going[-_NEAR:])
    answered = {b.node.depth + 1: b for b in going if b.kind in (Kind.USER, Kind.RESULT)}
    later = (block for block in staying if block.node.depth > going[0].node.depth)
    found: list[Reliance] = []
    for block in islice(later, _NEAR):
        depth = block.node.depth
        cited = _terms(block) if block.kind in _CITING else []
        for term in [term for term in cited if term in sources][:_MOST]:
            source = sources.pop(term, None)
            known = any(term in b.text for b in staying if b.node.depth < depth)
            if source and source.node.depth < depth and not known:
                found.append(Reliance(block.ref, source.ref, term))
                break
        else:
            if block.kind is Kind.ANSWER and depth in answered:
                found.append(Reliance(block.ref, answered.pop(depth).ref))
        if len(found) == _MOST:
            break
    return found


def _sources(going: Sequence[BlockRef]) -> dict[str, BlockRef]:
    """Each term with the first block that has it, but no number that could recur by chance."""
    sources = {term: block for block in reversed(going) for term in _terms(block)}
    digits = {term: sum(map(str.isdigit, term)) for term in sources if _NUMBER.fullmatch(term)}
    alike = Counter(digits.values())
    for number, length in digits.items():
        # Any number of this length would be among them more than once in a thousand times.
        if alike[length] * 1000 >= 10**length or _YEAR_OR_ROUND.fullmatch(number):
            del sources[number]
    return sources


def _terms(block: BlockRef) -> list[str]:
    text = block.text[:_READ]
    text = _ARGUMENT_NAME.sub("", text) if block.kind is Kind.CALL else text
    return [term.strip("`") for term in _CITABLE.findall(text)]
