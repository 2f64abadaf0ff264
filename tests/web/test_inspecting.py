import json
import re

import pytest
from playwright.async_api import expect

from ctxedit import web
from ctxedit.core.edits import Override
from ctxedit.service import commands
from tests.web.browser import violations

pytestmark = pytest.mark.browser

SECTIONS = ("overview", "instructions", "tools", "requests", "history")
MARKUP = '<img src="x" onerror="document.title = 1"><script>document.title = 1</script>'


async def exclude_first_turn(screen):
    await screen.tick("t1")
    await screen.keys.press("x")
    await screen.told("m1-m2")


async def test_a_first_conversation_appears_by_itself(world, visit):
    screen = await visit()
    await expect(screen.page.get_by_text("No conversation yet")).to_be_visible()
    await world.chat().say("Hello there.")
    await expect(screen.row("m1")).to_contain_text("Hello there.")


async def test_an_unknown_window_is_shown_as_unknown_until_it_is_configured(world, screen):
    await screen.go("overview")
    await expect(screen.page.locator(".dial")).to_contain_text("window unknown")
    await screen.press("Set the window…")
    for typed, cause in (("lots", "such as 200000"), ("5", "The provider took")):
        await screen.keys.press("Control+a")
        await screen.keys.type(f"{typed}\n")
        await expect(screen.dialog.get_by_role("alert")).to_contain_text(cause)
    await screen.dialog.get_by_role("textbox").fill("4k")
    await screen.press("Save")
    await expect(screen.page.locator(".gauge")).to_contain_text("of 4K")
    await expect(screen.page.locator(".cells i")).to_have_count(100)
    await expect(screen.page.locator(".legend li")).to_have_count(10)
    await expect(screen.page.locator(".figure").first).to_contain_text("as the provider counted")


async def test_money_shows_where_the_price_is_known(world, worked, screen):
    await screen.go("overview")
    await expect(screen.page.locator(".dial")).to_be_visible()
    await expect(screen.page.locator(".bill")).to_have_count(0)
    world.configure("[prices]\nstrict = { input = 1000, output = 1000 }\n")
    await screen.go("conversation")
    await exclude_first_turn(screen)
    await worked.say("Go on.")
    for section in ("overview", "requests"):
        await screen.go(section)
        await expect(screen.page.locator(".bill")).to_contain_text("these 6 requests cost about")
        await expect(screen.page.locator(".bill")).to_contain_text("cache misses")


async def test_a_file_in_the_system_prompt_is_among_the_project_instructions(world, visit):
    chat = world.chat()
    system = "Be good.\nInstructions from: /app/AGENTS.md\nUse tabs.\n"
    await chat.post(chat.body([chat.wire.user("Hello")], system))
    screen = await visit()
    await screen.go("instructions")
    card = screen.page.locator(".card", has_text="Project instructions")
    await card.locator("summary", has_text="/app/AGENTS.md").click()
    await expect(card.locator(".folded")).to_have_text("Use tabs.")
    await expect(card).not_to_contain_text("None")


async def test_an_added_skill_is_among_the_loaded_ones(editor, screen):
    added = Override("skill", "tone", text="Answer in rhyme.", added=True)
    await editor.apply("", commands.SetOverride(added))
    await screen.go("tools")
    await screen.page.locator("summary", has_text="tone").click()
    await expect(screen.page.locator(".folded")).to_have_text("Answer in rhyme.")


async def test_raw_and_resolved_are_shown_apart_and_side_by_side(screen):
    await exclude_first_turn(screen)
    await screen.press("Resolved")
    await expect(screen.row("m3")).to_be_visible()
    await expect(screen.row("m1")).to_have_count(0)
    await screen.press("Side by side")
    await expect(screen.row("m1").locator(".half")).to_contain_text(["green", "Excluded"])
    await expect(screen.row("m3").locator(".half")).to_contain_text(["Pixel", "Pixel"])


async def test_the_last_request_is_exact_and_the_next_has_the_edits(world, screen):
    await exclude_first_turn(screen)
    await screen.go("requests")
    await expect(screen.page.locator("tbody tr")).to_have_count(5)
    body = screen.page.locator(".passage")
    await screen.page.get_by_label("Indent").uncheck()
    assert await body.text_content() == world.sent.raw.decode()
    await screen.press("Preview of the next")
    await expect(body).to_contain_text("[your next message]")
    await expect(body).not_to_contain_text("green")


async def test_the_system_prompt_and_the_tools_are_listed(screen):
    await screen.go("instructions")
    await screen.page.locator("summary", has_text="Read-only").click()
    await expect(screen.page.locator(".folded")).to_have_text("You are a careful assistant.")
    await screen.go("tools")
    await screen.page.get_by_role("link", name="m7 read").click()
    await expect(screen.detail).to_contain_text("Door code 4471.")


async def test_compacted_history_is_shown_beside_the_summary_that_is_sent(world, visit):
    chat = world.chat(session="one")
    await chat.say("My favourite colour is green.", "Noted.")
    await chat.say("My cat is called Pixel.", "A fine name.")
    opening = "This session is being continued from a previous conversation. They like green."
    chat.history[:3] = [chat.wire.user(opening)]
    await chat.say("Go on.")
    screen = await visit()
    await expect(screen.row("m1")).to_contain_text("Available")
    await screen.point("m1")
    await expect(screen.detail.locator(".passage")).to_contain_text(["They like", "My favourite"])


async def test_search_counts_marks_steps_and_keeps_to_its_scope(screen):
    await exclude_first_turn(screen)
    await screen.keys.press("/")
    await screen.keys.type("my")
    count = screen.page.get_by_label("Matches")
    await expect(count).to_have_text("1 of 4")
    await expect(screen.page.locator(".row mark")).to_have_count(4)
    await screen.keys.press("Enter")
    await expect(screen.detail).to_contain_text("Pixel")
    await screen.press("Previous match")
    await screen.press("Previous match")
    await expect(count).to_have_text("4 of 4")
    await screen.page.get_by_label("Where to search").select_option("removed")
    await expect(count).to_have_text("1 of 1")


async def test_filters_narrow_the_tree_and_the_search(screen):
    await screen.page.get_by_role("searchbox").fill("bins")
    await expect(screen.page.get_by_label("Matches")).to_contain_text("of 2")
    await screen.press("Tool")
    await expect(screen.page.locator(".block-row .ref")).to_have_text(["m6", "m7"])
    await expect(screen.page.get_by_label("Matches")).to_contain_text("1 of 1")


async def test_search_reaches_other_conversations(world, screen):
    await world.chat().say("我的猫叫小花。", "好名字。")
    await expect(screen.page.locator(".sidebar li")).to_have_count(2)
    await screen.press("Search all conversations")
    await screen.dialog.get_by_role("searchbox").fill("小花")
    await screen.dialog.get_by_role("link").click()
    await expect(screen.detail.locator("mark")).to_have_text("小花")


async def test_an_export_is_raw_or_resolved(screen):
    async def exported(item):
        async with screen.page.expect_download() as download:
            await screen.choose("Export", item)
        return (await (await download.value).path()).read_text(encoding="utf-8")

    await exclude_first_turn(screen)
    assert json.loads(await exported("Raw history · JSON"))["blocks"][0]["status"] == "excluded"
    resolved = await exported("Resolved · Markdown")
    assert "Pixel" in resolved
    assert "green" not in resolved


async def test_markup_in_a_conversation_stays_text(world, visit):
    await world.chat().read(MARKUP, MARKUP, path=MARKUP)
    screen = await visit()
    await screen.page.get_by_role("searchbox").fill("<img (")
    await screen.page.get_by_role("searchbox").fill("<img")
    await expect(screen.detail.locator(".passage")).to_have_text(MARKUP)
    await expect(screen.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    await expect(screen.page.locator("body script, img[src=x]")).to_have_count(0)


async def test_chinese_follows_the_locale_and_can_be_switched(worked, visit):
    screen = await visit(locale="zh-CN")
    await screen.tick("m7")
    await expect(screen.bar).to_contain_text("已扩展到 m6")
    await screen.press("排除", screen.bar)
    await screen.told("排除了 m6-m7")
    await screen.keys.press("u")
    await screen.told("撤销：排除了 m6-m7")
    await screen.go("history")
    await expect(screen.page.locator(".entries li")).to_have_count(2)
    labels = await screen.page.locator(".entries :is(strong, small)").all_inner_texts()
    assert not re.search("[a-z]{3}", " ".join(labels).replace("token", ""))

    await screen.choose("中文", "English")
    await screen.page.reload()
    await expect(screen.page.locator(".entries")).to_contain_text("Excluded m6-m7")


async def test_it_works_in_a_frame_of_the_origin_that_may_embed_it(world, worked, browser):
    host = world.provider.url
    async with (
        web.serve(world.home, port=0, embed_in=[host]) as url,
        await browser.new_context(
            locale="en-US", viewport={"width": 500, "height": 900}
        ) as context,
    ):
        page = await context.new_page()
        await page.goto(f"{host}/models")
        await page.set_content(f'<iframe src="{url}" width="480" height="860"></iframe>')
        frame = page.frame_locator("iframe")
        await frame.locator("#row-t1 .tick").click()
        await frame.locator(".selection").get_by_role("button", name="Exclude").click()
        await expect(frame.locator(".toast")).to_contain_text("Excluded m1-m2")
    await worked.say("Go on.")
    assert "green" not in world.sent.text


async def test_the_theme_follows_the_system_and_can_be_switched(worked, visit):
    screen = await visit(color_scheme="dark")
    await expect(screen.page.locator("html")).to_have_css("color-scheme", "dark")
    await screen.choose("Theme", "Light")
    await expect(screen.page.locator("html")).to_have_css("color-scheme", "light")


@pytest.mark.parametrize("scheme", ["light", "dark"])
async def test_axe_finds_nothing_serious(worked, visit, scheme):
    screen = await visit(color_scheme=scheme)
    await exclude_first_turn(screen)
    await screen.page.get_by_role("searchbox").fill("bins")
    await screen.tick("m7")
    await expect(screen.bar).to_contain_text("Widened")
    assert await violations(screen.page) == []
    for key in ("e", "S", "F", "D", "c", "Control+k", "?"):
        await screen.keys.press(key)
        await expect(screen.dialog).to_be_visible()
        assert await violations(screen.page) == [], key
        await screen.press("Close")
    for section in SECTIONS:
        await screen.go(section)
        await expect(screen.page.locator(f'[aria-current][data-key="{section}"]')).to_be_visible()
        await expect(screen.page.locator(".card").first).to_be_visible()
        assert await violations(screen.page) == [], section


async def test_requests_say_whether_removed_text_stayed_out_and_lead_to_it(worked, visit):
    secret = "The door code is 4471, and the spare key is under the blue pot."
    await worked.read("Read my other notes", secret)
    screen = await visit()
    await screen.tick("m13")
    await screen.keys.press("x")
    await screen.told("m13")
    await screen.go("requests")
    proof, marks = screen.page.locator(".proof"), screen.page.locator("tbody .badge")
    await expect(proof).to_have_text("No request has been sent since the last change.")
    await worked.say("One")
    await worked.say("Two")
    await expect(proof).to_have_text("The last 2 requests held none of the removed text.")

    await worked.read("Read them again", secret)
    await expect(proof).to_contain_text("It is in m21 (a tool's result")
    await expect(marks).to_have_text(["Held removed text", *["No removed text"] * 3])
    assert await violations(screen.page) == []
    await proof.get_by_role("link", name="Go to m21").click()
    await expect(screen.detail).to_contain_text("m21")
    await screen.keys.press("x")
    await screen.press("Exclude anyway")
    await screen.told("m21")
    await worked.say("Three")
    await screen.go("requests")
    await expect(proof).to_have_text("The last request held none of the removed text.")


@pytest.mark.parametrize(("model", "status"), [("strict", "Dropped"), ("kimi-k2", "Blanked")])
async def test_reasoning_after_an_edit_is_marked_as_it_is_sent(world, visit, model, status):
    chat = world.chat(model=model)
    await chat.say("My favourite colour is green.", "Noted.")
    await chat.say("Plan my week.", "Start with the bins.", thinking="They like green.")
    screen = await visit()
    await exclude_first_turn(screen)
    await expect(screen.row("m4.1")).to_contain_text(status)
    await screen.keys.press("Control+z")
    await expect(screen.row("m4.1")).not_to_contain_text(status)
