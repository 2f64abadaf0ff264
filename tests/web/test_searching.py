"""Search counts what its scope says, and Resolved shows what is sent."""

import pytest
from playwright.async_api import expect

from tests.dialects.test_anthropic import text
from tests.support.provider import Call
from tests.web.test_summaries import RULES

pytestmark = pytest.mark.browser


async def count(screen, words, scope):
    await screen.page.get_by_role("searchbox", name="Search this conversation").fill(words)
    await screen.page.get_by_label("Where to search").select_option(scope)
    return screen.page.get_by_label("Matches")


async def test_a_replaced_word_is_found_only_among_what_is_not_sent(screen, sent, run):
    await expect(await count(screen, "4471", "sent")).to_have_text("1 of 1")
    await run("edit", "--find", "4471", "--replace", "secret")
    await expect(screen.page.get_by_label("Matches")).to_have_text("0 matches")
    await expect(await count(screen, "4471", "removed")).to_have_text("1 of 1")
    await expect(await count(screen, "secret", "sent")).to_have_text("1 of 1")
    await expect(await count(screen, "4471", "all")).to_have_text("1 of 1")
    await screen.press("Resolved")
    await expect(screen.page.get_by_label("Matches")).to_have_text("0 matches")
    assert "4471" not in await sent()


async def test_the_count_follows_the_selection(screen):
    matches = await count(screen, "colour", "selection")
    await expect(matches).to_have_text("0 matches")
    await screen.tick("m1", "m2")
    await expect(matches).to_have_text("2 of 2")
    await screen.press("Select nothing")
    await expect(matches).to_have_text("0 matches")


async def test_instructions_are_found_in_a_message_and_in_the_system_prompt(world, visit):
    await world.chat().say([text(RULES), text("Hello.")])
    await world.settle()
    screen = await visit()
    await expect(await count(screen, "tabs", "sent")).to_have_text("1 of 1")
    await expect(screen.detail.locator("mark")).to_have_text("tabs")
    await count(screen, "careful assistant", "sent")
    await screen.page.get_by_role("link", name="The system prompt holds that").click()
    await expect(screen.page.locator(".page")).to_contain_text("You are a careful assistant.")


async def test_resolved_follows_a_queued_clear(world, worked, screen, run):
    await worked.say("Read it again.", calls=[Call("read", {"path": "notes.txt"})])
    await screen.press("Resolved")
    await run("clear")
    await expect(screen.row("m1")).to_contain_text("Clear queued")
    await expect(screen.page.get_by_text("A clear is queued")).to_be_visible()
    await worked.run_calls()
    await worked.send()
    assert "green" in world.sent.text

    await expect(screen.page.locator(".block-row")).to_have_count(0)
    await expect(screen.page.get_by_text("A clear is queued")).to_be_hidden()
    await worked.say("Go on.")
    assert "green" not in world.sent.text
    await expect(screen.page.locator(".block-row")).to_have_count(2)
