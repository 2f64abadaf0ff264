"""Lining up a request's blocks with those on one path of a conversation.

Blocks are compared by content, so the wire format, call ids and the bounds between messages do
not matter. Matches keep their order. Each step looks only at the gaps that the steps before it
have left:

1. what occurs once on both sides: call ids, then long texts, then any text;
2. equal texts, going outward from those matches;
3. a text that the host has added to, cut short, or merged with its neighbours;
4. a block that stands just where another stood, as after a correction in the app.

Steps 2 to 4 stop at the first new block after the last match: from there on, the chat is new.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

from ctxedit.core import wrapping
from ctxedit.core.messages import Identity, Kind, Message, answered_count
from ctxedit.core.nodes import Node, Origin
from ctxedit.core.words import are_alike, pieces_of, stands_alone, words_of

# In characters. A text this long does not occur twice by chance.
TELLING = 16
# How many of the nearest blocks a changed one is compared with.
_NEAREST = 8
# After so many blocks in a row that are none of those, the rest of a gap is new, but for its start.
_MOST_MISSES = 64
_OPENING = 40
_TEXTS = (Kind.USER, Kind.ANSWER, Kind.RESULT, Kind.OTHER)
_TOOL_KINDS = (Kind.CALL, Kind.RESULT, Kind.MEDIA)


class Fit(IntEnum):
    """How a block was matched. A better fit is stronger evidence."""

    PLACE = 1
    # It has mostly the same words: a correction, or another chat's answer to the same question.
    ALIKE = 2
    # It holds this block's text and more of the chat besides, so it is not that block.
    MERGED = 3
    CHANGED = 4
    SAME = 5


@dataclass(slots=True)
class Match:
    """A block of a request, and the block of the conversation that it is."""

    # The index of its message in the request.
    message: int
    identity: Identity
    origin: Origin
    fit: Fit
    # The other nodes whose text it holds.
    merged: tuple[Node, ...] = ()


class _Unit(NamedTuple):
    """A block on either side. Two with the same key have the same content."""

    # The index of the message in the request, or of the node on the path.
    at: int
    message: Message
    identity: Identity
    key: int

    @property
    def kind(self) -> Kind:
        return self.identity.kind

    @property
    def text(self) -> str:
        return self.message.blocks[self.identity.position].text


class Matcher:
    """Pairs a request's blocks ("ours") with a path's ("theirs"), by the steps above."""

    def __init__(
        self,
        messages: Sequence[Message],
        path: Sequence[Node],
        aliases: Mapping[int, int],
        *,
        is_own: bool,
    ) -> None:
        """`aliases`: content keys that stand for others. `is_own`: the session id is the chat's."""
        self.is_own = is_own
        # A purged message has no text left, and is known by its fingerprint.
        purged = {node.message.fingerprint for node in path if node.message.purged}
        self.path = path
        # What comes before the messages is known to be what comes before the path.
        self.is_anchored = bool(path and path[0].parent)
        self.ours = _units(messages, purged)
        self.theirs = _units([node.message for node in path], purged)
        if aliases:
            known = {unit.key for unit in self.theirs}
            self.ours = [
                unit if unit.key in known else unit._replace(key=aliases.get(unit.key, unit.key))
                for unit in self.ours
            ]
        # For each of our units that is matched, the index of theirs.
        self.pairs: dict[int, int] = {}
        self.fits: dict[int, Fit] = {}
        self.merged: dict[int, list[int]] = {}
        # The units after the model's last are the user's newest words, or fresh results.
        self.newest = answered_count([unit.message for unit in self.ours])

    def run(self) -> list[Match]:
        """The request's blocks that are on the path, in order."""
        self._anchor(lambda unit: unit.identity.id_key)
        self._anchor(lambda unit: unit.key if unit.identity.size >= TELLING else 0)
        self._anchor(lambda unit: unit.key)
        if not (self.pairs or self.is_anchored):
            self._anchor_on_last_reply()
        else:
            self._anchor_on_longer_reply()
        for ours, theirs in self._gaps():
            if ours.start == 0 and not self.is_anchored and ours.stop < self.newest:
                self._equal(ours[::-1], theirs[::-1])
            elif ours.stop < self.newest:
                self._equal(ours, theirs)
        for ours, theirs in self._gaps():
            if ours.stop < self.newest:
                self._fill(ours, theirs)
        self._go_on()
        return [self._match(index) for index in sorted(self.pairs)]

    def _match(self, index: int) -> Match:
        ours, theirs = self.ours[index], self.theirs[self.pairs[index]]
        origin = Origin(self.path[theirs.at], theirs.identity.position)
        merged = tuple(self.path[self.theirs[other].at] for other in self.merged.get(index, ()))
        return Match(ours.at, ours.identity, origin, self.fits[index], merged)

    def _pair(self, ours: int, theirs: int, fit: Fit = Fit.SAME) -> None:
        if fit is Fit.CHANGED and not _has_same_words(self.ours[ours], self.theirs[theirs]):
            fit = Fit.ALIKE
        self.pairs[ours], self.fits[ours] = theirs, fit

    def _gaps(self) -> list[tuple[range, range]]:
        """The runs of unmatched units before the newest, each with the units that it may be."""
        return self._gaps_in(range(self.newest), range(len(self.theirs)))

    def _gaps_in(self, ours: range, theirs: range) -> list[tuple[range, range]]:
        gaps, start, first = [], ours.start, theirs.start
        inside = [(index, self.pairs[index]) for index in ours if index in self.pairs]
        for stop, last in [*inside, (ours.stop, theirs.stop)]:
            # A merged block holds units before the one that it is paired with.
            free = min([last, *self.merged.get(stop, ())])
            if start < stop and first < free:
                gaps.append((range(start, stop), range(first, free)))
            start, first = stop + 1, last + 1
        return gaps

    def _anchor(self, key_of: Callable[[_Unit], int]) -> None:
        """Step 1: pair the units whose key occurs once on each side of a gap. 0 is no key."""
        for ours, theirs in self._gaps():
            own = _once([key_of(self.ours[index]) for index in ours], ours)
            known = _once([key_of(self.theirs[index]) for index in theirs], theirs)
            for pair in _longest_rising([(own[key], known[key]) for key in own if key in known]):
                self._pair(*pair)

    def _anchor_on_last_reply(self) -> None:
        """With nothing unique to go by, a request most likely ends where the path does."""
        last = {unit.key: index for index, unit in enumerate(self.theirs) if unit.message.by_model}
        replies = [i for i in reversed(range(self.newest)) if self.ours[i].message.by_model]
        if (known := next((i for i in replies if self.ours[i].key in last), None)) is not None:
            self._pair(known, last[self.ours[known].key])
            return
        nearest = range(len(self.theirs))[: -_NEAREST - 1 : -1]
        for index in replies[:_NEAREST]:
            for other in nearest:
                reply, theirs = self.ours[index], self.theirs[other]
                is_corrected = self.is_own and _is_corrected(reply, theirs)
                if is_corrected or _is_changed_copy(reply, theirs, is_inside=False):
                    self._pair(index, other, Fit.CHANGED)
                    return

    def _anchor_on_longer_reply(self) -> None:
        """The host may have added to the path's last reply, and changed what leads up to it."""
        ours, theirs = self.newest - 1, len(self.theirs) - 1
        is_open = ours >= 0 and ours not in self.pairs and theirs not in self.pairs.values()
        if is_open and theirs >= 0 and self.theirs[theirs].identity.size >= TELLING:
            reply, known = self.ours[ours], self.theirs[theirs]
            if known.kind is Kind.ANSWER and reply.text.startswith(known.text):
                self._pair(ours, theirs, Fit.CHANGED)

    def _equal(self, ours: range, theirs: range) -> None:
        """Pair each unit with the nearest equal one, in the direction of the ranges."""
        places: dict[int, list[int]] = {}
        for place, index in enumerate(theirs):
            places.setdefault(self.theirs[index].key, []).append(place)
        reached = 0
        for count, index in enumerate(ours):
            same = places.get(self.ours[index].key, [])
            if (found := bisect_left(same, reached)) == len(same):
                continue
            # A far repeat of a short text must not use up what the units after it need.
            leaves_room = len(theirs) - same[found] >= len(ours) - count
            if same[found] == reached or leaves_room or len(theirs) < len(ours):
                self._pair(index, theirs[same[found]])
                reached = same[found] + 1

    def _changed(self, ours: range, theirs: range) -> None:
        """Step 3, from the end of a gap to its start."""
        stop, paired = theirs.stop, ours.stop
        for index in reversed(ours):
            if min(paired - index, index - ours.start) > _MOST_MISSES:
                continue
            unit, nearest = self.ours[index], range(theirs.start, stop)[: -_NEAREST - 1 : -1]
            held = [other for other in nearest if _holds(unit, self.theirs[other])]
            copies = (o for o in nearest if _is_changed_copy(unit, self.theirs[o], is_inside=True))
            corrected = (o for o in nearest if _is_corrected(unit, self.theirs[o]))
            copy = next(chain(copies, corrected), None)
            # A new message may quote an old one, and is still a new message.
            if copy is None and all(self.theirs[o].kind is not unit.kind for o in held):
                continue
            paired = index
            others = [
                o for o in held if copy is None or not _holds(self.theirs[copy], self.theirs[o])
            ]
            if copy is not None and not others:
                self._pair(index, copy, Fit.CHANGED)
                # The rest of a message that was split in two is in the same block.
                is_part = unit.identity.size < self.theirs[copy].identity.size
                earlier = index - 1 in ours and _holds(self.theirs[copy], self.ours[index - 1])
                stop = copy + (is_part and earlier)
                continue
            last, *rest = sorted({*others, *([] if copy is None else [copy])}, reverse=True)
            self._pair(index, last, Fit.MERGED)
            self.merged[index] = rest
            stop = min([last, *rest])

    def _by_place(self, ours: range, theirs: range) -> None:
        """Step 4: all of a gap if its kinds agree, or else only its calls, results and media."""
        if any(Kind.SUMMARY in self.ours[index].message.kinds for index in ours):
            return
        if ours.start == 0 and not self.is_anchored:
            # A window may begin with turns that the gateway never saw. But what stands just before
            # a reply that it saw written is what that reply answered.
            if not self.path[self.theirs[theirs.stop].at].observed:
                return
            if len(ours) != len(theirs):
                ours, theirs = ours[-1:], theirs[-1:]
        if [self.ours[i].kind for i in ours] == [self.theirs[i].kind for i in theirs]:
            pairs = list(zip(ours, theirs, strict=True))
        else:
            pairs = []
            for kind in _TOOL_KINDS:
                own = [index for index in ours if self.ours[index].kind is kind]
                known = [index for index in theirs if self.theirs[index].kind is kind]
                if len(own) == len(known):
                    pairs += zip(own, known, strict=True)
            pairs = _longest_rising(sorted(pairs))
        for index, other in pairs:
            is_close = _is_corrected(self.ours[index], self.theirs[other])
            self._pair(index, other, Fit.CHANGED if is_close else Fit.PLACE)

    def _go_on(self) -> None:
        """Follow the path from the last match, for as long as the request does."""
        index, other = max(self.pairs.items(), default=(-1, -1))
        later: dict[int, list[int]] = {}
        for place in range(other + 1, len(self.theirs)):
            later.setdefault(self.theirs[place].key, []).append(place)
        while (index := index + 1) < len(self.ours) and (other := other + 1) < len(self.theirs):
            unit, following = self.ours[index], self.theirs[other]
            same = later.get(unit.key, [])
            same = same[bisect_left(same, other) :]
            has_its_id = 0 != unit.identity.id_key == following.identity.id_key
            if has_its_id or same[:1] == [other]:
                self._pair(index, other)
            elif index < self.newest and self._takes_from(index, other):
                other = self.pairs[index]
            elif _is_same_prompt(unit, following) or (
                index < self.newest
                and (
                    _is_changed_copy(unit, following, is_inside=False)
                    or _is_corrected(unit, following)
                )
            ):
                self._pair(index, other, Fit.CHANGED)
            elif (found := self._skipped_to(index, other, same)) is not None:
                self._pair(index, other := found, Fit.SAME if found in same else Fit.CHANGED)
            elif resumed := self._resumed_at(index, other):
                self._pair(*resumed, Fit.CHANGED)
                self._fill(range(index, resumed[0]), range(other, resumed[1]))
                index, other = resumed
            else:
                return

    def _takes_from(self, index: int, other: int) -> bool:
        """Pair a unit that holds the next text on the path, and perhaps some after that too."""
        unit, rest = self.ours[index], range(other, len(self.theirs))
        # A host that drops calls joins the answers around them.
        skipped = _TOOL_KINDS if unit.kind is Kind.ANSWER else ()
        first = next((o for o in rest if self.theirs[o].kind not in skipped), other)
        if _holds(unit, self.theirs[first]):
            self._changed(range(index, index + 1), range(first, self._last_held(unit, first) + 1))
        elif first > other and _is_corrected(unit, self.theirs[first]):
            self._pair(index, first, Fit.CHANGED)
        return index in self.pairs

    def _last_held(self, unit: _Unit, first: int) -> int:
        """A text that the chat repeats, such as "continue", counts as often as the unit has it."""
        last, repeats = first, Counter[str]()
        for other in range(first, len(self.theirs))[:_NEAREST]:
            if _holds(unit, known := self.theirs[other]):
                opening = wrapping.bare(known.text).strip().partition("\n\n")[0]
                repeats[opening] += 1
                if repeats[opening] <= max(1, unit.text.count(opening)):
                    last = other
        return last

    def _resumed_at(self, index: int, other: int) -> tuple[int, int] | None:
        """Where the two go on together again, if this unit was changed and is not new."""
        if index >= self.newest or not (self.pairs or self.is_anchored):
            return None
        ours, theirs = self.ours[index : index + 2], self.theirs[other : other + 2]
        is_in_place = len(ours) == len(theirs) == 2 and ours[0].kind is theirs[0].kind
        if is_in_place and index + 1 < self.newest and ours[1].key == theirs[1].key:
            return index + 1, other + 1
        latest = self._latest_prompt(other)
        if latest is None or self.newest == len(self.ours) or self.newest - index > latest - other:
            return None
        is_same = _is_same_prompt(self.ours[self.newest], self.theirs[latest])
        return (self.newest, latest) if is_same else None

    def _fill(self, ours: range, theirs: range) -> None:
        """Steps 3 and 4, in one gap."""
        self._changed(ours, theirs)
        for still_ours, still_theirs in self._gaps_in(ours, theirs):
            self._by_place(still_ours, still_theirs)

    def _skipped_to(self, index: int, other: int, same: list[int]) -> int | None:
        """The later unit that this one is, if the host has deleted or dropped what lay between."""
        unit = self.ours[index]
        if unit.kind is Kind.ANSWER:
            # The calls of its own turn, and its prompt too if it is joined to the answer before.
            is_joined = index - 1 in self.pairs and self.ours[index - 1].at == unit.at
            between = self.theirs[other : same[0]] if same else []
            prompts = sum(u.message.is_prompt for u in between)
            return same[0] if same and prompts <= is_joined else None
        if unit.kind is not Kind.USER or not (self.pairs or self.is_anchored or self.is_own):
            return None
        if index < self.newest:
            # Its answer must follow it there too.
            keys = [u.key for u in self.ours[index : index + 2]]
            return next((p for p in same if [u.key for u in self.theirs[p : p + 2]] == keys), None)
        latest = self._latest_prompt(other)
        if latest is not None and _is_same_prompt(unit, self.theirs[latest]):
            return latest
        return same[0] if same and unit.identity.size >= TELLING else None

    def _latest_prompt(self, first: int) -> int | None:
        later = reversed(range(first, len(self.theirs)))
        return next((p for p in later if self.theirs[p].kind is Kind.USER), None)


def _units(messages: Sequence[Message], purged: set[int]) -> list[_Unit]:
    return [
        _Unit(
            at,
            message,
            identity,
            message.fingerprint + count if message.fingerprint in purged else identity.content_key,
        )
        for at, message in enumerate(messages)
        for count, identity in enumerate(message.identities)
    ]


def _once(keys: list[int], places: range) -> dict[int, int]:
    counts = Counter(keys)
    return {key: place for key, place in zip(keys, places, strict=True) if key and counts[key] == 1}


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs that are in the same order on both sides. They come sorted by the first."""
    # Patience sorting: pile n has the pairs that end a rising run of n + 1.
    piles: dict[int, list[tuple[int, int]]] = {}
    tops: list[int] = []
    for pair in pairs:
        length = bisect_left(tops, pair[1])
        tops[length : length + 1] = [pair[1]]
        piles.setdefault(length, []).append(pair)
    # Among equally long runs, this takes the one that ends latest on the path.
    run: list[tuple[int, int]] = []
    for pile in reversed(piles.values()):
        run.append(next(p for p in pile if not run or (p[0] < run[-1][0] and p[1] < run[-1][1])))
    return run[::-1]


def _holds(outer: _Unit, inner: _Unit) -> bool:
    """Whether one text has the other in it. A short one must stand apart, or be an end of it."""
    if outer.kind not in _TEXTS or inner.kind not in _TEXTS:
        return False
    if inner.message.purged or not inner.identity.size:
        return False
    text, part = outer.text.strip(), inner.text.strip()
    if inner.kind is Kind.USER and part not in text:
        part = wrapping.bare(part)
        # The host's rules for retrieved text may follow the user's words.
        if part not in text and wrapping.unwrap(inner.text).retrieved:
            part = part.partition("\n\n")[0]
    if len(part) >= TELLING:
        return part in text or _squeezed(part) in _squeezed(text)
    is_end = text.startswith((f"{part} ", f"{part}\n")) or text.endswith((f" {part}", f"\n{part}"))
    return is_end or stands_alone(part, text) or part in pieces_of(text)


def _has_same_words(unit: _Unit, known: _Unit) -> bool:
    """Whether one has all the words of the other, whatever the host did to the marks between."""
    if _holds(unit, known) or _holds(known, unit) or _is_same_prompt(unit, known):
        return True
    shorter, longer = sorted((" ".join(words_of(each.text)) for each in (unit, known)), key=len)
    # The last word may have been cut in two.
    return shorter in longer


def _is_changed_copy(unit: _Unit, known: _Unit, *, is_inside: bool) -> bool:
    """Whether a host has added to a block or cut it short. `is_inside`: later blocks are known."""
    if unit.kind not in _TEXTS or known.kind not in _TEXTS:
        return False
    sizes = sorted((unit.identity.size, known.identity.size))
    if unit.kind is not known.kind and (
        not is_inside or sizes[0] < 0.6 * sizes[1] or unit.text.startswith(">")
    ):
        return False
    same_opening = sizes[0] >= _OPENING and unit.text[:_OPENING] == known.text[:_OPENING]
    return _holds(unit, known) or _holds(known, unit) or (is_inside and same_opening)


def _is_corrected(unit: _Unit, known: _Unit) -> bool:
    is_comparable = unit.kind in _TEXTS and unit.kind is known.kind
    return is_comparable and are_alike(unit.text, known.text)


def _is_same_prompt(unit: _Unit, known: _Unit) -> bool:
    """Whether the user's words are the same, whatever the host has wrapped them in."""
    if not (unit.kind is known.kind is Kind.USER):
        return False
    return unit.key == known.key or wrapping.has_same_words(unit.text, known.text)


def _squeezed(text: str) -> str:
    """Without white space, and without the marks that quote each line."""
    return "".join(text.replace("\n>", "").split())
