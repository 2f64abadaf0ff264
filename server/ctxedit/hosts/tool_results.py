"""Tool results in which a host sends more than a tool's output. Nothing may shorten these."""

import re

from ctxedit.core.messages import Block
from ctxedit.hosts import catalog
from ctxedit.hosts.registry import INSTRUCTION_FILE

# Tools that put a question or a plan before the user, and hosts' words for passing a reply on.
_ASKS_USER = re.compile(r"ask_?(?:user|follow)|question|user_?input|exit_?plan", re.IGNORECASE)
_QUOTES_USER = re.compile(
    r"[Uu]ser (?:has )?(?:said|sent|answered|approved|provided|rejected|denied|doesn't want)"
)
_NAMES_INSTRUCTIONS = re.compile(rf"(?:{INSTRUCTION_FILE}|\bSKILL(?:\.local)?\.md)\b")
# How the dialects show a part of an output that is no text. Nothing could read it again.
_MEDIA = re.compile(r"^\[\w{0,12}(?:image|document|file|screenshot)\w{0,12}\]$", re.MULTILINE)
# In characters: where a call names its file, and where a host speaks for the user.
_OPENING = 400


def is_more_than_output(call: Block, result: Block) -> bool:
    """Whether a result holds instructions, tools, words of the user's, or media."""
    # A file may speak of such things too. A host's own words open the output, or stand in its tag.
    reminder = result.text.partition("<system-reminder>")[2]
    return bool(
        result.loads
        or catalog.is_skill_tool(call.name)
        or catalog.skill_loaded(result)
        or _NAMES_INSTRUCTIONS.search(call.text[:_OPENING] + reminder)
        or _ASKS_USER.search(call.name)
        or _QUOTES_USER.search(result.text[:_OPENING] + reminder)
        or _MEDIA.search(result.text)
    )
