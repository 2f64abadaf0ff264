"""Each kind of change, as the fields that it needs."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input

from ctxedit.errors import CtxeditError
from ctxedit.service import commands, finding
from ctxedit.service.commands import Command
from ctxedit.service.editor.views import BlockView
from ctxedit.tui.change import Change
from ctxedit.tui.desk import Desk
from ctxedit.tui.textbox import TextBox


class Confirm(Change):
    """A change that needs nothing typed."""

    def __init__(self, desk: Desk, heading: str, action: Command) -> None:
        super().__init__(desk, heading)
        self._action = action

    def asked(self) -> Command:
        return self._action

    def can_lapse(self) -> bool:
        return commands.can_lapse(self._action)


class ExcludeForm(Change):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+t", "standing")]

    def __init__(self, desk: Desk, refs: tuple[str, ...], offer: bool) -> None:
        """`offer`: there are project instructions among the blocks."""
        super().__init__(desk, desk.say("form.exclude", refs=", ".join(refs)))
        self._refs, self._offer, self._standing = refs, offer, False

    def asked(self) -> Command:
        return commands.Exclude(self._refs, standing=self._standing)

    def switches(self) -> Iterator[Text]:
        yield from super().switches()
        if self._offer:
            yield self.switch("^T", "standing", self._standing)

    def action_standing(self) -> None:
        self._standing = self._offer and not self._standing
        self.look_ahead()


class Writing(Change):
    """A change with a text to write."""

    APPLY_KEY = "^S"

    def __init__(self, desk: Desk, heading: str, box: TextBox) -> None:
        super().__init__(desk, heading)
        self.box, self._opened_with = box, box.text

    def fields(self) -> Iterable[Widget]:
        yield self.box

    def typed(self) -> str | None:
        return None if self.box.text == self._opened_with else self.box.text


class EditForm(Writing):
    def __init__(self, desk: Desk, block: BlockView) -> None:
        heading = desk.say("form.edit", refs=block.ref)
        super().__init__(desk, heading, TextBox(block.text))
        self._ref = block.ref

    def asked(self) -> Command:
        return commands.Reword(self._ref, self.box.written)


class Summarise(Writing):
    def __init__(self, desk: Desk, refs: tuple[str, ...]) -> None:
        named = ", ".join(refs)
        box = TextBox(placeholder=desk.say("form.summary", refs=named))
        super().__init__(desk, desk.say("form.summarise", refs=named), box)
        self._refs = refs

    def asked(self) -> Command:
        if not self.box.written.strip():
            raise CtxeditError(self.say("form.unwritten"))
        return commands.Exclude(self._refs, self.box.written)


class ReplaceForm(Change):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+t", "case", priority=True)]

    def __init__(
        self,
        desk: Desk,
        refs: tuple[str, ...],
        only: finding.Filter | None,
    ) -> None:
        scope = ", ".join(refs) or desk.say(f"filter.{only or 'all'}")
        super().__init__(desk, desk.say("form.replace", scope=scope))
        self._refs, self._kinds, self._case = refs, (only,) if only else (), True
        self._find, self._new = field(desk.say("replace.find")), field(desk.say("replace.with"))

    def asked(self) -> Command:
        find, new = self._find.value, self._new.value
        return commands.ReplaceAll(find, new, self._case, self._kinds, self._refs)

    def fields(self) -> Iterable[Widget]:
        return self._find, self._new

    def switches(self) -> Iterator[Text]:
        yield from super().switches()
        yield self.switch("^T", "case", self._case)

    async def action_apply(self) -> None:
        # Enter in the first field must not replace the words by nothing.
        if self._find.has_focus and not self._new.value:
            self._new.focus()
        else:
            await super().action_apply()

    def action_case(self) -> None:
        self._case = not self._case
        self.look_ahead()


class ClearForm(Change):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, desk.say("clear.title"))
        self._keep = field(desk.say("form.keep"), "0")
        self._keep.restrict = r"[0-9]{0,6}"

    def asked(self) -> Command:
        return commands.Clear(int(self._keep.value or 0))

    def fields(self) -> Iterable[Widget]:
        yield self._keep


def field(label: str, value: str = "") -> Input:
    box = Input(value)
    box.border_title = label
    return box
