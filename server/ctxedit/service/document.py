"""The whole conversation as one text to edit.

Each block that can be changed stands under a marker line. A line of a block that looks like a
marker, or like this escape of one, gets a backslash in front.
"""

import re

from ctxedit.phrases import Phrase
from ctxedit.service.blocks import EDITABLE, BlockRef
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView

_HEADER = (
    "# Change the text under a marker, or delete all of it to exclude that block.\n"
    "# Leave the marker lines as they are. Saving makes one change, which can be undone.\n"
)
_FENCE = "@@@ "
_END = re.compile(rf"{_FENCE}end of (\w+) at m(\d{{1,9}})")
_LIKE_A_MARKER = re.compile(r"^(?=\\*[ \t]*@@@)", re.MULTILINE)
_ESCAPE = re.compile(r"^\\(?=\\*[ \t]*@@@)", re.MULTILINE)


def write(view: ConversationView) -> str:
    blocks = "".join(f"{_marker(block)}\n{_escaped(block.text)}\n\n" for block in _listed(view))
    return f"{_HEADER}\n{blocks}{_FENCE}end of {view.conversation.id} at {view.path[-1].ref}\n"


def changes(view: ConversationView, document: str) -> list[tuple[BlockRef, str]]:
    """The blocks whose text differs, with the new text. Later messages may have come since."""
    *lines, last = unix(document.removeprefix("\ufeff")).rstrip().split("\n")
    end = _END.fullmatch(last)
    if end is None or end[1] != view.conversation.id:
        wanted = f"`{_FENCE}end of {view.conversation.id} at ...`"
        raise _damaged(len(lines) + 1, Phrase("document.wrongEnd", line=wanted))
    expected = (block for block in _listed(view) if block.node.depth < int(end[2]))
    sections: list[tuple[BlockRef, list[str]]] = []
    for number, line in enumerate(lines, 1):
        if line.lstrip(" \t").startswith("@@@"):
            block = next(expected, None)
            if block is None:
                raise _damaged(number, Phrase("document.extraMarker"))
            if line.rstrip() != _marker(block):
                raise _damaged(number, Phrase("document.missingHere", marker=_marker(block)))
            sections.append((block, []))
        elif sections:
            sections[-1][1].append(line)
        elif line.strip() and not line.startswith("#"):
            raise _damaged(number, Phrase("document.strayText"))
    if block := next(expected, None):
        raise _damaged(len(lines) + 1, Phrase("document.missingBefore", marker=_marker(block)))
    texts = [(block, _ESCAPE.sub("", "\n".join(body)).strip("\n")) for block, body in sections]
    return [(block, text) for block, text in texts if _trimmed(text) != _trimmed(block.text)]


def as_typed(saved: str, before: str) -> str:
    """One block's text, without the line ends that an editor puts in by itself."""
    text = saved if "\r" in before else unix(saved)
    return text if before.endswith("\n") else text.rstrip("\r\n")


def unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _escaped(text: str) -> str:
    return _LIKE_A_MARKER.sub(r"\\", unix(text))


def _listed(view: ConversationView) -> list[BlockRef]:
    return [block for block in view.kept() if block.kind in EDITABLE and block.text.strip()]


def _marker(block: BlockRef) -> str:
    return f"{_FENCE}{block.ref} {block.kind}"


def _trimmed(text: str) -> list[str]:
    """Editors strip the ends of lines by themselves, which is no change of the user's."""
    return [line.rstrip() for line in unix(text).strip().split("\n")]


def _damaged(line: int, cause: str) -> Refusal:
    message = Phrase("refusal.document", line=str(line), cause=cause)
    return Refusal(Reason.INVALID_ARGUMENTS, message)
