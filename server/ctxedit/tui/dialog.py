"""The frame that every dialog has, and the two plain kinds: one to read, and one to choose in."""

from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import OptionList

from ctxedit.tui.bars import Hint, KeyBar, Line
from ctxedit.tui.pager import Page, Pager

Result = TypeVar("Result")

_ROWS_AROUND_A_LIST = 6


class Dialog(ModalScreen[Result | None], Generic[Result]):
    """Esc closes it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "close")]

    def __init__(
        self, heading: Text, hints: Sequence[Hint], *body: Widget, esc: str = "key.back"
    ) -> None:
        super().__init__()
        # A binding whose description is a phrase's id is shown in the bar of keys too.
        shown = (b for b in Binding.make_bindings(self.BINDINGS) if b.description)
        bound = (Hint(b.key_display or b.key, b.description, b.action) for b in shown)
        keys = KeyBar([*hints, *bound, Hint("Esc", esc, "close")])
        self._frame = Vertical(Line(lambda _: heading.copy(), "heading"), *body, keys, id="frame")

    def compose(self) -> ComposeResult:
        yield self._frame

    def action_close(self) -> None:
        self.dismiss(None)


class TextDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter,question_mark", "close")]

    def __init__(self, heading: Text, page: Page) -> None:
        pager = Pager()
        pager.show(page)
        super().__init__(heading, [Hint("↑↓", "key.scroll")], pager)


class Choice(Dialog[int]):
    """Gives the index of what was chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "close")]

    def __init__(self, heading: str, options: Sequence[Text], at: int = 0) -> None:
        listed = OptionList(*options, markup=False, compact=True)
        listed.highlighted = at
        hints = [Hint("↑↓", "keys.move"), Hint("Enter", "key.choose")]
        super().__init__(Text(heading), hints, listed)
        self._frame.styles.height = len(options) + _ROWS_AROUND_A_LIST

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)
