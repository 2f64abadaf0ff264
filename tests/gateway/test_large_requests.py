"""The slow work on a large request is done in threads, and other chats go on meanwhile."""

import threading

import anyio

from ctxedit.dialects import extras
from ctxedit.service.traffic.incoming import LARGE_BYTES


async def test_a_new_chat_is_answered_while_a_large_one_is_searched_for_quotes(world, monkeypatch):
    is_held, is_answered, texts_in = threading.Event(), threading.Event(), extras.texts_in
    released = []

    def slowly(value):
        if threading.current_thread() is not threading.main_thread() and not is_held.is_set():
            is_held.set()
            released.append(is_answered.wait(20))
        return texts_in(value)

    monkeypatch.setattr(extras, "texts_in", slowly)
    async with anyio.create_task_group() as group:
        group.start_soon(world.chat().say, "word " * (LARGE_BYTES // 5))
        await anyio.to_thread.run_sync(is_held.wait, 20)
        await world.chat().say("Hello.")
        is_answered.set()
    assert released == [True]
