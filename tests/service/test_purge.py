import asyncio
import sqlite3
import threading
from contextlib import closing

import anyio
import pytest

from ctxedit import config
from ctxedit.errors import CtxeditError
from ctxedit.service import commands
from ctxedit.service.editor import purging
from ctxedit.service.editor.opening import Editor
from ctxedit.store import database
from tests.support.provider import Call, Reply
from tests.support.wires import WIRES
from tests.support.world import ours

WORDS = ("green", "moss", "pixel", "tabbi", "tabby")


@pytest.fixture
def purge(world, editor):
    async def purge(name=""):
        await world.settle()
        return await purging.run(editor, await editor.open(name))

    return purge


def on_disk(world, *words):
    data = b"".join(path.read_bytes() for path in world.home.rglob("*") if path.is_file())
    return [word for word in words if word.encode() in data.lower()]


async def rows(editor, table):
    return (await editor.database.rows(f"SELECT count(*) FROM {table}"))[0][0]


async def found(world, editor, query):
    await world.settle()
    return [match.ref for match in await editor.search(await editor.open(), query)]


async def age(editor, id, days):
    async with editor.database.transaction() as writer:
        sql = "UPDATE conversations SET active_at = active_at - ? WHERE id = ?"
        await writer.execute(sql, (days * 24 * 3600, id))


@pytest.mark.parametrize("world", WIRES, indirect=True)
async def test_no_byte_of_the_text_is_left(world, chat, editor, purge):
    await chat.read("Read the log", "marzipan " * 2000, path="quince.txt")
    await chat.say("Look it up", calls=[ours("search_context", query="rhubarb")])
    words = (*WORDS, "marzipan", "quince", "rhubarb")
    assert await found(world, editor, "tabby")
    assert len(on_disk(world, *words)) >= len(words) - 1

    await purge()
    assert on_disk(world, *words) == []
    assert [await rows(editor, table) for table in ("messages", "latest", "calls")] == [0, 0, 0]
    assert await found(world, editor, "tabby") == []
    [listed] = await editor.conversations()
    assert (listed.title, listed.purged) == ("", True)
    assert (await editor.open()).block("m1").text == "[purged]"


@pytest.mark.parametrize("world", WIRES, indirect=True)
@pytest.mark.parametrize("restart", [False, True])
async def test_a_resumed_chat_keeps_its_edits_and_regains_its_text(
    world, chat, editor, purge, restart
):
    await chat.clear()
    await chat.say("I live in Oslo.", "A city by a fjord.")
    await chat.say("I play the oboe.", "A fine reed.")
    await world.settle()
    await editor.apply("", commands.Reword("Oslo", "I live in Lima."))
    assert (await purge()).kept_texts == 1
    if restart:
        await world.restart_gateway()

    await chat.say("Go on")
    words = ("green", "Oslo", "Lima", "oboe")
    assert [word for word in words if word in world.sent.text] == ["Lima", "oboe"]
    assert await found(world, editor, "green") == ["m1"]
    [listed] = await editor.conversations()
    assert (listed.title, listed.purged) == ("My favourite colour is green.", False)
    await editor.apply("", commands.ReplaceAll("oboe", "harp"))
    await editor.apply("", commands.Restore(("m1",)))
    await chat.say("Go on again")
    assert [word for word in words if word in world.sent.text] == ["green", "Lima"]


async def test_an_edit_made_from_code_outlasts_a_purge(world, chat, purge):
    code = 'await tools.mcp__ctxedit__clear_conversation({request: "Clear everything above"})'
    await chat.say("Clear everything above", calls=[Call("exec", {"code": code})])
    meta = {"claudecode/toolUseId": chat.waiting[0].id}
    await world.mcp.call_tool("clear_conversation", {"request": "Clear"}, meta=meta)
    await chat.run_calls("The script printed nothing.")
    await chat.send()
    await purge()
    await world.restart_gateway()
    await chat.say("Go on")
    assert "green" not in world.sent.text


async def test_a_reply_in_progress_does_not_write_the_text_back(world, chat, editor, purge):
    gate = threading.Event()
    chat.history.append(chat.wire.user("I live in Oslo."))
    calls = [ours("search_context", query="fjord")]
    sent = len(world.provider.requests)
    async with anyio.create_task_group() as group:
        group.start_soon(chat.send, Reply("Green as moss.", calls, gate=gate))
        while len(world.provider.requests) == sent:
            await anyio.lowlevel.checkpoint()
        await purge()
        gate.set()
    await world.settle()
    assert on_disk(world, *WORDS, "oslo", "fjord") == []
    assert await rows(editor, "latest") == 0

    await chat.run_calls()
    await chat.send()
    assert await found(world, editor, "moss") == ["m2", "m6.1"]


async def test_another_conversation_keeps_all_that_it_shares(world, chat, editor, purge):
    other = world.chat()
    await other.say("My favourite colour is green.", "Like a lime.")
    await world.settle()
    kept, going = await editor.conversations()
    done = await purge(going.id)
    assert (done.messages, done.shared) == (4, 1)
    assert on_disk(world, "green", "lime", "pixel") == ["green", "lime"]
    assert [listed.id for listed, _ in await editor.search_all("green")] == [kept.id]


async def test_a_flattened_request_is_refused_while_the_edits_cannot_be_applied(world, purge):
    chat = world.chat(session="one")
    await chat.say("My favourite colour is green.", "Noted: it is the colour of moss.")
    await chat.clear()
    await purge()
    flattened = [chat.wire.user("User: My favourite colour is green.")]
    title = chat.body(flattened, system="You are a title generator", tools=False)
    with pytest.raises(Exception, match="Send one ordinary message first"):
        await chat.post(title)
    await chat.say("Go on")
    await chat.post(title)
    assert "green" not in world.sent.text


async def test_a_reader_that_keeps_the_log_alive_is_reported(world, chat, monkeypatch):
    await world.settle()
    monkeypatch.setattr(database, "_PATIENCE_SECONDS", 0)
    async with Editor.at(world.home) as editor:
        workspace = await editor.open()
        with closing(sqlite3.connect(editor.database.path)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM messages").fetchall()
            with pytest.raises(CtxeditError, match="purge again"):
                await purging.run(editor, workspace)
        await purging.expire(editor.repository, None)
    assert on_disk(world, *WORDS) == []


async def test_an_idle_gateway_purges_what_is_older_than_keep_days(
    world, chat, editor, monkeypatch
):
    await world.chat().say("I live in Oslo.", "A city by a fjord.")
    await world.settle()
    recent, old = await editor.conversations()
    await age(editor, recent.id, 29)
    await age(editor, old.id, 32)
    await purging.expire(editor.repository, None)
    assert on_disk(world, "pixel", "oslo") == ["pixel", "oslo"]

    done, expire = asyncio.Event(), purging.expire

    async def watched(*arguments):
        await expire(*arguments)
        done.set()

    monkeypatch.setattr(purging, "expire", watched)
    monkeypatch.setattr(purging, "IDLE_SECONDS", 0.01)
    world.configure("[store]\nkeep_days = 30\n")
    await world.restart_gateway()
    await done.wait()
    assert on_disk(world, "pixel", "oslo") == ["oslo"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[store]\nkeep_days = 0", "1 or more"),
        ('[store]\nkeep_days = "30"', "keep_days = 90"),
        ("[windows]\ngpt-4.1 = 1000", "needs quotes"),
        ('[windows]\nllama = "8k"', "a size in tokens"),
    ],
)
def test_a_bad_setting_says_how_to_write_it(tmp_path, text, advice):
    path = tmp_path / "config.toml"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(CtxeditError, match=advice):
        config.load(path)
