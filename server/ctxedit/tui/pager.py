"""A scrolling view of any length. Only the parts that are on screen are ever laid out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, TypeVar

from rich.console import Group, RenderableType
from rich.segment import Segment
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.strip import Strip
from textual.widget import Widget

_T = TypeVar("_T")
_FARTHEST_SOUGHT = 1000
# The keys that move through a page, and through the tree.
MOVES = [
    Binding("up,k", "move(-1)"),
    Binding("down,j", "move(1)"),
    Binding("pageup", "leaf(-1)"),
    Binding("pagedown", "leaf(1)"),
    Binding("home,g", "go(0)"),
    Binding("end,G", "end"),
]


@dataclass(frozen=True)
class Page:
    """So many parts, and how to draw each."""

    length: int
    part: Callable[[int], RenderableType]

    @classmethod
    def each(cls, items: Sequence[_T], draw: Callable[[_T], RenderableType]) -> "Page":
        """A part for each item, which is drawn when it comes into sight."""
        return cls(len(items), lambda index: draw(items[index]))

    @classmethod
    def of(cls, *pieces: RenderableType) -> "Page":
        """The pieces one after another. A page among them keeps its parts."""
        pages = [p if isinstance(p, Page) else cls(1, [p].__getitem__) for p in pieces]

        def part(index: int) -> RenderableType:
            for page in pages:
                if index < page.length:
                    return page.part(index)
                index -= page.length
            raise IndexError(index)

        return cls(sum(page.length for page in pages), part)

    def __rich__(self) -> RenderableType:
        """All of it at once, for when it is one part of another page."""
        return Group(*map(self.part, range(self.length)))


class Pager(Widget, can_focus=True):
    """Its place is a part and a row of it, so what is added below moves nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [*MOVES, Binding("space", "leaf(1)")]

    def __init__(self, id: str | None = None, *, can_focus: bool = True) -> None:
        super().__init__(id=id)
        self.can_focus = can_focus
        self.page = Page.of()
        self._top = (0, 0)
        self._laid_out: LRUCache[tuple[int, int], list[Strip]] = LRUCache(256)
        self._seen: list[tuple[int, int]] | None = None

    def show(self, page: Page, at: int | None = 0) -> None:
        """`at`: the part to begin with. None keeps the reader's place."""
        self.page = page
        self._laid_out.clear()
        self._place(self._top if at is None else (at, 0))

    def seek(self, style: str) -> None:
        """Scroll so that the first text in some style is in sight."""
        wanted = self.app.console.get_style(style).bgcolor
        for at, (part, row) in enumerate(islice(self._from((0, 0)), _FARTHEST_SOUGHT)):
            if any(s.style and s.style.bgcolor == wanted for s in self._rows(part)[row]):
                self._place((part, row) if at >= self.size.height else (0, 0))
                return

    def action_go(self, part: int) -> None:
        self._place((part, 0))

    def action_end(self) -> None:
        self._place((self.page.length, 0))

    def action_leaf(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - 1))

    def action_move(self, rows: int) -> None:
        top = self._on_screen()[0] if self._on_screen() else self._top
        walk = islice(self._from(top), rows + 1) if rows > 0 else islice(self._before(top), -rows)
        self._place([top, *walk][-1])

    def on_mouse_scroll_down(self) -> None:
        self.action_move(3)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-3)

    def on_resize(self) -> None:
        self._place(self._top)

    def render_line(self, y: int) -> Strip:
        seen = self._on_screen()
        line = self._rows(seen[y][0])[seen[y][1]] if y < len(seen) else Strip([])
        thumb = Segment(" ▐" if y in self._thumb() else "  ", self.app.console.get_style("line"))
        whole = Strip([*line.adjust_cell_length(self._width), thumb])
        return whole.apply_style(self.rich_style)

    @property
    def _width(self) -> int:
        return max(1, self.size.width - 2)

    def _place(self, top: tuple[int, int]) -> None:
        self._top, self._seen = top, None
        self.refresh()

    def _on_screen(self) -> list[tuple[int, int]]:
        if self._seen is None:
            height = self.size.height
            top = min(self._top, (self.page.length, 0))
            below = list(islice(self._from(top), height))
            self._seen = [*islice(self._before(top), height - len(below))][::-1] + below
        return self._seen

    def _from(self, place: tuple[int, int]) -> Iterator[tuple[int, int]]:
        for part in range(place[0], self.page.length):
            first = place[1] if part == place[0] else 0
            yield from ((part, row) for row in range(first, len(self._rows(part))))

    def _before(self, place: tuple[int, int]) -> Iterator[tuple[int, int]]:
        for part in range(min(place[0], self.page.length - 1), -1, -1):
            rows = range(len(self._rows(part)) - 1, -1, -1)
            yield from ((part, row) for row in rows if (part, row) < place)

    def _rows(self, part: int) -> list[Strip]:
        key = (part, self._width)
        if key not in self._laid_out:
            console = self.app.console
            options = console.options.update(width=self._width, height=None, overflow="fold")
            lines = console.render_lines(self.page.part(part), options, pad=False)
            self._laid_out[key] = [Strip(line) for line in lines]
        return self._laid_out[key]

    def _thumb(self) -> range:
        """The rows of the scroll mark, if there is more than fits."""
        seen, height = self._on_screen(), self.size.height
        if not seen:
            return range(0)
        (first, above), (last, row) = seen[0], seen[-1]
        start = (first + above / len(self._rows(first))) / self.page.length
        stop = (last + (row + 1) / len(self._rows(last))) / self.page.length
        top = int(start * height)
        return range(0) if (start, stop) == (0, 1) else range(top, max(top + 1, int(stop * height)))
