"""Telling the user's own words from what a host adds to a user message."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from ctxedit.core.messages import Block, Kind
from ctxedit.core.wrapping import Wrapped
from ctxedit.hosts.registry import INSTRUCTION_FILE, QUIRKS

WRAPPINGS = [Wrapped(text, "") for text in QUIRKS.wrappings]
WRAPPINGS += [Wrapped(before, "", after) for before, after in QUIRKS.mid_turn.items()]

_TAG = re.compile(rf"^[ \t]*<({'|'.join(QUIRKS.tags)})(?: [^<>\n]*)?>", re.MULTILINE)
_NAMES_INSTRUCTIONS = re.compile(rf"claudeMd|{INSTRUCTION_FILE}|\.claude/rules")

_T = TypeVar("_T")


def sort_user_text(blocks: Sequence[Block]) -> Iterator[Block]:
    """Tell the user's own words from what the host added. The pieces add up to the same text."""
    run_ends_with: str | None = None
    for block in blocks:
        if block.kind is not Kind.USER:
            yield block
            continue
        run_ends_with = run_ends_with or by_opening(block.text, QUIRKS.attachment_runs)
        if run_ends_with:
            yield replace(block, kind=Kind.ATTACHMENT)
            run_ends_with = None if block.text.strip() == run_ends_with else run_ends_with
        elif kind := QUIRKS.whole_texts.get(block.text) or by_opening(block.text, QUIRKS.openings):
            yield replace(block, kind=kind)
        elif "<" in block.text:
            pieces = _around_prompt(block.text) or _split(block.text)
            yield from (replace(block, kind=kind, text=text) for kind, text in pieces)
        else:
            yield block


def standing_in_results(blocks: Sequence[Block]) -> Iterator[Block]:
    """Copies of the instructions that end tool results, so that they outlive those results."""
    for block in blocks:
        if block.kind is Kind.RESULT and block.name in QUIRKS.result_trailers:
            opening, closing = QUIRKS.result_trailers[block.name]
            if block.text.endswith(closing) and (start := block.text.rfind(opening)) >= 0:
                yield Block(Kind.STANDING, block.text[start:])


def by_opening(text: str, table: Mapping[str, _T]) -> _T | None:
    start = text[:200].lstrip()
    if not start.startswith(tuple(table)):
        return None
    return next(value for opening, value in table.items() if start.startswith(opening))


def unwrapped(text: str) -> str:
    tag = _TAG.match(text)
    return text[tag.end() :] if tag else text


def _around_prompt(text: str) -> list[tuple[Kind, str]]:
    """The pieces of a text in which the host has wrapped the user's words; else none.

    If the tag opens twice, a file or a paste holds it too, and there is no telling which is real.
    """
    for tag in QUIRKS.prompt_tags:
        opening, closing = f"<{tag}>\n", f"\n</{tag}>"
        if text.startswith("<") and text.rstrip().endswith(closing) and text.count(opening) == 1:
            start, end = text.index(opening) + len(opening), text.rindex(closing)
            added = Kind.ATTACHMENT if "<attachments>" in text[:start] else Kind.REMINDER
            pieces = [(added, text[:start]), (Kind.USER, text[start:end])]
            return [*pieces, (Kind.REMINDER, text[end:])] if start < end else []
    return []


def _split(text: str) -> list[tuple[Kind, str]]:
    pieces: list[tuple[Kind, str]] = []
    position = 0
    while (tag := _TAG.search(text, position)) and (end := _end_of(text, tag)):
        before = text[position : tag.start()]
        if before.strip():
            pieces.append((by_opening(before, QUIRKS.openings) or Kind.USER, before))
            position = tag.start()
        pieces.append((_wrapped_kind(tag[1], text[tag.end() : end]), text[position:end]))
        position = end
    if rest := text[position:]:
        pieces.append((by_opening(rest, QUIRKS.openings) or Kind.USER, rest))
    return pieces


def _end_of(text: str, tag: re.Match[str]) -> int:
    """Where a wrapped piece ends, with the white space after it; 0 if it is never closed.

    An attached file may hold the closing tag itself, and what follows that must not pass for the
    user's words. So a piece runs to the last closing tag before the next one opens.
    """
    closing = f"</{tag[1]}>"
    first = text.find(closing, tag.end())
    if first < 0:
        return 0
    following = _TAG.search(text, first)
    end = text.rfind(closing, first, following.start() if following else None) + len(closing)
    while end < len(text) and text[end] in "\r\n":
        end += 1
    return end if text[end : end + 200].strip() or text[end:].strip() else len(text)


def _wrapped_kind(tag: str, inner: str) -> Kind:
    if QUIRKS.tags[tag] is not Kind.REMINDER:
        return QUIRKS.tags[tag]
    if known := by_opening(inner, QUIRKS.reminder_openings) or by_opening(inner, QUIRKS.openings):
        return known
    return Kind.STANDING if _NAMES_INSTRUCTIONS.search(inner[:1000]) else Kind.REMINDER
