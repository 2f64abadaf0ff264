"""Each edit is made in the page, and judged by the next request that the provider receives."""

import threading

import anyio
import pytest
from playwright.async_api import expect

from ctxedit.service import commands
from ctxedit.service.editor.opening import Editor
from tests.support.provider import Call, Reply

pytestmark = pytest.mark.browser


async def test_a_turn_is_excluded_and_restored(screen, sent):
    await screen.tick("t1")
    await expect(screen.bar).to_contain_text("Saves ≈")
    await expect(screen.bar).to_contain_text("paid in full once")
    await screen.press("Exclude", screen.bar)
    await expect(screen.row("m2")).to_contain_text("Excluded")
    text = await sent()
    assert "green" not in text
    assert "moss" not in text
    assert "Pixel" in text

    await screen.tick("t1")
    await screen.press("Restore", screen.bar)
    await screen.told("Restored m1-m2")
    assert "moss" in await sent()


async def test_a_range_and_a_block_apart_from_it_go_as_one_change(screen, sent):
    await screen.point("m2")
    await screen.point("m4", modifiers=["Shift"])
    await screen.point("m9", modifiers=["ControlOrMeta"])
    await expect(screen.bar).to_contain_text("4 selected")
    await screen.keys.press("x")
    await screen.told("Excluded m2-m4, m9")
    text = await sent()
    assert [word for word in ("green", "moss", "Pixel", "tabby", "week") if word in text] == [
        "green"
    ]


async def test_a_call_goes_with_its_result_and_the_preview_says_so(screen, sent):
    await screen.tick("m7")
    await expect(screen.bar).to_contain_text("Widened to m6")
    await screen.press("Exclude", screen.bar)
    await screen.told("Excluded m6-m7")
    text = await sent()
    assert "4471" not in text
    assert "notes.txt" not in text


async def test_reasoning_is_read_only_and_goes_without_its_answer(screen, sent):
    await screen.point("m10.1")
    await expect(screen.detail).to_contain_text("Providers sign reasoning")
    await expect(screen.detail.get_by_role("button", name="Edit")).to_have_count(0)
    await screen.press("Exclude", screen.detail)
    await screen.told("Excluded m10")
    text = await sent()
    assert "forgetful" not in text
    assert "Start with the bins" in text


async def test_reasoning_that_an_edit_invalidates_is_not_shown_as_sent(screen, sent):
    await screen.point("m2")
    await screen.keys.press("x")
    await expect(screen.row("m10.1")).to_contain_text("Dropped")
    assert "forgetful" not in await sent()


async def test_the_keyboard_alone_selects_excludes_undoes_and_redoes(screen, sent):
    for key in ("Home", "ArrowDown", "Space", "Shift+ArrowDown", "x"):
        await screen.keys.press(key)
    await screen.told("Excluded m1-m2")
    await screen.keys.press("u")
    await screen.told("Undid")
    assert "green" in await sent()
    await screen.keys.press("U")
    await screen.told("Redid")
    assert "green" not in await sent()


async def test_a_click_on_a_reference_selects_the_whole_message(screen):
    await screen.row("m10.2").locator(".ref").click()
    await expect(screen.row("m10.1")).to_be_checked()
    await expect(screen.row("t4")).to_have_attribute("aria-checked", "mixed")


@pytest.mark.parametrize(("ref", "old"), [("m1", "green"), ("m2", "moss"), ("m7", "4471")])
async def test_a_text_is_edited_with_a_diff_and_restored(screen, sent, ref, old):
    await screen.point(ref)
    await screen.keys.press("e")
    box = screen.dialog.get_by_role("textbox")
    await box.fill((await box.input_value()).replace(old, "ochre"))
    await expect(screen.dialog.locator("del")).to_have_text(old)
    await screen.press("Save")
    await expect(screen.detail.locator("ins")).to_have_text("ochre")
    text = await sent()
    assert "ochre" in text
    assert old not in text

    await screen.keys.press("E")
    await screen.told(f"Restored {ref}")
    assert old in await sent()


async def test_an_edit_on_a_stale_view_is_refused_and_the_text_is_kept(world, screen, sent):
    await screen.point("m1")
    await screen.keys.press("Enter")
    box = screen.dialog.get_by_role("textbox")
    await box.fill("My favourite colour is ochre.")
    async with Editor.at(world.home) as elsewhere:
        await elsewhere.apply("", commands.Reword("m1", "My favourite colour is teal."))
    await expect(screen.row("m1")).to_contain_text("teal")
    await screen.press("Save")
    await expect(screen.dialog.get_by_role("alert")).to_contain_text("has changed")
    await expect(box).to_have_value("My favourite colour is ochre.")
    await expect(screen.dialog.locator("del")).to_have_text("teal")
    assert "teal" in await sent()

    await screen.press("Save")
    await screen.told("Edited m1")
    assert "ochre" in await sent()


async def test_escape_does_not_lose_what_was_typed(screen):
    await screen.point("m1")
    await screen.keys.press("e")
    await screen.dialog.get_by_role("textbox").fill("Half a thought")
    await screen.keys.press("Escape")
    await expect(screen.page.locator("dialog")).to_have_count(0)
    await screen.keys.press("e")
    await expect(screen.dialog.get_by_role("textbox")).to_have_value("Half a thought")


async def test_the_full_conversation_is_saved_as_one_change(screen, sent):
    await screen.press("Edit full conversation")
    box = screen.dialog.get_by_role("textbox")
    changed = (await box.input_value()).replace("green", "ochre").replace("Pixel", "Voxel")
    await box.fill(changed.replace("@@@ m2 answer", "@@@ m2 answr"))
    await expect(screen.dialog.get_by_role("alert")).to_contain_text("Line 7")
    await box.fill("\ufeff" + changed.replace("\n", "\r\n"))
    await screen.press("Save")
    await screen.told("Edited m1, m3")
    assert {"ochre.", "Voxel."} <= set((await sent()).split())

    await screen.press("Undo", screen.page.locator(".top"))
    await screen.told("Undid")
    assert {"green.", "Pixel."} <= set((await sent()).split())


async def test_find_and_replace_shows_each_place_first(screen, sent):
    await screen.press("Find and replace")
    await screen.dialog.get_by_label("Find", exact=True).fill("colour")
    await screen.dialog.get_by_label("Replace with").fill("$& hue")
    await expect(screen.dialog.locator(".difference .ref")).to_have_text(["m1", "m2"])
    await screen.press("Replace all")
    await screen.told("Edited m1-m2")
    text = await sent()
    assert "colour" not in text
    assert text.count("$& hue") == 2


async def test_a_summary_stands_for_a_range_until_it_is_restored(screen, sent):
    await screen.tick("t1", "t2")
    await screen.press("Summarise", screen.bar)
    await screen.dialog.get_by_role("textbox").fill("We made small talk.")
    await screen.keys.press("Control+Enter")
    await expect(screen.row("m3")).to_contain_text("Summarised")
    text = await sent()
    assert "We made small talk." in text
    assert "Pixel" not in text

    await screen.point("sm1")
    await screen.press("Restore", screen.detail)
    await screen.told("Restored m1-m4")
    text = await sent()
    assert "small talk" not in text
    assert "Pixel" in text


async def test_a_clear_keeps_the_last_turns_and_what_is_pinned(screen, sent):
    await screen.point("m3")
    await screen.keys.press("p")
    await screen.told("Pinned m3")
    await screen.press("Clear…")
    await screen.dialog.get_by_role("spinbutton").fill("1")
    await expect(screen.dialog).to_contain_text("neither grants permissions")
    await screen.press("Clear", screen.dialog)
    await expect(screen.row("m1")).to_contain_text("Cleared")
    text = await sent()
    assert [word for word in ("green", "Pixel", "4471", "week") if word in text] == [
        "Pixel",
        "week",
    ]


async def test_a_change_can_hold_for_the_next_request_only(screen, sent):
    await screen.tick("t1")
    await screen.bar.get_by_label("Next request only").check()
    await screen.press("Exclude", screen.bar)
    await screen.told("Next request only")
    assert "green" not in await sent()
    assert "green" in await sent()


async def test_a_clear_while_a_tool_runs_waits_for_the_turn_to_end(world, worked, screen, sent):
    await worked.say("Read it again.", calls=[Call("read", {"path": "notes.txt"})])
    await expect(screen.page.locator(".top")).to_contain_text("Turn in progress")
    await screen.press("Clear…")
    await screen.press("Clear", screen.dialog)
    await screen.told("Queued")
    await worked.run_calls()
    await worked.send()
    assert "green" in world.sent.text
    assert "green" not in await sent()


async def test_removing_what_a_later_message_cites_takes_a_second_look(worked, screen, sent):
    await worked.say("And the door?", "The code is 4471.")
    await expect(screen.row("m12")).to_be_visible()
    await screen.point("m7")
    await screen.keys.press("x")
    await expect(screen.dialog).to_contain_text("m12 stays and cites 4471")
    await screen.press("Exclude anyway")
    await screen.told("Excluded m6-m7")
    assert "Tuesday" not in await sent()


async def test_project_instructions_go_only_by_an_explicit_choice(world, visit):
    chat = world.chat()
    rules = "Codebase and user instructions are shown below.\nUse tabs."
    rules = f"<system-reminder>\n{rules}\n</system-reminder>"
    await chat.say([{"type": "text", "text": text} for text in (rules, "Hello.")])
    screen = await visit()
    await screen.go("instructions")
    await screen.press("Switch off…")
    await expect(screen.dialog.get_by_role("button", name="Switch off")).to_be_disabled()
    await screen.dialog.get_by_label("I want the model to work without them").check()
    await screen.press("Switch off", screen.dialog)
    await screen.told("Excluded")
    await chat.say("Go on.")
    assert "Use tabs" not in world.sent.text

    await screen.press("Switch on")
    await screen.told("Restored")
    await chat.say("Go on.")
    assert "Use tabs" in world.sent.text


async def test_hiding_changes_the_view_alone_and_has_its_own_undo(screen, sent):
    await screen.point("m1")
    await screen.keys.press("h")
    await expect(screen.row("m1")).to_have_count(0)
    await screen.choose("View", "Hide all")
    await expect(screen.page.get_by_text("Nothing to show")).to_be_visible()
    assert "green" in await sent()
    await expect(screen.page.locator(".top").get_by_label("Undo")).to_be_disabled()

    await screen.choose("View", "Undo hiding")
    await expect(screen.row("m2")).to_be_visible()
    await screen.press("Show hidden")
    await screen.point("m1")
    await screen.press("Show in this view")
    await expect(screen.page.locator(".hiding")).to_be_hidden()
    await screen.choose("View", "Hide all")
    await screen.press("Reset view")
    await expect(screen.row("m1")).to_be_visible()


async def test_the_history_says_who_did_what_and_undoes_any_of_it(worked, screen, sent):
    await worked.use("Carry on.", "exclude_range", start="m7")
    await expect(screen.row("m7")).to_contain_text("Excluded")
    await screen.point("m2")
    await screen.keys.press("x")
    await screen.told("Excluded m2")
    await screen.go("history")
    entries = screen.page.locator(".entries li")
    await expect(entries).to_contain_text(["You · in the editor", "The model · in the chat"])
    await expect(entries.last).to_contain_text("Saves ≈")
    await screen.press("Undo", entries.last)
    await expect(entries.last).to_contain_text("Undone")
    text = await sent()
    assert "4471" in text
    assert "moss" not in text


async def test_the_view_holds_still_while_a_reply_streams(world, worked, visit):
    for number in range(12):
        await worked.say(f"Question {number}")
    screen = await visit()
    await screen.keys.press("Home")
    await screen.keys.press("PageDown")
    await screen.keys.press("PageDown")
    before = await screen.row("m15").bounding_box()
    gate = threading.Event()
    worked.history.append(worked.wire.user("One more."))
    async with anyio.create_task_group() as group:
        group.start_soon(worked.send, Reply("Slowly.", gate=gate))
        await expect(screen.page.locator(".top")).to_contain_text("Turn in progress")
        gate.set()
    await expect(screen.page.locator(".top")).to_contain_text("36 messages")
    await expect(screen.page.get_by_role("button", name="New messages")).to_be_visible()
    assert await screen.row("m15").bounding_box() == before


async def test_a_rewind_in_the_host_does_not_move_the_selection_to_other_text(worked, screen):
    await screen.tick("m1", "m9")
    await worked.fork(8).say("Plan my month.")
    await expect(screen.row("m9")).to_contain_text("month")
    await expect(screen.row("m9")).not_to_be_checked()
    await expect(screen.row("m1")).to_be_checked()


async def test_restore_keeps_a_redaction_and_the_original_is_its_own_action(screen, sent, run):
    await run("edit", "m1", "--find", "green", "--replace", "[a colour]")
    await run("exclude", "m1-m2")
    await expect(screen.row("m2")).to_contain_text("Excluded")
    await screen.point("t1")
    await screen.press("Restore", screen.detail)
    await screen.told("Restored m1-m2")
    assert "green" not in await sent()
    await screen.press("Restore original", screen.detail)
    await expect(screen.row("m1")).to_contain_text("green")
    assert "green" in await sent()


async def test_a_toasts_undo_takes_back_its_own_change_in_its_own_chat(world, screen, sent, run):
    await screen.point("m2")
    await screen.keys.press("x")
    await screen.told("Excluded m2")
    other = world.chat()
    await other.say("The pin is QUARTZ-7731.", "I have taken a note of that pin.")
    await run("edit", "m1", "--find", "QUARTZ-7731", "--replace", "secret")
    await screen.page.get_by_role("link", name="The pin is").click()
    await expect(screen.row("m1")).to_contain_text("secret")
    await screen.press("Undo", screen.toast)
    await screen.told("Undid")
    await other.say("Go on.")
    assert "QUARTZ" not in world.sent.text
    assert "moss" in await sent()


async def test_excluding_a_turn_takes_its_hidden_blocks_too(screen, sent):
    await screen.point("m2")
    await screen.keys.press("h")
    await expect(screen.row("m2")).to_have_count(0)
    await screen.point("t1")
    await screen.press("Exclude", screen.detail)
    await screen.told("Excluded m1-m2")
    assert "moss" not in await sent()


async def test_a_ticked_row_that_the_view_leaves_out_is_no_longer_ticked(screen, run):
    await run("exclude", "m2")
    await expect(screen.row("m2")).to_contain_text("Excluded")
    await screen.tick("m2", "m4")
    await expect(screen.detail.get_by_role("button", name="Exclude")).to_be_hidden()
    await screen.press("Resolved")
    await expect(screen.bar).to_contain_text("1 selected")


async def test_a_double_click_makes_one_change(screen, sent, run):
    await run("exclude", "m2")
    await run("exclude", "m4")
    await expect(screen.row("m4")).to_contain_text("Excluded")
    undo = screen.page.get_by_role("button", name="Undo", exact=True)
    await undo.click()
    await screen.told("Undid")
    await undo.first.dispatch_event("click", {"detail": 2})
    await screen.point("m3")
    await screen.keys.press("p")
    await screen.told("Pinned m3")
    assert "moss" not in await sent()


async def test_excluding_a_turn_takes_what_a_filter_leaves_out_too(screen, sent):
    await screen.press("User")
    await screen.point("t1")
    await screen.press("Exclude", screen.detail)
    await screen.told("Excluded m1-m2")
    assert "moss" not in await sent()


async def test_editing_an_excluded_block_says_that_it_is_sent_again(screen, sent, run):
    await run("edit", "--find", "green", "--replace", "[a colour]")
    await run("exclude", "m1")
    await expect(screen.row("m1")).to_contain_text("Excluded")
    await screen.point("m1")
    await screen.keys.press("e")
    await screen.dialog.get_by_role("textbox").press_sequentially("Truly: ")
    await expect(screen.dialog).to_contain_text("m1 was removed, and is now sent again")
    await screen.press("Save")
    await screen.told("Edited m1")
    text = await sent()
    assert ("Truly: " in text, "green" in text) == (True, False)
