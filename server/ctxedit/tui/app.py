"""Starting up, following the store, and the colours."""

from collections.abc import Mapping
from typing import ClassVar

from textual.actions import ActionParseResult
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.dom import DOMNode
from textual.widgets import Static

from ctxedit.errors import CtxeditError
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from ctxedit.terminal import safe
from ctxedit.tui import theme
from ctxedit.tui.manager import Manager
from ctxedit.tui.words import locale_language, say

_POLL_SECONDS = 0.3


class ContextManager(App[None]):
    """With no workspace, it waits for the first conversation. With no language, the locale's."""

    TITLE = "ctxedit"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [("q,ctrl+c", "quit")]

    def __init__(self, editor: Editor, workspace: Workspace | None, language: str | None) -> None:
        super().__init__()
        self.editor, self._first = editor, workspace
        say.language = language or locale_language()
        self.manager: Manager | None = None
        self.HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]
        self.animation_level = "none"
        for name in (theme.DARK, theme.LIGHT):
            self.register_theme(theme.for_widgets(name))
        self.theme = theme.DARK
        self.console.push_theme(theme.for_text(theme.DARK))

    def compose(self) -> ComposeResult:
        yield Static("" if self._first else say("waiting"), id="waiting", markup=False)

    async def on_mount(self) -> None:
        await self.follow()
        # In the app's own queue, so that an update never lands in the middle of a key's action.
        self.set_interval(_POLL_SECONDS, lambda: self.call_later(self.follow))

    async def follow(self) -> None:
        if self.manager:
            await self.manager.desk.follow()
            return
        try:
            if self._first or await self.editor.conversations(1):
                workspace = self._first or await self.editor.open()
                self.manager = Manager(self.editor, workspace)
                await self.push_screen(self.manager)
        except CtxeditError as error:
            self.query_one("#waiting", Static).update(safe(str(error)))

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """A refusal is a line on the screen, whichever key it answers."""
        if self.manager is None:
            return await super().run_action(action, default_namespace, namespaces)
        with self.manager.desk.reporting():
            return await super().run_action(action, default_namespace, namespaces)
        return True

    def action_toggle_dark(self) -> None:
        self.theme = theme.LIGHT if self.theme == theme.DARK else theme.DARK
        self.console.pop_theme()
        self.console.push_theme(theme.for_text(self.theme))
