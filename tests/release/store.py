"""Stores as each release wrote them. `python -m tests.release.store` writes this version's.

stores/VERSION.tar.xz has the state folder, and `record.json`: what that version read from it, and
what the provider received.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import anyio
import msgspec

from ctxedit import __version__
from ctxedit.compare import design, running
from ctxedit.core import edits
from ctxedit.dialects import DIALECTS
from ctxedit.service import commands
from ctxedit.service.editor import purging, snapshots
from ctxedit.service.editor.opening import Editor
from ctxedit.service.tools.native_bridge import Bridge
from ctxedit.store import requests
from ctxedit.store.conversations import encode_edit
from ctxedit.store.database import FILE_NAME
from tests.native.adapter import Adapter, DshFormat, OpenCodeFormat, PiFormat
from tests.router.agent import Agent
from tests.router.stories import NO_CACHE, ON, long_chat
from tests.support.world import World, ours

STORES = Path(__file__).with_name("stores")
RECORD = "record.json"
# Each has its own conversation. The router is switched on for one alone.
SETTINGS = ON.replace("enabled = true\n", "") + NO_CACHE
QUERIES = ("colour", "绿色", "pool size", "favourites")


async def read(editor):
    """All that a store holds, as plain values."""
    listed = await editor.conversations()
    return msgspec.json.decode(
        msgspec.json.encode(
            {
                "conversations": {each.id: await _conversation(editor, each.id) for each in listed},
                "snapshots": await snapshots.listing(editor),
                "comparisons": [
                    await _comparison(editor, c.id) for c in await design.listing(editor)
                ],
            }
        )
    )


async def search(editor):
    return {
        query: {
            listed.id: [match.ref for match in matches]
            for listed, matches in await editor.search_all(query)
        }
        for query in QUERIES
    }


async def _conversation(editor, id):
    workspace = await editor.open(id)
    conversation = workspace.view.conversation
    shown = ("ref", "role", "kind", "status", "text", "original", "pinned", "hidden", "summary")
    return {
        "title": workspace.title,
        "messages": {
            str(node.id): {"dialect": node.message.dialect, "raw": bytes(node.message.raw)}
            for node in conversation.nodes.values()
        },
        "blocks": [{name: getattr(block, name) for name in shown} for block in workspace.blocks()],
        "edits": [json.loads(encode_edit(edit)) for edit in conversation.edits.values()],
        "history": [(entry.id, entry.state) for entry in workspace.history()],
        "requests": await requests.recent(editor.database, id, 100),
    }


async def _comparison(editor, id):
    comparison = await design.load(editor, id)
    return {"design": comparison, "runs": await running.runs_of(editor, comparison)}


async def _apply(world, editor, *changes):
    await world.settle()
    for change in changes:
        await editor.apply("", change)


async def _in_chat(world, editor):
    """Changes that the model makes with its tools. Every dialect has one such chat."""
    chat = world.chat()
    await chat.say(f"My favourite colour is green, 绿色, in {world.dialect}.", "Noted.")
    await chat.read("Read my notes", "Raise poolSize to 40.")
    assert (await chat.clear())["effect"] == "live"
    await chat.say("My cat is called Pixel.", "A fine name.", thinking="Cats like names.")
    await chat.say("What is my colour?")
    assert "green" not in world.sent.text


async def _in_editor(world, editor):
    chat = world.chat(session="editor")
    for topic in ("ferns", "tomatoes", "basil", "pears"):
        await chat.say(f"Tell me about {topic}.", f"The colour of {topic} is hard to name.")
    await chat.fork(6).say("A fork that was left behind.")
    await chat.say("And plums?", "Purple.")
    await _apply(
        world,
        editor,
        commands.Pin(("m1",)),
        commands.Clear(keep_turns=4),
        commands.Exclude(("m3-m4",), summary="We spoke of a red fruit."),
        commands.Restore(("m2",)),
        commands.Reword("m5", "Tell me about mint."),
        commands.Exclude(("m8",)),
        commands.Undo(),
        commands.CreateBranch("dropped"),
        commands.SwitchBranch("main"),
        commands.DeleteBranch("dropped"),
        commands.CreateBranch("lean"),
        commands.SetOverride(edits.Override("tool", "read", off=True)),
    )
    await editor.hide("", ["m6"])
    await chat.say("Go on")
    assert "tomatoes" not in world.sent.text
    assert "mint" in world.sent.text


async def _summarised(world, editor):
    """The host has put a summary, which the gateway saw written, in its system prompt."""
    chat = world.chat(session="summarised")
    said = ["My colour for the boat is teal.", "Teal suits a boat on a mountain lake."]
    summary = "So far the user has chosen a shade of teal for a boat."
    await chat.say(*said)
    await chat.fork(0).say("Summarise this chat.\nUser: {}\nAssistant: {}".format(*said), summary)
    await _apply(world, editor, commands.Clear())
    chat.history.append(chat.wire.user("Go on"))
    await chat.post(chat.body(system=f"Be brief. Earlier: {summary}"))
    assert "teal" not in world.sent.text


async def _routed(world, editor):
    chat = long_chat(world)
    await chat.say("Hello again")
    await _apply(world, editor, commands.SetRouting(True))
    await chat.say("Who bakes rhubarb pie?")
    assert len(world.sent.turns) < len(chat.history) - 1


async def _trimmed(world, editor):
    agent = Agent(world)
    await agent.read("cart", "price", "stock", "user")
    await agent.potter(5)
    await agent.finish()
    await _apply(world, editor, commands.SetTrimming(True))
    await agent.potter(12)
    await agent.finish()
    assert agent.whole("cart") == []


async def _compared(world, editor):
    await snapshots.save(editor, snapshots.freeze(editor, await editor.open("editor")), "kept")
    wish = design.Wish(conversation="editor", branches=("main", "lean"), runs=1, expect="OK")
    comparison = await design.prepare(editor, wish, Path())
    await design.save(editor, comparison)
    await running.run(editor, comparison)


async def _purged(world, editor):
    chat = world.chat()
    await chat.say("My safe opens with 4711.", "I will not tell.")
    await chat.clear()
    await world.settle()
    await purging.run(editor, await editor.open())


async def _waiting(world, editor):
    """A call that the user has yet to approve, and a clear that waits for that turn's end."""
    chat = world.chat()
    await chat.say("My bicycle is yellow.", "Easy to spot.")
    await chat.say("Start over", calls=[ours("clear_conversation", request="Start over")])
    await _apply(world, editor, commands.Clear())


async def _native(editor):
    for form in (PiFormat(), DshFormat(), OpenCodeFormat()):
        chat = Adapter(Bridge(editor.repository, editor.config, [], None), form)
        await chat.say(f"My favourite colour is blue, in {form.host}.")
        chat.add(form.user("Clear everything above"))
        await chat.call("clear_conversation", request="Clear everything above")
        assert "blue" not in await chat.say("What is my colour?")


async def _live(home, dialect, story):
    """Tell a story. Returns its conversation, and what the provider received last."""
    async with World.running(home, dialect) as world, Editor.at(home) as editor:
        world.configure(SETTINGS)
        await story(world, editor)
        await world.settle()
        return (await editor.open()).id, world.sent.raw.decode()


async def write(folder):
    home = folder / "home"
    stories = [(name, _in_chat) for name in DIALECTS]
    stories += [("anthropic", story) for story in (_in_editor, _summarised, _routed, _trimmed)]
    sent = dict([await _live(home, *story) for story in stories])
    for story in (_compared, _purged, _waiting):
        await _live(home, "anthropic", story)
    async with Editor.at(home) as editor:
        await _native(editor)
        record = {"held": await read(editor), "found": await search(editor), "sent": sent}
    (folder / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
    # It names the port of a provider that is gone.
    (home / "config.toml").unlink()
    with closing(sqlite3.connect(home / FILE_NAME)) as connection:
        connection.execute("VACUUM")


if __name__ == "__main__":
    if subprocess.check_output(["git", "-C", STORES.parent, "tag", "--list", f"v{__version__}"]):
        sys.exit(f"{__version__} is released, so its store must stay. Raise __version__ first.")
    with tempfile.TemporaryDirectory() as scratch:
        anyio.run(write, Path(scratch))
        print(f"Wrote {shutil.make_archive(str(STORES / __version__), 'xztar', scratch)}")
