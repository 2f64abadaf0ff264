"""The dialog that every change goes through: what it will do, and then doing it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.binding import Binding, BindingType
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Input

from ctxedit.errors import CtxeditError
from ctxedit.service.commands import Command
from ctxedit.service.editor.previews import Preview
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.results import Reason, Refusal
from ctxedit.tui import blocks, diff, text
from ctxedit.tui.bars import Hint, Line, Notice, clickable
from ctxedit.tui.desk import Desk, saving
from ctxedit.tui.dialog import Dialog
from ctxedit.tui.pager import Page, Pager
from ctxedit.tui.textbox import TextBox
from ctxedit.tui.words import say

_TYPING_PAUSE_SECONDS = 0.25


@dataclass
class Switch:
    """A checkbox under the preview."""

    phrase: str
    on: bool = False


class Change(Dialog[Preview]):
    """It stays open until the change is made or given up, so a refusal loses nothing typed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "apply"),
        Binding("ctrl+s", "apply", priority=True),
        Binding("ctrl+o", "flip('^O')", priority=True),
        Binding("ctrl+t", "flip('^T')", priority=True),
    ]

    def __init__(
        self,
        desk: Desk,
        heading: str,
        asked: Callable[[], Command],
        *fields: Widget,
        switch: Switch | None = None,
        can_lapse: bool = True,
    ) -> None:
        """`asked` gives the command that the fields and the switch come to now."""
        self._box = next((field for field in fields if isinstance(field, TextBox)), None)
        self._apply_key = "^S" if self._box else "Enter"
        self._preview, self.refusal = Pager("preview"), Notice("refusal")
        self._switch_line = Line(self._draw_switches)
        hints = [Hint(self._apply_key, "key.apply", "apply")]
        body = *fields, self._preview, self.refusal, self._switch_line
        super().__init__(text.plain(heading), hints, *body, esc="cancel")
        # The view that the change is made on. It does not follow the desk's.
        self.editor, self.workspace = desk.editor, desk.workspace
        self.asked, self._once = asked, Switch("once")
        self._switches = {"^O": self._once if can_lapse else None, "^T": switch}
        self._pause: Timer | None = None
        self._warned_of: object = None

    def typed(self) -> object:
        """The work that closing would throw away, if there is any."""
        return self._box.text if self._box and self._box.text != self._box.opened_with else None

    def on_mount(self) -> None:
        self.look_ahead()

    @on(Input.Changed)
    @on(TextBox.Changed)
    def _after_typing(self) -> None:
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(_TYPING_PAUSE_SECONDS, self.look_ahead)

    async def on_input_submitted(self) -> None:
        await self.run_action("apply")

    def action_close(self) -> None:
        if self.typed() in (None, self._warned_of):
            self.dismiss(None)
        else:
            self._warned_of = self.typed()
            self.refusal.show(say("form.discard"))

    def action_flip(self, key: str) -> None:
        if switch := self._switches[key]:
            switch.on = not switch.on
            self._switch_line.refresh()
            if switch is not self._once:
                self.look_ahead()

    async def action_apply(self) -> None:
        if not self.is_active:
            return
        seen = self.workspace
        try:
            done = await self.editor.apply(
                seen.id, self.asked(), version=seen.version, once=self._once.on
            )
        except CtxeditError as error:
            await self._refused(error)
        else:
            self.dismiss(done)

    def look_ahead(self) -> None:
        try:
            page = _page(self.workspace, self.workspace.preview(self.asked()))
        except CtxeditError as error:
            page = Page.of(text.plain(say.sentence(error.message), "warning"))
        self._preview.show(page)

    async def _refused(self, error: CtxeditError) -> None:
        message = say.sentence(error.message)
        if isinstance(error, Refusal) and error.reason is Reason.STALE:
            self.workspace = await self.editor.open(self.workspace.id)
            self.look_ahead()
            message = say("change.stale", key=self._apply_key)
        self.refusal.show(message)

    def _draw_switches(self, width: int) -> Text:
        labels = []
        for key, switch in self._switches.items():
            if switch:
                box = ("[✓]", "key") if switch.on else ("[ ]", "muted")
                label = Text.assemble(box, f" {say(switch.phrase)} ", (key, "key"))
                labels.append(clickable(label, f"flip('{key}')"))
        return Text("   ").join(labels)


def _page(workspace: Workspace, preview: Preview) -> Page:
    remarks = [text.plain(say.sentence(remark), "warning") for remark in preview.remarks]
    if not preview.changes_anything:
        return Page.of(*remarks)
    cache = say("change.cache", count=text.about(preview.uncached_tokens))
    figures = Text.assemble(
        (saving(preview.saved_tokens), "good" if preview.saved_tokens > 0 else ""),
        (f" {cache}" if preview.uncached_tokens else "", "muted"),
    )
    for each in preview.warnings:
        id = "impact.cites" if each.term else "impact.rests"
        remarks.append(
            text.plain(f"! {say(id, ref=each.ref, on=each.on, term=each.term)}", "warning")
        )
    changed = {difference.ref: difference for difference in preview.differences}

    def touched(ref: str) -> Page | Text:
        block = workspace.block(ref)
        if found := changed.get(block.ref):
            title = Text.assemble((block.ref, "heading"), " ", blocks.kind(block.kind))
            return Page.of(title, diff.page(found.before, found.after, whole=False))
        return blocks.brief(block, len(str(len(workspace))))

    removes = len(changed) < len(preview.refs) and preview.saved_tokens > 0
    caveat = [Text(), Text(say("limits.permissions"), "muted")] if removes else []
    return Page.of(figures, *remarks, Text(), Page.each(preview.refs, touched), *caveat)
