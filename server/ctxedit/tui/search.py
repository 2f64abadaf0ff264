"""The search bar: the words, their scope, and a place among the matches."""

from bisect import bisect_left, bisect_right
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from ctxedit.service import finding
from ctxedit.service.editor.opening import Editor
from ctxedit.tui.bars import Line
from ctxedit.tui.outline import Outline
from ctxedit.tui.tree import Key, key_of
from ctxedit.tui.words import say


class Search(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "step(1)"),
        Binding("up", "step(-1)"),
        Binding("tab", "scope"),
    ]

    def __init__(self, editor: Editor, outline: Outline) -> None:
        super().__init__()
        self.editor, self.outline = editor, outline
        self.input = Input(compact=True)
        self.everywhere = False
        self.only_sent = False
        self._in_system = False
        self.matches: list[Key] = []
        self.counter = Line(self._count, id="count")
        self.display = False

    @property
    def kinds(self) -> list[finding.Filter]:
        return [self.outline.only] if self.outline.only else []

    def compose(self) -> ComposeResult:
        yield Static("/")
        yield self.input
        yield self.counter

    def open(self) -> None:
        self.display = True
        self.input.placeholder = say("search.hint")
        self.screen.set_focus(self.input)

    async def resume(self, query: str, at: Key) -> None:
        self.display, self.input.value = True, query
        await self.run()
        self.outline.reveal(at)

    def close(self) -> None:
        self.display, self.input.value, self.matches = False, "", []
        self.outline.highlight(())
        self.screen.set_focus(self.outline)

    async def run(self) -> None:
        """Find the matches again. The cursor stays."""
        query = self.input.value
        workspace, terms = self.outline.model.workspace, finding.terms_of(query)
        found = await self.editor.search(workspace, query, self.kinds)
        self.matches = sorted({key_of(m.ref) for m in found if m.sent or not self.only_sent})
        self._in_system = not self.kinds and workspace.system_holds(terms)
        self.outline.highlight(terms)

    def action_step(self, direction: int) -> None:
        """To the next match, or the one before. 0: to the first at or after the cursor."""
        if not (self.matches and (row := self.outline.row)):
            return
        if direction > 0 and row.is_blocks:
            index = bisect_right(self.matches, row.places[-1].key)
        else:
            index = bisect_left(self.matches, row.key) + min(direction, 0)
        self.outline.reveal(self.matches[index % len(self.matches)])

    async def action_scope(self) -> None:
        """From this conversation to all, to what is sent of this one, and back."""
        self.everywhere, self.only_sent = not (self.everywhere or self.only_sent), self.everywhere
        await self.run()

    def _count(self, width: int) -> Text:
        row, total = self.outline.row, len(self.matches)
        index = bisect_left(self.matches, row.key) if row else total
        is_on_one = row and index < total and self.matches[index] == row.key
        if self.everywhere:
            count = Text(say("search.everywhere"), "key")
        elif total:
            count = Text(say("search.place", place=index + 1 if is_on_one else "–", n=total))
        else:
            count = Text(say("short.search.none") if self.outline.terms else "", "warning")
        if not self.everywhere:
            words = ["scope.sent"] * self.only_sent + ["search.inSystem"] * self._in_system
            count = Text(" · ").join([*(Text(say(word), "key") for word in words), count])
        return Text.assemble(" " * (width - count.cell_len), count)
