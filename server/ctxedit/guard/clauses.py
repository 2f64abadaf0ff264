"""A message as clauses of words with roles.

Punctuation cuts the message into pieces, and joining words cut a piece into clauses. Each piece is
read in the language that knows most of its words, with English for those that it does not know.
"""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby, takewhile

from ctxedit.guard.lexicon import Language, languages
from ctxedit.guard.roles import COURTESY, GRAMMAR, OBJECTS, VERBS, Role
from ctxedit.guard.text import QUOTE, SCRIPTS, UNIT, own_words

_BREAK = re.compile(
    r"""((?:
        [\n,;!?¿¡。、()=→←|—–،؟।] | :(?!\d) | \.(?![a-z0-9]+\b(?<!\.[a-z]))(?!\d) | \.(?=\s)
      | (?<!\S)-+(?!\S) | -- | -> | <- | [\u2600-\u27bf\U0001f300-\U0001faff]
    )+)""",
    re.VERBOSE,
)
_SMILEY = re.compile(r"(?<!\S)(?:[:;]-?[()dp]+|<3|xd)(?!\S)")
_REFERENCE = re.compile(r"m\d+(?:\.\d+)?")
_NAME = re.compile(r"[_./\\@]")
_JOINERS = frozenset({Role.AND, Role.SO})


@dataclass(frozen=True, slots=True)
class Word:
    """A word or a set phrase, with all that it could mean. An unknown one has no roles."""

    text: str
    roles: frozenset[Role]

    def fits(self, roles: Set[Role]) -> bool:
        return not self.roles.isdisjoint(roles)


@dataclass(frozen=True)
class Clause:
    """The unit that the guard judges. `line`, `sentence` and `piece` number its place."""

    words: tuple[Word, ...]
    languages: tuple[Language, ...]
    line: int
    sentence: int
    piece: int
    mark: str
    """The punctuation that ends its piece."""
    joiner: frozenset[Role] = frozenset()
    """The roles of the joining words that led to it."""

    @cached_property
    def roles(self) -> frozenset[Role]:
        return roles_of(self.words)

    @property
    def is_question(self) -> bool:
        return "?" in self.mark

    @property
    def introduces(self) -> bool:
        """Whether what follows is announced, as after a colon."""
        return any(sign in self.mark for sign in ":=→>")

    @property
    def verb_first(self) -> bool:
        return all(language.verb_first for language in self.languages)

    @property
    def has_foreign_letters(self) -> bool:
        """Whether a word is spelt as none of the clause's languages could."""
        units = [unit for word in self.words for unit in word.text.split()]
        if not self.languages:
            return any(unit.isalpha() for unit in units)
        letters = "".join(language.letters for language in self.languages)
        # A lone character is from a script without spaces, which needs no list of letters.
        spelt = "".join(unit for unit in units if len(unit) > 1)
        return any(char.isalpha() and not char.isascii() and char not in letters for char in spelt)

    def has(self, *roles: Role) -> bool:
        return not self.roles.isdisjoint(roles)

    def is_only(self, roles: Set[Role]) -> bool:
        return all(word.fits(roles) for word in self.words)

    def cut(self, start: int, end: int | None = None) -> "Clause":
        return replace(self, words=self.words[start:end])


def roles_of(words: Iterable[Word]) -> frozenset[Role]:
    return frozenset(role for word in words for role in word.roles)


def words_before(words: Iterable[Word], roles: Set[Role]) -> list[Word]:
    """The words up to the first that has one of the roles; all of them if none has."""
    return list(takewhile(lambda word: not word.fits(roles), words))


def count_leading(words: Iterable[Word], roles: Set[Role]) -> int:
    """How many words at the start have one of the roles."""
    return len(list(takewhile(lambda word: word.fits(roles), words)))


def read(message: str, ignoring: Set[Role] = frozenset()) -> list[Clause]:
    """The clauses of the user's own words, in order."""
    clauses: list[Clause] = []
    joiner: frozenset[Role] = frozenset()
    for piece in _pieces(_SMILEY.sub(",", own_words(message)), ignoring):
        for joins, run in groupby(piece.words, key=partial(_joins, piece)):
            if joins:
                joiner |= roles_of(run)
            else:
                clauses.append(replace(piece, words=tuple(run), joiner=joiner))
                joiner = frozenset()
        if not piece.is_only(_JOINERS | COURTESY):
            joiner = frozenset()  # The "so" of "if I say so, ..." joins nothing.
    return clauses


def _joins(piece: Clause, word: Word) -> bool:
    """At the end of a piece, "afterwards" joins nothing: it says when."""
    trails = word is piece.words[-1] and len(piece.words) > 1
    return word.fits(_JOINERS) and not (trails and Role.LATER in word.roles)


def _pieces(text: str, ignoring: Set[Role]) -> list[Clause]:
    ranked = _rank(UNIT.findall(text), _candidates(text))
    parts = _BREAK.split(text)
    pieces: list[Clause] = []
    line = sentence = 0
    for body, mark in zip(parts[::2], [*parts[1::2], ""], strict=True):
        if units := UNIT.findall(body):
            chosen = _choose(units, ranked)
            if chosen:
                units = [half for unit in units for half in chosen[0].unglue(unit)]
            words = tuple(tag(units, chosen, ignoring))
            if pieces and _goes_on(pieces[-1], words):
                pieces[-1] = replace(pieces[-1], words=pieces[-1].words + words, mark=mark)
            else:
                pieces.append(Clause(words, chosen, line, sentence, len(pieces), mark))
        elif pieces:
            pieces[-1] = replace(pieces[-1], mark=pieces[-1].mark + mark)
        line += "\n" in mark
        sentence += any(sign in mark for sign in "\n.!?。")
    return pieces


def _goes_on(piece: Clause, words: Sequence[Word]) -> bool:
    """Whether the comma after the piece is one of grammar or breath, and ends no clause."""
    if piece.mark not in (",", "、"):
        return False
    # "alles, was ...", "всё, о чём ...".
    if any(Role.RELATIVE in word.roles for word in words[:2]):
        return piece.has(*OBJECTS, Role.FORGET, Role.POINTER, Role.PART, Role.MESSAGE)
    # "Очисти, пожалуйста, контекст": a verb that waits for its object.
    if piece.is_only(VERBS | COURTESY) and piece.has(*VERBS, Role.ASK):
        return Role.PLEASE in piece.words[-1].roles or all(Role.PLEASE in w.roles for w in words)
    # "この会話、消して": an object that waits for its verb.
    only_object = piece.has(*OBJECTS) and piece.is_only(OBJECTS | GRAMMAR | {Role.FILLER})
    return only_object and not piece.verb_first


def _candidates(text: str) -> list[Language]:
    """The languages of the text's scripts. Han with no kana is Chinese first."""
    scripts = {name for name, pattern in SCRIPTS.items() if pattern.search(text)}
    found = [each for each in languages().values() if scripts.intersection(each.scripts)]
    return sorted(found, key=lambda each: each.scripts[0] not in scripts)


def _rank(units: Sequence[str], candidates: Sequence[Language]) -> list[Language]:
    def known(language: Language) -> int:
        spelled = [language.spell(unit) for unit in units]
        count = index = 0
        while index < len(spelled):
            length, roles = language.match(spelled, index)
            count += length * (2 if roles == {Role.COMMON} else 3)
            index += length or 1
        return count

    return sorted(candidates, key=known, reverse=True)


def _choose(units: Sequence[str], ranked: Sequence[Language]) -> tuple[Language, ...]:
    """The best language for each script of a piece, then English, which all of them borrow."""
    text = "".join(units)
    chosen: dict[Language, None] = {}
    for script, pattern in SCRIPTS.items():
        if pattern.search(text):
            rivals = [language for language in ranked if script in language.scripts]
            chosen.update(dict.fromkeys(_rank(units, rivals)[:1]))
    if SCRIPTS["latin"].search(text):
        chosen.setdefault(languages()["en"])
    return tuple(chosen)


def tag(
    units: Sequence[str], chosen: Sequence[Language], ignoring: Set[Role] = frozenset()
) -> Iterator[Word]:
    """Units as words, taking the longest known phrase at each step."""
    spellings = [(language, _spell(units, language, chosen)) for language in chosen]
    index = 0
    while index < len(units):
        matches = (language.match(spelled, index, ignoring) for language, spelled in spellings)
        length, roles = next((match for match in matches if match[0]), (0, frozenset[Role]()))
        if any(units[index] in language.accented for language in chosen):
            length, roles = 1, roles & {Role.REMOVED} | {Role.BYGONE}
        elif not length:
            length, roles = 1, _roles_by_shape(units[index])
        yield Word(" ".join(units[index : index + length]), roles)
        index += length


def _spell(units: Sequence[str], language: Language, chosen: Sequence[Language]) -> list[str]:
    spelled = (language.spell(unit) for unit in units)
    return [
        unit if any(unit in other.vocabulary for other in chosen) else language.correct(unit)
        for unit in spelled
    ]


def _roles_by_shape(unit: str) -> frozenset[Role]:
    if unit == QUOTE:
        return frozenset({Role.QUOTE})
    if _REFERENCE.fullmatch(unit):
        return frozenset({Role.REFERENCE})
    if _NAME.search(unit) and not unit[0].isdigit():
        return frozenset({Role.PLACE, Role.NAME})
    return frozenset()
