"""The changes so far: who made each, and what it saved."""

from rich.table import Table
from rich.text import Text
from textual.widgets import OptionList

from ctxedit.service.editor.history import Entry
from ctxedit.tui import text
from ctxedit.tui.words import Words

_STYLES = {"in force": "good", "queued": "warning", "next request only": "warning"}


class History(OptionList):
    def __init__(self, say: Words) -> None:
        super().__init__(markup=False, compact=True)
        self.say = say
        self.entries: list[Entry] = []

    def show(self, entries: list[Entry]) -> None:
        """The cursor stays on its entry."""
        ids = [entry.id for entry in entries]
        was = self.entries[self.highlighted or 0].id if self.entries else ""
        self.entries = entries
        self.set_options([self._row(e) for e in entries] or [Text(self.say("history.none"))])
        self.highlighted = ids.index(was) if was in ids else 0 if ids else None

    def _row(self, entry: Entry) -> Table:
        say, saved = self.say, entry.saved_tokens
        table = Table.grid(expand=True, padding=(0, 1))
        for width in (12, 14, None, 14, 10):
            table.add_column(width=width, ratio=None if width else 1)
        figure = say("usage.saved" if saved > 0 else "usage.added", tokens=text.about(abs(saved)))
        table.add_row(
            Text(text.moment(entry.made_at), "muted"),
            Text(
                f"{say(f'short.actor.{entry.actor}')} · {say(f'short.place.{entry.place}')}",
                "muted",
            ),
            text.plain(say.sentence(entry.label), "struck" if entry.state == "undone" else ""),
            Text(figure if saved else "", "good" if saved > 0 else "muted", justify="right"),
            Text(say(f"short.state.{entry.state}"), _STYLES.get(entry.state, "muted")),
        )
        return table
