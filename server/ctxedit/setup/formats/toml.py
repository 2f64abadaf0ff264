"""TOML, through tomlkit."""

import re
import tomllib
from collections.abc import Callable, MutableMapping
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table

from ctxedit.setup.formats.common import Key, line_at, lookup, nest


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        found = re.match(r"line (\d+)", place)
        line = found[1] if found else line_at(text, len(text.rstrip()))
        raise ValueError(f"line {line}: {cause[:1].lower()}{cause[1:]}") from None


def put(text: str, key: Key, value: Any) -> str:
    try:
        return _put(text, key, value, inline=False)
    except ValueError:
        # Among dotted keys or in an inline table, a [section] would mean something else.
        return _put(text, key, value, inline=True)


def _put(text: str, key: Key, value: Any, *, inline: bool) -> str:
    def change(table: Any) -> None:
        for depth, name in enumerate(key):
            if not isinstance(table, MutableMapping):
                raise ValueError(f"{'.'.join(key[:depth])} must be a table")
            if name not in table or depth == len(key) - 1:
                new = nest(key[depth + 1 :], value)
                _set(table, name, _inline(new) if inline else new)
                return
            table = table[name]

    edited = _edit(text, change)
    _confirm(edited, text, key, value)
    return edited


def _set(table: MutableMapping[str, Any], name: str, value: Any) -> None:
    """A new key goes above the comments that end a section: they are about the next one."""
    body = table.value.body if isinstance(table, Table) and not isinstance(value, dict) else []
    keys = [index for index, (key, _) in enumerate(body) if key is not None]
    ending = body[max(keys, default=-1) + 1 :]
    del body[len(body) - len(ending) :]
    table[name] = value
    body += ending


def remove(text: str, key: Key) -> str:
    if lookup(parse(text), key) is None:
        return text
    if (edited := _cut_sections(text, key)) is None:
        edited = _edit(text, lambda document: lookup(document, key[:-1]).__delitem__(key[-1]))
    _confirm(edited, text, key, None)
    return edited


def literal(value: Any) -> str:
    """A value as TOML on one line."""
    return str(tomlkit.item(_inline(value)).as_string())


def _cut_sections(text: str, key: Key) -> str | None:
    """Take out a table's own lines, or None if it is not written as [sections].

    tomlkit counts the comments above the next section as part of the table, and would drop them.
    """
    header = re.compile(rf"\s*\[{re.escape('.'.join(key))}[.\]]")
    kept: list[str] = []
    inside = False
    for line in text.splitlines(keepends=True):
        if header.match(line):
            inside = True
            if kept and not kept[-1].strip():
                kept.pop()
        elif line.startswith("["):
            inside = False
        if not inside or not line.strip() or line.lstrip().startswith("#"):
            kept.append(line)
    try:
        _confirm("".join(kept), text, key, None)
    except ValueError:
        return None
    return "".join(kept)


def _edit(text: str, change: Callable[[Any], None]) -> str:
    # tomlkit ends new lines with LF, whatever the file uses.
    crlf = text.count("\r\n") == text.count("\n") > 0
    try:
        document = tomlkit.parse(text.replace("\r\n", "\n") if crlf else text)
        change(document)
    except TOMLKitError as error:
        raise ValueError("its layout cannot be edited safely") from error
    edited = tomlkit.dumps(document)
    return edited.replace("\n", "\r\n") if crlf else edited


def _confirm(edited: str, text: str, key: Key, value: Any) -> None:
    """TOML has many ways to spell a table. Refuse an edit that changed anything but the key."""
    try:
        after = parse(edited)
        if lookup(after, key) == value and _without(after, key) == _without(parse(text), key):
            return
    except ValueError:
        pass
    raise ValueError(f"{'.'.join(key)} cannot be edited safely; write {key[0]} as a [section]")


def _without(table: dict[str, Any], key: Key) -> dict[str, Any]:
    rest = {name: value for name, value in table.items() if name != key[0]}
    inner = table.get(key[0])
    if key[1:] and isinstance(inner, dict) and (inner := _without(inner, key[1:])):
        rest[key[0]] = inner
    return rest


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({name: _inline(item) for name, item in value.items()})
    return table
