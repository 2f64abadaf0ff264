"""Writing a divider, and taking it out again."""

import secrets
import time
import uuid
from pathlib import Path

from ctxedit.dialects import wire
from ctxedit.hosts.cherry_studio import CherryError
from ctxedit.hosts.cherry_studio.database import WRITTEN, writing
from ctxedit.hosts.cherry_studio.topics import DIVIDER, OURS, branch_to


def add_divider(database: Path, before: str) -> None:
    """Put a divider between a row and its parent. No other branch gets one."""
    with writing(database) as connection:
        rows = branch_to(connection, before, most=2)
        if not rows:
            raise CherryError("That message has just been deleted in Cherry Studio. Ask again.")
        if len(rows) > 1 and rows[-2].is_divider:
            return
        id, data = _new_id(), wire.text_of({"parts": [{"type": DIVIDER, "data": {}}]})
        connection.execute(
            f"INSERT INTO message ({', '.join(WRITTEN)}, siblings_group_id)"
            " SELECT ?, parent_id, topic_id, 'user', ?, 'success', created_at - 1, ?, 0"
            " FROM message WHERE id = ?",
            (id, data, _milliseconds(), before),
        )
        connection.execute("UPDATE message SET parent_id = ? WHERE id = ?", (id, before))


def remove_divider(database: Path, id: str) -> None:
    """Take out a divider that ctxedit wrote. What hangs on it goes back to its parent."""
    with writing(database) as connection:
        rows = branch_to(connection, id, most=2)
        if not (rows and rows[-1].is_ours):
            raise CherryError("That divider has just been changed in Cherry Studio. Ask again.")
        # A row's children are deleted with it, so they move first.
        connection.execute(
            "UPDATE message SET parent_id = (SELECT parent_id FROM message WHERE id = :id)"
            " WHERE parent_id = :id",
            {"id": id},
        )
        above = rows[-2].id if len(rows) > 1 else None
        connection.execute(
            "UPDATE topic SET active_node_id = ? WHERE active_node_id = ?", (above, id)
        )
        connection.execute("DELETE FROM message WHERE id = ?", (id,))


def _new_id() -> str:
    """A version 7 UUID, as the app makes them: the time, then random digits."""
    random = secrets.token_hex(5)
    return str(uuid.UUID(f"{_milliseconds():012x}7{random[:3]}8{random[3:]}{OURS}"))


def _milliseconds() -> int:
    return time.time_ns() // 1_000_000
