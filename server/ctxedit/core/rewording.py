"""Carrying a rewording over to a text that the host has changed since."""

import re
from difflib import SequenceMatcher

from ctxedit.core.scripts import UNSPACED
from ctxedit.core.words import are_alike

_TOKEN = re.compile(rf"[{UNSPACED}]|\w[^\s{UNSPACED}\"'`,;=<>()\[\]{{}}]*(?<![.:!?])|\s+|.")
# More changes than this are a new text, and no corrections of the old one.
_MOST_CORRECTIONS = 8
_MOST_COMPARED = 4000
_SHORT_WORD = re.compile(r"[a-z]{1,7}")


def carried_over(text: str, old: str, new: str) -> str:
    """`old` was reworded as `new`, and the host now sends `text` in its place."""
    if old.strip() in text:
        return text.replace(old.strip(), new.strip())
    changes = corrections(old, new)
    is_part = text.strip() in old
    if not (is_part or are_alike(text, old) or any(before in text for before, _ in changes)):
        # It was written anew in the app. The second pass takes out what is left of the old text.
        return text
    if not changes or not (is_part or all(before in text for before, _ in changes)):
        return new
    # A part that the host has cut off may end in the middle of what was corrected.
    if is_part and not _is_cut_cleanly(text.strip(), old, changes):
        return new
    for before, after in changes:
        text = text.replace(before, after)
    return text


def corrections(old: str, new: str) -> list[tuple[str, str]]:
    """The words that a small rewording took out, each with what it put there; else nothing."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    start = _same_length(before, after)
    end = _same_length(before[start:][::-1], after[start:][::-1])
    ours, theirs = before[start : len(before) - end], after[start : len(after) - end]
    if len(ours) + len(theirs) > _MOST_COMPARED:
        return []
    spans: list[list[int]] = []
    for verb, *span in SequenceMatcher(None, ours, theirs).get_opcodes():
        if verb == "equal":
            continue
        # Changed words with only spaces between them are one change.
        if spans and not "".join(ours[spans[-1][1] : span[0]]).strip():
            spans[-1][1], spans[-1][3] = span[1], span[3]
        else:
            spans.append(span)
    changed = sum(stop - first for first, stop, _, _ in spans)
    if len(spans) > _MOST_CORRECTIONS or changed > max(1, len(before) // 2):
        return []
    found = []
    for first, stop, new_first, new_stop in spans:
        gone, put = "".join(ours[first:stop]), "".join(theirs[new_first:new_stop])
        # An everyday word is told from its other uses by the word before it.
        if _SHORT_WORD.fullmatch(gone) or not gone.strip():
            context = "".join(before[max(0, start + first - 2) : start + first])
            gone, put = context + gone, context + put
        found += [(gone, put)] if gone.strip() else []
    return list(dict.fromkeys(found))


def _same_length(one: list[str], other: list[str]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _is_cut_cleanly(part: str, old: str, changes: list[tuple[str, str]]) -> bool:
    start = old.index(part)
    spans = [found.span() for before, _ in changes for found in re.finditer(re.escape(before), old)]
    return not any(a < edge < b for a, b in spans for edge in (start, start + len(part)))
