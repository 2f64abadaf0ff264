"""What the user hides in the editor's view. Each state is pushed, so that it can be undone."""

import msgspec

from ctxedit.core.edits import Target
from ctxedit.store.database import Database

_TOP = "SELECT max(seq) FROM hidden WHERE conversation = ?1"
_DEPTH = 50


async def current(database: Database, conversation: str) -> frozenset[Target]:
    body = await database.value(f"SELECT targets FROM hidden WHERE seq = ({_TOP})", (conversation,))
    return msgspec.json.decode(body, type=frozenset[Target]) if body else frozenset()


async def push(database: Database, conversation: str, targets: frozenset[Target]) -> None:
    async with database.transaction() as writer:
        writer.queue(
            "INSERT INTO hidden (conversation, targets) VALUES (?, ?)",
            (conversation, msgspec.json.encode(targets)),
        )
        writer.queue(
            "DELETE FROM hidden WHERE seq IN (SELECT seq FROM hidden WHERE conversation = ?"
            " ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            (conversation, _DEPTH),
        )


async def pop(database: Database, conversation: str) -> bool:
    return bool(await database.write(f"DELETE FROM hidden WHERE seq = ({_TOP})", (conversation,)))
