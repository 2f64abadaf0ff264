"""Conversation text on its way to the screen. It is never markup, and never an escape."""

import re
import time
from collections.abc import Sequence

from rich.console import Group
from rich.rule import Rule
from rich.text import Text

from ctxedit.terminal import safe
from ctxedit.tui.pager import Page

# A longer line is laid out in pieces, so that a megabyte with no break opens at once.
_PIECE = re.compile(r"^$|.{1,4000}", re.MULTILINE)
_LEAD = 16
# Enough of a line for any terminal, where the width is not known yet.
WIDEST = 200


def plain(text: str, style: str = "", terms: Sequence[str] = ()) -> Text:
    shown = Text.assemble((safe(text), style))
    if terms:
        shown.highlight_words(terms, "match", case_sensitive=False)
    return shown


def pieces(text: str) -> list[str]:
    return _PIECE.findall(text.replace("\r\n", "\n").rstrip("\n"))


def lines(text: str, terms: Sequence[str] = (), style: str = "") -> Page:
    return Page.each(pieces(text), lambda line: plain(line, style, terms))


def excerpt(text: str, terms: Sequence[str], width: int, style: str = "") -> Text:
    """One line of a text: its start, or the part where the first term is."""
    found = text.lower().find(terms[0]) if terms else -1
    start = found - _LEAD if found > 2 * _LEAD else 0
    words = " ".join(text[start : start + 4 * width].split())
    return plain("…" * (start > 0) + words, style, terms)


def fit(text: Text, width: int) -> Text:
    text.truncate(max(1, width), overflow="ellipsis", pad=True)
    return text


def spread(left: Text, right: Text, width: int, fill: str = " ") -> Text:
    """One line, with `right` at its end. `left` gives way."""
    room = width - right.cell_len - 1
    if left.cell_len > room:
        return Text.assemble(fit(left, room), " ", right)
    return Text.assemble(left, (fill * (room - left.cell_len), "line"), " ", right)


def short(count: int) -> str:
    if abs(count) < 10_000:
        return f"{count:,}"
    scaled, unit = (count / 1e3, "K") if abs(count) < 999_500 else (count / 1e6, "M")
    return f"{scaled:.3g}{unit}"


def about(count: int) -> str:
    """An estimate, marked as one."""
    return f"≈{short(count)}"


def moment(at: float) -> str:
    return time.strftime("%m-%d %H:%M", time.localtime(at))


def section(title: str) -> Group:
    return Group(Text(), Rule(plain(title, "heading"), style="line", align="left"))
