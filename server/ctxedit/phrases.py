"""What ctxedit says, as an id with parameters. `languages/` has one catalogue for each language.

    label = Phrase("did.exclude", refs="m1-m2")
    assert label == "excluded m1-m2"
    assert translated(label, "zh") == "排除了 m1-m2"

A catalogue is a folder, with a file for each part of the editors. An entry is a text with `{names}`
in it, or a pair of them: for `n` of one, and for any other. The web page gets the same entries.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Self

from msgspec import Struct

FOLDER = files("ctxedit") / "languages"
LANGUAGES = ("en", "zh")


class PhraseData(Struct, frozen=True):
    """A phrase as the store keeps it and the web page gets it."""

    id: str
    params: "tuple[tuple[str, str | int | PhraseData], ...]" = ()


class Phrase(str):
    """English text that knows its id and parameters, so that a UI can translate it.

    The model and the command line use it as the string that it is. What is joined to it or cut from
    it is plain English again, so a phrase that holds another takes it as a parameter. msgspec needs
    an `enc_hook` for it: `str` for English, or `as_data`.
    """

    data: PhraseData

    def __new__(cls, id: str, /, **params: str | int) -> Self:
        phrase = super().__new__(cls, render("en", id, params))
        pairs = ((name, as_data(v) if isinstance(v, Phrase) else v) for name, v in params.items())
        phrase.data = PhraseData(id, tuple(pairs))
        return phrase

    @classmethod
    def of(cls, data: PhraseData) -> Self:
        params = {name: cls.of(v) if isinstance(v, PhraseData) else v for name, v in data.params}
        return cls(data.id, **params)


def as_data(phrase: Phrase) -> PhraseData:
    return phrase.data


def translated(text: str, language: str) -> str:
    """A plain string stays as it is."""
    return _rendered(text.data, language) if isinstance(text, Phrase) else text


def render(language: str, id: str, params: Mapping[str, object]) -> str:
    entry = catalogue(language)[id]
    template = entry if isinstance(entry, str) else entry[params["n"] != 1]
    values = {k: f"{v:,}" if isinstance(v, int) else v for k, v in params.items()}
    return template.format_map(values)


@cache
def catalogue(language: str) -> Mapping[str, str | list[str]]:
    parts = (json.loads(path.read_bytes()) for path in (FOLDER / language).iterdir())
    return {id: entry for part in parts for id, entry in part.items()}


def _rendered(data: PhraseData, language: str) -> str:
    params = {k: _rendered(v, language) if isinstance(v, PhraseData) else v for k, v in data.params}
    return render(language, data.id, params)
