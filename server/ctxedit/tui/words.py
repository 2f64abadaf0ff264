"""The words on screen, in English and Chinese.

The names of kinds, statuses and the like, and the service's sentences, are the web page's own.
`languages/` holds what only the terminal says.
"""

import json
import locale
import os
import re
from importlib.resources import files
from typing import Any

LANGUAGES = ("en", "zh")

_SLOT = re.compile(r"\{(\d)\}")


class Words:
    def __init__(self, language: str | None = None) -> None:
        self._speak(language or _of_locale())

    def __call__(self, key: str, /, **values: object) -> str:
        """An entry is a text, or a pair of them: for `n` of one, and for any other."""
        entry = self._words[key]
        text = entry if isinstance(entry, str) else entry[values["n"] != 1]
        return text.format_map(values)

    def switch(self) -> None:
        self._speak(LANGUAGES[(LANGUAGES.index(self.language) + 1) % len(LANGUAGES)])

    def sentence(self, english: str) -> str:
        """The service speaks English. A sentence that has no translation stays so."""
        for pattern, own in self._sentences:
            if found := pattern.fullmatch(english):
                slots = [self.sentence(slot) for slot in found.groups()]
                return own.format(english, *slots)
        return english

    def _speak(self, language: str) -> None:
        self.language = language
        shared = _read(f"web/static/words/{language}.json")
        service: dict[str, str] = shared.get("service", {})
        self._words: dict[str, str | list[str]] = shared | _read(f"tui/languages/{language}.json")
        self._sentences = [(_pattern(english), own) for english, own in service.items()]


def _of_locale() -> str:
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    # Windows sets none of these, and spells the language out.
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def _read(path: str) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(files("ctxedit").joinpath(path).read_text(encoding="utf-8"))
    return found


def _pattern(template: str) -> re.Pattern[str]:
    return re.compile("(.+?)".join(map(re.escape, _SLOT.split(template)[::2])), re.DOTALL)
