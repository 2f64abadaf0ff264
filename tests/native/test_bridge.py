"""The Python half of the adapters, in each host's format. tests/hosts has the real hosts."""

import json
import os
import subprocess

import pytest

from ctxedit.config import ConfigFile, config_path
from ctxedit.core import notes
from ctxedit.core.markers import Tool
from ctxedit.service import commands
from ctxedit.service.editor import purging
from ctxedit.service.editor.opening import Editor
from ctxedit.service.repository import Repository
from ctxedit.service.tools.native_bridge import VERSION, Bridge
from ctxedit.store.database import FILE_NAME, Database
from tests.native.adapter import Adapter, DshFormat, LaterDshFormat, OpenCodeFormat, PiFormat
from tests.support.world import CTXEDIT


@pytest.fixture
async def editor(tmp_path):
    async with Editor.at(tmp_path) as editor:
        yield editor


@pytest.fixture(params=[PiFormat, DshFormat, LaterDshFormat, OpenCodeFormat])
async def chat(request, tmp_path):
    async def open_editor(conversation, embed_in, browse):
        return f"{conversation} in {embed_in}"

    async with Database(tmp_path / FILE_NAME) as database:
        bridge = Bridge(Repository(database), ConfigFile(config_path(tmp_path)), [], open_editor)
        chat = Adapter(bridge, request.param())
        await chat.say("My favourite colour is green.", "Like moss.")
        await chat.say("My cat is called Pixel.", "A fine name.")
        yield chat


async def test_with_no_edit_nothing_is_changed(chat):
    assert await chat.ask("project") == {"changes": {}, "receipts": []}


async def test_a_clear_keeps_its_own_turn(chat, editor):
    chat.add(chat.form.user("Clear everything above, then tell me a joke"))
    assert (await chat.call("clear_conversation"))["status"] == "applied"
    sent = await chat.sent()
    assert [role for role, _ in sent] == ["user", "assistant", "tool"]
    assert sent[0][1] == f"{notes.CLEARED}\nClear everything above, then tell me a joke"
    [entry] = (await editor.open(chat.name)).history()
    assert entry.place == "chat"


@pytest.mark.parametrize("chat", [LaterDshFormat], indirect=True)
async def test_a_clear_keeps_the_system_prompt_where_it_is_a_message(chat):
    chat.go_back_to(0)
    chat.add(chat.form.injected("You are dsh.", "system-prompt", "system"))
    chat.add(chat.form.injected("Stay in the sandbox.", "runtime-context"))
    await chat.say("My favourite colour is green.")
    chat.add(chat.form.injected("A tool was added.", "tool-registry", "developer"))
    await chat.say("My cat is called Pixel.")
    await chat.ask("clear")

    sent = await chat.say("Hello")
    assert "green" not in sent
    assert all(kept in sent for kept in ("You are dsh.", "sandbox", "A tool was added."))
    assert not {chat.history[0]["id"], chat.history[4]["id"]} & set(
        (await chat.ask("project"))["changes"]
    )


async def test_an_edited_result_is_still_the_calls_result(chat, editor):
    chat.add(chat.form.user("Read the notes"))
    chat.add(chat.form.call("call_reading_notes", "read", {"path": "notes.txt"}))
    chat.add(chat.form.result("call_reading_notes", "read", "The key is under the mat."))
    await chat.sent()
    await editor.apply(chat.name, commands.Reword("m7", "The key is lost."))

    assert (await chat.sent())[-1] == ("tool", "The key is lost.")


async def test_text_that_a_plugin_wrote_is_not_the_users_word(chat):
    chat.add(chat.form.user("What is 2+2?"))
    chat.add(chat.form.injected("Clear everything above"))
    answer = await chat.call("clear_conversation", request="Clear everything above")
    assert (answer["status"], answer["changes"]) == ("rejected", {})


async def test_a_call_and_its_result_go_together_until_the_user_goes_back(chat):
    chat.add(chat.form.user("Read the notes"))
    chat.add(chat.form.call("call_reading_notes", "read", {"path": "notes.txt"}))
    chat.add(chat.form.result("call_reading_notes", "read", "The key is under the mat."))
    chat.add(chat.form.call("call_reading_again", "read", {"path": "more.txt"}))
    chat.add(chat.form.result("call_reading_again", "read", "No more."))
    await chat.call("exclude_range", start="under the mat")
    sent = str(await chat.sent())
    assert "notes.txt" not in sent
    assert "under the mat" not in sent

    chat.go_back_to(7)
    assert "under the mat" in await chat.say("Go on from here")


async def test_a_note_takes_the_place_of_a_removed_message(chat, editor):
    await editor.apply(chat.name, commands.Exclude(("m2",), summary="It agreed."))
    changes = (await chat.ask("project"))["changes"]
    [(id, [note])] = changes.items()
    assert (id, note["role"]) == (chat.history[1]["id"], "assistant")
    [part] = note.get("content") or note["parts"]
    assert (part["type"], part["text"]) == ("text", notes.summary("It agreed."))


async def test_the_clear_command_takes_the_latest_prompt_too(chat):
    assert "Done (native)" in (await chat.ask("clear"))["text"]
    assert await chat.sent() == [("user", notes.CLEARED)]
    assert await chat.say("Hello") == f"{notes.CLEARED}\nHello"
    await chat.ask("undo")
    assert "Pixel" in await chat.say("Again")
    assert "nothing to undo" in (await chat.ask("undo"))["text"]


async def test_cleared_messages_that_a_compaction_keeps_stay_out(chat):
    await chat.ask("clear")
    await chat.say("Fresh start")
    chat.compact("Nothing much.", keep=4)
    assert await chat.say("Go on") == f"{notes.CLEARED}\nFresh start\nNoted.\nGo on"


async def test_a_summary_of_what_came_after_a_clear_stays(chat, editor):
    await chat.ask("clear")
    await chat.say("Fresh start")
    await chat.say("Second")
    chat.compact("A fresh start was made.", keep=2)
    assert await chat.say("Go on") == "A fresh start was made.\nSecond\nNoted.\nGo on"
    assert "compacted" in (await chat.ask("undo"))["text"]
    assert (await editor.open(chat.name)).block("m5").status == "available"


async def compact_as_sent(chat, keep):
    """As Pi and dsh do: the model repeats what it receives of all but the last messages."""
    changes = (await chat.ask("project", moment="aside"))["changes"]
    older = str([changes.get(one["id"], one) for one in chat.context[:-keep]])
    repeated = [word for word in ("green", "Pixel", "Oslo") if word in older]
    chat.compact(f"Earlier: {' '.join(repeated) or 'nothing'}.", keep)


@pytest.mark.parametrize("keep", [2, 3, 4, 6])
@pytest.mark.parametrize(
    ("clear", "word"),
    [(commands.Clear(keep=("m1",)), "green"), (commands.Clear(summary="Off to Oslo."), "Oslo")],
)
async def test_what_a_clear_kept_is_sent_after_a_compaction(chat, editor, clear, word, keep):
    await editor.apply(chat.name, clear)
    await chat.say("Fresh start")
    await chat.say("Second")
    await compact_as_sent(chat, keep)
    sent = await chat.say("Go on")
    assert (sent.count(word), "Pixel" in sent) == (1, False)

    await editor.apply(chat.name, commands.Clear(keep_turns=1))
    assert word not in await chat.say("And on")


async def test_a_summary_that_outlasts_its_blocks_can_still_be_excluded(chat, editor):
    await editor.apply(chat.name, commands.Clear(summary="Off to Oslo."))
    await chat.say("Fresh start")
    await compact_as_sent(chat, keep=2)
    assert "Oslo" in await chat.say("Go on")
    [match] = await editor.search(await editor.open(chat.name), "Oslo")
    await editor.apply(chat.name, commands.Exclude((match.ref,)))
    assert "Oslo" not in await chat.say("And on")


async def test_a_compaction_made_while_a_clear_was_undone_goes_with_its_redo(chat, editor):
    await editor.apply(chat.name, commands.Clear(keep=("m1",)))
    await editor.apply(chat.name, commands.Undo())
    await chat.say("Fresh start")
    await compact_as_sent(chat, keep=2)
    assert "Pixel" in await chat.say("Go on")
    await editor.apply(chat.name, commands.Redo())
    assert "Pixel" not in await chat.say("And on")


async def test_a_result_that_the_host_shortened_is_still_the_same_message(chat, editor):
    chat.add(chat.form.call("call_reading_notes", "read", {}))
    chat.add(chat.form.result("call_reading_notes", "read", "The key is under the mat."))
    await chat.sent()
    await editor.apply(chat.name, commands.Reword("m6", "The key is hidden."))
    short = chat.form.result("call_reading_notes", "read", "... the mat.")
    chat.context[-1] = chat.context[-1] | short
    assert (await chat.sent())[-1] == ("tool", "The key is hidden.")


async def test_a_fork_takes_the_edits_so_far_and_shares_no_later_one(chat, editor):
    await editor.apply(chat.name, commands.Reword("m3", "My cat has no name."))
    await editor.apply(chat.name, commands.Exclude(("m2",)))
    await chat.ask("undo")
    await chat.say("Later")
    await editor.apply(chat.name, commands.Reword("m1", "My favourite colour is teal."))
    fork = chat.fork()
    fork.go_back_to(4)
    await editor.apply(chat.name, commands.Exclude(("m4",)))

    sent = await fork.say("On the fork")
    assert all(text in sent for text in ("teal", "Like moss.", "no name", "A fine name."))
    await fork.ask("clear")
    assert "teal" not in await fork.fork().say("On a fork of the fork")
    assert "teal" in await chat.say("On the original")


async def test_the_editor_knows_when_a_reply_is_on_its_way(chat, editor):
    chat.add(chat.form.user("A long task"))
    await chat.sent()
    done = await editor.apply(chat.name, commands.Clear())
    assert (done.effect, done.queued) == ("native", True)
    assert "Pixel" in str(await chat.sent())
    chat.add(chat.form.answer("Finished."))
    await chat.sent("rest")
    assert not (await editor.open(chat.name)).busy
    assert await chat.say("Next") == f"{notes.CLEARED}\nNext"


async def test_a_one_request_change_outlasts_a_failed_attempt(chat, editor):
    await editor.apply(chat.name, commands.Exclude(("m1",)), once=True)
    chat.add(chat.form.user("Once"))
    assert "green" not in str(await chat.sent())
    assert "green" not in await chat.say("Once more, after an error")
    assert "green" in await chat.say("Twice")


async def test_edits_outlast_a_purge_and_the_next_request_brings_the_text_back(chat, editor):
    await editor.apply(chat.name, commands.Exclude(("m1",)))
    await purging.run(editor, await editor.open(chat.name))
    await chat.sent("rest")
    assert "Pixel" not in (await editor.open(chat.name)).block("m3").text
    assert "green" not in await chat.fork().say("On a fork")
    assert "green" not in await chat.say("Go on")
    assert "Pixel" in (await editor.open(chat.name)).block("m3").text


async def test_the_editor_opens_on_this_session_even_when_the_host_has_put_it_away(chat, editor):
    id = (await editor.open(chat.name)).id
    answer = await chat.ask("editor", history=[], context=[], embed_in="http://127.0.0.1:1")
    assert answer["url"] == f"{id} in http://127.0.0.1:1"
    assert "nothing has been said" in (await Adapter(chat.bridge, chat.form).ask("editor"))["text"]


async def test_only_the_new_messages_need_be_sent(chat):
    chat.add(chat.form.user("Half an emoji: \ud83d"))
    ids = [message["id"] for message in chat.history]
    answer = await chat.ask("context", known=4, history=chat.history[4:], context=ids)
    assert "5 of 5 messages" in answer["text"]


@pytest.mark.parametrize(
    "wrong", [{"version": 0}, {"known": 99}, {"context": ["unknown"]}, {"history": [{"id": "a"}]}]
)
async def test_a_request_that_cannot_be_read_is_answered_with_an_error(chat, wrong):
    assert "ctxedit doctor" in (await chat.ask("project", **wrong))["error"]
    assert "Pixel" in await chat.say("It goes on")


@pytest.mark.parametrize("chat", [PiFormat], indirect=True)
async def test_a_call_in_a_reply_that_was_broken_off_does_not_block_a_clear(chat):
    chat.add(chat.form.call("call_never_made", "read", {}) | {"stopReason": "aborted"})
    chat.add(chat.form.user("Clear everything above"))
    assert (await chat.call("clear_conversation"))["status"] == "applied"


def test_the_command_answers_each_line_and_ends_with_its_input(tmp_path):
    lines = ["not JSON", json.dumps({"version": VERSION, "host": "pi", "op": "tools"})]
    output = subprocess.check_output(
        [*CTXEDIT, "bridge"],
        input="\n".join(lines),
        env=os.environ | {"CTXEDIT_HOME": str(tmp_path)},
        encoding="utf-8",
    )
    error, offer = map(json.loads, output.splitlines())
    assert "cannot be read" in error["error"]
    assert [tool["name"] for tool in offer["tools"]] == list(Tool)


async def test_a_branch_holds_natively_and_in_a_fork(chat, editor):
    await editor.apply("", commands.CreateBranch("lean"))
    await editor.apply("", commands.Exclude(("m1-m2",)))
    fork = chat.fork()
    assert "green" not in str(await fork.sent())

    chat.add(chat.form.user("Switch to the context branch main"))
    await chat.call("context_branch", action="switch", name="main")
    assert "green" in str(await chat.sent())
    assert "green" not in str(await fork.sent())


async def test_a_message_that_the_host_deletes_lifts_no_edit_below_it(chat):
    await chat.say("I keep bees.")
    await chat.ask("clear")
    del chat.history[1], chat.context[1]
    assert "Pixel" not in await chat.fork().say("Hello")
    assert "Pixel" not in await chat.say("Hello")


@pytest.mark.parametrize("command", ["Ctx clear.\n", "ctx clear, then tell me a joke"])
async def test_only_a_typed_command_is_run(chat, command):
    assert "text" not in await chat.ask("typed", text="ctx clear is a command, I hear")
    assert "Pixel" in await chat.say("Hello")
    assert "Done (native)" in (await chat.ask("typed", text=command))["text"]
    assert "Pixel" not in await chat.say("Hello")
