"""The MCP App: `inspect_context` as a picture, in hosts that can show one.

A host takes one document and lets it load nothing. So the web UI's own drawing code, styles and
words are joined into one here.
"""

import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

import mcp_types as types
import msgspec

from ctxedit import phrases
from ctxedit.service.results import Result

URI = "ui://ctxedit/context.html"
TOOL_META: dict[str, Any] = {"ui": {"resourceUri": URI}}
EXTENSION = "io.modelcontextprotocol/ui"

_MIME_TYPE = "text/html;profile=mcp-app"
_STATIC = files("ctxedit") / "web" / "static"
_STYLES = ("base", "controls", "usage", "app")
# Each comes after those that it imports. Joined, they share one scope.
_SCRIPTS = ("dom", "words", "usage", "app/bridge", "app/view")
_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)

RESOURCE = types.Resource(
    uri=URI, name="context", description="The view for inspect_context", mime_type=_MIME_TYPE
)


def contents() -> types.TextResourceContents:
    meta = {"ui": {"prefersBorder": True}}
    return types.TextResourceContents(uri=URI, mime_type=_MIME_TYPE, text=_page(), _meta=meta)


def result_meta(result: Result, client: types.ClientCapabilities | None) -> dict[str, Any] | None:
    """What the view draws. It goes in `_meta`, which costs the model nothing."""
    if result.picture is None or not (client and EXTENSION in (client.extensions or {})):
        return None
    return {"ctxedit/picture": msgspec.to_builtins(result.picture, enc_hook=phrases.as_data)}


@cache
def _page() -> str:
    styles = "".join(_read(f"css/{name}.css") for name in _STYLES)
    script = _MODULE_SYNTAX.sub("", "".join(_read(f"js/{name}.js") for name in _SCRIPTS))
    words = {language: phrases.catalogue(language) for language in phrases.LANGUAGES}
    data = json.dumps(words, ensure_ascii=False).replace("<", "\\u003c")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>ctxedit</title>'
        f'<style>{styles}</style><body><script id="words" type="application/json">{data}</script>'
        f'<script type="module">{script}</script></body></html>'
    )


def _read(name: str) -> str:
    return _STATIC.joinpath(*name.split("/")).read_text(encoding="utf-8")
