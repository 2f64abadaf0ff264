"""The skills and tools of the active branch, and the actions that change them.

Only the editor has these: no tool lets the model change what it is equipped with.
"""

import difflib
import re
from typing import Literal

from msgspec import Struct

from ctxedit.core import tokens
from ctxedit.core.edits import Override, OverrideKind
from ctxedit.phrases import Phrase
from ctxedit.service import commands, document
from ctxedit.service.editor.inventory import Inventory
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.results import Reason, Refusal

_SKILL_NAME = re.compile(r"[\w.:-]{1,64}")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_DESCRIPTION = re.compile(r"^description:[ \t]*(?:[>|][-+]?)?(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


class ToolOrSkill(Struct, frozen=True):
    kind: OverrideKind
    name: str
    # as written, off, edited or added.
    state: str
    # Both as on this branch. A skill's instructions are known only once they are loaded or changed.
    description: str
    text: str
    # An estimate, as the host sends it.
    tokens: int


class OverrideRequest(Struct, frozen=True, forbid_unknown_fields=True):
    kind: OverrideKind
    name: str
    # `write` edits a skill, or adds it if there is none of that name. `add` only adds.
    verb: Literal["off", "reset", "write", "add"]
    # None: as it is now. Empty: the host's own.
    description: str | None = None
    text: str | None = None


def listing(workspace: Workspace) -> list[ToolOrSkill]:
    """Empty where ctxedit has seen no request."""
    view = workspace.view
    if workspace.upcoming is None:
        return []
    hosts = Inventory(view, workspace.measurement.unedited)
    skills, tools = hosts.skills(), hosts.tools()
    about = {item.name: item.description for item in skills.available}
    # Each one's description and size, which are the host's where it has the skill or tool.
    found = {
        key: ("", view.scale.part(tokens.estimate(own.text)))
        for key, own in view.state.overrides.items()
    }
    for item in tools.loaded + tools.available:
        found["tool", item.name] = item.description, item.tokens
    for item in skills.available + skills.loaded:
        found["skill", item.name] = about.get(item.name, ""), item.tokens
    listed = []
    for key, (description, size) in sorted(found.items()):
        own = view.state.override(*key)
        listed.append(ToolOrSkill(*key, own.state, own.description or description, own.text, size))
    return listed


def command(workspace: Workspace, asked: OverrideRequest) -> commands.SetOverride:
    if workspace.effect != "live":
        raise Refusal(Reason.NEEDS_GATEWAY, Phrase("gear.needsGateway"))
    names = {each.name: each for each in listing(workspace) if each.kind == asked.kind}
    now = workspace.view.state.override(asked.kind, asked.name)
    if asked.verb == "add" and asked.name in names:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("gear.exists", name=asked.name))
    if asked.verb in ("write", "add"):
        return commands.SetOverride(_written(asked, now, names.get(asked.name)))
    if asked.name not in names:
        close = difflib.get_close_matches(asked.name, names, n=1)
        hint = f"Did you mean {close[0]}?" if close else "`ctxedit branch gear` lists them."
        message = f"The latest request has no {asked.kind} {asked.name!r}. {hint}"
        raise Refusal(Reason.UNKNOWN_REFERENCE, message)
    return commands.SetOverride(
        Override(asked.kind, asked.name, off=asked.verb == "off" and not now.added)
    )


def _written(asked: OverrideRequest, now: Override, listed: ToolOrSkill | None) -> Override:
    if not (listed or _SKILL_NAME.fullmatch(asked.name)):
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("gear.badName"))
    described, text = ("", now.text) if asked.text is None else _parts(document.unix(asked.text))
    # A form gives back the description that it showed, which may be the host's.
    if asked.description is None or (listed and asked.description == listed.description):
        description = described or now.description
    else:
        description = asked.description.strip() or described
    is_added = now.added or not listed
    if is_added and not text:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("gear.empty"))
    return Override(asked.kind, asked.name, False, description, text, is_added)


def _parts(text: str) -> tuple[str, str]:
    """The description and the instructions of a SKILL.md. Any other text is all instructions."""
    front = _FRONT_MATTER.match(text)
    described = _DESCRIPTION.search(front[1]) if front else None
    description = " ".join(described[1].split()).strip("\"'") if described else ""
    return description, text[front.end() if front else 0 :].strip()
