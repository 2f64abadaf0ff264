"""Removing text from the store for good: when the user asks, or when it has grown old."""

import asyncio
import logging
import time

from msgspec import Struct

from ctxedit.config import ConfigFile
from ctxedit.core.edits import Change, Exclude, Override, Replace
from ctxedit.errors import CtxeditError
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.repository import Repository
from ctxedit.store import conversations, purge, search

logger = logging.getLogger(__name__)

IDLE_SECONDS = 60.0
_DAY = 24 * 3600


class Purge(Struct, frozen=True):
    conversation: str
    # The messages whose text goes, on all branches.
    messages: int
    # Those that another conversation holds too, and keeps.
    shared: int
    # Replacement texts and summaries. They are edits, and so they stay.
    kept_texts: int


async def preview(editor: Editor, workspace: Workspace) -> Purge:
    stored, shared = await purge.count(editor.database, workspace.id)
    edits = workspace.view.conversation.edits.values()
    texts = sum(_has_text(change) for edit in edits for change in edit.changes)
    return Purge(workspace.id, stored, shared, texts)


async def run(editor: Editor, workspace: Workspace) -> Purge:
    done = await preview(editor, workspace)
    await purge.delete_text(editor.database, [workspace.id])
    await purge.sweep(editor.database)
    return done


async def retain(repository: Repository, config: ConfigFile) -> None:
    """The gateway's task: hold the store to `keep_days`, whenever no chat is active."""
    while True:
        await asyncio.sleep(IDLE_SECONDS)
        try:
            newest = await conversations.listing(repository.database, 1)
            if newest and time.time() - newest[0].active_at >= IDLE_SECONDS:
                await expire(repository, config.current().keep_days)
        except CtxeditError as error:
            logger.warning("%s", error)


async def expire(repository: Repository, keep_days: int | None) -> None:
    database, today = repository.database, time.time() // _DAY
    # By whole days, since each round rewrites the file and its index.
    old = await purge.idle_since(database, (today - keep_days) * _DAY) if keep_days else []
    if old:
        await purge.delete_text(database, old)
    await purge.sweep(database)
    await repository.catch_up()
    while await search.index_some(database):
        pass


def _has_text(change: Change) -> bool:
    if isinstance(change, Override):
        return bool(change.description or change.text)
    return isinstance(change, Replace) or (isinstance(change, Exclude) and bool(change.summary))
