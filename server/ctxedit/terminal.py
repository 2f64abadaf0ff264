"""Conversation text on its way to a terminal, where it must not act as an escape."""

import re
from difflib import unified_diff

# Control characters but tab and line feed, and the marks that reorder a line.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Each of them is shown as its picture, such as ␛."""
    return UNSAFE.sub(lambda m: chr(0x2400 + ord(m[0])) if m[0] < " " else "\ufffd", text)


def diff(before: str, after: str, names: tuple[str, str] = ("", "")) -> list[str]:
    """The lines of a unified diff between two texts."""
    return list(unified_diff(before.splitlines(), after.splitlines(), *names, lineterm=""))
