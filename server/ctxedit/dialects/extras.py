"""The text of a request that lies outside its messages' blocks, for the second pass.

That is the system prompt where it is a field, and every field that ctxedit does not know, in the
body or in a message. Dialects differ only in names here, so these go by name and shape.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import xxhash

from ctxedit.core.messages import Message, Role
from ctxedit.core.second_pass import SecondPass
from ctxedit.dialects import wire
from ctxedit.dialects.base import Request
from ctxedit.dialects.wire import Json

SYSTEM_FIELDS = ("system", "instructions", "systemInstruction", "system_instruction")
# Definitions and names, which the provider needs exactly as they are.
_FIXED = re.compile(
    r"tools?|functions|tool_?c(?:hoice|onfig)|response_format|generation_?config|output_config"
    r"|format|schema|mcp_servers|model|role|type|name|status|data|\w*(?:id|key|url|uri|token)"
    r"|\w*signature|encrypted_\w+",
    re.IGNORECASE,
)
# In a message: the fields that hold its parts, and those that its blocks were read from.
_PARTS = frozenset({"content", "parts", "tool_calls", "function", "custom"})
_READ = re.compile(
    r"text|thinking|reasoning\w*|summary|arguments|parsed\w*|input|output|actions?|operation"
    r"|function_?(?:call|response)|citations|annotations|refusal|source|images?|file|audio"
    r"|(?:inline|file)_?data|input_audio|tool_name|namespace|executable_?code|code\w*|results?"
    r"|queries|outputs|tool_?(?:call|response)",
    re.IGNORECASE,
)
_KNOWN_PART = re.compile("text|result|image|document|file|audio|video|message|reference")

Clean = Callable[[str], str]


class Fields:
    """A request's fields after the second pass. They seldom change, so the last answer is kept."""

    def __init__(self) -> None:
        self._last: tuple[SecondPass, int, tuple[Json, Json]] | None = None

    def cleaned(self, request: Request, second_pass: SecondPass) -> tuple[Json, Json]:
        """Those that change: of the system prompt, and of the rest."""
        if not second_pass.is_active:
            return {}, {}
        names, hasher = _fields_with_text(request), xxhash.xxh3_64()
        for name in names:
            hasher.update(name.encode("utf-8", "replace"))
            hasher.update(memoryview(request.body)[slice(*request.spans[name])])
        if not self._last or self._last[:2] != (second_pass, hasher.intdigest()):
            system = [name for name in names if name in SYSTEM_FIELDS]
            unknown = [name for name in names if name not in SYSTEM_FIELDS]
            changed = (
                _changed(request, system, second_pass.in_instructions),
                _changed(request, unknown, second_pass.in_setting),
            )
            self._last = second_pass, hasher.intdigest(), changed
        return self._last[2]


def has_any(message: Message) -> bool:
    """Whether the host put text into a field of this message that ctxedit does not know."""
    message = message.source or message
    if message.has_extras is None:
        item, role = wire.loads(message.raw or b"{}"), message.role
        message.has_extras = any(_texts_of(lambda note: _in_unknown_fields(item, note, role)))
    return message.has_extras


def cleaned(
    items: list[bytes], messages: Sequence[Message], second_pass: SecondPass
) -> list[bytes]:
    """Encoded messages, with their unknown fields cleaned. The same list if none has changed."""
    result = items
    for index, message in enumerate(messages if second_pass.is_active else ()):
        if has_any(message):
            # A changed message may have been written as several items.
            old = wire.loads_exact(b"[%s]" % items[index])
            new = _in_unknown_fields(old, second_pass.in_setting, message.role)
            if new != old:
                result = [*result[:index], wire.dumps(new)[1:-1], *result[index + 1 :]]
    return result


def everywhere(value: Any, clean: Clean) -> Any:
    """A JSON value with every text in it cleaned, apart from definitions and names."""
    if isinstance(value, list):
        return [everywhere(inner, clean) for inner in value]
    if isinstance(value, dict):
        return {k: v if _is_fixed(k, v) else everywhere(v, clean) for k, v in value.items()}
    return clean(value) if isinstance(value, str) else value


def texts_in(value: Any) -> list[str]:
    """The texts that `everywhere` would clean."""
    return _texts_of(lambda note: everywhere(value, note))


def _is_fixed(key: str, value: Any) -> bool:
    # A key such as `name` or `data` may hold prose in a field of the host's own.
    is_prose = isinstance(value, str) and " " in value[:200]
    is_holder = key in ("data", "status") and isinstance(value, dict | list)
    return bool(_FIXED.fullmatch(key)) and not (is_prose or is_holder)


def _fields_with_text(request: Request) -> list[str]:
    is_definition = _FIXED.fullmatch
    skipped = (request.dialect.key, "text")
    return [n for n in request.spans if n not in skipped and (n == "data" or not is_definition(n))]


def _changed(request: Request, names: list[str], clean: Clean) -> Json:
    fields = {name: request.field(name) for name in names}
    return {name: new for name, old in fields.items() if (new := everywhere(old, clean)) != old}


def _in_unknown_fields(value: Any, clean: Clean, role: Role) -> Any:
    if isinstance(value, list):
        return [_in_unknown_fields(inner, clean, role) for inner in value]
    if not isinstance(value, dict):
        return value
    if role is Role.USER and not _KNOWN_PART.search(str(value.get("type", "text"))):
        return everywhere(value, clean)

    def clean_field(key: str, inner: Any) -> Any:
        if key in _PARTS:
            return _in_unknown_fields(inner, clean, role)
        is_known = key == "cache_control" or _READ.fullmatch(key) or _is_fixed(key, inner)
        return inner if is_known else everywhere(inner, clean)

    return {key: clean_field(key, inner) for key, inner in value.items()}


def _texts_of(walk: Callable[[Clean], object]) -> list[str]:
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    walk(note)
    return found
