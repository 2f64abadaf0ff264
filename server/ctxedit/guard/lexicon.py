"""Words and their roles, from languages/*.toml.

A list is a string of phrases between commas. `clear(|ing) (the|a) chat` stands for four of them.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from ctxedit.guard.roles import IMPLIED, OBJECTS, VERBS, Role
from ctxedit.guard.text import UNIT, normalise, unaccented

Phrase = tuple[str, ...]

_CHOICE = re.compile(r"\(([^()]*)\)")
_HELD_KEY = re.compile(r"(.)\1{2,}")
_WORTH_CORRECTING = OBJECTS | {Role.RESTART, Role.PLEASE, Role.ASK, Role.THANKS, Role.AND, Role.NOT}
_WORTH_CORRECTING |= {Role.OUTPUT}
_WORTH_UNGLUING = frozenset({Role.WIPE, Role.FORGET, Role.CHAT})
_SHORTEST_TYPO, _LONGEST_TYPO = 3, 24
_LONG_WORD = 8  # letters; from here on, two slips still leave no doubt


@dataclass(frozen=True, eq=False)
class Language:
    """One file of languages/: its phrases with their roles, and how to read typos in them."""

    code: str
    scripts: Sequence[str]
    letters: str
    """Its letters. A word with any other letter of the script is from another language."""
    verb_first: bool
    """Whether a request names its verb before its object."""
    variants: dict[int, int]
    """Characters to read as others: traditional as simplified."""
    mistyped: str
    """The verbs to recognise despite a typo. Rare ones would turn "chunk" into "chuck"."""
    lists: dict[str, str]

    def spell(self, unit: str) -> str:
        return unaccented(unit).translate(self.variants)

    def roles(self, unit: str) -> frozenset[Role]:
        return self.phrases.get((unit,), frozenset())

    def number(self, word: str) -> int:
        """The value of a NUMBER, or 0."""
        units = UNIT.findall(self.spell(word))
        for value, listed in enumerate(self.lists.get(Role.NUMBER, "").split(","), 1):
            if any(UNIT.findall(self.spell(entry)) == units for entry in entries(listed)):
                return value
        return 0

    @cached_property
    def phrases(self) -> dict[Phrase, frozenset[Role]]:
        roles: dict[Phrase, set[Role]] = defaultdict(set)
        for name, listed in self.lists.items():
            role = Role(name)
            for entry in entries(listed):
                # "Olvidé" (I forgot) must not shadow "olvide" (forget); see `accented`.
                if role is not Role.BYGONE or entry not in self.accented:
                    roles[tuple(UNIT.findall(self.spell(entry)))] |= {role, IMPLIED.get(role, role)}
        return {phrase: frozenset(found) for phrase, found in roles.items()}

    @cached_property
    def accented(self) -> frozenset[str]:
        """Past forms that only an accent may tell from a request."""
        listed = entries(self.lists.get(Role.BYGONE, ""))
        return frozenset(word for word in listed if word.isalpha() and word != unaccented(word))

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(unit for phrase in self.phrases for unit in phrase)

    @cached_property
    def _beginnings(self) -> frozenset[Phrase]:
        return frozenset(phrase[:n] for phrase in self.phrases for n in range(1, len(phrase) + 1))

    @cached_property
    def _correctable(self) -> dict[str, list[str]]:
        phrases = (phrase for phrase, roles in self.phrases.items() if roles & _WORTH_CORRECTING)
        verbs = [self.spell(verb) for verb in entries(self.mistyped)]
        # A verb can be part of a polite phrase too; `mistyped` alone decides for verbs.
        others = {unit for phrase in phrases for unit in phrase if not self.roles(unit) & VERBS}
        by_initial = defaultdict(list)
        for word in (*verbs, *sorted(others)):
            by_initial[word[0]].append(word)
        return dict(by_initial)

    def match(
        self, units: Sequence[str], start: int, ignoring: Set[Role] = frozenset()
    ) -> tuple[int, frozenset[Role]]:
        """The length and roles of the longest phrase at `start`; 0 and none if there is none.

        A phrase with only roles that the reader is `ignoring` does not hide a shorter one.
        """
        best: tuple[int, frozenset[Role]] = (0, frozenset())
        phrase: Phrase = ()
        for index in range(start, len(units)):
            phrase += (units[index],)
            if phrase not in self._beginnings:
                break
            roles = self.phrases.get(phrase)
            if roles and not (best[0] and roles <= ignoring):
                best = (len(phrase), roles)
        return best

    def unglue(self, unit: str) -> Sequence[str]:
        """Reads "clearthe" as two words. One must be a filler, since "clearChat" is code."""
        if unit not in self.vocabulary and _SHORTEST_TYPO < len(unit) <= _LONGEST_TYPO:
            for at in range(3, len(unit) - 2):
                short, long = sorted((unit[:at], unit[at:]), key=len)
                if Role.FILLER in self.roles(short) and self.roles(long) & _WORTH_UNGLUING:
                    return unit[:at], unit[at:]
        return (unit,)

    def correct(self, unit: str) -> str:
        """The word that an unknown `unit` is a typo of, or else `unit`."""
        if unit in self.vocabulary or not _SHORTEST_TYPO <= len(unit) <= _LONGEST_TYPO:
            return unit
        # The first two letters swapped, or a key held down.
        for word in (unit[1] + unit[0] + unit[2:], _HELD_KEY.sub(r"\1", unit)):
            if word in self._correctable.get(word[0], ()):
                return word
        candidates = self._correctable.get(unit[0], ())
        near = (
            word for test in (_is_typo, _has_two_slips) for word in candidates if test(unit, word)
        )
        return next(near, unit)


def _is_typo(typed: str, word: str) -> bool:
    """One slip, but none that grammar could explain ("clears") or that a short word invites."""
    if abs(len(typed) - len(word)) > 1:
        return False
    shared = min(len(typed), len(word))
    at = next((i for i in range(shared) if typed[i] != word[i]), shared)
    if at == shared:
        return typed == word + word[-1] or (len(typed) < len(word) and len(word) >= 5)
    if typed[at:] == word[at : at + 2][::-1] + word[at + 2 :]:
        return True
    if len(typed) == _SHORTEST_TYPO:
        return False
    if typed[at:] == word[at + 1 :]:
        return True
    if typed[at + 1 :] == word[at:]:
        return len(word) >= 5 or typed[at] == typed[at - 1]
    return typed[at + 1 :] == word[at + 1 :] and len(word) >= 5 and at < len(word) - 1


def _has_two_slips(typed: str, word: str) -> bool:
    """Only inside a long word, since another ending is grammar."""
    if len(word) < _LONG_WORD or abs(len(typed) - len(word)) > 2 or typed[-2:] != word[-2:]:
        return False
    alike = sum(block.size for block in SequenceMatcher(None, typed, word).get_matching_blocks())
    return max(len(typed), len(word)) - alike <= 2


def entries(listed: str) -> Iterator[str]:
    for entry in re.split(r"[,\n]", normalise(listed)):
        for phrase in dict.fromkeys(_expand(entry)):
            if phrase := phrase.strip():
                yield phrase
                if "'" in phrase:
                    yield phrase.replace("'", "")


def _expand(entry: str) -> list[str]:
    choice = _CHOICE.search(entry)
    if choice is None:
        return [entry]
    head, tail = entry[: choice.start()], entry[choice.end() :]
    options = dict.fromkeys(choice[1].split("|"))
    return [phrase for option in options for phrase in _expand(head + option + tail)]


@cache
def _files() -> dict[str, dict[str, Any]]:
    folder = files(__package__) / "languages"
    return {
        path.name.removesuffix(".toml"): tomllib.loads(path.read_text(encoding="utf-8"))
        for path in sorted(folder.iterdir(), key=lambda path: path.name)
        if path.name.endswith(".toml")
    }


@cache
def languages() -> dict[str, Language]:
    """The judged languages by code, English first: it wins a tie."""
    codes = sorted(_files().keys() - {"unjudged"}, key=lambda code: (code != "en", code))
    return {code: _language(code, _files()[code]) for code in codes}


def _language(code: str, data: dict[str, Any]) -> Language:
    pairs = data.get("variants", "").split()
    return Language(
        code=code,
        scripts=data["scripts"],
        letters=data.get("letters", ""),
        verb_first=data["verb_first"],
        variants={ord(variant): ord(usual) for variant, usual in pairs},
        mistyped=data.get("mistyped", ""),
        lists=data["words"],
    )


@cache
def unjudged() -> Language:
    """The few words that the guard knows of all other languages, as if they were one."""
    tables = _files()["unjudged"].values()
    names = {name for table in tables for name in table}
    lists = {name: ",".join(table.get(name, "") for table in tables) for name in names}
    return Language(
        "unjudged", scripts=(), letters="", verb_first=False, variants={}, mistyped="", lists=lists
    )
