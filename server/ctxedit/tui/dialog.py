"""The frame that every dialog has, and the two plain kinds: one to read, and one to choose in."""

from collections.abc import Iterable, Sequence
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
from ctxedit.tui.words import Words

Result = TypeVar("Result")

_ROWS_AROUND_A_LIST = 6


class Dialog(ModalScreen[Result | None], Generic[Result]):
    """Esc closes it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "close")]

    def __init__(self, say: Words, heading: Text, hints: Sequence[Hint]) -> None:
        super().__init__()
        self.say, self._heading, self._hints = say, heading, hints

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="frame"):
            yield Line(lambda _: self._heading.copy(), id="heading")
            yield from self.body()
            yield KeyBar(self.say, self._hints)

    def action_close(self) -> None:
        self.dismiss(None)


class TextDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter,question_mark", "close")]

    def __init__(self, say: Words, heading: Text, page: Page) -> None:
        super().__init__(say, heading, [Hint("↑↓", "scroll"), Hint("Esc", "back", "close")])
        self._page = page

    def body(self) -> Iterable[Widget]:
        pager = Pager()
        pager.show(self._page)
        yield pager


class Choice(Dialog[int]):
    """Gives the index of what was chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "close")]

    def __init__(self, say: Words, heading: str, options: Sequence[Text], at: int = 0) -> None:
        hints = [Hint("↑↓", "move"), Hint("Enter", "choose"), Hint("Esc", "back", "close")]
        super().__init__(say, Text(heading), hints)
        self._options, self._at = options, at

    def body(self) -> Iterable[Widget]:
        options = OptionList(*self._options, markup=False, compact=True)
        options.highlighted = self._at
        yield options

    def on_mount(self) -> None:
        self.query_one("#frame").styles.height = len(self._options) + _ROWS_AROUND_A_LIST

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)
