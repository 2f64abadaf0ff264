"""The settings that the page can change. They go into `config.toml`, which keeps its layout."""

import re
import unicodedata

from aiohttp import web
from msgspec import Struct

from ctxedit import config
from ctxedit.phrases import Phrase
from ctxedit.service.editor.opening import Editor
from ctxedit.service.results import Reason, Refusal
from ctxedit.setup.files import Files
from ctxedit.web.calls import body_of

# Such as 200000, 200,000, 200K or 1.5M.
_SIZE = re.compile(r"(\d{1,3}(?:[,._ ]\d{3}){1,2}|\d{1,9})|(\d{1,4}(?:\.\d{1,3})?) ?([km])")
_UNITS = {"k": 1000, "m": 1_000_000}


class _Window(Struct, forbid_unknown_fields=True):
    model: str
    # As it was typed.
    size: str


async def set_window(editor: Editor, request: web.Request) -> object:
    asked, path = await body_of(request, _Window), editor.config.path
    last = (await editor.open(request.match_info["id"])).last
    if not asked.model or asked.model != last.model:
        raise Refusal(Reason.STALE, Phrase("window.otherModel"))
    size = _tokens(asked.size)
    if size < (last.input_tokens or 0):
        message = Phrase("window.tooSmall", count=last.input_tokens or 0)
        raise Refusal(Reason.INVALID_ARGUMENTS, message)
    # Names match in any case, so a second spelling would never be read.
    spellings = (name for name in config.load(path).windows if name.lower() == last.model.lower())
    files = Files()
    files.put(path, ("windows", next(spellings, last.model)), size)
    files.commit()
    return {"window": size}


def _tokens(text: str) -> int:
    size = 0
    if found := _SIZE.fullmatch(unicodedata.normalize("NFKC", text).strip().lower()):
        whole, amount, unit = found.groups()
        size = int(re.sub(r"\D", "", whole)) if whole else round(float(amount) * _UNITS[unit])
    if not size:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("window.invalid"))
    return size
