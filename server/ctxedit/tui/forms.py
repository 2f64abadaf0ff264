"""Each kind of change, as the fields that it needs."""

from textual.widgets import Input

from ctxedit.errors import CtxeditError
from ctxedit.service import commands, finding
from ctxedit.service.commands import Command
from ctxedit.service.editor.views import BlockView
from ctxedit.tui.change import Change, Switch
from ctxedit.tui.desk import Desk
from ctxedit.tui.textbox import TextBox
from ctxedit.tui.words import say


def confirm(desk: Desk, heading: str, action: Command) -> None:
    """A change that needs nothing typed."""
    form = Change(desk, heading, lambda: action, can_lapse=commands.can_lapse(action))
    desk.ask(form.add_class("short"))


def exclude(desk: Desk, refs: tuple[str, ...], offer: bool) -> None:
    """`offer`: there are project instructions among the blocks."""
    heading, standing = say("form.exclude", refs=", ".join(refs)), Switch("standing.title")

    def asked() -> Command:
        return commands.Exclude(refs, standing=standing.on)

    desk.ask(Change(desk, heading, asked, switch=standing if offer else None).add_class("short"))


def edit(desk: Desk, block: BlockView) -> None:
    heading, box = say("edit.title", ref=block.ref), TextBox(block.whole)
    desk.ask(Change(desk, heading, lambda: commands.Reword(block.ref, box.written), box))


def summarise(desk: Desk, refs: tuple[str, ...], written: str = "") -> None:
    """`written`: the summary that stands for them now."""
    named = ", ".join(refs)
    box = TextBox(written, placeholder=say("form.summary", refs=named))

    def asked() -> Command:
        if not box.written.strip():
            raise CtxeditError(say("form.unwritten"))
        return commands.Exclude(refs, box.written)

    desk.ask(Change(desk, say("form.summarise", refs=named), asked, box))


def clear(desk: Desk) -> None:
    heading, keep = say("clear.title"), field(say("clear.keep"), "0")
    keep.restrict = r"[0-9]{0,6}"
    form = Change(desk, heading, lambda: commands.Clear(int(keep.value or 0)), keep)
    desk.ask(form.add_class("short"))


def new_branch(desk: Desk, base: str) -> None:
    heading = f"{say('branches.new')} · {say('branches.base')}: {base}"
    name = field(say("branches.name"))

    def asked() -> Command:
        return commands.CreateBranch(name.value.strip(), base)

    desk.ask(Change(desk, heading, asked, name, can_lapse=False).add_class("short"))


class ReplaceForm(Change):
    def __init__(self, desk: Desk, refs: tuple[str, ...], only: finding.Filter | None) -> None:
        find, new = field(say("replace.find")), field(say("replace.with"))
        kinds, case = (only,) if only else (), Switch("replace.case", on=True)

        def asked() -> Command:
            return commands.ReplaceAll(find.value, new.value, case.on, kinds, refs)

        scope = ", ".join(refs) or say(f"filter.{only or 'all'}")
        super().__init__(desk, say("form.replace", scope=scope), asked, find, new, switch=case)
        self._find, self._new = find, new

    async def action_apply(self) -> None:
        # Enter in the first field must not replace the words by nothing.
        if self._find.has_focus and not self._new.value:
            self._new.focus()
        else:
            await super().action_apply()


def field(label: str, value: str = "") -> Input:
    box = Input(value)
    box.border_title = label
    return box
