import json

import pytest

from ctxedit.service import commands, planning, policy
from ctxedit.service.editor import snapshots
from ctxedit.service.results import Refusal
from tests.core.test_projection_properties import Simulation
from tests.dialects.test_anthropic import BY_CODE, CODE, RAN, assistant, result, text, use, user
from tests.router.stories import SOURCE
from tests.support.provider import Call


async def heard(world, chat, *words):
    await chat.say("Go on")
    return [word for word in words if word in world.sent.text]


async def test_an_edit_holds_at_its_target_so_regenerating_keeps_it(world, chat, do):
    await do(commands.Reword("m3", "My cat is called Dot."))
    await chat.fork(3).send()
    assert world.sent.turns[-1] == ("user", "My cat is called Dot.")


async def test_exclude_restore_undo_and_redo(world, chat, do, view):
    await do(commands.Exclude(("m1-m2", "m4")))
    await do(commands.Restore(("m2",)))
    assert await heard(world, chat, "green", "moss", "tabby") == ["moss"]
    await do(commands.Undo())
    await do(commands.Undo())
    assert await heard(world, chat, "green", "moss", "tabby") == ["green", "moss", "tabby"]
    await do(commands.Redo())
    await do(commands.Redo())
    assert await heard(world, chat, "green", "moss", "tabby") == ["moss"]
    assert not (await view()).can_redo


async def test_a_pinned_block_survives_clears_from_anywhere(world, chat, do):
    await do(commands.Reword("m3", "My cat is called Dot."))
    await do(commands.Pin(("m3",)))
    await chat.clear()
    await do(commands.Clear())
    assert await heard(world, chat, "green", "Dot", "joke") == ["Dot"]


async def test_a_clear_can_keep_the_last_turns(world, chat, do):
    await do(commands.Clear(keep_turns=1))
    assert await heard(world, chat, "green", "Pixel") == ["Pixel"]


async def test_a_clear_during_a_turn_waits_for_its_end(world, chat, do, view):
    await chat.say("Read my notes", calls=[Call("read", {})])
    assert (await do(commands.Clear())).queued
    assert (await view()).history()[0].state == "queued"
    await chat.run_calls("the notes")
    await chat.send()
    assert "green" in world.sent.text
    assert (await view()).history()[0].state == "in force"

    await do(commands.Restore(("m3",)))
    assert await heard(world, chat, "green", "notes", "Pixel") == ["Pixel"]


async def test_a_change_can_hold_for_one_request(world, chat, do):
    await do(commands.Exclude(("m1",)), once=True)
    assert await heard(world, chat, "green") == []
    await world.restart_gateway()
    assert await heard(world, chat, "green") == ["green"]


async def test_project_instructions_go_only_by_an_explicit_choice(world, do):
    chat = world.chat()
    await chat.say("<system-reminder>\nCLAUDE.md: use tabs\n</system-reminder>\nHello")
    with pytest.raises(Refusal, match="explicit choice"):
        await do(commands.Exclude(("m1.1",)))

    await do(commands.Exclude(("m1.1",), standing=True))
    assert await heard(world, chat, "tabs", "Hello") == ["Hello"]
    await do(commands.Clear())
    assert await heard(world, chat, "tabs", "Hello") == []


async def test_find_and_replace_is_one_change_with_a_preview(world, chat, do, view):
    action = commands.ReplaceAll("COLOUR", r"hue\1", match_case=False)
    preview = (await view()).preview(action)
    assert [d.after for d in preview.differences] == [
        r"My favourite hue\1 is green.",
        r"Noted: it is the hue\1 of moss.",
    ]
    assert await heard(world, chat, "hue") == []

    await do(action)
    assert await heard(world, chat, "colour", "hue") == ["hue"]
    assert len((await view()).history()) == 1


async def test_a_stale_view_is_refused_but_one_that_has_only_grown_is_not(world, chat, do, view):
    version = (await view()).version
    await chat.say("One more")
    await do(commands.Exclude(("m2",)), version=version)

    with pytest.raises(Refusal, match="has changed"):
        await do(commands.Exclude(("m4",)), version=version)


async def test_the_whole_conversation_saves_as_one_document(world, chat, do, view):
    await chat.say("@@@ m9 user\n\\@@@ looks like a marker", "Indeed.")
    text = (await view()).document()
    assert not (await view()).preview(commands.Rewrite(text)).changes_anything
    await chat.say("Meanwhile")

    changed = text.replace("green", "blue").replace("A fine name for a tabby.", "")
    await do(commands.Rewrite("\ufeff" + changed.replace("\n", "\r\n")))
    assert await heard(world, chat, "green", "blue", "tabby", "Meanwhile") == ["blue", "Meanwhile"]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [("@@@ m2 answer", "@@@ m2 anser", 7), ("@@@ m2 answer\n", "", 9), ("@@@ end", "end", 16)],
)
async def test_a_damaged_marker_is_refused_with_its_line(chat, do, view, old, new, line):
    with pytest.raises(Refusal, match=f"Line {line} "):
        await do(commands.Rewrite((await view()).document().replace(old, new)))


async def test_a_preview_warns_of_what_rests_on_the_removed(world, chat, view):
    await chat.read("Look", "The setting is pool_size.")
    await chat.say("And?", "Raise pool_size.")
    preview = (await view()).preview(commands.Exclude(("m7",)))

    assert [str(warning) for warning in preview.warnings] == [
        "m8 stays and rests on m7.",
        "m10 stays and cites pool_size, which it has from m7.",
    ]
    assert preview.refs == ["m6", "m7"]
    assert preview.saved_tokens > 0
    assert preview.uncached_tokens > 0


@pytest.mark.parametrize(
    ("output", "later", "cited"),
    [
        ("The door code is 4471.", "Try 4471.", ["4471"]),
        ("Copyright 2024, at most 1000 users", "In 2024 we had 1000.", []),
        ("It took 0.25 s", "Use 0.25 of the flour.", []),
        (" ".join(map(str, range(4400, 4500))), "Try 4471.", []),
        (" ".join(map(str, range(4400, 4500))) + " order 80412977", "See 80412977.", ["80412977"]),
    ],
    ids=["rare", "year and round", "short", "one of many", "long among many"],
)
async def test_a_number_that_recurs_by_chance_is_no_citation(chat, view, output, later, cited):
    await chat.read("Look", output)
    await chat.say("And?", later)
    warnings = (await view()).preview(commands.Exclude(("m7",))).warnings
    assert [warning.term for warning in warnings if warning.term] == cited


async def test_neither_a_tools_output_nor_an_arguments_name_cites_anything(chat, view):
    for name in ("first", "second"):
        await chat.say("Look", calls=[Call("read", {"file_path": name})])
        await chat.run_calls("import shop.models")
        await chat.send()
    assert (await view()).preview(commands.Exclude(("m5-m8",))).warnings == []


@pytest.mark.parametrize(
    ("refs", "named"),
    [
        (["m2-4"], ["m2", "m3", "m4"]),
        (["M2 \u2013 M3"], ["m2", "m3"]),
        (["m1..m2"], ["m1", "m2"]),
        (["m1-m2, m4"], ["m1", "m2", "m4"]),
        (["m1,", "m4"], ["m1", "m4"]),
        (["called Pixel"], ["m3"]),
    ],
)
async def test_references_are_read_as_people_write_them(chat, view, refs, named):
    assert [block.ref for block in (await view()).blocks_of(refs)] == named


async def test_a_bare_number_is_not_taken_for_a_quote(chat, do, view):
    await chat.say("I have 3 cats, and my door code is 4471.", "Noted.")
    with pytest.raises(Refusal, match="write m3"):
        await do(commands.Exclude(("3",)))
    assert [(await view()).block(quote).ref for quote in ('"3"', "4471")] == ["m5", "m5"]


async def test_hiding_has_its_own_undo_and_the_model_never_notices(world, chat, editor, view):
    async def hidden():
        return [block.ref for block in (await view()).blocks() if block.hidden]

    await world.settle()
    await editor.hide("", ["m2"])
    await editor.hide("")
    await editor.unhide("", ["m1"])
    assert await hidden() == ["m2", "m3", "m4"]
    assert await heard(world, chat, "moss") == ["moss"]
    await editor.undo_hiding("")
    await editor.undo_hiding("")
    assert await hidden() == ["m2"]
    assert (await view()).history() == []


async def test_search_across_conversations(world, chat, editor):
    await world.chat().say("Green tea, please")
    await world.settle()
    found = await editor.search_all("green", ["user"])

    assert [(listed.title, [m.ref for m in matches]) for listed, matches in found] == [
        ("Green tea, please", ["m1"]),
        ("My favourite colour is green.", ["m1"]),
    ]


@pytest.mark.parametrize("ref", ["m2.1", "m3", "m4"])
def test_the_calls_of_code_that_the_provider_is_still_running_cannot_be_excluded(ref):
    chat = Simulation("anthropic", "strict")
    chat.history += [chat.wire.user("Sum them"), assistant(CODE, use("a", caller=BY_CODE))]
    chat.history += [user(result("a")), assistant(use("b", caller=BY_CODE)), user(result("b"))]
    with pytest.raises(Refusal, match="srvtoolu_code in m2"):
        planning.plan(chat.chat()[1], commands.Exclude((ref,)), policy.EDITOR)
    chat.history.append(assistant(RAN, text("Two.")))
    assert planning.plan(chat.chat()[1], commands.Exclude((ref,)), policy.EDITOR).changes


@pytest.mark.parametrize("removal", [commands.Exclude(("m1-m2",)), commands.Clear()])
async def test_a_restore_keeps_a_redaction_or_says_that_it_drops_it(world, chat, do, removal):
    await do(commands.Reword("m1", "[a colour]", find="green"))
    await do(removal)
    await do(commands.Restore(("m1-m2",), keep_edits=True))
    assert await heard(world, chat, "green", "[a colour]", "moss") == ["[a colour]", "moss"]
    await do(commands.Undo())
    assert "The edit of m1 is dropped" in (await do(commands.Restore(("m1-m2",)))).message
    assert await heard(world, chat, "green", "[a colour]") == ["green"]


async def test_a_restore_leaves_out_the_texts_that_an_edit_stood_for(world, do):
    chat = world.chat()
    chat.history += [user(text("My pin is"), text("QUARTZ-7731")), assistant(text("Noted."))]
    await chat.say("Thanks.", "You are welcome, any time.")
    await do(commands.Reword("m1", "No pin here."))
    await do(commands.Exclude(("m1-m2",)))
    await do(commands.Restore(("m1-m2",), keep_edits=True))
    assert await heard(world, chat, "QUARTZ", "No pin", "Noted") == ["No pin", "Noted"]


async def test_editing_a_removed_block_says_that_it_is_sent_again(chat, do):
    await do(commands.Exclude(("m3",)))
    assert "m3 was removed" in (await do(commands.Reword("m3", "I have a cat."))).message


@pytest.mark.parametrize("removal", [commands.Exclude(("m3-m4",)), commands.Clear()])
async def test_a_snapshot_does_not_ask_a_removed_prompt_again(chat, do, view, editor, removal):
    await do(removal)
    with pytest.raises(Refusal, match="Give a prompt"):
        snapshots.freeze(editor, await view())
    assert "Pixel" not in snapshots.freeze(editor, await view(), prompt="And now?").body


async def test_switched_off_instructions_stay_off_when_the_host_compacts(world, do):
    def rules(day):
        return text(
            f"<system-reminder>\n# claudeMd\nUse tabs.\nIt is 2026-03-0{day}.\n</system-reminder>"
        )

    chat = world.chat(session="one")
    chat.history += [user(rules(1), text("Hello")), assistant(text("Hi"))]
    await chat.say("Write a loop.", "Here is the loop that you asked for.")
    await do(commands.Exclude(("m1.1",), standing=True))
    opening = (
        "This session is being continued from a previous conversation that ran out of context."
    )
    chat.history = [user(rules(2), text(f"{opening} Summary: loops.")), assistant(text("Ready."))]
    assert await heard(world, chat, "tabs", "loops") == ["loops"]
    assert await heard(world, chat, "tabs", "loops") == ["loops"]
    await do(commands.Restore(("m5.1",)))
    assert await heard(world, chat, "tabs") == ["tabs"]


@pytest.mark.parametrize("stopped", [True, False])
async def test_a_clear_from_the_hosts_shell_holds_for_the_reply_to_its_output(
    world, run, monkeypatch, tmp_path, stopped
):
    chat = world.chat(session="session-1")
    chat.headers["User-Agent"] = "claude-cli/2"
    await chat.say("Paint it green", "I will.", calls=[Call("read", {"path": "paint"})] * stopped)
    said = []
    if stopped:
        marker = {"type": "text", "text": "[Request interrupted by user]"}
        transcript = tmp_path / "projects" / "here" / "session-1.jsonl"
        transcript.parent.mkdir(parents=True)
        transcript.write_text(
            json.dumps({"type": "user", "message": {"content": [marker]}}), "utf-8"
        )
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
        said = [{"type": "tool_result", "tool_use_id": chat.waiting[0].id, "content": "No paint"}]
    assert "queued" not in (await run("clear")).stdout

    said.append({"type": "text", "text": "<bash-input>ctxedit clear</bash-input>"})
    chat.history.append({"role": "user", "content": said})
    await chat.send()
    assert "paint" not in world.sent.text.lower()
    await chat.say("Go on")
    assert "paint" not in world.sent.text.lower()


@pytest.mark.parametrize("removal", [["exclude", "m3-m4"], ["clear"]])
async def test_a_comparison_does_not_ask_a_removed_prompt_again(world, chat, run, removal):
    await run(*removal)
    await run("branch", "create", "copy")
    count = len(world.provider.requests)
    compare = ("compare", "main", "copy", "-n", 1, "--yes")
    assert "Give a prompt" in (await run(*compare, code=1)).stderr
    await run(*compare, "-p", "And now?")
    assert ["Pixel" in seen.text for seen in world.provider.requests[count:]] == [False, False]


async def test_tidying_twice_leaves_the_copy_that_the_note_points_to(world, do):
    chat = world.chat()
    for _ in range(2):
        await chat.read("Read it.", f"the last copy\n{SOURCE * 3}", "app.py")
    for _ in range(10):
        chat.history += [chat.wire.user("And?"), assistant(text("Nothing."))]
    await chat.say("Go on.", "Going on.")
    for _ in range(2):
        await do(commands.Tidy())
    await chat.say("Go on.")
    assert world.sent.text.count("the last copy") == 1
