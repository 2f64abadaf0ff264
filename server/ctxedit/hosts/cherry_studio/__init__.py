"""Cherry Studio 2: its database, and the divider that its Ctrl+K writes there.

A topic is a tree of rows under a root. A divider is a user row whose one part is `data-clear`. At
the start of each turn the app reads the rows from the root to the new message, and sends those
after the last divider. While a reply is being written, its row is `pending`.

    places.py     where the database is         database.py   transactions, and the schema check
    topics.py     what is being answered        dividers.py   a clear and its undo
    backups.py    a copy before each write      errors.py     what goes wrong
    backend.py    a tool call in a topic        setup.py      the steps to paste

Sources, in CherryHQ/cherry-studio: src/main/data/db/schemas/{message,topic}.ts,
src/main/data/services/MessageService.ts, src/shared/data/types/uiParts.ts and
src/main/ai/streamManager/context/PersistentChatContextProvider.ts.
"""

from importlib import import_module
from typing import Any

from ctxedit.hosts.host import Host

CLIENT = "Cherry Studio"
HOST = Host(
    "cherry-studio",
    "Cherry Studio",
    aliases=("cherry",),
    client=CLIENT,
    own_way="press Ctrl+K (Cmd+K on a Mac) for a new context",
)

# ruff: noqa: F822
__all__ = [
    "CLIENT",
    "FOLDER",
    "HOST",
    "CherryError",
    "PendingTurn",
    "Row",
    "add_divider",
    "check",
    "databases",
    "is_agent_at_work",
    "messages_of",
    "remove_divider",
    "turns",
]


def __getattr__(name: str) -> Any:
    """Every process imports this package for `HOST`, so the rest is loaded on first use."""
    if name in __all__:
        for part in ("errors", "places", "database", "topics", "dividers"):
            if hasattr(module := import_module(f"{__name__}.{part}"), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
