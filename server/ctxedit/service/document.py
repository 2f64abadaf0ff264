"""The whole conversation as one text to edit.

Each block that can be changed, and each summary, stands under a marker line. A line of a text that
looks like a marker, or like this escape of one, gets a backslash in front.

The header names the version that was written out. Saving is a three-way merge, text by text, of
that version, the document, and the conversation as it is by then.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from ctxedit.core.nodes import is_on
from ctxedit.phrases import Phrase
from ctxedit.service import summaries
from ctxedit.service.blocks import EDITABLE, BlockRef
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.summaries import Summary
from ctxedit.service.view import ConversationView

_HEADER = (
    "# Change the text under a marker, or delete all of it to exclude that block.\n"
    "# Leave the version and the markers as they are. Saving makes one change that can be undone.\n"
)
_FENCE = "@@@ "
# At the end of a marker: save this text, although it was changed elsewhere too.
_INSIST = " !"
_VERSION = re.compile(r"^# Version (\d{1,9})-(\d{1,20})-([01])\b", re.MULTILINE)
_END = re.compile(rf"{_FENCE}end of (\w+) at m(\d{{1,9}})")
_LIKE_A_MARKER = re.compile(r"^(?=\\*[ \t]*@@@)", re.MULTILINE)
_ESCAPE = re.compile(r"^\\(?=\\*[ \t]*@@@)", re.MULTILINE)


@dataclass
class Changes:
    """What the user has changed in a document, with the new texts, as it applies now."""

    blocks: list[tuple[BlockRef, str]] = field(default_factory=list)
    summaries: list[tuple[Summary, str]] = field(default_factory=list)
    # The references of those that were changed too, and have been removed elsewhere since.
    gone: list[str] = field(default_factory=list)


class _Section(NamedTuple):
    marker: str
    text: str
    # For a summary, the first that it stands for.
    block: BlockRef
    summary: Summary | None = None

    @property
    def key(self) -> tuple[BlockRef, bool]:
        return self.block, self.summary is not None


def write(view: ConversationView) -> str:
    last, conversation = view.path[-1], view.conversation
    version = f"# Version {len(conversation.edits)}-{last.id}-{int(view.busy)}\n"
    texts = "".join(f"{each.marker}\n{_escaped(each.text)}\n\n" for each in _sections(view))
    return f"{_HEADER}{version}{texts}{_FENCE}end of {conversation.id} at {last.ref}\n"


def changes(view: ConversationView, document: str) -> Changes:
    """Only what differs from the text as it was written out, so no later change is reverted."""
    found, current = Changes(), {section.key: section for section in _sections(view)}
    for then, text, insists in _read(view, unix(document.removeprefix("\ufeff"))):
        now = current.get(then.key)
        if _same(text, then.text) and not insists:
            continue
        if now is None:
            found.gone += [then.block.ref] if text.strip() else []
        elif _same(text, now.text):
            continue
        elif text.strip() and not (insists or _same(now.text, then.text)):
            message = Phrase("refusal.conflict", ref=now.block.ref, marker=then.marker + _INSIST)
            raise Refusal(Reason.INVALID_ARGUMENTS, message)
        elif now.summary:
            found.summaries.append((now.summary, text))
        else:
            found.blocks.append((now.block, text))
    return found


def _read(view: ConversationView, document: str) -> Iterator[tuple[_Section, str, bool]]:
    """Each section as it was written out, its text now, and whether its marker insists."""
    *lines, last = document.rstrip().split("\n")
    end = _END.fullmatch(last)
    if end is None or end[1] != view.conversation.id:
        wanted = f"`{_FENCE}end of {view.conversation.id} at ...`"
        raise _damaged(len(lines) + 1, Phrase("document.wrongEnd", line=wanted))
    then = _as_written(view, document)
    marked = {line.rstrip().removesuffix(_INSIST) for line in lines if line.startswith(_FENCE)}
    # What the host no longer sends now may or may not have been sent then.
    expected = (
        section
        for section in _sections(then or view)
        if section.block.node.depth < int(end[2])
        and (section.marker in marked or _is_shown(view, section.block))
        and (then or not section.summary)
    )
    sections: list[tuple[_Section, list[str], bool]] = []
    for number, line in enumerate(lines, 1):
        if line.lstrip(" \t").startswith("@@@"):
            section = next(expected, None)
            if section is None:
                raise _damaged(number, Phrase("document.extraMarker"))
            if line.rstrip().removesuffix(_INSIST) != section.marker:
                raise _damaged(number, Phrase("document.missingHere", marker=section.marker))
            sections.append((section, [], line.rstrip().endswith(_INSIST)))
        elif sections:
            sections[-1][1].append(line)
        elif line.strip() and not line.startswith("#"):
            raise _damaged(number, Phrase("document.strayText"))
    if section := next(expected, None):
        raise _damaged(len(lines) + 1, Phrase("document.missingBefore", marker=section.marker))
    for section, body, insists in sections:
        yield section, _ESCAPE.sub("", "\n".join(body)).strip("\n"), insists


def _as_written(view: ConversationView, document: str) -> ConversationView | None:
    """The view that a document was written from. None for one that does not say."""
    version = _VERSION.search(document.partition(_FENCE)[0])
    conversation = view.conversation
    if version is None or int(version[2]) not in conversation.nodes:
        return None
    made = set(islice(conversation.edits, int(version[1])))
    then = ConversationView.of(
        conversation, conversation.nodes[int(version[2])].path(), view.session
    )
    entries = [edit for edit in then.entries if edit.id in made]
    return replace(then, entries=entries, busy=version[3] == "1")


def _is_shown(view: ConversationView, block: BlockRef) -> bool:
    return block.node.depth in view.shown and is_on(view.path, block.node)


def as_typed(saved: str, before: str) -> str:
    """One block's text, without the line ends that an editor puts in by itself."""
    text = saved if "\r" in before else unix(saved)
    return text if before.endswith("\n") else text.rstrip("\r\n")


def unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _escaped(text: str) -> str:
    return _LIKE_A_MARKER.sub(r"\\", unix(text))


def _sections(view: ConversationView) -> list[_Section]:
    sections = [
        _Section(f"{_FENCE}{block.ref} {block.kind}", block.text, block)
        for block in view.kept()
        if block.kind in EDITABLE and block.text.strip()
    ]
    sections += [
        _Section(f"{_FENCE}summary of {each.refs}", each.text, each.blocks[0], each)
        for each in summaries.in_force(view)
    ]
    return sorted(sections, key=lambda section: section.block.position)


def _same(one: str, other: str) -> bool:
    return _trimmed(one) == _trimmed(other)


def _trimmed(text: str) -> list[str]:
    """Editors strip the ends of lines by themselves, which is no change of the user's."""
    return [line.rstrip() for line in unix(text).strip().split("\n")]


def _damaged(line: int, cause: str) -> Refusal:
    message = Phrase("refusal.document", line=str(line), cause=cause)
    return Refusal(Reason.INVALID_ARGUMENTS, message)
