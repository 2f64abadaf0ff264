"""A conversation as a file: raw, as the host has it, or resolved, as the model receives it.

A resolved export holds none of the text that was removed or replaced.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

import msgspec
from msgspec import Struct

from ctxedit.core.edits import Override
from ctxedit.core.messages import Kind, Role
from ctxedit.hosts import catalog
from ctxedit.service import overrides
from ctxedit.service.editor.inspection import Inspection
from ctxedit.service.editor.inventory import Inventory, Part
from ctxedit.service.editor.views import Status
from ctxedit.service.editor.workspace import Workspace

Format = Literal["json", "markdown"]

SUFFIXES = {"json": "json", "markdown": "md"}

_BACKTICKS = re.compile("`+")


class Block(Struct, omit_defaults=True):
    # Empty for a note that ctxedit adds.
    ref: str
    role: Role
    kind: Kind
    text: str
    name: str = ""
    # In a raw export: what has become of it.
    status: Status | None = None


def export(workspace: Workspace, inspection: Inspection, format: Format, resolved: bool) -> str:
    view = workspace.view
    if resolved:
        blocks, system = list(resolved_blocks(workspace)), inspection.system
        tools, changed = inspection.tools.loaded, []
    else:
        hosts = Inventory(view, workspace.measurement.unedited)
        blocks, system = list(_raw(workspace)), hosts.system()
        tools, changed = hosts.tools().loaded, list(view.state.overrides.values())
    if format == "markdown":
        return "\n\n".join(_markdown(inspection, system, changed, blocks, resolved)) + "\n"
    document = {
        "conversation": workspace.id,
        "view": "resolved" if resolved else "raw",
        "model": inspection.model,
        "effect": inspection.effect,
        "usage": inspection.usage,
        "system": [part.text for part in system],
        "tools": [tool.name for tool in tools],
        **({} if resolved else {"overrides": list(map(_described, changed))}),
        "blocks": blocks,
        "history": workspace.history(),
    }
    return msgspec.json.format(msgspec.json.encode(document, enc_hook=str)).decode() + "\n"


def file_name(workspace: Workspace, format: Format, resolved: bool) -> str:
    return f"ctxedit-{workspace.id}-{'resolved' if resolved else 'raw'}.{SUFFIXES[format]}"


def _described(change: Override) -> dict[str, str]:
    fields = ("kind", "name", "state", "description", "text")
    return {name: value for name in fields if (value := getattr(change, name))}


def _raw(workspace: Workspace) -> Iterator[Block]:
    for view in workspace.blocks():
        text = view.text if view.original is None else view.original
        yield Block(view.ref, view.role, view.kind, text, view.name, view.status)


def resolved_blocks(workspace: Workspace) -> Iterator[Block]:
    """The next request's messages. Where no request is kept, the view's own projection."""
    if workspace.upcoming:
        messages = workspace.upcoming.messages
    else:
        nodes = {node.message: node for node in workspace.view.path}
        messages = [(m, nodes.get(m.source or m)) for m in workspace.view.projection().messages]
    own = workspace.view.state.overrides.values()
    added = {each.name for each in own if each.added}
    as_sent = overrides.in_messages([message for message, _ in messages], own)
    for message, (_, node) in zip(as_sent, messages, strict=True):
        for block in message.blocks if message.role is not Role.SYSTEM else ():
            name = block.name if block.kind is Kind.CALL else ""
            ref = node.ref if node and catalog.skill_loaded(block) not in added else ""
            yield Block(ref, message.role, block.kind, block.text, name)


def _markdown(
    inspection: Inspection,
    system: list[Part],
    changed: list[Override],
    blocks: list[Block],
    resolved: bool,
) -> Iterator[str]:
    usage = inspection.usage
    yield f"# Conversation {inspection.conversation}"
    yield (
        f"{'Resolved: as the model receives it' if resolved else 'Raw: as the host sent it'}."
        f" The next request holds {'about ' if usage.estimated else ''}{usage.used:,} tokens."
    )
    if system:
        yield "## System prompt"
        yield from (_fenced(part.text) for part in system)
    if changed:
        yield "## Skills and tools that this branch changes"
    for each in changed:
        title = f"{each.kind} {each.name}: {each.state}"
        yield _fenced("\n\n".join(filter(None, [title, each.description, each.text])))
    for (ref, role), group in groupby(blocks, lambda b: (b.ref.partition(".")[0], b.role)):
        yield f"## {ref} {role}" if ref else f"## {role} (added by ctxedit)"
        for block in group:
            status = "" if block.status in (None, Status.INCLUDED) else f", {block.status}"
            yield f"*{block.kind}{status}*"
            yield _fenced(f"{block.name} {block.text}" if block.name else block.text)


def _fenced(text: str) -> str:
    """Text stays text: nothing in it can close the fence, or act as HTML or as a heading."""
    fence = "`" * max(3, 1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
