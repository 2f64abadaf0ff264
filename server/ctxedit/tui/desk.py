"""What all the widgets share: the editor, the conversation that is open, and a line to speak in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from textual.app import App
from textual.screen import ModalScreen, Screen

from ctxedit.errors import CtxeditError
from ctxedit.service.commands import Command
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.previews import Preview
from ctxedit.service.editor.workspace import Workspace
from ctxedit.tui import text
from ctxedit.tui.bars import Notice
from ctxedit.tui.words import say


class View(Protocol):
    @property
    def app(self) -> App[object]: ...

    async def show(self, *, own_change: bool) -> None:
        """Draw the desk's workspace."""

    async def visit(self, conversation: str, query: str = "", ref: str = "") -> None:
        """Open a conversation, at a match if one is given."""


class Desk:
    """Holds the open conversation, and has the view redraw it when the store changes."""

    def __init__(self, view: View, editor: Editor, workspace: Workspace) -> None:
        self.view, self.editor, self.workspace = view, editor, workspace
        self.status = Notice("status")
        self._stamp: int | None = None
        self._settings = editor.settings_stamp()

    def tell(self, message: str, style: str = "warning") -> None:
        self.status.show(message, style)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except CtxeditError as error:
            self.tell(say.sentence(error.message), "error")

    async def follow(self) -> None:
        """Take in what other programs have written, to the store or the config file."""
        with self.reporting():
            if await self.editor.stamp() != self._stamp:
                await self._reopen(own_change=False)

    def ask(self, dialog: Screen[Preview | None]) -> None:
        self.view.app.push_screen(dialog, self.finished)

    async def apply(self, action: Command) -> None:
        seen = self.workspace
        await self.finished(await self.editor.apply(seen.id, action, version=seen.version))

    async def finished(self, done: Preview | None) -> None:
        if done is None:
            return
        if not done.changes_anything:
            await self.did(" ".join(map(say.sentence, done.remarks)), "warning")
            return
        outcome = say(
            "change.queued" if done.queued else "change.done",
            effect=say(f"effect.{done.effect}").lower(),
            label=say.sentence(done.label),
        )
        await self.did(f"{outcome} {saving(done.saved_tokens)}", "good")

    async def did(self, message: str, style: str) -> None:
        with self.reporting():
            await self._reopen(own_change=True)
            self.tell(message, style)

    async def _reopen(self, *, own_change: bool) -> None:
        # Read first: a write that lands in between is then looked at again.
        self._stamp = await self.editor.stamp()
        was, self.workspace = self.workspace, await self.editor.open(self.workspace.id)
        now, settings = self.workspace, self.editor.settings_stamp()
        # After a purge even the text that is being read must go, in a dialog too.
        is_purged = (was.title and not now.title) or (was.latest and not now.latest)
        while is_purged and isinstance(self.view.app.screen, ModalScreen):
            self.view.app.pop_screen()
        anew = own_change or bool(is_purged)
        before = (state_of(was), was.hidden, self._settings)
        self._settings = settings
        if anew or before != (state_of(now), now.hidden, settings):
            await self.view.show(own_change=anew)


def saving(tokens: int) -> str:
    word = "change.saves" if tokens > 0 else "change.adds" if tokens else "change.same"
    return say(word, count=text.about(abs(tokens)))


def state_of(workspace: Workspace) -> object:
    """The stamp moves for every conversation. This moves for one; the title, at a purge."""
    return workspace.version, workspace.last, workspace.title
