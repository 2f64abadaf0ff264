"""Which requests may go on when the store cannot say what edits hold: those that have none."""

from itertools import chain

from anyio.to_thread import run_sync

from ctxedit.core import markers
from ctxedit.errors import CtxeditError
from ctxedit.hosts.quirks import Side
from ctxedit.service import typed
from ctxedit.service.repository import Repository
from ctxedit.service.traffic.recognition import Reading
from ctxedit.store import health, index_fingerprints
from ctxedit.store.edited import Index

_WITHHELD = "This chat has edits that cannot be applied, so nothing was sent."


async def require_unedited(repository: Repository, reading: Reading, problem: CtxeditError) -> None:
    if not reading.is_known_side and typed.command_in(reading.request):
        raise CtxeditError(f"Nothing was changed. {problem}")
    if await run_sync(_may_be_edited, repository.database.index, reading):
        raise CtxeditError(f"{_WITHHELD} {problem}")


async def require_nothing_lost(repository: Repository, reading: Reading) -> None:
    """A store can work well and still not be the one that the edits were written to."""
    database, lost = repository.database, await repository.lost_edits()
    if not lost:
        return
    if await run_sync(_may_be_edited, database.index, reading, lost):
        raise CtxeditError(f"{_WITHHELD} {health.lost_edits(database.path)}")


def _may_be_edited(index: Index, reading: Reading, among: set[str] | None = None) -> bool:
    history = reading.history
    is_flattened = reading.side in (Side.FLATTENED, Side.GUESSED) or reading.wants_title
    if is_flattened or not history.answered:
        text = reading.request.body.decode("utf-8", "replace")
        receipts = {*history.receipts, *markers.receipts_in(text)}
    else:
        text, receipts = "\n".join(reading.task_texts()), set(history.receipts)
    found = chain(
        index_fingerprints.of_sessions(history.kin),
        index_fingerprints.of_messages(history.messages),
        index_fingerprints.of_flattened(text if is_flattened else ""),
    )
    return index.may_cover(found, receipts, among, index_fingerprints.of_flattened(text))
