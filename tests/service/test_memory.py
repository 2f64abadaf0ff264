"""Memory stays within its budget, and no edit is the worse for it."""

import gc
import json
import weakref

import pytest

from ctxedit.core.alignment import History, align
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Actor, Edit, Exclude, Override, Target
from ctxedit.core.messages import UNSETTLED, Message
from ctxedit.core.nodes import Placed
from ctxedit.dialects import DIALECTS, stored
from ctxedit.dialects.reader import RequestReader
from ctxedit.service import memory
from ctxedit.service.memory import CacheEntry, Memory
from ctxedit.service.view import ConversationView
from tests.support.wires import WIRES
from tests.support.world import World


def raws(name, count=20, size=1000, **extra):
    roles = ["user", "assistant"] * (count // 2)
    texts = (f"{name} {number} ".ljust(size, "x") for number in range(count))
    return [
        json.dumps({"role": role, "content": [{"type": "text", "text": text} | extra]}).encode()
        for role, text in zip(roles, texts, strict=True)
    ]


def parsed(items):
    return [stored("anthropic", raw) for raw in items]


def cached_chat(name, **shape):
    cached, node = CacheEntry(Conversation(name)), None
    for message in parsed(raws(name, **shape)):
        node = cached.conversation.add(node, message)
        node.observed = message.by_model
    cached.conversation.move_head(node, "")
    cached.conversation.take_unsaved()
    cached.weigh()
    return cached


def filled(chats, **shape):
    held = Memory()
    for number in range(chats):
        held.use(cached_chat(str(number), **shape))
        held.make_room()
    return held


def shed_in(held):
    return [all(n.message.is_shed for n in t.conversation.nodes.values()) for t in held]


def test_the_oldest_shed_their_text_before_any_is_dropped(monkeypatch):
    one = cached_chat("0")
    monkeypatch.setattr(memory, "BUDGET_BYTES", 12 * one.bare_bytes + 3 * one.decoded_bytes)
    assert shed_in(filled(12)) == [True] * 9 + [False] * 3


def test_chats_are_dropped_by_their_bytes_however_few_their_messages(monkeypatch):
    monkeypatch.setattr(memory, "BUDGET_BYTES", 2_000_000)
    held = filled(50, count=2, size=50_000)
    assert [cached.conversation.id for cached in held] == list(map(str, range(32, 50)))


def test_the_newest_stay_whatever_their_size(monkeypatch):
    monkeypatch.setattr(memory, "BUDGET_BYTES", 1)
    assert shed_in(filled(20)) == [True] * (memory.SPARED - 1) + [False]


def test_a_dropped_chat_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        cached = cached_chat("long", count=20_000, size=1)
        first = weakref.ref(cached.conversation.head.path()[0].message)
        del cached
        assert first() is None
    finally:
        gc.enable()


def test_a_shed_chat_is_recognised_without_its_text_and_gives_it_back():
    cached, sent = cached_chat("a"), parsed(raws("a"))
    cached.shed()
    nodes = align(History(sent, ""), [cached.conversation]).nodes
    assert all(node.message.is_shed for node in nodes)
    assert [node.message.blocks for node in nodes] == [message.blocks for message in sent]


def test_a_message_is_held_once_unless_the_host_has_changed_its_text():
    cached = cached_chat("a", cache_control={"type": "ephemeral"})
    nodes, items = cached.conversation.head.path(), raws("a")
    original, items[3] = nodes[3].message, items[3].replace(b"a 3", b"a  3")
    sent = parsed(items)
    cached.share(sent, nodes)
    apart = [index for index, node in enumerate(nodes) if node.message is not sent[index]]
    assert apart == [3, *range(20 - UNSETTLED, 20)]
    assert nodes[3].message is original


def test_the_copy_that_is_read_to_switch_a_tool_off_is_counted_and_shed():
    cached = cached_chat("a")
    path, before = cached.conversation.head.path(), cached.decoded_bytes
    changes = (Exclude((Target(path[2].id),)), Override("tool", "x", off=True))
    at = {"anchor": path[2].id, "origin": path[-1].id}
    edit = Edit(id="e", changes=changes, actor=Actor.USER, label="", made_at=0, **at)
    body = b'{"messages":[%s]}' % b",".join(raws("a"))
    sent = RequestReader().read(DIALECTS["anthropic"], body)
    cached.share(sent.messages, path)

    def copies():
        return sum(
            isinstance(m, Message) and m.raw == path[0].message.raw for m in gc.get_objects()
        )

    alone = copies()
    chat, placed = (
        ConversationView.of(cached.conversation, path).with_entry(edit),
        Placed(sent.messages, path),
    )
    projected = cached.project(chat, sent, placed).body
    cached.weigh()
    assert cached.decoded_bytes > 2 * before
    cached.shed()
    assert copies() <= alone
    assert cached.project(chat, sent, placed).body == projected


def test_a_reader_lets_go_of_the_oldest_bodies(monkeypatch):
    monkeypatch.setattr("ctxedit.dialects.reader._PREFIX_BYTES", 40_000)
    reader = RequestReader()
    bodies = (b'{"messages":[%s]}' % b",".join(raws(name)) for name in "abcd")
    firsts = [weakref.ref(reader.read(DIALECTS["anthropic"], b).messages[0]) for b in bodies]
    assert [first() is not None for first in firsts] == [False, False, True, True]


@pytest.mark.parametrize("dialect", WIRES)
@pytest.mark.parametrize("spared", [1, 8], ids=["dropped", "shed"])
async def test_edits_hold_and_can_be_undone_with_no_memory_to_spare(
    tmp_path, monkeypatch, dialect, spared
):
    monkeypatch.setattr(memory, "BUDGET_BYTES", 1)
    monkeypatch.setattr(memory, "SPARED", spared)
    async with World.running(tmp_path, dialect) as world:
        chats = {colour: world.chat() for colour in ("green", "violet")}
        for colour, chat in chats.items():
            await chat.read(f"Read the {colour} file", f"It is {colour}.")
        for chat in chats.values():
            await chat.clear()
        for colour, chat in chats.items():
            await world.settle()
            await chat.say("And now?")
            assert colour not in world.sent.text
        for colour, chat in chats.items():
            await chat.use("Undo that", "undo")
            assert f"It is {colour}." in world.sent.text
