"""Cherry Studio 2: its database, and the divider that its Ctrl+K writes there.

A topic is a tree of rows under a root. A divider is a user row whose one part is `data-clear`. At
the start of each turn the app reads the rows from the root to the new message, and sends those
after the last divider. While a reply is being written, its row is `pending`.

    places.py     where the database is         database.py   transactions, schema check, backups
    topics.py     what is being answered        dividers.py   a clear and its undo
    backend.py    a tool call in a topic        setup.py      the steps to paste

Sources, in CherryHQ/cherry-studio: src/main/data/db/schemas/{message,topic}.ts,
src/main/data/services/MessageService.ts, src/shared/data/types/uiParts.ts and
src/main/ai/streamManager/context/PersistentChatContextProvider.ts.
"""

from ctxedit.errors import CtxeditError
from ctxedit.hosts.host import Host

HOST = Host(
    "cherry-studio",
    "Cherry Studio",
    aliases=("cherry",),
    client="Cherry Studio",
    own_way="press Ctrl+K (Cmd+K on a Mac) for a new context",
)
OWN_WAY = "Ctrl+K (Cmd+K on a Mac) in the app clears without ctxedit."


class CherryError(CtxeditError):
    """The database cannot be used."""
