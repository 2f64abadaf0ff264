"""The difference between two texts: changed lines, and the changed words within them."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from rich.text import Text

from ctxedit.tui import text
from ctxedit.tui.pager import Page

# Chinese has no spaces, so each of its characters is a word.
_WORD = re.compile(r"[A-Za-z0-9_]+|.", re.DOTALL)
_LONGEST_BY_WORD = 4000
_CONTEXT = 1


def page(before: str, after: str, terms: Sequence[str] = (), *, whole: bool = True) -> Page:
    """`whole`: with the unchanged lines that are far from any change."""
    old, new = text.pieces(before), text.pieces(after)
    matcher = SequenceMatcher(None, old, new)
    groups = [matcher.get_opcodes()] if whole else matcher.get_grouped_opcodes(_CONTEXT)
    pages = []
    for tag, a, b, c, d in (change for group in groups for change in group):
        if tag == "equal":
            pages.append(_marked("  ", "muted", new[c:d], terms))
        elif tag == "replace" and sum(map(len, old[a:b] + new[c:d])) <= _LONGEST_BY_WORD:
            pages.append(_by_word("\n".join(old[a:b]), "\n".join(new[c:d])))
        else:
            pages.append(_marked("- ", "error", old[a:b], terms))
            pages.append(_marked("+ ", "good", new[c:d], terms))
    return Page.of(*pages)


def _marked(mark: str, style: str, lines: list[str], terms: Sequence[str]) -> Page:
    return Page.each(lines, lambda line: text.plain(mark + line, style, terms))


def _by_word(before: str, after: str) -> Page:
    old, new = _WORD.findall(before), _WORD.findall(after)
    went, came = Text(), Text()
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        went += text.plain("".join(old[a:b]), "muted" if tag == "equal" else "removed")
        came += text.plain("".join(new[c:d]), "" if tag == "equal" else "added")
    return Page.of(
        *(Text.assemble(("- ", "error"), line) for line in went.split()),
        *(Text.assemble(("+ ", "good"), line) for line in came.split()),
    )
