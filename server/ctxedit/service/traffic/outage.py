"""Which requests may go on when the store cannot say what edits hold: those that have none."""

from itertools import chain

import anyio

from ctxedit.core import markers
from ctxedit.errors import CtxeditError
from ctxedit.hosts.quirks import Side
from ctxedit.service import typed
from ctxedit.service.repository import Repository
from ctxedit.service.traffic.recognition import Reading
from ctxedit.store import health, index_fingerprints

_WITHHELD = "This chat has edits that cannot be applied, so nothing was sent."


async def require_unedited(repository: Repository, reading: Reading, problem: CtxeditError) -> None:
    if not reading.is_known_side and typed.command_in(reading.request):
        raise CtxeditError(f"Nothing was changed. {problem}")
    if await _may_be_edited(repository, reading):
        raise CtxeditError(f"{_WITHHELD} {problem}")


async def require_nothing_lost(repository: Repository, reading: Reading) -> None:
    """A store can work well and still not be the one that the edits were written to."""
    lost = await repository.lost_edits()
    if lost and await _may_be_edited(repository, reading, lost):
        raise CtxeditError(f"{_WITHHELD} {health.lost_edits(repository.database.path)}")


async def _may_be_edited(
    repository: Repository, reading: Reading, among: set[str] | None = None
) -> bool:
    history = reading.history

    def look() -> bool:
        is_flattened = reading.side in (Side.FLATTENED, Side.GUESSED) or reading.wants_title
        may_quote = is_flattened or not history.answered
        text = reading.request.body.decode("utf-8", "replace") if may_quote else ""
        found = chain(
            index_fingerprints.of_sessions(history.kin),
            index_fingerprints.of_messages(history.messages),
            index_fingerprints.of_flattened(text if is_flattened else ""),
        )
        receipts = {*history.receipts, *markers.receipts_in(text)}
        return repository.database.index.may_cover(
            found, receipts, among, index_fingerprints.of_flattened(text)
        )

    return await anyio.to_thread.run_sync(look)
