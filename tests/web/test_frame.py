"""What is around every section: the list, the header, the focus, and news from outside the page."""

import re

import pytest
from playwright.async_api import expect

from tests.web.browser import violations

pytestmark = pytest.mark.browser

PHONE = {"width": 420, "height": 800}
TABLET = {"width": 1000, "height": 800}


async def test_the_history_shows_what_each_change_was_made_to(world, run, visit):
    chat = world.chat()
    await chat.say("The password is hunter2.", "I will keep it safe.")
    await chat.read("What is in my notes?", "Bins go out on Tuesday.")
    await run("edit", "m1", "--find", "hunter2", "--replace", "[gone]")
    await run("exclude", "m1")
    await run("exclude", "m5")
    await run("undo")
    screen = await visit()
    await screen.go("history")
    rows = screen.page.locator(".entries li")
    await expect(rows).to_contain_text(
        ["Bins go out", "Bins go out", "The password is [gone]", "The password is [gone]"]
    )
    await expect(rows.nth(1).locator(".kind")).to_have_text(["read", "Result"])
    await expect(screen.page.locator(".entries")).not_to_contain_text("hunter2")


@pytest.mark.parametrize("locale", ["en-US", "zh-CN"])
async def test_on_a_phone_the_history_breaks_no_word_and_the_ring_has_a_name(
    worked, run, visit, locale
):
    await run("exclude", "m5-m8", "--once")
    screen = await visit(viewport=PHONE, locale=locale)
    await screen.go("history")
    label = screen.page.locator(".entries strong")
    assert (await label.bounding_box())["height"] < 30
    await expect(screen.page.locator(".gauge")).to_have_accessible_name(re.compile(r"\d"))
    assert await violations(screen.page) == []


async def test_older_conversations_can_be_listed(world, visit):
    for number in range(201):
        await world.chat(session=f"s{number}").say(f"Question {number}.")
    await world.settle()
    screen = await visit()
    listed = screen.page.locator(".sidebar li a")
    await expect(listed).to_have_count(200)
    await screen.press("Show older conversations")
    await listed.get_by_text("Question 0.").click()
    await expect(screen.page.locator("h1")).to_have_text("Question 0.")
    await expect(screen.page.locator(".older")).to_have_count(0)


@pytest.mark.parametrize("section", ["conversation", "requests", "history"])
async def test_a_purge_takes_the_text_off_the_screen(screen, run, ask, section):
    await run("exclude", "m3")
    await screen.go(section)
    body = screen.page.locator("body")
    await expect(screen.page.locator(".stage")).to_contain_text(
        "My cat is" if section != "requests" else "4471"
    )
    await screen.keys.press("Control+k")
    await screen.keys.type("4471")
    await expect(screen.dialog).to_contain_text("Door code")
    await run("purge", (await ask("list"))[0]["id"], "--yes")
    await expect(screen.page.locator(".banner")).to_contain_text("text was purged")
    for text in ("4471", "My cat is", "colour is green"):
        await expect(body).not_to_contain_text(text)


async def test_a_narrow_page_reaches_the_list_with_no_conversation_open(worked, visit, url):
    screen = await visit(viewport=TABLET)
    await screen.page.goto(f"{url}#/nosuch/")
    await expect(screen.page.get_by_role("alert")).to_contain_text("Not found")
    await screen.press("Conversations")
    await screen.dialog.get_by_text("My favourite colour").click()
    await expect(screen.dialog).to_have_count(0)
    await expect(screen.row("m9")).to_be_visible()


async def test_the_drawer_takes_the_keyboard_and_gives_it_back(worked, visit):
    screen = await visit(viewport=TABLET)
    await screen.press("Conversations")
    await expect(screen.dialog.get_by_role("link")).to_be_focused()
    await screen.keys.press("Tab")
    await expect(screen.dialog.get_by_role("button", name="English")).to_be_focused()
    await screen.choose("Theme", "Dark")
    await expect(screen.page.locator("html")).to_have_attribute("data-theme", "dark")
    await screen.keys.press("Escape")
    await expect(screen.page.locator(".sidebar")).to_be_hidden()
    await expect(screen.page.get_by_role("button", name="Conversations")).to_be_focused()
    await screen.page.set_viewport_size({"width": 1400, "height": 800})
    await expect(screen.page.locator(".sidebar")).to_be_visible()


@pytest.mark.parametrize(
    ("place", "focused"),
    [
        (".top", '.top [data-key="Undo"]'),
        (".entries", '.entries [data-state="undone"]'),
        (".toast", ".scroller"),
    ],
)
async def test_the_focus_stays_near_after_an_undo(screen, sent, place, focused):
    await screen.tick("m1")
    await screen.keys.press("x")
    await screen.told("Excluded m1")
    await screen.go("history")
    await screen.page.locator(place).get_by_role("button", name="Undo").press("Enter")
    await expect(screen.page.locator(".entries li")).to_have_count(2)
    await expect(screen.page.locator(focused)).to_be_focused()
    assert "green" in await sent()


async def test_a_click_survives_news_that_arrives_while_the_button_is_down(screen, run, sent):
    await run("exclude", "m1")
    await screen.go("history")
    await screen.page.locator(".entries").get_by_role("button").hover()
    await screen.page.mouse.down()
    async with screen.page.expect_response("**/history?") as answer:
        await sent()
    await (await answer.value).finished()
    await expect(screen.page.locator(".naming")).to_contain_text("12 messages")
    await screen.page.mouse.up()
    await screen.told("Undid")
    assert "green" in await sent()


async def test_a_change_of_the_config_shows_and_a_mistake_in_it_stops_nothing(world, screen, sent):
    gauge, banner = screen.page.locator(".gauge"), screen.page.locator(".banner")
    await expect(gauge).to_be_visible()
    await world.settle()
    world.configure("[windows]\nstrict = 50000\n")
    await expect(gauge).to_contain_text("of 50K")
    world.configure("[windows] strict = 60000\n")
    await expect(banner).to_contain_text("config.toml")
    await screen.tick("m1")
    await screen.keys.press("x")
    await expect(gauge).to_contain_text("saved")
    await expect(gauge).to_contain_text("of 50K")
    assert "colour is green" not in await sent()
    world.configure("[windows]\nstrict = 60000\n")
    await expect(gauge).to_contain_text("of 60K")
    await expect(banner).to_be_empty()


@pytest.fixture
def broken(world, worked):
    world.configure("[windows] strict = 60000\n")


async def test_the_page_opens_on_a_broken_config_and_sends_nothing_by_it(broken, visit, url, ask):
    screen = await visit()
    await expect(screen.page.locator(".banner")).to_contain_text("line 6")
    await screen.go("overview")
    await expect(screen.page.locator(".dial")).to_be_visible()
    wish = {"conversation": (await ask("list"))[0]["id"], "branches": ["main", "original"]}
    refusal = await screen.page.request.post(f"{url}api/comparisons", data=wish)
    assert "upstream" in (await refusal.json())["message"]


async def test_snapshots_and_comparisons_from_the_command_line_show(screen, run):
    page = screen.page.locator(".page")
    await screen.go("branches")
    await expect(page).to_contain_text("original")
    await run("snapshot", "create", "from-a-shell")
    await expect(page).to_contain_text("from-a-shell")
    await screen.go("compare")
    await expect(page).to_contain_text("New comparison")
    await run("compare", "main", "original", "--runs", 1, "--yes")
    await expect(screen.page.locator("table.versus")).to_be_visible()
