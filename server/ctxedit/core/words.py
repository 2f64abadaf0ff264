"""A text as its words, which stay the same however a host escapes, indents or quotes it.

A text is looked up by its *opening*: a hash of its first few words.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, chain

from xxhash import xxh3_64_intdigest

from ctxedit.core.scripts import UNSPACED

# So many words in a row are taken to be a quote and no accident.
RUN = 6

_ESCAPE = re.compile(
    r"\\{1,8}(?:u([0-9a-fA-F]{4})|[nrt])|&(?:#x?[0-9a-fA-F]{1,6}|quot|amp|lt|gt|apos|nbsp);"
)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
# Leaves the words of an ASCII text, with spaces between them. That is ten times as quick.
_ONLY_WORDS = bytes(byte if chr(byte).isalnum() else ord(" ") for byte in range(256))
# What hosts put between a speaker's label and a message, or between two messages.
_DELIMITER = re.compile(r"""[\n:："<>|\[\]]""")
_BEFORE_ALONE = re.compile(r"""(?:^|[\n:：>\])"|]|\\n)[^\w\n]*\Z""")
_AFTER_ALONE = re.compile(
    r"""[^\w\n]*?(?:\Z|[\n"<|]|\\n|(?i:user|human|assistant|ai|model|tool):)"""
)
# In characters, the shortest word with a digit in it, and the shortest that has a code's shape.
_KEY, _CODE = 10, 7
_TOKEN = re.compile(
    rf"(?<![A-Za-z0-9])(?=[\w.@-]{{{_CODE}}})[A-Za-z0-9]++(?:[-_.@][A-Za-z0-9]++)*+"
)
_IS_CODE = re.compile(r"(?!\d{4}-\d\d-\d\d$)[A-Z0-9]+(?:-[A-Z0-9]+)+|[A-Z]*\d[A-Z0-9]*|[^@]+@.+")
_JOINT = re.compile(r"\r?\n|(?<=[.!?。！？])(?=\w)")
_OPENING_CHARACTERS = 400
_COMPARED_CHARACTERS = 600
_ALIKE = 0.66
# Of a longer text, only so many characters at each end are searched for openings.
_SEARCHED_CHARACTERS = 100_000


def words_of(text: str) -> list[str]:
    """In scripts without spaces, each character is a word."""
    return _split(unescaped(text))


def _split(plain: str) -> list[str]:
    if plain.isascii():
        return plain.encode().translate(_ONLY_WORDS).decode().split()
    return _WORD.findall(plain)


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_character, text) if "\\" in text or "&" in text else text


def spans_of(text: str) -> list[tuple[int, int]]:
    """Where each of `words_of` lies in the text as it is written."""
    # From each of these places in the unescaped text on, the written text is so much longer.
    places, shifts = [0], [0]
    for escape in _ESCAPE.finditer(text):
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        places.append(escape.end() - shifts[-1])

    def written(place: int) -> int:
        return place + shifts[bisect_right(places, place) - 1]

    return [(written(w.start()), written(w.end())) for w in _WORD.finditer(unescaped(text))]


def runs(words: Sequence[str], length: int = RUN) -> Iterator[tuple[str, ...]]:
    """Every stretch of so many words, in order."""
    return zip(*(words[offset:] for offset in range(length)), strict=False)


def size(words: Sequence[str]) -> int:
    """In bytes, so that a Chinese character says more than a Latin letter."""
    return len("".join(words).encode("utf-8", "replace"))


def identifiers_in(text: str) -> set[tuple[str, ...]]:
    """The words of each key, code, long number or mail address: what nobody writes by chance."""
    found: set[tuple[str, ...]] = set()
    for token in set(_TOKEN.findall(unescaped(text))):
        words = _WORD.findall(token)
        found.update((word,) for word in words if len(word) >= _KEY and not word.isalpha())
        if len(token) >= _CODE and _IS_CODE.fullmatch(token):
            found.add(tuple(words))
    return found


def are_alike(one: str, other: str) -> bool:
    """Whether two texts open with mostly the same words, in the same order."""
    ours, theirs = words_of(one[:_COMPARED_CHARACTERS]), words_of(other[:_COMPARED_CHARACTERS])
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    return matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE


def pieces_of(text: str) -> list[str]:
    """A text's lines, and the sentences that were joined in it with no space between them."""
    return [piece.strip() for piece in _JOINT.split(text)]


def stands_alone(part: str, text: str) -> bool:
    """Whether a short text is a whole line, tag or string of another, or follows a label."""
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        if is_set_apart(text, start, start + len(part)):
            return True
    return False


def is_set_apart(text: str, start: int, stop: int) -> bool:
    before, after = text[max(0, start - 8) : start], text[stop : stop + 20]
    # The letter keeps the start of this slice from passing for the start of the text.
    before = before if start <= 8 else f"x{before}"
    return bool(_BEFORE_ALONE.search(before) and _AFTER_ALONE.match(after))


def first_words(text: str) -> tuple[str, ...]:
    return tuple(words_of(text.lstrip()[:_OPENING_CHARACTERS])[:RUN])


def is_long(words: Sequence[str], length: int = RUN) -> bool:
    """Whether these say as much as so many words. A character of Chinese is half a word."""
    return 2 * len(words) - len(_UNSPACED.findall("".join(words))) >= 2 * length


def opening(text: str) -> int:
    """0 for a text without words. The store keeps these, so the hash must never change."""
    first = words_of(text.lstrip()[:_OPENING_CHARACTERS])[: 2 * RUN]
    joined = " ".join(first if _is_unspaced(first) else first[:RUN])
    return xxh3_64_intdigest(joined.encode()) >> 1 if first else 0


def searched_part(*lines: str) -> str:
    """All of a text, or both ends of a very long one. Its middle is not even joined."""
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    first = bisect_right(starts, _SEARCHED_CHARACTERS)
    last = bisect_left(starts, starts[-1] - _SEARCHED_CHARACTERS - 1) - 1
    text = "\n".join([*lines[:first], *lines[max(first, last) :]])
    if len(text) <= 2 * _SEARCHED_CHARACTERS + 1:
        return text
    return f"{text[:_SEARCHED_CHARACTERS]}\n{text[-_SEARCHED_CHARACTERS:]}"


def openings_in(text: str) -> set[int]:
    """The opening of every message that this text may quote.

    A message of one or two words counts only where it stands alone, as after `User:`.
    """
    plain = unescaped(searched_part(text))
    segments = list(filter(None, map(_split, filter(None, _DELIMITER.split(plain)))))
    words = list(chain.from_iterable(segments))
    found: list[Sequence[str]] = []
    has_unspaced = not plain.isascii() and bool(_UNSPACED.search(plain))
    found += filter(_is_unspaced, runs(words, 2 * RUN)) if has_unspaced else ()
    start = 0
    for segment in segments:
        # A short message may hold a delimiter itself, or be followed by the next one's label.
        lengths = range(1 if len(segment) <= 3 else 3, 2 * RUN if has_unspaced else RUN)
        found += [words[start : start + length] for length in lengths]
        # Or it ends a line whose label has no delimiter.
        found += [segment[-length:] for length in lengths if length > 1]
        start += len(segment)
    phrases = map(" ".join, chain(runs(words), found))
    return {key >> 1 for key in map(xxh3_64_intdigest, map(str.encode, phrases))}


def _is_unspaced(words: Sequence[str]) -> bool:
    return bool(_UNSPACED.search("".join(words[:RUN])))


def _character(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    return "\n" if escape[0].endswith("n") else " "
