"""A box to edit conversation text in, which gives back exactly what was not changed."""

from itertools import count

from textual.widgets import TextArea

from ctxedit.terminal import UNSAFE, safe

_PRIVATE_USE = 0xE000


class TextBox(TextArea):
    """TextArea would pass an escape to the terminal, and turn a form feed into a new line.

    So each such character is edited as a stand-in that the text does not hold.
    """

    def __init__(self, original: str = "", placeholder: str = "") -> None:
        held = set(original)
        spare = (chr(code) for code in count(_PRIVATE_USE) if chr(code) not in held)
        stand_ins = {}
        for odd in sorted(filter(UNSAFE.match, held)):
            stand_ins[odd] = next(spare) if safe(odd) in held else safe(odd)
            held.add(stand_ins[odd])
        self._back = str.maketrans({shown: odd for odd, shown in stand_ins.items()})
        super().__init__(
            original.translate(str.maketrans(stand_ins)),
            placeholder=placeholder,
            highlight_cursor_line=False,
        )
        self.opened_with = self.text

    @property
    def written(self) -> str:
        return self.text.translate(self._back)
