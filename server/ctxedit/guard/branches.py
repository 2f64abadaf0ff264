"""Whether the user asks to switch to, or delete, one named branch. False only means "ask"."""

import re
import tomllib
from functools import cache
from importlib import resources
from typing import Any, Literal

from ctxedit.guard.clauses import read
from ctxedit.guard.roles import Role
from ctxedit.guard.text import QUOTE, own_words
from ctxedit.guard.vetoes import is_called_off

_LONGEST_LEAD_IN = 300  # characters


def asks_for_branch(verb: Literal["switch", "delete"], name: str, message: str) -> bool:
    """The order has to be a whole clause of the first line, with nothing quoted before it."""
    words = _words()
    lead, then, chat = ("|".join(words[key]) for key in ("lead", "then", "chat"))
    named = f"[`'\"“「«„]?{re.escape(name)}[`'\"”」»“]?"
    order = "|".join(words["orders"][verb]).replace("CHAT", f"(?:{chat})").replace("NAME", named)
    start = rf"\s*(?P<before>.{{0,{_LONGEST_LEAD_IN}}}?(?:[.!,] |[。！，、]))??"
    end = rf"(?=\s*$|[.!,;?](?:\s|$)|[。！，；]| ?(?:{then})(?![a-z]))"
    pattern = rf"{start}(?P<order>(?:(?:{lead})[,， ]*)*(?:{order})){end}"
    found = re.match(pattern, message, re.IGNORECASE)
    if found is None:
        return False
    before, said = found["before"] or "", re.sub(named, " ", found["order"], flags=re.IGNORECASE)
    # After other talk, or with a name that git uses as well, a mere "branch" may be git's.
    nouns = [chat] + ([] if before or name.lower() in words["git_names"] else words["branch"])
    if QUOTE in own_words(before) or not re.search("|".join(nouns), said, re.IGNORECASE):
        return False
    clauses = read(f"{before}m0{message[found.end() :]}")
    at = next((i for i, each in enumerate(clauses) if each.has(Role.REFERENCE)), None)
    return at is not None and not is_called_off(clauses[:at], clauses[at], clauses[at + 1 :])


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("branches.toml").read_text("utf-8"))
