"""The main screen: the gauge, the sections, and the keys that work in all of them."""

import asyncio
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import OptionList

from ctxedit.core.edits import MAIN
from ctxedit.service import branches, commands
from ctxedit.service.editor import inspection
from ctxedit.service.editor.inspection import Inspection
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from ctxedit.tui import choices, document, forms, guide, overview, pages, sides, text
from ctxedit.tui.bars import Hint, KeyBar, Line, Notice, clickable
from ctxedit.tui.branches import Branches
from ctxedit.tui.desk import Desk, state_of
from ctxedit.tui.dialog import TextDialog
from ctxedit.tui.history import History
from ctxedit.tui.messages import Messages
from ctxedit.tui.pager import Page, Pager
from ctxedit.tui.savings import Savings
from ctxedit.tui.tree import key_of
from ctxedit.tui.words import say

SECTIONS = ("messages", "overview", "system", "tools", "sides", "request", "history")
# The sections that can be shown in several ways.
_VIEWS = {"sides": tuple(sides.SIDES), "request": tuple(inspection.BODIES)}
_LULL_SECONDS = 0.3
_ALWAYS = [Hint("?", "help", "help"), Hint("q", "help.quit", "quit")]


class Manager(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(n), f"section('{name}')") for n, name in enumerate(SECTIONS, 1)),
        Binding("tab", "next_section(1)"),
        Binding("shift+tab", "next_section(-1)"),
        Binding("escape", "section('messages')"),
        Binding("s,slash", "search"),
        Binding("v", "view"),
        Binding("enter", "finding"),
        Binding("u", "undo"),
        Binding("U,ctrl+r", "redo"),
        Binding("c", "clear"),
        Binding("D", "document"),
        Binding("T", "savings"),
        Binding("b", "branches"),
        Binding("o", "open"),
        Binding("w", "export"),
        Binding("L", "language"),
        Binding("t", "theme"),
        Binding("question_mark", "help"),
        Binding("q,ctrl+c", "quit"),
    ]

    def __init__(self, editor: Editor, workspace: Workspace) -> None:
        super().__init__()
        self.desk = Desk(self, editor, workspace)
        self.section = SECTIONS[0]
        self.inspection: Inspection | None = None
        self._measured: object = None
        self._key_count = 0
        self.messages, self.pager, self.history = Messages(self.desk), Pager("page"), History()
        self._views = {section: views[0] for section, views in _VIEWS.items()}
        self._problem = Notice("problem")
        self._sides = Line(lambda width: sides.heading(self._views["sides"], width))
        self._keys = KeyBar(())
        # The number of messages that the reader has had in sight.
        self._read = len(workspace)

    def compose(self) -> ComposeResult:
        yield Line(self._title)
        yield self._problem
        yield Line(self._gauge)
        yield Line(self._tabs, id="tabs")
        yield self._sides
        yield from (self.messages, self.pager, self.history, self.desk.status, self._keys)

    async def on_mount(self) -> None:
        await self.action_section(self.section)
        self.call_after_refresh(self._measure)

    # What the desk asks of its view.

    async def show(self, *, own_change: bool) -> None:
        if own_change:
            self.messages.outline.untick()
        await self.messages.show()
        if self.history.display:
            self.history.show(self.desk.workspace)
        self.call_after_refresh(self._measure, own_change)
        self._redraw()

    async def visit(self, conversation: str, query: str = "", ref: str = "") -> None:
        if conversation != self.desk.workspace.id:
            self.desk.workspace = await self.desk.editor.open(conversation)
            self.inspection, self._read = None, len(self.desk.workspace)
            await self.messages.remove()
            self.messages = Messages(self.desk)
            await self.mount(self.messages, before=self.pager)
            await self.show(own_change=True)
        await self.action_section("messages")
        if query:
            await self.messages.search.resume(query, key_of(ref))

    # Keys.

    async def action_section(self, name: str) -> None:
        self.section = name
        shown = {"messages": self.messages, "history": self.history}.get(name, self.pager)
        for widget in (self.messages, self.pager, self.history):
            widget.display = widget is shown
        self._sides.display = name == "sides"
        self.set_focus(self.messages.outline if shown is self.messages else shown)
        if shown is self.history:
            self.history.show(self.desk.workspace)
        elif shown is self.pager:
            row = self.messages.outline.row if name == "sides" else None
            self.pager.show(await self._page(), row.key[0] if row and row.key[0] > 1 else 0)
        self._redraw()

    async def action_next_section(self, step: int) -> None:
        await self.action_section(SECTIONS[(SECTIONS.index(self.section) + step) % len(SECTIONS)])

    async def action_search(self) -> None:
        await self.action_section("messages")
        self.messages.search.open()

    async def action_view(self) -> None:
        if views := _VIEWS.get(self.section):
            following = views.index(self._views[self.section]) + 1
            self._views[self.section] = views[following % len(views)]
            self.pager.show(await self._page(), None if self.section == "sides" else 0)
            self._redraw()

    async def action_finding(self) -> None:
        """Go to the newest message in which removed text came back."""
        if ref := self._finding():
            await self.action_section("messages")
            self.messages.outline.reveal(key_of(ref))

    async def action_undo(self) -> None:
        await self.desk.apply(commands.Undo())

    async def action_redo(self) -> None:
        await self.desk.apply(commands.Redo())

    def action_clear(self) -> None:
        forms.clear(self.desk)

    def action_savings(self) -> None:
        self.app.push_screen(Savings(self.desk))

    def action_document(self) -> None:
        document.edit(self.desk)

    def action_branches(self) -> None:
        self.app.push_screen(Branches(self.desk))

    async def action_open(self) -> None:
        await choices.conversation(self.desk)

    def action_export(self) -> None:
        choices.exporting(self.desk)

    async def action_language(self) -> None:
        say.switch()
        await self._repaint()

    async def action_theme(self) -> None:
        self.app.action_toggle_dark()
        await self._repaint()

    def action_help(self) -> None:
        self.app.push_screen(TextDialog(Text(say("help.heading")), guide.page()))

    def action_quit(self) -> None:
        self.app.exit()

    # Events.

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.history.entries:
            entry = self.history.entries[event.option_index]
            heading = say("form.undo", label=say.sentence(entry.label))
            forms.confirm(self.desk, heading, commands.Undo(entry.id))

    def on_key(self) -> None:
        self._key_count += 1
        self.desk.tell("")

    def on_outline_changed(self) -> None:
        if row := self.messages.outline.row:
            self._read = max(self._read, row.places[-1].key[0])
        self._redraw()

    def on_descendant_focus(self) -> None:
        self._redraw()

    # Drawing.

    @work(exclusive=True)
    async def _measure(self, own_change: bool = False) -> None:
        # Measuring a very long conversation takes a moment, so it waits for a lull.
        keys = None
        while keys != self._key_count:
            keys = self._key_count
            await asyncio.sleep(_LULL_SECONDS)
        with self.desk.reporting():
            await self._inspected()
            # Text stays as it was opened, unless the reader changes it. Figures follow.
            if self.pager.display and (own_change or self.section == "overview"):
                self.pager.show(await self._page(), None)
            self._redraw()

    async def _inspected(self) -> Inspection:
        workspace = self.desk.workspace
        state = (state_of(workspace), self.desk.editor.config.current())
        if self.inspection is None or self._measured != state:
            found = await inspection.inspect(self.desk.editor, workspace)
            self.inspection, self._measured = found, state
        return self.inspection

    async def _page(self) -> Page:
        workspace = self.desk.workspace
        view = self._views.get(self.section, "")
        if self.section == "request":
            return pages.request(inspection.BODIES[view](workspace), view)
        if self.section == "sides":
            return sides.page(workspace, await self._inspected(), view)
        draw = {"system": pages.system, "tools": pages.tools}.get(self.section, overview.page)
        return draw(await self._inspected())

    async def _repaint(self) -> None:
        self.messages.outline.show()
        self.history.show(self.desk.workspace)
        if self.pager.display:
            self.pager.show(await self._page(), None)
        self._redraw()

    def _redraw(self) -> None:
        self._problem.show(self.desk.editor.config.problem)
        self._keys.hints = self._hints()
        for line in self.query_children(Line):
            line.refresh()

    def _title(self, width: int) -> Text:
        workspace = self.desk.workspace
        left = Text.assemble((" ctxedit ", "brand"), " ")
        left += text.excerpt(workspace.title, (), width, "heading")
        right = Text()
        if (unread := len(workspace) - self._read) > 0:
            right.append(f"↓ {say('header.new', count=unread)}  ", "key")
        if (branch := branches.active(workspace.view)) != MAIN:
            right.append(f"{branch}  ", "key")
        if workspace.busy:
            right.append(f"{say('busy').lower()}  ", "warning")
        right.append(f"● {say(f'effect.{workspace.effect}').lower()}", f"effect.{workspace.effect}")
        return text.spread(left, right.append(f"  {workspace.id}", "muted"), width)

    def _gauge(self, width: int) -> Text:
        if self.inspection is None:
            return Text.assemble(("◌ " + "━" * (width - 2), "line"))
        return overview.gauge(self.inspection, width)

    def _tabs(self, width: int) -> Text:
        tabs = Text()
        for number, name in enumerate(SECTIONS, 1):
            is_open = name == self.section
            tab = Text.assemble(
                (f" {number} ", "key" if is_open else "faint"),
                (f"{say(f'tab.{name}')} ", "heading" if is_open else "muted"),
            )
            tab.stylize("cursor" if is_open else "")
            tabs += clickable(tab, f"section('{name}')")
        return tabs

    def _finding(self) -> str:
        proof = self.inspection.proof if self.inspection and self.section == "overview" else None
        refs = [found.ref for found in proof.came_back if found.ref] if proof else []
        return refs[-1] if refs else ""

    def _hints(self) -> list[Hint]:
        if self.section == "messages":
            hints = self.messages.hints()
            return hints if self.messages.search.input.has_focus else [*hints, *_ALWAYS]
        if self.section == "history":
            hints = [
                Hint("Enter", "key.undo_this"),
                Hint("u", "undo", "undo"),
                Hint("U", "redo", "redo"),
            ]
        else:
            hints = [Hint("↑↓", "key.scroll"), Hint("w", "export", "export")]
        if self._finding():
            hints.insert(0, Hint("Enter", "key.finding", "finding"))
        if view := self._views.get(self.section):
            hints.insert(0, Hint("v", f"key.after_{view}", "view"))
        return [*hints, Hint("Esc", "key.back", "section('messages')"), *_ALWAYS]
