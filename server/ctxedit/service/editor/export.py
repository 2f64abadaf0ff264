"""A conversation as a file: raw, as the host has it, or resolved, as the model receives it.

A resolved export holds none of the text that was removed or replaced.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

import msgspec
from msgspec import Struct

from ctxedit.core.messages import Kind, Role
from ctxedit.service.editor.inspection import Inspection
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
    blocks = list(resolved_blocks(workspace) if resolved else _raw(workspace))
    if format == "markdown":
        return "\n\n".join(_markdown(inspection, blocks, resolved)) + "\n"
    document = {
        "conversation": workspace.id,
        "view": "resolved" if resolved else "raw",
        "model": inspection.model,
        "effect": inspection.effect,
        "usage": inspection.usage,
        "system": [part.text for part in inspection.system],
        "tools": [tool.name for tool in inspection.tools.loaded],
        "blocks": blocks,
        "history": workspace.history(),
    }
    return msgspec.json.format(msgspec.json.encode(document, enc_hook=str)).decode() + "\n"


def file_name(workspace: Workspace, format: Format, resolved: bool) -> str:
    return f"ctxedit-{workspace.id}-{'resolved' if resolved else 'raw'}.{SUFFIXES[format]}"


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
    for message, node in messages:
        for block in message.blocks if message.role is not Role.SYSTEM else ():
            name = block.name if block.kind is Kind.CALL else ""
            yield Block(node.ref if node else "", message.role, block.kind, block.text, name)


def _markdown(inspection: Inspection, blocks: list[Block], resolved: bool) -> Iterator[str]:
    usage = inspection.usage
    yield f"# Conversation {inspection.conversation}"
    yield (
        f"{'Resolved: as the model receives it' if resolved else 'Raw: as the host sent it'}."
        f" The next request holds {'about ' if usage.estimated else ''}{usage.used:,} tokens."
    )
    if inspection.system:
        yield "## System prompt"
        yield from (_fenced(part.text) for part in inspection.system)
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
