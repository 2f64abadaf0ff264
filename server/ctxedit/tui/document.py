"""The whole conversation in the user's own editor, saved as one change."""

import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any, ClassVar

import click
from textual.app import App
from textual.binding import Binding, BindingType

from ctxedit import textfile
from ctxedit.errors import CtxeditError
from ctxedit.service import commands
from ctxedit.tui.change import Change
from ctxedit.tui.desk import Desk
from ctxedit.tui.words import say


def edit(desk: Desk) -> None:
    written = desk.workspace.document().encode("utf-8", "replace")
    saved = _in_editor(desk.view.app, written)
    if saved == written:
        desk.tell(say("document.unchanged"))
    else:
        desk.ask(Document(desk, saved))


class Document(Change):
    """It holds the file as it was saved, so that whatever is wrong with it can be put right."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("e", "again", "key.again")]

    def __init__(self, desk: Desk, saved: bytes) -> None:
        super().__init__(desk, say("form.document"), self._rewrite)
        self._saved = saved

    def _rewrite(self) -> commands.Command:
        try:
            return commands.Rewrite(textfile.decode(self._saved))
        except ValueError as error:
            raise CtxeditError(f"The document cannot be read: {error}.") from None

    def typed(self) -> bytes:
        return self._saved

    def action_again(self) -> None:
        try:
            self._saved = _in_editor(self.app, self._saved)
        except CtxeditError as error:
            self.refusal.show(str(error))
        else:
            self.refusal.show("")
            self.look_ahead()


def _in_editor(app: App[Any], content: bytes) -> bytes:
    """What was saved counts even if the editor then fails: the preview is the place to say no."""
    saved, failure = content, ""
    # `suspend` gives the screen back only if nothing is raised inside it.
    with nullcontext() if app.is_headless else app.suspend():
        try:
            with tempfile.TemporaryDirectory(prefix="ctxedit-") as folder:
                path = Path(folder, "conversation.txt")
                path.write_bytes(content)
                try:
                    click.edit(filename=str(path))
                finally:
                    saved = path.read_bytes()
        except (click.ClickException, OSError, ValueError) as error:
            failure = str(error)
    if failure and saved == content:
        raise CtxeditError(f"{failure}. Nothing was changed. Set $EDITOR to your editor's command.")
    return saved
