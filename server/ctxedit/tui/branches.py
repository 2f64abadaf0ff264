"""The branches, and the active one's skills and tools."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import OptionList

from ctxedit.service import branches, commands
from ctxedit.service.commands import Command
from ctxedit.service.editor import tools_and_skills
from ctxedit.service.editor.tools_and_skills import OverrideRequest, ToolOrSkill
from ctxedit.tui import diff, forms, text
from ctxedit.tui.bars import Hint
from ctxedit.tui.desk import Desk
from ctxedit.tui.dialog import Choice, Dialog, TextDialog
from ctxedit.tui.pager import Page


class Branches(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "close"),
        Binding("n", "new"),
        Binding("d", "diff"),
        Binding("x", "delete"),
        Binding("g", "gear"),
    ]

    def __init__(self, desk: Desk) -> None:
        hints = [
            Hint("Enter", "switch_branch"),
            Hint("n", "new_branch", "new"),
            Hint("d", "diff_branch", "diff"),
            Hint("x", "delete_branch", "delete"),
            Hint("g", "gear", "gear"),
            Hint("Esc", "back", "close"),
        ]
        super().__init__(desk.say, Text(desk.say("section.branches")), hints)
        self.desk = desk
        self._found = branches.listing(desk.workspace.view)
        self._options = OptionList(*map(self._row, self._found), markup=False, compact=True)
        self._options.highlighted = [branch.active for branch in self._found].index(True)

    @property
    def chosen(self) -> str:
        return self._found[self._options.highlighted or 0].name

    def body(self) -> Iterable[Widget]:
        yield self._options

    def on_option_list_option_selected(self) -> None:
        self._confirm("branches.switch", commands.SwitchBranch(self.chosen))

    def action_delete(self) -> None:
        self._confirm("branches.delete", commands.DeleteBranch(self.chosen))

    def action_new(self) -> None:
        self.dismiss(None)
        self.desk.ask(_New(self.desk, self.chosen))

    def action_diff(self) -> None:
        say, found = self.say, branches.diff(self.desk.workspace.view, "", self.chosen)

        def part(index: int) -> Page:
            one = found[index]
            states = (say(f"branches.state.{s}") for s in (one.before_state, one.after_state))
            title = text.plain(f"{one.ref}  {' → '.join(states)}", "heading")
            if one.before and one.after:
                return Page.of(title, diff.page(one.before, one.after, whole=False))
            return Page.of(title, text.lines(one.before or one.after, style="muted"))

        page = Page(len(found), lambda index: part(index).whole())
        heading = Text(say("branches.diffTitle", name=self.chosen))
        self.app.push_screen(
            TextDialog(say, heading, page if found else Page.of(Text(say("branches.same"))))
        )

    async def action_gear(self) -> None:
        self.dismiss(None)
        _offer_gear(self.desk, tools_and_skills.listing(self.desk.workspace))

    def _confirm(self, verb: str, action: Command) -> None:
        heading = f"{self.say(verb)}: {self.chosen}"
        self.dismiss(None)
        self.desk.ask(forms.Confirm(self.desk, heading, action))

    def _row(self, branch: branches.Listed) -> Text:
        changes = "; ".join(map(self.say.sentence, branch.changes))
        width = max(Text(each.name).cell_len for each in self._found)
        return Text.assemble(
            ("● " if branch.active else "  ", "good"),
            text.fit(text.plain(branch.name, "heading"), width),
            (f" {text.about(branch.tokens):>7}  ", "muted"),
            text.excerpt(changes or self.say("branches.unedited"), (), text.WIDEST, "muted"),
        )


class _New(forms.Confirm):
    def __init__(self, desk: Desk, base: str) -> None:
        heading = f"{desk.say('branches.new')} · {desk.say('branches.base')}: {base}"
        super().__init__(desk, heading, commands.CreateBranch("", base))
        self._base, self._box = base, forms.field(desk.say("branches.name"))

    def asked(self) -> Command:
        return commands.CreateBranch(self._box.value.strip(), self._base)

    def fields(self) -> Iterable[Widget]:
        yield self._box


def _offer_gear(desk: Desk, found: Sequence[ToolOrSkill]) -> None:
    say = desk.say

    async def toggle(index: int | None) -> None:
        if index is not None:
            gear = found[index]
            wish = OverrideRequest(
                gear.kind, gear.name, "off" if gear.state == "as written" else "reset"
            )
            with desk.reporting():
                await desk.apply(tools_and_skills.command(desk.workspace, wish))

    if not found:
        desk.tell(say("unseen"), "warning")
        return
    options = [
        Text.assemble(
            text.fit(Text(say(f"gear.{gear.kind}"), "muted"), 7),
            text.fit(Text(say(f"branches.state.{gear.state}")), 12),
            text.plain(gear.name, "heading"),
        )
        for gear in found
    ]
    heading = say("gear.toggle", name=branches.active(desk.workspace.view))
    desk.view.app.push_screen(Choice(say, heading, options), toggle)
