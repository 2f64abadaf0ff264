"""Naming the chat that a command has changed."""

import os

from msgspec import Struct

from ctxedit.cli._shared.printing import one_line
from ctxedit.hosts import shells
from ctxedit.service.editor.workspace import Workspace

_TITLE_LENGTH = 40


class NamedChat(Struct, frozen=True):
    id: str
    # Empty where the output goes to a model: the title is the chat's own text, and may be removed.
    title: str
    host: str
    messages: int

    @classmethod
    def of(cls, workspace: Workspace) -> "NamedChat":
        is_private = shells.output_reaches_a_model(os.environ)
        return cls(
            workspace.id,
            "" if is_private else one_line(workspace.title, _TITLE_LENGTH),
            shells.host_of(workspace.last.client, workspace.last.session),
            len(workspace),
        )

    def __str__(self) -> str:
        title = f' "{self.title}"' if self.title else ""
        facts = ", ".join(filter(None, [self.host, f"{self.messages:,} message(s)"]))
        return f"Chat: {self.id}{title} ({facts})"
