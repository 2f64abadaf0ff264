"""Races in which a conversation could seem to have no edits."""

import asyncio
from dataclasses import replace

import pytest

from ctxedit.service import memory
from ctxedit.service.repository import Repository
from ctxedit.store import conversations
from ctxedit.store.database import FILE_NAME, Database


@pytest.fixture
async def shelf(world, chat):
    """A library with nothing in memory, and the id of an edited conversation in its store."""
    await chat.clear()
    await world.settle()
    async with Database(world.home / FILE_NAME) as database:
        [listed] = await conversations.listing(database, 1)
        yield Repository(database), listed.id


async def test_a_host_that_goes_away_does_not_take_the_chat_from_another(shelf):
    books, id = shelf
    leaving, staying = (asyncio.create_task(books.load_all([id])) for _ in range(2))
    while not books.in_memory():
        await asyncio.sleep(0)
    leaving.cancel()
    assert await staying == books.in_memory() != []


async def test_a_chat_that_is_crowded_out_while_it_loads_is_still_found(shelf):
    books, id = shelf
    loading = asyncio.create_task(books.load_all([id]))
    while not books.in_memory():
        await asyncio.sleep(0)
    for _ in range(memory.MOST_CONVERSATIONS):
        books.start()
    [loaded] = await loading
    assert loaded in books.in_memory()


async def test_what_cannot_be_saved_does_not_pile_up(shelf):
    books, id = shelf
    first, *_ = (await books.load(id)).nodes.values()
    for _ in range(1000):
        books.start().conversation.add_node(replace(first))
    assert len(books.in_memory()) <= 2 * memory.MOST_CONVERSATIONS
