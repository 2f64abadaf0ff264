"""The first section: the tree, the block at the cursor, search, and the keys that act on blocks."""

from typing import ClassVar, get_args

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.timer import Timer

from ctxedit.core.messages import Kind
from ctxedit.service import commands, finding
from ctxedit.service.editor.views import BlockView, Place, Status
from ctxedit.tui import blocks, choices, forms, text
from ctxedit.tui.bars import Hint, Line
from ctxedit.tui.desk import Desk
from ctxedit.tui.dialog import TextDialog
from ctxedit.tui.outline import Outline
from ctxedit.tui.pager import Page, Pager
from ctxedit.tui.search import Search
from ctxedit.tui.tree import Shape
from ctxedit.tui.words import say

_FILTERS = (None, *get_args(finding.Filter))
_TYPING_PAUSE_SECONDS = 0.15


class Messages(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "read"),
        Binding("escape", "back"),
        Binding("x", "exclude"),
        Binding("r", "restore"),
        Binding("e", "edit"),
        Binding("E", "original"),
        Binding("S", "summarise"),
        Binding("F", "replace"),
        Binding("p", "pin"),
        Binding("h", "hide"),
        Binding("H", "hide(True)"),
        Binding("R", "reset_view"),
        Binding("z", "undo_hiding"),
        Binding("f", "filter"),
        Binding("n", "match(1)"),
        Binding("N", "match(-1)"),
        Binding("J", "scroll_detail(1)"),
        Binding("K", "scroll_detail(-1)"),
    ]

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.outline = Outline(desk.workspace)
        self.search = Search(desk.editor, self.outline)
        self._scope = Line(self._about_scope, id="scope")
        self._scope.display = False
        self._heading = Text()
        self._title = Line(lambda _: self._heading.copy(), id="title")
        self._detail = Pager(can_focus=False)
        self._detailed: object = None
        self._pause: Timer | None = None

    def compose(self) -> ComposeResult:
        with Container(id="split"):
            yield self.outline
            with Vertical(id="detail"):
                yield self._title
                yield self._detail
        yield self._scope
        yield self.search

    async def show(self) -> None:
        self.outline.show(self.desk.workspace)
        if self.outline.terms:
            await self.search.run()

    def hints(self) -> list[Hint]:
        """The keys that matter most for what is at the cursor."""
        if self.search.input.has_focus:
            words = {"Enter": "key.done", "↑↓": "key.match", "Tab": "key.scope", "Esc": "cancel"}
            return [Hint(*pair) for pair in words.items()]
        row, words = self.outline.row, {"x": "exclude", "e": "edit"}
        if self.outline.ticked:
            words = {"x": "exclude", "S": "summarise", "r": "restore", "Esc": "key.untick"}
        elif row and row.shape is Shape.HIDDEN:
            words = {"r": "key.show", "R": "key.show_all", "z": "hide.undo"}
        elif row and row.shape is Shape.BLOCK and self._view(row.places[0]).summary_of:
            words |= {"r": "restore"}
        elif row and self._view(row.places[0]).is_removed:
            words = {"r": "restore"}
        elif row and row.shape is Shape.TURN:
            words = {"x": "exclude", "←→": "key.fold"}
        elif row and self._view(row.places[0]).trimmed:
            words["r"] = "restore"
        elif row and self._view(row.places[0]).status is Status.EDITED:
            words["E"] = "version.original"
        words |= {"n N": "key.match"} if self.search.matches else {}
        words |= {"u": "undo", "/": "search.here", "h": "key.hide", "Space": "keys.select"}
        words |= {"Enter": "key.read", "p": "pin", "f": "key.filter"}
        words |= {"c": "clear.verb", "o": "key.open"}
        return [Hint(*pair) for pair in words.items()]

    def on_outline_changed(self) -> None:
        row, terms = self.outline.row, self.outline.terms
        subject = (row and row[:2], terms)
        self._heading, page = self._about_row()
        self._detail.show(page, None if subject == self._detailed else 0)
        if terms and subject != self._detailed:
            self._detail.seek("match")
        self._detailed = subject
        self._title.refresh()
        self._scope.display = bool(self.outline.ticked or self.outline.only)
        self._scope.refresh()
        self.search.counter.refresh()

    def on_input_changed(self) -> None:
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(_TYPING_PAUSE_SECONDS, self._find)

    async def on_input_submitted(self) -> None:
        self.screen.set_focus(self.outline)
        await self._find()
        if not self.outline.terms:
            self.search.close()
        elif self.search.everywhere:
            self.search.everywhere = False
            with self.desk.reporting():
                await choices.match_elsewhere(self.desk, self.search.input.value, self.search.kinds)

    @on(Outline.Opened)
    def action_read(self) -> None:
        if self.outline.row:
            self.app.push_screen(TextDialog(*self._about_row()))

    def action_back(self) -> None:
        """One thing at a time, the most recent kind first."""
        if self.search.input.has_focus or (self.search.display and not self.outline.ticked):
            self.search.close()
        elif self.outline.ticked:
            self.outline.untick()
        elif self.outline.only:
            self.outline.only = None
            self.outline.show()

    def action_exclude(self) -> None:
        chosen = self.outline.chosen
        offer = any(place.kind is Kind.STANDING for place in chosen)
        forms.exclude(self.desk, self._refs(), offer)

    async def action_restore(self) -> None:
        """What is hidden comes back into view. Else what is excluded goes back to the model."""
        chosen = self.outline.chosen
        if hidden := [place for place in chosen if place.hidden]:
            await self.desk.editor.unhide(self.desk.workspace.id, self.outline.model.refs(hidden))
            await self.desk.did(say("view.shown"), "hidden")
        else:
            views = zip(chosen, map(self._view, chosen), strict=True)
            self._restore("restore", [p for p, block in views if block.is_removed or block.trimmed])

    def action_original(self) -> None:
        edited = [p for p in self.outline.chosen if self._view(p).status is Status.EDITED]
        self._restore("original", edited)

    def action_edit(self) -> None:
        row = self.outline.row
        if row is None or row.shape is not Shape.BLOCK:
            self.desk.tell(say("edit.which"))
        elif (block := self._view(row.places[0])).summary_of:
            forms.summarise(self.desk, (block.summary_of,), block.summary)
        elif block.read_only:
            reason = say.sentence(block.read_only)
            self.desk.tell(say("block.read_only", reason=reason))
        else:
            forms.edit(self.desk, block)

    def action_summarise(self) -> None:
        forms.summarise(self.desk, self._refs())

    def action_replace(self) -> None:
        refs = self._refs() if self.outline.ticked else ()
        self.desk.ask(forms.ReplaceForm(self.desk, refs, self.outline.only))

    async def action_pin(self) -> None:
        pinnable = (p for p in self.outline.chosen if p.kind is not Kind.STANDING)
        on = not all(self._view(place).pinned for place in pinnable)
        await self.desk.apply(commands.Pin(self._refs(), on))

    async def action_hide(self, everything: bool = False) -> None:
        await self.desk.editor.hide(self.desk.workspace.id, None if everything else self._refs())
        await self.desk.did(say("view.hidden"), "hidden")

    async def action_reset_view(self) -> None:
        await self.desk.editor.unhide(self.desk.workspace.id)
        await self.desk.did(say("view.shown"), "hidden")

    async def action_undo_hiding(self) -> None:
        undone = await self.desk.editor.undo_hiding(self.desk.workspace.id)
        await self.desk.did(say("view.undone" if undone else "view.nothing"), "hidden")

    async def action_filter(self) -> None:
        self.outline.only = _FILTERS[(_FILTERS.index(self.outline.only) + 1) % len(_FILTERS)]
        await self.show()

    def action_match(self, direction: int) -> None:
        self.search.action_step(direction)

    def action_scroll_detail(self, direction: int) -> None:
        self._detail.action_leaf(direction)

    async def _find(self) -> None:
        if self._pause:
            self._pause.stop()
        if finding.terms_of(self.search.input.value) != list(self.outline.terms):
            with self.desk.reporting():
                await self.search.run()
            self.search.action_step(0)

    def _restore(self, word: str, places: list[Place]) -> None:
        if refs := self.outline.model.refs(places):
            heading = say(f"form.{word}", refs=", ".join(refs))
            forms.confirm(self.desk, heading, commands.Restore(refs, word == "restore"))
        else:
            self.desk.tell(say(f"{word}.nothing"))

    def _refs(self) -> tuple[str, ...]:
        return self.outline.model.refs(self.outline.chosen)

    def _view(self, place: Place) -> BlockView:
        return self.outline.model.view(place)

    def _about_scope(self, width: int) -> Text:
        ticked, only = len(self.outline.ticked), self.outline.only
        parts = [say("scope.ticked", count=f"{ticked:,}")] if ticked else []
        parts += [say("scope.filter", name=say(f"filter.{only}"))] if only else []
        return text.plain("   ".join(parts), "key")

    def _about_row(self) -> tuple[Text, Page]:
        """The heading and the page for the row at the cursor."""
        row, terms = self.outline.row, self.outline.terms
        if row is None:
            return Text(), Page.of()
        if row.shape is Shape.HIDDEN:
            title = text.plain(say("tree.hidden", count=len(row.places)), "hidden")
            return title, Page.of(Text(say("meaning.hidden")))
        views = [self._view(place) for place in row.places if not place.hidden]
        if row.shape is Shape.TURN:
            title = text.plain(say("turn", n=row.turn), "heading")
            return title, blocks.listing(views, terms)
        return blocks.heading(views[0]), blocks.page(views[0], terms)
