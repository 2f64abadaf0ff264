"""The words on screen, in the reader's language. `phrases` has the catalogues."""

import locale
import os

from ctxedit import phrases
from ctxedit.phrases import LANGUAGES


class Words:
    """Gives a catalogue's entry in its language, with the values filled in."""

    def __init__(self, language: str | None = None) -> None:
        self.language = language or locale_language()

    def __call__(self, key: str, /, **values: object) -> str:
        return phrases.render(self.language, key, values)

    def switch(self) -> None:
        self.language = LANGUAGES[(LANGUAGES.index(self.language) + 1) % len(LANGUAGES)]

    def sentence(self, said: str) -> str:
        """What the service says. Only a `Phrase` can be translated."""
        return phrases.translated(said, self.language)


def locale_language() -> str:
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    # Windows sets none of these, and spells the language out.
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


# The whole screen speaks one language, so its widgets share this, as with gettext's `_`.
say = Words()
