"""Each edit is made with the keys, and judged by what the provider receives next."""

from tests.support.provider import Call
from tests.tui.terminal import next_request, terminal

INSTRUCTIONS = (
    "<system-reminder>\nAs you answer the user's questions, you can use the following context:\n"
    "# claudeMd\nContents of CLAUDE.md: always write in haiku.\n</system-reminder>"
)


async def test_exclude_shows_its_cost_first_and_restore_takes_it_back(world, chat):
    async with terminal(world) as tui:
        await tui.go("m1")
        await tui.press("x")
        assert "Exclude m1" in tui.words
        assert "tokens a request. Costs ≈" in tui.words
        assert "m2 stays and rests on m1" in tui.words
        assert "neither grants permissions" in tui.words
        await tui.press("enter")
        assert "Done (live): excluded m1" in tui.words
        assert "green" not in await next_request(chat)

        await tui.press("r", "enter")
        assert "green" in await next_request(chat)


async def test_a_change_that_is_cancelled_changes_nothing(world, chat):
    async with terminal(world) as tui:
        await tui.press("x", "escape")
    assert "tabby" in await next_request(chat)


async def test_a_turn_goes_as_a_whole_and_undo_and_redo_follow_it(world, chat):
    async with terminal(world) as tui:
        await tui.press("home", "x", "enter")
        sent = await next_request(chat)
        assert ("green" in sent, "moss" in sent, "Pixel" in sent) == (False, False, True)
        await tui.press("u")
        assert "moss" in await next_request(chat)
        await tui.press("U")
        assert "moss" not in await next_request(chat)


async def test_blocks_are_selected_one_by_one_and_as_a_range(world, chat):
    async with terminal(world) as tui:
        await tui.press("home", "down", "space", "end", "space", "x")
        assert "Exclude m1, m4" in tui.words
        await tui.press("escape", "escape", "shift+up", "x")
        assert "Exclude m3-m4" in tui.words
        await tui.press("escape", "escape", "space", "up", "up", "v", "x", "enter")
    sent = await next_request(chat)
    assert [word for word in ("green", "moss", "Pixel", "tabby") if word in sent] == [
        "green",
        "tabby",
    ]


async def test_a_call_goes_with_its_result_and_the_preview_says_so(world, chat):
    await chat.read("Read my notes.", "The safe opens with 4921.")
    async with terminal(world) as tui:
        await tui.go("m7")
        await tui.press("x")
        assert "Widened to m6" in tui.words
        await tui.press("enter")
    sent = await next_request(chat)
    assert "4921" not in sent
    assert "notes.txt" not in sent


async def test_reasoning_is_read_only_and_goes_without_its_answer(world, chat):
    await chat.say("Pick a number.", "Seven.", thinking="Odd ones feel more random.")
    async with terminal(world) as tui:
        await tui.press("up", "e")
        assert "Read-only. Providers sign reasoning" in tui.words
        await tui.press("x", "enter")
    sent = await next_request(chat)
    assert "Odd ones" not in sent
    assert "Seven." in sent


async def test_an_edit_shows_its_difference_and_the_original_comes_back(world, chat):
    async with terminal(world) as tui:
        await tui.go("m1")
        await tui.press("e", "end", "left", "ctrl+w", *"red")
        await tui.shows("- My favourite colour is green. + My favourite colour is red.")
        await tui.press("ctrl+s")
        assert "edited" in tui.cursor
        assert "colour is red." in await next_request(chat)
        assert "green" not in world.sent.text

        await tui.press("E", "enter")
        assert "colour is green." in await next_request(chat)


async def test_a_range_is_replaced_by_a_summary(world, chat):
    async with terminal(world) as tui:
        await tui.press("home", "S", "ctrl+s")
        assert "Write the summary first." in tui.words
        await tui.paste("They named a colour.")
        await tui.press("ctrl+s")
    sent = await next_request(chat)
    assert "They named a colour." in sent
    assert "green" not in sent


async def test_find_and_replace_has_a_preview(world, chat):
    async with terminal(world) as tui:
        await tui.press("F")
        await tui.paste("COLOUR")
        await tui.press("enter")
        await tui.paste("hue")
        await tui.press("ctrl+t")
        await tui.shows("+ Noted: it is the hue of moss.")
        await tui.press("enter")
    sent = await next_request(chat)
    assert "My favourite hue" in sent
    assert "colour" not in sent


async def test_a_clear_keeps_what_is_pinned_and_the_last_turns(world, chat):
    async with terminal(world) as tui:
        await tui.go("m1")
        await tui.press("p")
        assert "pinned" in tui.cursor
        await tui.press("c", "1", "enter")
    sent = await next_request(chat)
    assert ("green" in sent, "moss" in sent, "Pixel" in sent) == (True, False, True)


async def test_a_clear_waits_for_a_tool_that_is_running(world, chat):
    await chat.say("Read my notes.", calls=[Call("read", {"path": "notes.txt"})])
    async with terminal(world) as tui:
        assert "turn in progress" in tui.words
        await tui.press("c", "enter")
        assert "Queued until the turn ends" in tui.words
    await chat.run_calls()
    await chat.send()
    assert "green" in world.sent.text
    assert "green" not in await next_request(chat)


async def test_a_change_can_hold_for_the_next_request_only(world, chat):
    async with terminal(world) as tui:
        await tui.press("home", "x", "ctrl+o", "enter")
    assert "green" not in await next_request(chat)
    assert "green" in await next_request(chat)


async def test_project_instructions_go_only_by_an_explicit_choice(world):
    chat = world.chat()
    await chat.say(f"{INSTRUCTIONS}\nHello.", "Hello to you.")
    async with terminal(world) as tui:
        await tui.go("m1")
        await tui.press("x", "enter")
        assert "takes an explicit choice" in tui.words
        assert "haiku" in await next_request(chat)
        await tui.press("ctrl+t", "enter")
    assert "haiku" not in await next_request(chat)


async def test_hiding_looks_unlike_excluding_and_the_model_still_receives_it(world, chat):
    async with terminal(world) as tui:
        await tui.press("x", "enter", "up", "h")
        assert "Pixel" not in tui.screen
        assert "hidden in this view only" in tui.cursor
        hidden, excluded = tui.style_of("hidden in this view"), tui.style_of("A fine name")
        assert (hidden.strike, excluded.strike) == (None, True)
        assert hidden.color not in (excluded.color, tui.style_of("excluded").color)
        assert "Pixel" in await next_request(chat)

        await tui.press("r")
        assert "Pixel" in tui.cursor
        await tui.press("H", "z")
        assert "moss" in tui.screen
        await tui.press("H")
        assert "moss" not in tui.screen
        await tui.press("R")
        assert "moss" in tui.screen
    assert "tabby" not in await next_request(chat)


async def test_a_filter_narrows_what_is_shown_and_what_is_selected(world, chat):
    async with terminal(world) as tui:
        await tui.press("f", "f", "f")
        assert "Filter: Answer" in tui.words
        assert "Pixel" not in tui.screen
        await tui.press("a", "x", "enter", "f")
        assert "Nothing is of this kind" in tui.words
        await tui.press("e", "r", "n", "left", "v", "enter", "h")
        assert "Nothing is selected" in tui.words
    sent = await next_request(chat)
    assert [word for word in ("green", "moss", "Pixel", "tabby") if word in sent] == [
        "green",
        "Pixel",
    ]


async def test_the_mouse_selects_and_changes_section(world, chat):
    async with terminal(world) as tui:
        await tui.pilot.click(tui.outline, offset=(2, 1))
        await tui.press("x", "enter")
        await tui.pilot.click("#tabs", offset=(20, 0))
        await tui.shows("Reserved for output")
    assert "green" not in await next_request(chat)


async def test_a_summary_is_found_edited_and_excluded(world, chat, run):
    await run("exclude", "m1-m2", "--summary", "Off to Oslo.")
    async with terminal(world) as tui:
        await tui.press("s")
        await tui.paste("oslo")
        await tui.press("enter")
        assert "m1" in tui.cursor
        await tui.press("e")
        await tui.paste("Skiing. ")
        await tui.press("ctrl+s")
        sent = await next_request(chat)
        assert ("Skiing. Off to Oslo." in sent, "green" in sent) == (True, False)
        await tui.press("x")
        assert "The summary of m1-m2 goes with it" in tui.words
        await tui.press("enter")
    assert "Oslo" not in await next_request(chat)


async def test_restore_keeps_a_redaction(world, chat, run):
    await run("edit", "--find", "green", "--replace", "teal")
    await run("exclude", "m1")
    async with terminal(world) as tui:
        await tui.go("m1")
        await tui.press("r", "enter")
    sent = await next_request(chat)
    assert ("teal" in sent, "green" in sent) == (True, False)


async def test_a_ticked_block_that_a_filter_leaves_out_is_not_changed(world, chat):
    async with terminal(world) as tui:
        await tui.press("a", "f", "x", "enter")
    sent = await next_request(chat)
    assert ("green" in sent, "moss" in sent) == (False, True)


async def test_what_a_queued_clear_will_take_is_marked(world, chat, run):
    await chat.say("Read it.", calls=[Call("read", {"path": "notes.txt"})])
    await run("clear")
    async with terminal(world) as tui:
        await tui.go("m1")
        assert "clear queued" in tui.cursor
        await chat.run_calls()
        await chat.send()
        await world.settle()
        await tui.shows("✗ cleared")


async def test_dropped_reasoning_is_not_counted_as_sent_and_a_summary_is(world, chat, run):
    await chat.say("Plan my week.", "Start with the bins.", thinking="They seem forgetful.")
    await run("exclude", "m1-m2", "--summary", "We talked about colours.")
    assert (await run("search", "forgetful", "--sent")).stdout == "No match.\n"
    async with terminal(world) as tui:
        await tui.go("m6.1")
        assert "dropped" in tui.cursor
        await tui.press("home")
        assert "Turn 1" in tui.cursor
        assert not tui.cursor.split("≈")[1].startswith("0")
    assert "forgetful" not in await next_request(chat)
