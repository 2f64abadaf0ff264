"""The user's own words inside what a host wraps around them in the same string.

Hosts add a time, a quoted answer, or retrieved text with rules for its use. Retrieved text can
say anything, closing tags included, so all from the first opening tag to the last closing one
is the host's.

A user can paste text of the same shape. So a wrapping is *certain* only if nothing but tags, a
time or a quote is left out, or if the rest is known for a host's: from its table, or because
an earlier message of the chat had it too.

Some hosts leave the same words on every message, such as the user's name. A user may have that
habit too, so those are left out only to read a yes or a typed command (`reply_in`).
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

_TAGS = (
    "context|sources?|documents?|passages?|references?|knowledge|memor(?:y|ies)"
    "|attach(?:ments?|ed)(?:[_-]files?)?|environment[_-]details"
    "|(?:search|web)[_-]results?|retrieved[\\w-]{0,20}"
)
_OPENS = re.compile(rf"<(?:{_TAGS})(?:\s[^<>]{{0,500}})?>", re.IGNORECASE)
_CLOSES = re.compile(rf"</(?:{_TAGS})>", re.IGNORECASE)
_QUERY = re.compile(r"\s*<((?:user_)?(?:query|question|message))>(.*)</\1>\s*", re.DOTALL)
_CLOCK = r"(?:\d{1,2}:\d\d|\d{4}-\d\d-\d\d)"
_LABEL = r"(?:(?:current|local|today's) )?(?:date|time|timestamp|datetime|now|sent)\b"
_TIME = (
    rf"[\[(][^\[\]()\n]{{0,40}}{_CLOCK}[^\[\]()\n]{{0,40}}[\])]"
    rf"|<\w{{1,20}}>[^<>\n]{{0,40}}{_CLOCK}[^<>\n]{{0,40}}</\w{{1,20}}>"
    rf"|(?m:^{_LABEL}[^\n]{{0,40}}{_CLOCK}[^\n]{{0,40}}$)"
)
_LEADING = re.compile(rf"(?:\s*(?:{_TIME}|>[^\n]*\n))+\s*", re.IGNORECASE)
_TRAILING = re.compile(rf"(?:{_TIME})\s*\Z", re.IGNORECASE)
# Far quicker to look for than a time, and every time has it.
_PART_OF_A_CLOCK = re.compile(r"[:-]\d\d")
_QUOTE = re.compile(r"(?:>[^\n]*\n)+")
_DIGITS = re.compile(r"\d+")
_LONGEST_TIME = 160
# So many characters at the start of a host's text tell it from any other.
_TEMPLATE_START = 40
_LONGEST_HABIT = 400


@dataclass(frozen=True, slots=True)
class Wrapped:
    """A text in three parts that add up to it."""

    before: str
    words: str
    after: str = ""
    is_certain: bool = True

    @property
    def retrieved(self) -> str:
        """What the tags hold, without the host's rules around them."""
        wrapping = self.before + self.after
        span = _tagged(wrapping)
        # Rules may name a tag in the middle of a line.
        opens_line = re.search(f"^{_OPENS.pattern}", wrapping, re.IGNORECASE | re.MULTILINE)
        return wrapping[opens_line.start() if opens_line else span[0] : span[1]] if span else ""


def unwrap(text: str, earlier: Iterable[Wrapped] = ()) -> Wrapped:
    """`earlier`: wrappings that are known for the host's."""
    known = [example for example in earlier if example.is_certain]
    # Text that follows the user's words may hold tags of its own, so those come second.
    examples = [found for example in known if (found := _by_example(text, example))]
    found = next((e for e in examples if e.after), None) or _by_tags(text, known)
    found = found or next(iter(examples), None)
    before, words, after = (found.before, found.words, found.after) if found else ("", text, "")
    leading = _LEADING.match(words)
    start = leading.end() if leading else 0
    tail = max(start, len(words) - _LONGEST_TIME)
    trailing = _PART_OF_A_CLOCK.search(words, tail) and _TRAILING.search(words, tail)
    stop = trailing.start() if trailing else len(words)
    if not words[start:stop].strip():
        start, stop = 0, len(words)
    is_certain = found is None or found.is_certain
    return Wrapped(before + words[:start], words[start:stop], words[stop:] + after, is_certain)


def reply_in(text: str, earlier: Sequence[Wrapped]) -> str:
    """The words to read as a yes or a typed command. `earlier`: see `examples_from`."""
    wrapped = unwrap(text, earlier)
    words = (wrapped.words if wrapped.is_certain else text).strip()
    for habit in (example for example in earlier if not example.is_certain):
        start = _like(habit.before).match(words)
        end = re.search(rf"{_like(habit.after).pattern}\Z", words)
        if start and end:
            return words[start.end() : end.start()].strip() or words
    return words


def _habit_of(texts: Sequence[str]) -> Wrapped | None:
    """What several different messages all begin and end with, numbers aside."""
    plain = list({_DIGITS.sub("0", text.strip()) for text in texts})
    if len(plain) < 2:
        return None
    # Only whole words, and no end marks: those may be the user's.
    before = re.sub(r"\w+\Z", "", _shared_start(plain))
    ends = [text[len(before) :][::-1] for text in plain]
    after = re.sub(r"\A[\w.!?。！？]+", "", _shared_start(ends)[::-1])
    return Wrapped(before, "", after, is_certain=False) if (before + after).strip() else None


def _shared_start(texts: Sequence[str]) -> str:
    columns = zip(*(text[:_LONGEST_HABIT] for text in texts), strict=False)
    return "".join(column[0] for column in takewhile(lambda c: len(set(c)) == 1, columns))


def bare(text: str) -> str:
    return unwrap(text).words.strip()


def has_same_words(one: str, other: str) -> bool:
    """Whether two texts are one message of the user's, wrapped in different ways."""
    shorter, longer = sorted((unwrap(one), unwrap(other)), key=lambda each: len(each.words))
    own, more = shorter.words.strip(), longer.words.strip()
    # Rules that come between the words and the tags cannot be told from the words.
    return own == more or (bool(longer.retrieved) and more.startswith(f"{own}\n"))


def leading_quote(text: str) -> str:
    """The lines of `> ` that open a text."""
    quote = _QUOTE.match(text)
    return quote[0] if quote else ""


def examples_from(prompts: Sequence[tuple[str, str]]) -> tuple[Wrapped, ...]:
    """The wrappings of earlier messages, each given as it was first sent and as it is sent now."""
    examples = (_example_from(*pair) for pair in prompts)
    known = tuple(Wrapped(e.before, "", e.after) for e in examples if e.before or e.after)
    habit = _habit_of([bare(sent_now) for _, sent_now in prompts])
    return (*known, habit) if habit else known


def _example_from(first_sent: str, sent_now: str) -> Wrapped:
    """Most hosts take a wrapping off once a newer message has come."""
    words = sent_now.strip()
    before, found, after = first_sent.rpartition(words) if words else ("", "", "")
    return Wrapped(before, words, after) if found and (before + after).strip() else unwrap(sent_now)


def _tagged(text: str) -> tuple[int, int] | None:
    first = _OPENS.search(text)
    ends = [closing.end() for closing in _CLOSES.finditer(text, first.end())] if first else []
    return (first.start(), ends[-1]) if first and ends else None


def _by_tags(text: str, known: list[Wrapped]) -> Wrapped | None:
    span = _tagged(text)
    if span is None:
        return None
    head, tail = text[: span[0]], text[span[1] :]
    if not tail.strip():
        return Wrapped("", head, text[span[0] :]) if head.strip() else None
    is_certain = not head.strip() or any(_opens_like(head, k.before) for k in known)
    start, stop = span[1], len(text)
    if query := _QUERY.fullmatch(text, start):
        start, stop = query.span(2)
    for example in known:
        # More of the host's text may follow the tags, such as "Question:".
        label = _tagged(example.before)
        between = example.before[label[1] :].strip() if label else ""
        if between and text[start:stop].lstrip().startswith(between):
            start = text.index(between, start) + len(between)
    return Wrapped(text[:start], text[start:stop], text[stop:], is_certain)


def _by_example(text: str, example: Wrapped) -> Wrapped | None:
    """For a wrapping without tags: the words follow its last line, or end at its first."""
    before, after = example.before.strip(), example.after.strip()
    if before and _opens_like(text, before.splitlines()[0]):
        if after:
            return _between(text, before, after)
        ends = [line.end() for line in _like(before.splitlines()[-1]).finditer(text)]
        # With no fixed line before them, the words can only be guessed: the last paragraph.
        start = ends[-1] if ends else text.rstrip().rfind("\n\n")
        if start > 0 and text[start:].strip():
            return Wrapped(text[:start], text[start:], is_certain=bool(ends))
    elif after and not before:
        line = _like(after.splitlines()[0][:_TEMPLATE_START]).search(text)
        if line and text[: line.start()].strip():
            return Wrapped("", text[: line.start()], text[line.start() :])
    return None


def _between(text: str, before: str, after: str) -> Wrapped | None:
    """Retrieved text on either side may repeat a label, so the words are found from the other."""
    starts = [label.end() for label in _like(before.splitlines()[-1]).finditer(text)]
    stops = [line.start() for line in _like(after.splitlines()[0][:_TEMPLATE_START]).finditer(text)]
    if not (starts and stops):
        return None
    if _is_same(text[: starts[0]], before):
        start = starts[0]
        stop = next((stop for stop in stops if stop > start), 0)
    elif _is_same(text[stops[-1] :], after):
        stop = stops[-1]
        start = max((start for start in starts if start < stop), default=stop)
    else:
        start, stop = (starts[0], stops[0]) if len(starts) == len(stops) == 1 else (0, 0)
    words = text[start:stop]
    return Wrapped(text[:start], words, text[stop:]) if words.strip() else None


def _is_same(text: str, wrapping: str) -> bool:
    return _DIGITS.sub("", text.strip()) == _DIGITS.sub("", wrapping)


def _opens_like(text: str, wrapping: str) -> bool:
    start = _OPENS.split(wrapping.strip()[:_TEMPLATE_START])[0]
    return bool(start and _like(start).match(text.lstrip()))


def _like(line: str) -> re.Pattern[str]:
    """The same line with any numbers in it, since a host's clock moves on."""
    return re.compile(r"\d{1,20}".join(map(re.escape, _DIGITS.split(line.strip()))))
