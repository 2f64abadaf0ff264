"""The whole conversation as one text to edit.

Each block that can be changed stands under a marker line. A line of a block that looks like a
marker, or like this escape of one, gets a backslash in front.
"""

import re

from ctxedit.phrases import Phrase
from ctxedit.service.blocks import EDITABLE, Spot
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import Chat

_HEADER = (
    "# Change the text under a marker, or delete all of it to exclude that block.\n"
    "# Leave the marker lines as they are. Saving makes one change, which can be undone.\n"
)
_FENCE = "@@@ "
_END = re.compile(rf"{_FENCE}end of (\w+) at m(\d{{1,9}})")
_LIKE_A_MARKER = re.compile(r"^(?=\\*[ \t]*@@@)", re.MULTILINE)
_ESCAPE = re.compile(r"^\\(?=\\*[ \t]*@@@)", re.MULTILINE)


def write(chat: Chat) -> str:
    blocks = "".join(f"{_marker(spot)}\n{_escaped(spot.text)}\n\n" for spot in _listed(chat))
    return f"{_HEADER}\n{blocks}{_FENCE}end of {chat.conversation.id} at {chat.path[-1].ref}\n"


def changes(chat: Chat, document: str) -> list[tuple[Spot, str]]:
    """The blocks whose text differs, with the new text. Later messages may have come since."""
    *lines, last = unix(document.removeprefix("\ufeff")).rstrip().split("\n")
    end = _END.fullmatch(last)
    if end is None or end[1] != chat.conversation.id:
        wanted = f"`{_FENCE}end of {chat.conversation.id} at ...`"
        raise _damaged(len(lines) + 1, Phrase("document.wrongEnd", line=wanted))
    expected = (spot for spot in _listed(chat) if spot.node.depth < int(end[2]))
    sections: list[tuple[Spot, list[str]]] = []
    for number, line in enumerate(lines, 1):
        if line.lstrip(" \t").startswith("@@@"):
            spot = next(expected, None)
            if spot is None:
                raise _damaged(number, Phrase("document.extraMarker"))
            if line.rstrip() != _marker(spot):
                raise _damaged(number, Phrase("document.missingHere", marker=_marker(spot)))
            sections.append((spot, []))
        elif sections:
            sections[-1][1].append(line)
        elif line.strip() and not line.startswith("#"):
            raise _damaged(number, Phrase("document.strayText"))
    if spot := next(expected, None):
        raise _damaged(len(lines) + 1, Phrase("document.missingBefore", marker=_marker(spot)))
    texts = [(spot, _ESCAPE.sub("", "\n".join(body)).strip("\n")) for spot, body in sections]
    return [(spot, text) for spot, text in texts if _trimmed(text) != _trimmed(spot.text)]


def as_typed(saved: str, before: str) -> str:
    """One block's text, without the line ends that an editor puts in by itself."""
    text = saved if "\r" in before else unix(saved)
    return text if before.endswith("\n") else text.rstrip("\r\n")


def unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _escaped(text: str) -> str:
    return _LIKE_A_MARKER.sub(r"\\", unix(text))


def _listed(chat: Chat) -> list[Spot]:
    return [spot for spot in chat.kept() if spot.block.kind in EDITABLE and spot.text.strip()]


def _marker(spot: Spot) -> str:
    return f"{_FENCE}{spot.ref} {spot.block.kind}"


def _trimmed(text: str) -> list[str]:
    """Editors strip the ends of lines by themselves, which is no change of the user's."""
    return [line.rstrip() for line in unix(text).strip().split("\n")]


def _damaged(line: int, cause: str) -> Refusal:
    message = Phrase("refusal.document", line=str(line), cause=cause)
    return Refusal(Reason.INVALID_ARGUMENTS, message)
