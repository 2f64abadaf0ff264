"""Which requests may go on when the store cannot say what edits hold: those that have none."""

from itertools import chain

import anyio

from ctxedit.core import markers
from ctxedit.errors import CtxeditError
from ctxedit.hosts.quirks import Side
from ctxedit.service import typed
from ctxedit.service.library import Library
from ctxedit.service.traffic.recognition import Reading
from ctxedit.store import clues, health

_WITHHELD = "This chat has edits that cannot be applied, so nothing was sent."


async def require_unedited(library: Library, reading: Reading, problem: CtxeditError) -> None:
    if not reading.is_known_side and typed.command_in(reading.request):
        raise CtxeditError(f"Nothing was changed. {problem}")
    if await _may_be_edited(library, reading):
        raise CtxeditError(f"{_WITHHELD} {problem}")


async def require_nothing_lost(library: Library, reading: Reading) -> None:
    """A store can work well and still not be the one that the edits were written to."""
    lost = await library.lost_edits()
    if lost and await _may_be_edited(library, reading, lost):
        raise CtxeditError(f"{_WITHHELD} {health.lost_edits(library.database.path)}")


async def _may_be_edited(library: Library, reading: Reading, among: set[str] | None = None) -> bool:
    history = reading.history

    def look() -> bool:
        is_flattened = reading.side in (Side.FLATTENED, Side.GUESSED) or reading.wants_title
        may_quote = is_flattened or not history.answered
        text = reading.request.body.decode("utf-8", "replace") if may_quote else ""
        found = chain(
            clues.of_sessions(history.kin),
            clues.of_messages(history.messages),
            clues.of_flattened(text if is_flattened else ""),
        )
        receipts = {*history.receipts, *markers.receipts_in(text)}
        return library.database.index.may_cover(found, receipts, among, clues.of_flattened(text))

    return await anyio.to_thread.run_sync(look)
