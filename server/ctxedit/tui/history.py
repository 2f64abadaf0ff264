"""The changes so far: who made each, and what it saved."""

from rich.console import Group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from textual.widgets import OptionList

from ctxedit.service.editor import history
from ctxedit.service.editor.history import Entry, Subjects
from ctxedit.service.editor.workspace import Workspace
from ctxedit.tui import text
from ctxedit.tui.words import say

_STYLES = {"in force": "good", "queued": "warning", "next request only": "warning"}


class History(OptionList):
    def __init__(self) -> None:
        super().__init__(markup=False, compact=True)
        self.entries: list[Entry] = []

    def show(self, workspace: Workspace) -> None:
        """The cursor stays on its entry."""
        entries, subjects = workspace.history(), history.subjects(workspace.view)
        ids = [entry.id for entry in entries]
        was = self.entries[self.highlighted or 0].id if self.entries else ""
        self.entries = entries
        rows = [Group(self._row(e), self._subjects(subjects[e.id])) for e in entries]
        self.set_options(rows or [Text(say("history.none"))])
        self.highlighted = ids.index(was) if was in ids else 0 if ids else None

    def _subjects(self, subjects: Subjects) -> Padding:
        lines = [
            Text.assemble(
                (f"{block.ref} ", "muted"),
                text.plain(f"{block.name or say(f'kind.{block.kind}')}  ", "muted"),
                text.plain(block.excerpt),
                no_wrap=True,
                overflow="ellipsis",
            )
            for block in subjects.first
        ]
        lines += [Text(say("more", n=subjects.more), "muted")] if subjects.more else []
        return Padding(Group(*lines), (0, 0, 0, 2))

    def _row(self, entry: Entry) -> Table:
        saved = entry.saved_tokens
        table = Table.grid(expand=True, padding=(0, 1))
        for width in (12, 14, None, 14, 10):
            table.add_column(width=width, ratio=None if width else 1)
        figure = say("usage.saved" if saved > 0 else "usage.added", tokens=text.about(abs(saved)))
        actor, place = say(f"short.actor.{entry.actor}"), say(f"short.place.{entry.place}")
        table.add_row(
            Text(text.moment(entry.made_at), "muted"),
            Text(f"{actor} · {place}", "muted"),
            text.plain(say.sentence(entry.label), "struck" if entry.state == "undone" else ""),
            Text(figure if saved else "", "good" if saved > 0 else "muted", justify="right"),
            Text(say(f"short.state.{entry.state}"), _STYLES.get(entry.state, "muted")),
        )
        return table
