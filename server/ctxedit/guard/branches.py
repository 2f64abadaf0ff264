"""Whether the user asks to switch to, or delete, one named branch. False only means "ask"."""

import re
import tomllib
from functools import cache
from importlib import resources
from typing import Any, Literal

from ctxedit.guard.clauses import read
from ctxedit.guard.vetoes import is_taken_back


def asks_for_branch(verb: Literal["switch", "delete"], name: str, message: str) -> bool:
    """The order has to open the message and be a whole clause, so no quoted text can be one."""
    words = _words()
    lead, then = ("|".join(words[key]) for key in ("lead", "then"))
    named = f"[`'\"“「]?{re.escape(name)}[`'\"”」]?"
    order = "|".join(words["orders"][verb]).replace("NAME", named)
    end = rf"(?=\s*$|[.!,;?](?:\s|$)|[。！，；]| ?(?:{then})(?![a-z]))"
    found = re.match(rf"\s*(?:(?:{lead})[,， ]*)*(?:{order}){end}", message, re.IGNORECASE)
    if found is None:
        return False
    said = re.sub(named, " ", found[0], flags=re.IGNORECASE).lower()
    nouns = words["context"] + ([] if name.lower() in words["git_names"] else words["branch"])
    return any(noun in said for noun in nouns) and not is_taken_back(read(message[found.end() :]))


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("branches.toml").read_text("utf-8"))
