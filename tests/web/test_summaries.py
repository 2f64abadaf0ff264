"""Summaries and pins in the page, judged by the provider's next request."""

import pytest
from playwright.async_api import expect

from tests.dialects.test_anthropic import text

pytestmark = pytest.mark.browser

RULES = "<system-reminder>\n# claudeMd\nIndent with tabs.\n</system-reminder>"


@pytest.fixture
async def summary(screen, run):
    await run("exclude", "m1-m4", "--summary", "We planned a trip to Oslo.")
    await screen.point("sm1")
    return screen.row("sm1")


async def test_a_pinned_summary_outlasts_a_clear(screen, summary, sent):
    await screen.press("Pin", screen.detail)
    await expect(summary.get_by_label("Pinned")).to_be_visible()
    await screen.press("Clear…")
    await expect(screen.dialog).to_contain_text("Pinned blocks stay")
    await screen.press("Clear", screen.dialog)
    await expect(screen.row("m7")).to_contain_text("Cleared")
    await expect(summary).to_contain_text("Oslo")
    text = await sent()
    assert [word for word in ("Oslo", "green", "4471") if word in text] == ["Oslo"]


async def test_a_summary_is_found_edited_replaced_in_and_excluded(screen, summary, sent):
    await screen.point("m9")
    await screen.page.get_by_role("searchbox", name="Search this conversation").fill("oslo")
    await expect(summary.locator("mark")).to_have_text("Oslo")
    await expect(screen.page.get_by_label("Matches")).to_have_text("1 of 1")

    await screen.press("Edit", screen.detail)
    box = screen.dialog.get_by_role("textbox")
    await box.fill((await box.input_value()).replace("trip", "hike"))
    await expect(screen.dialog.locator("del")).to_have_text("trip")
    await screen.press("Save")
    await screen.told("Edited the summary of m1-m4")
    assert "a hike to Oslo" in await sent()

    await screen.press("Find and replace")
    await screen.dialog.get_by_label("Find", exact=True).fill("Oslo")
    await screen.dialog.get_by_label("Replace with").fill("Bergen")
    await screen.press("Replace all")
    await expect(summary).to_contain_text("Bergen")
    assert "Oslo" not in await sent()

    await screen.press("Exclude", screen.detail)
    await expect(summary).to_have_count(0)
    text = await sent()
    assert [word for word in ("Bergen", "green", "4471") if word in text] == ["4471"]


async def test_a_pinned_turn_with_instructions_can_be_unpinned(world, visit, run):
    chat = world.chat()
    await chat.say([text(RULES), text("Call me Sam.")])
    await run("pin", "m1-m2")
    screen = await visit()
    await screen.point("t1")
    await screen.press("Unpin", screen.detail)
    await screen.told("Unpinned m1-m2")
    await chat.clear()
    assert "Sam" not in world.sent.text


async def test_excluding_a_pinned_block_takes_a_second_look(screen, sent, run):
    await run("pin", "m2")
    await expect(screen.row("m2").get_by_label("Pinned")).to_be_visible()
    await screen.point("m2")
    await screen.keys.press("x")
    await expect(screen.dialog).to_contain_text("m2 is pinned")
    assert "moss" in await sent()
    await screen.press("Exclude anyway")
    await screen.told("m2 is pinned")
    assert "moss" not in await sent()
