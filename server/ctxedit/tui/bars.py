"""The small widgets: a line that is drawn to fit, a notice, and the bar of keys."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from ctxedit.terminal import safe
from ctxedit.tui import text
from ctxedit.tui.words import say


class Line(Widget):
    """`draw` is given the width, and is called again at each refresh."""

    def __init__(self, draw: Callable[[int], Text], id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw

    def render_line(self, y: int) -> Strip:
        line = text.fit(self._draw(self.size.width), self.size.width)
        return Strip(line.render(self.app.console)).apply_style(self.rich_style)

    @property
    def link_style(self) -> Style:
        """What can be clicked keeps its own colours."""
        return Style()


class Notice(Static):
    """A message that takes room only while there is one."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id, markup=False)
        self.display = False

    def show(self, message: str, style: str = "warning") -> None:
        self.update(safe(message))
        self.set_classes(style)
        self.display = bool(message)


class Hint(NamedTuple):
    key: str
    # It is shown in lower case, so that a button of the web page can have the same one.
    phrase: str
    # The screen's action that a click on it runs.
    action: str = ""


class KeyBar(Line):
    """If they do not all fit, the last two stay."""

    def __init__(self, hints: Sequence[Hint]) -> None:
        super().__init__(self._fitted)
        self.hints = hints

    def _fitted(self, width: int) -> Text:
        drawn = [
            clickable(Text.assemble((key, "key"), (f" {say(id).lower()}", "muted")), action)
            for key, id, action in self.hints
        ]
        while len(drawn) > 2 and sum(hint.cell_len + 2 for hint in drawn) - 2 > width:
            del drawn[-3]
        return Text("  ").join(drawn)


def clickable(label: Text, action: str) -> Text:
    if action:
        label.apply_meta({"@click": f"screen.{action}"})
    return label
