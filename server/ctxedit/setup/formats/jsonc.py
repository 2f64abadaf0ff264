"""JSON, with the comments and trailing commas that editors allow."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from ctxedit.setup.formats.common import Key, label, line_at, nest, newline_of

_GAP = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_REST_OF_LINE = re.compile(r"(?:[ \t]*(?://[^\r\n]*|/\*.*?\*/))*+(?:[ \t]+(?=[\r\n]))?", re.DOTALL)
_INDENT = re.compile(r"[ \t]*")
_SCALARS = json.JSONDecoder()


@dataclass
class _Node:
    start: int
    end: int = 0
    value: Any = None
    children: list["_Node"] = field(default_factory=list)
    # As a child: its name, where that name starts, and where its comma is.
    name: Any = None
    head: int = 0
    comma: int | None = None

    def child(self, name: str) -> "_Node | None":
        # Of two equal names, JSON readers take the last.
        return next((child for child in reversed(self.children) if child.name == name), None)


def parse(text: str) -> Any:
    root = _root(text)
    return {} if root is None else root.value


def put(text: str, key: Key, value: Any) -> str:
    node = _root(text)
    if node is None:
        newline = newline_of(text)
        opening = newline if text and not text.endswith("\n") else ""
        return put(f"{text}{opening}{{}}{newline}", key, value)
    for depth, name in enumerate(key):
        child = node.child(name)
        if child is not None:
            node = child
        elif isinstance(node.value, dict):
            return _append(text, node, name, nest(key[depth + 1 :], value))
        elif node.value is None and depth:
            value = nest(key[depth:], value)
            break
        else:
            what = ".".join(key[:depth]) or "the file"
            raise ValueError(f"line {line_at(text, node.start)}: {what} must be an object, {{...}}")
    return text[: node.start] + _dump(text, value, _indent_at(text, node.start)) + text[node.end :]


def remove(text: str, key: Key) -> str:
    parent = node = _root(text)
    for name in key:
        parent, node = node, node and node.child(name)
    if parent is None or node is None:
        return text
    start = len(text[: node.head].rstrip())
    end = node.end if node.comma is None else node.comma + 1
    after = text[end:]
    if "\n" in text[start : node.head]:
        line_end = text.rindex("\n", start, node.head)
        # Whatever shares the line must not end up in a comment on the line above.
        alone = after.lstrip(" \t").startswith(("\r", "\n"))
        start = line_end - (text[line_end - 1] == "\r") if alone else node.head
    before = text[:start]
    if node.comma is None and len(parent.children) > 1:
        comma = parent.children[-2].comma
        assert comma is not None
        before = before[:comma] + before[comma + 1 :]
    if (
        len(parent.children) == 1
        and not (before[parent.start + 1 :] + text[end : parent.end - 1]).strip()
    ):
        return text[: parent.start + 1] + text[parent.end - 1 :]
    return before + after


def _append(text: str, parent: _Node, name: str, value: Any) -> str:
    """Add a last member, laid out like its neighbours."""
    last = parent.children[-1] if parent.children else None
    trailing = last is not None and last.comma is not None
    anchor = parent.start + 1 if last is None else last.comma + 1 if last.comma else last.end
    separator = "," if last and not trailing else ""
    head, tail = json.dumps(name, ensure_ascii=False) + ": ", "," if trailing else ""
    if last and "\n" not in text[parent.start : last.head]:
        member = head + json.dumps(value, ensure_ascii=False) + tail
        return f"{text[:anchor]}{separator} {member}{text[anchor:]}"

    newline, outer = newline_of(text), _indent_at(text, parent.start)
    indent = _indent_at(text, last.head) if last else outer + _unit(text)
    block = _skip(_REST_OF_LINE, text, anchor)
    member = newline + indent + head + _dump(text, value, indent) + tail
    if last is None and "\n" not in text[block : parent.end]:
        member += newline + outer
    return text[:anchor] + separator + text[anchor:block] + member + text[block:]


def _dump(text: str, value: Any, indent: str) -> str:
    dumped = json.dumps(value, ensure_ascii=False, indent=_unit(text))
    return dumped.replace("\n", newline_of(text) + indent)


def _unit(text: str) -> str:
    first = re.search(r'^([ \t]+)["{]', text, re.MULTILINE)
    return first[1] if first else "  "


def _indent_at(text: str, position: int) -> str:
    start = text.rfind("\n", 0, position) + 1
    return text[start : _skip(_INDENT, text, start)]


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _root(text: str) -> _Node | None:
    start = _skip(_GAP, text, 0)
    if start == len(text):
        return None
    try:
        root = _read(text, start)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(root.value, dict | list):
        raise _expected("'{'", text, start)
    if (end := _skip(_GAP, text, root.end)) != len(text):
        raise _expected("the end of the file", text, end)
    return root


def _read(text: str, start: int) -> _Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        try:
            value, end = _SCALARS.raw_decode(text, start)
        except json.JSONDecodeError as error:
            hint = " (write a backslash twice)" if "escape" in error.msg else ""
            raise _expected(f"a JSON value{hint}", text, error.pos) from None
        return _Node(start, end, value)

    node = _Node(start)
    position = _skip(_GAP, text, start + 1)
    while not text.startswith(closer, position):
        name, value_start = _read_name(text, position) if closer == "}" else (None, position)
        child = _read(text, value_start)
        child.name, child.head = label(child.value) if name is None else name, position
        node.children.append(child)
        position = _skip(_GAP, text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(_GAP, text, position + 1)
        elif not text.startswith(closer, position):
            raise _expected(f"',' or '{closer}'", text, child.end)
    node.end = position + 1
    if closer == "}":
        node.value = {child.name: child.value for child in node.children}
    else:
        node.value = [child.value for child in node.children]
    return node


def _read_name(text: str, start: int) -> tuple[str, int]:
    """A member's name, and where its value starts."""
    if not text.startswith('"', start):
        raise _expected("a name in double quotes, or '}'", text, start)
    name = _read(text, start)
    colon = _skip(_GAP, text, name.end)
    if not text.startswith(":", colon):
        raise _expected("':'", text, name.end)
    return name.value, _skip(_GAP, text, colon + 1)


def _expected(what: str, text: str, position: int) -> ValueError:
    return ValueError(f"line {line_at(text, position)}: expected {what}")
