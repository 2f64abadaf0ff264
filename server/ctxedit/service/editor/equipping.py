"""The skills and tools of the active branch, and the actions that change them.

Only the editor has these: no tool lets the model change what it is equipped with.
"""

import difflib
import re
from typing import Literal

from msgspec import Struct

from ctxedit.core import tokens
from ctxedit.core.edits import Equip, Equipped
from ctxedit.service import commands, document
from ctxedit.service.editor.inventory import Inventory
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.measuring import Contents
from ctxedit.service.results import Reason, Refusal

_SKILL_NAME = re.compile(r"[\w.:-]{1,64}")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_DESCRIPTION = re.compile(r"^description:[ \t]*(?:[>|][-+]?)?(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


class Gear(Struct, frozen=True):
    kind: Equipped
    name: str
    # as written, off, edited or added.
    state: str
    # Both as on this branch. A skill's instructions are known only once they are loaded or changed.
    description: str
    text: str
    # An estimate, as the host sends it.
    tokens: int


class Wish(Struct, frozen=True, forbid_unknown_fields=True):
    kind: Equipped
    name: str
    verb: Literal["off", "reset", "write"]
    description: str = ""
    text: str = ""


async def listing(editor: Editor, workspace: Workspace) -> list[Gear]:
    """Empty where ctxedit has seen no request."""
    chat = workspace.chat
    upcoming = workspace.upcoming
    if upcoming is None:
        return []
    hosts = Inventory(chat, Contents.of(upcoming.received))
    skills, tools = hosts.skills(), hosts.tools()
    found: dict[tuple[Equipped, str], Gear] = {}
    for item in tools.loaded + tools.available:
        found["tool", item.name] = Gear("tool", item.name, "", item.description, "", item.tokens)
    about = {item.name: item.description for item in skills.available}
    for item in skills.available + skills.loaded:
        gear = Gear("skill", item.name, "", about.get(item.name, ""), "", item.tokens)
        found["skill", item.name] = gear
    for key, own in chat.outcome.equipment.items():
        found.setdefault(key, Gear(own.kind, own.name, "", "", "", tokens.estimate(own.text)))
    return [
        Gear(
            gear.kind,
            gear.name,
            (own := chat.outcome.equipment.get(key, Equip(gear.kind, gear.name))).state,
            own.description or gear.description,
            own.text,
            gear.tokens,
        )
        for key, gear in sorted(found.items())
    ]


async def action(editor: Editor, workspace: Workspace, wish: Wish) -> commands.Equip:
    """`write` edits a skill that the host has, and adds one that it has not."""
    if workspace.effect != "live":
        raise Refusal(
            Reason.NEEDS_GATEWAY,
            "Skills and tools can be changed only in a chat that goes through the gateway."
            " `ctxedit doctor` says how to connect this host.",
        )
    names = [gear.name for gear in await listing(editor, workspace) if gear.kind == wish.kind]
    now = workspace.chat.outcome.equipment.get((wish.kind, wish.name), Equip(wish.kind, wish.name))
    if wish.verb == "write":
        return commands.Equip(_written(wish, now, is_new=wish.name not in names))
    if wish.name not in names:
        close = difflib.get_close_matches(wish.name, names, n=1)
        hint = f"Did you mean {close[0]}?" if close else "`ctxedit branch gear` lists them."
        message = f"The latest request has no {wish.kind} {wish.name!r}. {hint}"
        raise Refusal(Reason.UNKNOWN_REFERENCE, message)
    return commands.Equip(Equip(wish.kind, wish.name, off=wish.verb == "off" and not now.added))


def _written(wish: Wish, now: Equip, *, is_new: bool) -> Equip:
    description, text = _parts(document.unix(wish.text))
    description = wish.description.strip() or description
    if is_new and not _SKILL_NAME.fullmatch(wish.name):
        message = "A skill needs a name of up to 64 letters, digits, '.', ':', '-' or '_'."
        raise Refusal(Reason.INVALID_ARGUMENTS, message)
    if not (text or (description and not is_new)):
        what = "A new skill needs" if is_new else "Give a description or"
        raise Refusal(Reason.INVALID_ARGUMENTS, f"{what} instructions that are not empty.")
    description, text = description or now.description, text or now.text
    return Equip(wish.kind, wish.name, False, description, text, is_new or now.added)


def _parts(text: str) -> tuple[str, str]:
    """The description and the instructions of a SKILL.md. Any other text is all instructions."""
    front = _FRONT_MATTER.match(text)
    described = _DESCRIPTION.search(front[1]) if front else None
    description = " ".join(described[1].split()).strip("\"'") if described else ""
    return description, text[front.end() if front else 0 :].strip()
