"""Which of an adapter's sessions must not be sent whole, when the store cannot say what edits hold.

`traffic/outage.py` answers the same for the gateway, from the same index.
"""

from collections.abc import Sequence

from ctxedit.core.messages import Message
from ctxedit.errors import CtxeditError
from ctxedit.service.repository import Repository
from ctxedit.service.tools.native import Session, conversation_of
from ctxedit.store import health, index_fingerprints
from ctxedit.store.database import StoreError

_UNSEEN_PARENT = (
    "This chat was forked from one that ctxedit has not seen, so its edits are not known. Send a"
    " message in that chat first."
)


async def require_nothing_lost(
    repository: Repository, given: Session, history: Sequence[Message]
) -> None:
    """A store can work well and still lack a session's edits. Ask before recording the session."""
    lost = await repository.lost_edits()
    if lost and _index_covers(repository, given, history, lost):
        raise CtxeditError(health.lost_edits(repository.database.path))
    if not given.forked_from:
        return
    # A fork that was made during an outage has not yet been given its parent's edits.
    kin = await repository.load_all(map(conversation_of, given.kin))
    if not any(each.head for each in kin) and _index_covers(repository, given, history):
        raise CtxeditError(_UNSEEN_PARENT)


async def may_have_edits(
    repository: Repository, given: Session, history: Sequence[Message]
) -> bool:
    """For a session whose request could not be projected, whatever the cause."""
    try:
        await require_nothing_lost(repository, given, history)
        kin = await repository.load_all(map(conversation_of, given.kin))
    except StoreError:
        return _index_covers(repository, given, history)
    except CtxeditError:
        return True
    return any(each.edits for each in kin)


def _index_covers(
    repository: Repository,
    given: Session,
    history: Sequence[Message],
    among: set[str] | None = None,
) -> bool:
    found = index_fingerprints.of_sessions(given.kin)
    # A fork names only its parent, so the chats before that are known by their messages.
    if given.forked_from:
        found |= index_fingerprints.of_messages([each for each in history if each.numbered])
    return repository.database.index.may_cover(found, (), among)
