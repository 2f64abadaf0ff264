"""The list of branches, and the keys that act on one."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import OptionList

from ctxedit.service import branches, commands
from ctxedit.service.commands import Command
from ctxedit.service.editor import branch_list
from ctxedit.tui import choices, diff, forms, text
from ctxedit.tui.bars import Hint
from ctxedit.tui.desk import Desk
from ctxedit.tui.dialog import Dialog, TextDialog
from ctxedit.tui.pager import Page
from ctxedit.tui.words import say


class Branches(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "close"),
        Binding("n", "new", "key.new_branch"),
        Binding("d", "diff", "branches.diff"),
        Binding("x", "delete", "branches.delete"),
        Binding("g", "gear", "key.gear"),
    ]

    def __init__(self, desk: Desk) -> None:
        hints = [Hint("Enter", "branches.switch")]
        self.desk = desk
        self._found = branch_list.listing(desk.workspace)
        self._options = OptionList(*map(self._row, self._found), markup=False, compact=True)
        self._options.highlighted = [branch.active for branch in self._found].index(True)
        super().__init__(Text(say("section.branches")), hints, self._options)

    @property
    def chosen(self) -> str:
        return self._found[self._options.highlighted or 0].name

    def on_option_list_option_selected(self) -> None:
        self._confirm("branches.switch", commands.SwitchBranch(self.chosen))

    def action_delete(self) -> None:
        self._confirm("branches.delete", commands.DeleteBranch(self.chosen))

    def action_new(self) -> None:
        self.dismiss(None)
        forms.new_branch(self.desk, self.chosen)

    def action_diff(self) -> None:
        found = branches.diff(self.desk.workspace.view, "", self.chosen)
        page = Page.each(found, _difference) if found else Page.of(Text(say("branches.same")))
        self.app.push_screen(TextDialog(Text(say("branches.diffTitle", name=self.chosen)), page))

    def action_gear(self) -> None:
        self.dismiss(None)
        choices.tool_or_skill(self.desk)

    def _confirm(self, verb: str, action: Command) -> None:
        heading = f"{say(verb)}: {self.chosen}"
        self.dismiss(None)
        forms.confirm(self.desk, heading, action)

    def _row(self, branch: branch_list.Listed) -> Text:
        changes = "; ".join(map(say.sentence, branch.changes))
        width = max(Text(each.name).cell_len for each in self._found)
        return Text.assemble(
            ("● " if branch.active else "  ", "good"),
            text.fit(text.plain(branch.name, "heading"), width),
            (f" {text.about(branch.tokens):>7}  ", "muted"),
            text.excerpt(changes or say("branches.unedited"), (), text.WIDEST, "muted"),
        )


def _difference(one: branches.Difference) -> Page:
    states = (say(f"branches.state.{state}") for state in (one.before_state, one.after_state))
    title = text.plain(f"{say.sentence(one.ref)}  {' → '.join(states)}", "heading")
    if one.before and one.after:
        return Page.of(title, diff.page(one.before, one.after, whole=False))
    return Page.of(title, text.lines(one.before or one.after, style="muted"))
