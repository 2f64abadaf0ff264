"""Finding removed text by its words, wherever a host has put it.

Hosts escape, indent, join and cut short what they quote. So there are five ways to find it:

- whole: all the words of a passage, in order;
- in part: a few words in a row that only removed text has;
- by line: a line that is too short for that;
- by identifier: a key, a code, a long number or a mail address that only removed text has;
- cut short: its first or last words, beside an ellipsis.

A passage of a word or two counts only where it stands alone, as after a speaker's label.
"""

import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

from ctxedit.core import notes
from ctxedit.core.words import (
    RUN,
    first_words,
    identifiers_in,
    is_long,
    is_set_apart,
    pieces_of,
    runs,
    size,
    spans_of,
    unescaped,
    words_of,
)

# Sizes are in bytes of words. Below the first, a phrase may well be the host's own.
_PHRASE = 7
_LINE = 14
# A part of a passage is reported to the user only from this size on.
_TELLING_PART = 36
# So many of a passage's first words show that a host has cut it short.
_CUT_SHORT = 12
# Of the passages that open with the same words, only so many are compared whole.
_PER_OPENING = 8
_ELLIPSIS = re.compile(r"…|\.\.\.")
# In characters. A longer piece of a passage has a whole run of its words.
_STUB = 120
_MOST_ELLIPSES = 200
_END_MARKS = ".!?。！？"


class Source(Enum):
    """What a passage was before it was removed."""

    USER = auto()
    ANSWER = auto()
    RESULT = auto()
    # A summary or the like, which the model wrote from removed messages.
    DERIVED = auto()
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    source: Source = Source.OTHER
    stand_in: str = notes.REMOVED
    # The depth that the chat had reached when it was removed.
    since: int = 0
    # If it turns up whole, that is no accident, and worth telling the user.
    telling: bool = False
    # Any run of its words, or any line of it, is removed text too.
    in_part: bool = True


@dataclass(frozen=True, slots=True)
class Kept:
    """A text that the model still receives. What it shares with removed text is not removed."""

    text: str
    depth: int = 0


@dataclass(frozen=True, slots=True)
class Hit:
    """Where some removed words are, counted in words."""

    start: int
    stop: int
    passage: Passage


_PART = Passage("")
_Openings = dict[tuple[str, ...], list[Passage]]


class Passages:
    """The removed text of one chat. Its indexes are built when they are first needed."""

    def __init__(self, passages: Sequence[Passage], kept: Callable[[], Iterable[Kept]]) -> None:
        self._passages = passages
        self._read_kept = kept
        self._by_opening = _by_opening(passages)
        self._runs: array[int] | None = None
        self._lines: _Openings | None = None
        self._kept_lines: set[str] | None = None
        # Sorted: how each passage begins, and backwards, how each ends.
        self._ends: tuple[list[str], list[str]] | None = None

    @property
    def is_indexed(self) -> bool:
        return self._runs is not None

    @property
    def bytes_held(self) -> int:
        """An estimate."""
        entries = len(self._by_opening) + len(self._lines or ()) + len(self._kept_lines or ())
        entries += len(self._ends[0]) if self._ends else 0
        return 8 * len(self._runs or ()) + 400 * entries

    def redact(self, text: str, *, short_too: bool = True) -> str:
        """Take out every passage, whole or in part. `short_too`: also a word that stands alone."""
        words = words_of(text)
        if not (words and self._passages):
            return text
        whole = [
            *_whole_hits(self._by_opening, text, words, short_too=short_too),
            *_whole_hits(self._line_index(), text, words, short_too=False),
        ]
        hits = [hit for hit in whole if not self._is_kept(hit.passage)]
        hits += [*self._identifiers(text, words), *self._parts(words, _LINE), *self._stubs(text)]
        return replaced(text, hits)

    def whole_in(self, text: str, sources: Collection[Source]) -> list[Hit]:
        """The passages of these sources that a text holds whole, or cut short at their end."""
        if not any(passage.source in sources for passage in self._passages):
            return []
        hits = _whole_hits(self._by_opening, text, words_of(text), cut_short=True)
        return [hit for hit in hits if hit.passage.source in sources]

    def is_in(self, text: str, *, in_part: bool) -> bool:
        """Whether a text holds enough of a passage to tell the user so."""
        words = words_of(text)
        hits = _whole_hits(self._by_opening, text, words, short_too=False)
        return any(hit.passage.telling for hit in hits) or bool(
            in_part and self._parts(words, _TELLING_PART)
        )

    def has_identifier_in(self, text: str) -> bool:
        return any(self._identifiers(text, words_of(text)))

    def _identifiers(self, text: str, words: list[str]) -> Iterator[Hit]:
        found = {each for each in identifiers_in(text) if _has(self._run_index(), hash(each))}
        for length in set(map(len, found)):
            places = (start for start, run in enumerate(runs(words, length)) if run in found)
            yield from (Hit(start, start + length, _PART) for start in places)

    def _stubs(self, text: str) -> Iterator[Hit]:
        """What is left of a passage that a host has cut to a few words, perhaps in mid-word."""
        marks = list(islice(_ELLIPSIS.finditer(text), _MOST_ELLIPSES))
        if not marks:
            return
        if self._ends is None:
            texts = [passage.text for passage in self._passages if passage.in_part]
            heads = sorted({" ".join(words_of(each[:_STUB])) for each in texts})
            tails = sorted({" ".join(words_of(each[-_STUB:]))[::-1] for each in texts})
            self._ends = heads, tails
        words, starts = words_of(text), [start for start, _ in spans_of(text)]
        for mark in marks:
            cut = bisect_left(starts, mark.start())
            for length in range(2 * RUN, 1, -1):
                head, tail = words[max(0, cut - length) : cut], words[cut : cut + length]
                if size(head) >= _LINE and _opens_any(" ".join(head), self._ends[0]):
                    yield Hit(cut - len(head), cut, _PART)
                if size(tail) >= _LINE and _opens_any(" ".join(tail)[::-1], self._ends[1]):
                    yield Hit(cut, cut + len(tail), _PART)

    def _parts(self, words: list[str], least_size: int) -> list[Hit]:
        if len(words) < RUN:
            return []
        known = self._run_index()
        spans: list[list[int]] = []
        for start, run in enumerate(map(hash, runs(words)) if known else ()):
            if _has(known, run):
                if spans and start <= spans[-1][1]:
                    spans[-1][1] = start + RUN
                else:
                    spans.append([start, start + RUN])
        return [
            Hit(a, b, _PART)
            for a, b in spans
            if size(words[a:b]) >= least_size and is_long(words[a:b], RUN - 1)
        ]

    def _run_index(self) -> "array[int]":
        """Sorted hashes: a set would take eight times the memory."""
        if self._runs is None:
            # Text that came back after a passage was removed does not excuse that passage.
            pending = sorted(self._read_kept(), key=lambda kept: -kept.depth)
            shared: set[int] = set()
            removed: set[int] = set()
            for passage in sorted(
                (p for p in self._passages if p.in_part), key=lambda passage: passage.since
            ):
                while pending and pending[-1].depth <= passage.since:
                    shared.update(_hashes(pending.pop().text))
                removed |= _hashes(passage.text) - shared
            self._runs = array("q", sorted(removed))
        return self._runs

    def _line_index(self) -> _Openings:
        if self._lines is None:
            lines = {line for p in self._passages if p.in_part for line in _lines_of(p.text)[1:]}
            self._lines = _by_opening(
                Passage(line)
                for line in sorted(lines)
                if len(words := first_words(line)) < RUN and size(words) >= _LINE
            )
        return self._lines

    def _is_kept(self, passage: Passage) -> bool:
        if self._kept_lines is None:
            self._kept_lines = {line for kept in self._read_kept() for line in _lines_of(kept.text)}
        return passage.text.strip() in self._kept_lines


def replaced(text: str, hits: Iterable[Hit]) -> str:
    """The text with stand-ins. Of hits that overlap, the first and longest gives the stand-in."""
    merged: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.stop, hit.passage is _PART)):
        if not merged or hit.start >= merged[-1].stop:
            merged.append(hit)
        elif hit.stop > merged[-1].stop:
            merged[-1] = Hit(merged[-1].start, hit.stop, merged[-1].passage)
    spans, pieces, position = spans_of(text) if merged else [], [], 0
    for hit in merged:
        start, stop = spans[hit.start][0], spans[hit.stop - 1][1]
        if stop < len(text) and text[stop] in _END_MARKS and hit.passage.text.endswith(text[stop]):
            stop += 1
        pieces += [text[position:start], hit.passage.stand_in]
        position = stop
    return "".join([*pieces, text[position:]])


def _hashes(text: str) -> set[int]:
    return {*map(hash, runs(words_of(text))), *map(hash, identifiers_in(text))}


def _has(known: "array[int]", number: int) -> bool:
    return (place := bisect_left(known, number)) < len(known) and known[place] == number


def _opens_any(start: str, texts: list[str]) -> bool:
    return (place := bisect_left(texts, start)) < len(texts) and texts[place].startswith(start)


def _lines_of(text: str) -> list[str]:
    """The text itself, and then its lines if it has several."""
    lines = pieces_of(unescaped(text))
    return [text.strip(), *(lines if len(lines) > 1 else ())]


def _by_opening(passages: Iterable[Passage]) -> _Openings:
    index: _Openings = {}
    for passage in passages:
        if opening := first_words(passage.text):
            same = index.setdefault(opening, [])
            if len(same) < _PER_OPENING and passage not in same:
                same.append(passage)
    return index


def _whole_hits(
    index: _Openings,
    text: str,
    words: list[str],
    *,
    short_too: bool = True,
    cut_short: bool = False,
) -> Iterator[Hit]:
    known_words: dict[Passage, list[str]] = {}
    spans: list[tuple[int, int]] = []
    for length in range(RUN, 0, -1):
        if index.keys().isdisjoint(runs(words, length)):
            continue
        for start, run in enumerate(runs(words, length)):
            for passage in index.get(run, ()):
                if passage not in known_words:
                    known_words[passage] = words_of(passage.text)
                own = known_words[passage]
                same = _same_from(words, start, own)
                if same < (min(len(own), _CUT_SHORT) if cut_short else len(own)):
                    continue
                if not (passage.telling or _is_phrase(own[:RUN])):
                    spans = spans or spans_of(text)
                    ends = spans[start][0], spans[start + same - 1][1]
                    if not (short_too and is_set_apart(text, *ends)):
                        continue
                yield Hit(start, start + same, passage)


def _same_from(words: list[str], start: int, own: list[str]) -> int:
    count, most = 0, min(len(own), len(words) - start)
    while count < most and words[start + count] == own[count]:
        count += 1
    return count


def _is_phrase(words: list[str]) -> bool:
    is_plain_word = len(words) == 1 and words[0].isalpha()
    return size(words) >= (_LINE if is_plain_word else _PHRASE)
