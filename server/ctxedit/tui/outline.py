"""The message tree on screen: a cursor, checkboxes and folds."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ctxedit.service import finding
from ctxedit.service.editor.views import Place
from ctxedit.service.editor.workspace import Workspace
from ctxedit.tui import blocks
from ctxedit.tui.pager import MOVES
from ctxedit.tui.tree import Key, Row, Shape, Tree
from ctxedit.tui.words import say

_CHECKBOX_WIDTH = 5


class Outline(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        *MOVES,
        Binding("left", "fold(True)"),
        Binding("right", "fold(False)"),
        Binding("space", "tick"),
        Binding("shift+up", "extend(-1)"),
        Binding("shift+down", "extend(1)"),
        Binding("v", "tick_range"),
        Binding("m", "tick_message"),
        Binding("a", "tick_all"),
    ]

    class Changed(Message):
        """The cursor or the selection has changed."""

    class Opened(Message):
        """A row was double-clicked."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.only: finding.Filter | None = None
        self.terms: Sequence[str] = ()
        self.ticked: set[Key] = set()
        self._folded: set[int] = set()
        self._last_ticked: Key | None = None
        self.model = Tree(workspace, None, ())
        self.virtual_size = Size(0, len(self.model.rows))
        self.cursor = max(0, len(self.model.rows) - 1)

    @property
    def row(self) -> Row | None:
        return self.model.rows[self.cursor] if self.model.rows else None

    @property
    def chosen(self) -> Sequence[Place]:
        """What a key acts on: the ticked blocks, or else those of the row at the cursor."""
        if self.ticked:
            return self.model.chosen(self.ticked)
        return self.row.places if self.row else ()

    def show(self, workspace: Workspace | None = None) -> None:
        """Lay the rows out again. The cursor keeps its block, and its line on the screen."""
        row, line = self.row, self.cursor - round(self.scroll_y)
        if workspace and not workspace.continues(self.model.workspace):
            self.ticked.clear()
        self.model = Tree(workspace or self.model.workspace, self.only, self._folded)
        # A block that a filter leaves out must not stay ticked, to be changed unseen.
        self.ticked &= {place.key for place in self.model.places}
        self.cursor = self.model.find(row.key, row.shape) if row else 0
        self.virtual_size = Size(0, len(self.model.rows))
        self.scroll_to(y=self.cursor - line, animate=False)
        self._changed()

    def reveal(self, key: Key) -> None:
        """Go to a block, which may be in a folded turn."""
        if folded := self._folded & {place.turn for place in self.model.chosen({key})}:
            self._folded -= folded
            self.show()
        index, height = self.model.find(key), self.size.height
        if not 0 <= index - self.scroll_y < height:
            self.scroll_to(y=index - height // 2, animate=False)
        self.action_go(index)

    def highlight(self, terms: Sequence[str]) -> None:
        self.terms = terms
        self._changed()

    def untick(self) -> None:
        self.ticked.clear()
        self._changed()

    def action_move(self, rows: int) -> None:
        self.action_go(self.cursor + rows)

    def action_leaf(self, direction: int) -> None:
        self.action_go(self.cursor + direction * max(1, self.size.height - 1))

    def action_end(self) -> None:
        self.action_go(len(self.model.rows))

    def action_fold(self, shut: bool) -> None:
        if self.row:
            (self._folded.add if shut else self._folded.discard)(self.row.turn)
            self.show()
            self.action_go(self.cursor)

    def action_tick(self) -> None:
        if self.row:
            self._toggle(self.row.places)

    def action_tick_message(self) -> None:
        if row := self.row:
            self._toggle([place for place in self.model.places if place.key[0] == row.key[0]])

    def action_tick_all(self) -> None:
        self._toggle(self.model.places)

    def action_tick_range(self) -> None:
        """From the block that was ticked last to the cursor."""
        if row := self.row:
            since = self._last_ticked if self.ticked and self._last_ticked else row.key
            ends = sorted([since, row.key, row.places[-1].key])
            self.ticked |= {p.key for p in self.model.places if ends[0] <= p.key <= ends[-1]}
            self._last_ticked = row.key
            self._changed()

    def action_extend(self, rows: int) -> None:
        for step in (0, rows):
            self.action_go(self.cursor + step)
            # Passing the heading of an open turn does not take the whole turn.
            if (row := self.row) and (row.is_blocks or row.turn in self._folded):
                self.ticked |= {place.key for place in row.places}
                self._last_ticked = row.key

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is None or at.y + self.scroll_offset.y >= len(self.model.rows):
            return
        self.action_go(at.y + self.scroll_offset.y)
        if event.shift:
            self.action_tick_range()
        elif at.x < _CHECKBOX_WIDTH:
            self.action_tick()
        elif event.chain == 2:
            self.post_message(self.Opened())

    def on_resize(self) -> None:
        self.action_go(self.cursor)

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        console, style = self.app.console, self.rich_style
        if index < len(self.model.rows):
            line = self._line(self.model.rows[index], width - 1)
            if index == self.cursor:
                line = Text.assemble(("▌", "key"), line[1:])
                style += console.get_style("cursor")
        else:
            line = Text(f" {say('tree.empty')}" if index == 0 else "")
        return Strip(line.render(console)).adjust_cell_length(width).apply_style(style)

    def _line(self, row: Row, width: int) -> Text:
        ticked = sum(place.key in self.ticked for place in row.places) if self.ticked else 0
        mark = " " if not ticked else "✓" if ticked == len(row.places) else "-"
        box = Text.assemble(" ", (f"[{mark}]", "key" if ticked else "faint"), " ")
        room = width - _CHECKBOX_WIDTH
        if row.shape is Shape.HIDDEN:
            return box + blocks.hidden_line(len(row.places), room)
        views = [self.model.view(place) for place in row.places]
        if row.shape is Shape.TURN:
            return box + blocks.turn_line(views, row.turn in self._folded, room)
        digits = len(str(len(self.model.workspace)))
        return box + blocks.line(views[0], self.terms, digits, room)

    def _toggle(self, places: Sequence[Place]) -> None:
        keys = {place.key for place in places}
        self.ticked = self.ticked - keys if keys <= self.ticked else self.ticked | keys
        self._last_ticked = min(keys, default=None)
        self._changed()

    def action_go(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.model.rows) - 1))
        self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, immediate=True)
        self._changed()

    def _changed(self) -> None:
        self.refresh()
        self.post_message(self.Changed())
