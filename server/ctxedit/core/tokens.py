"""Token counts without a tokenizer. They are estimates, and are always shown as such.

Tokens mostly begin where one class of character gives way to another. So each character costs what
its class usually costs after the class before it. The costs are fitted to `o200k_base`, and
docs/performance.md has the method and the errors.
"""

import string
from collections.abc import Sequence
from dataclasses import dataclass

from ctxedit.core.messages import Block, Kind, Message

_MEDIA = 1000
# The most that a provider adds by itself, such as a chat template or its own prompt about tools.
_MOST_MARKUP = 400

# A character's class follows from the first byte of its UTF-8.
_CLASSES = (
    b"\r\n",
    b" \t",
    string.ascii_lowercase.encode(),
    string.ascii_uppercase.encode(),
    string.digits.encode(),
    string.punctuation.encode(),
    bytes(range(0xE4, 0xEA)),  # Han
)
_MARK = 5
# In hundredths of a token, with a column for each of those classes.
# fmt: off
_COSTS = (
    (  0,  15, 104,  97,  83,  60,  84),  # after a line break
    ( 90,   2,  87,  93, 108, 102, 105),  # after a space
    (106,  10,   2,  50, 128,  64,  87),  # after a lower-case letter
    ( 85,  15,  39,   4, 125,  63,  88),  # after a capital
    (100,   0, 123, 128,  29, 125,  88),  # after a digit
    ( 56,   2,  86,  54, 119,  25,  84),  # after a mark
    ( 86,  32,  90,  87,  88,  83,  68),  # after a Han character
    (  0,   1,  94,  87,  90,  98, 128),  # after kana or a wide mark
    ( 92,   0, 107,  90,  89, 106,  98),  # after anything else
)
# fmt: on
# The other classes cost the same after anything.
_FLAT_COSTS = {
    b"\xe3": 71,  # kana, CJK punctuation
    b"\xef": 117,  # full-width marks
    bytes(range(0xC2, 0xCC)): 72,  # accented Latin
    bytes(range(0xCC, 0xE0)): 28,  # Greek, Cyrillic, Hebrew, Arabic
    bytes(range(0xE0, 0xE3)): 58,  # Indic scripts, Thai, symbols
    bytes(range(0xEA, 0xEF)): 75,  # Hangul
    bytes(range(0xF0, 0xF5)): 204,  # emoji
}
# For each class, its row of `_COSTS`.
_ROWS = (0, 1, 2, 3, 4, 5, 6, 7, 7, 8, 8, 8, 8, 8)

_CONTINUATIONS = bytes(range(0x80, 0xC0))
_CLASS_OF_BYTE = bytes(
    next((n for n, members in enumerate([*_CLASSES, *_FLAT_COSTS]) if byte in members), _MARK)
    for byte in range(256)
)
_COST_OF_PAIR = b"".join(
    bytes([*_COSTS[row], *_FLAT_COSTS.values()]).ljust(16, b"\0") for row in _ROWS
).ljust(256, b"\0")


def estimate(text: str) -> int:
    classes = text.encode("utf-8", "replace").translate(_CLASS_OF_BYTE, _CONTINUATIONS)
    # A class takes half a byte. Shifting the whole text as one number puts the class before it in
    # the other half, with no loop in Python.
    number = int.from_bytes(classes)
    pairs = (number | number >> 4).to_bytes(len(classes))
    return max(round(sum(pairs.translate(_COST_OF_PAIR)) / 100), 1) if text else 0


def of_block(block: Block) -> int:
    return _MEDIA if block.kind is Kind.MEDIA else estimate(block.text) + estimate(block.name)


def of_messages(messages: Sequence[Message]) -> int:
    for message in [message for message in messages if message.tokens is None]:
        message.tokens = sum(map(of_block, message.blocks))
    return sum([message.tokens or 0 for message in messages])


@dataclass(frozen=True)
class Scale:
    """Turns estimates into one provider's tokens. Each size that is shown goes through it once."""

    rate: float = 1.0
    # What the provider counts in every request besides its text.
    markup: int = 0
    # The estimate for which `whole` gives the provider's own count, if there is one.
    exact_at: int | None = None

    @classmethod
    def fitted(cls, count: int, estimated: int, rate: float = 1.0) -> "Scale":
        """From a request that the provider counted, and the `rate` so far.

        The rate moves only as far as markup cannot explain the count. So a short request, such as
        the one after a clear, keeps the rate that the long ones gave.
        """
        unexplained = count - round(estimated * rate)
        markup = min(max(unexplained, 0), _MOST_MARKUP)
        if markup != unexplained and estimated:
            rate = (count - markup) / estimated
        return cls(rate, markup, estimated)

    def part(self, estimated: int) -> int:
        return round(estimated * self.rate)

    def whole(self, estimated: int) -> int:
        return self.markup + self.part(estimated)
