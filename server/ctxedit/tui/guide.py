"""The page of keys."""

from rich.table import Table
from rich.text import Text

from ctxedit.tui.pager import Page
from ctxedit.tui.text import section
from ctxedit.tui.words import say

KEYS = {
    "change": {
        "x": "exclude",
        "r": "restore",
        "e": "edit",
        "E": "original",
        "S": "summarise",
        "p": "pin",
        "F": "replace",
        "D": "document",
        "c": "clear",
        "b": "branches",
        "T": "savings",
        "u U": "undo",
    },
    "view": {"h H": "hide", "r R": "show", "z": "undo_hiding", "f": "filter"},
    "select": {
        "Space": "tick",
        "Shift+↑↓": "extend",
        "v": "range",
        "m a": "all",
        "Esc": "back",
    },
    "move": {
        "↑↓ j k": "move",
        "g G": "ends",
        "← →": "fold",
        "Enter": "read",
        "J K": "detail",
        "s /": "search",
        "n N": "match",
        "1-7 Tab": "section",
    },
    "other": {"o": "open", "w": "export", "L": "language", "t": "theme", "?": "help", "q": "quit"},
}


def page() -> Page:
    pieces = []
    for group, keys in KEYS.items():
        table = Table.grid()
        table.add_column(width=10)
        for key, word in keys.items():
            table.add_row(Text(key, "key"), Text(say(f"help.{word}")))
        pieces.append(Page.of(section(say(f"help.group.{group}")), table))
    return Page.of(Text(say("limits.permissions"), "muted"), *pieces)
