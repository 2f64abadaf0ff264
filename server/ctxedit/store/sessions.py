"""Where a host's session has got to. Requests are ordered as they came, not by the clock."""

from dataclasses import dataclass

import msgspec

from ctxedit.store.database import Database
from ctxedit.store.requests import Sent

_SESSION = "json_extract(CAST(body AS TEXT), '$.session')"
_CLIENT = "json_extract(CAST(body AS TEXT), '$.client')"


@dataclass(frozen=True)
class Position:
    conversation: str
    # The id of the session's newest node. Another session's fork may be on the same tree.
    head: int
    last: Sent


async def position(database: Database, session: str, conversation: str = "") -> Position | None:
    """In the given conversation, else in the one where the session spoke last."""
    rows = await database.rows(
        "SELECT conversation, head, (SELECT body FROM requests WHERE id = newest) FROM ("
        " SELECT conversation, head, (SELECT id FROM requests"
        f"  WHERE conversation = s.conversation AND {_SESSION} = ?1 ORDER BY id DESC) AS newest"
        " FROM sessions s WHERE session = ?1 AND ?2 IN ('', conversation)"
        ") ORDER BY newest DESC LIMIT 1",
        (session, conversation),
    )
    for id, head, body in rows:
        last = msgspec.json.decode(body, type=Sent) if body else Sent(at=0, session=session)
        return Position(id, head, last)
    return None


async def latest_of_host(database: Database, client: str, session: str) -> str | None:
    """The session, else the conversation, of the newest request of a host.

    That is one whose User-Agent begins with `client`, in any case, or its session with `session`.
    """
    rows = await database.rows(
        f"SELECT coalesce({_SESSION}, conversation) FROM requests"
        f" WHERE instr(lower({_CLIENT}), ?) = 1 OR instr({_SESSION}, ?) = 1"
        " ORDER BY id DESC LIMIT 1",
        (client, session),
    )
    return next((name for (name,) in rows), None)
