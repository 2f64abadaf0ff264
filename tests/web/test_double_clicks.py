"""The second click of a double click lands on whatever the first has moved under the pointer."""

import re

import pytest
from playwright.async_api import expect

from tests.dialects.test_anthropic import text
from tests.router.stories import SOURCE
from tests.web.test_summaries import RULES

pytestmark = pytest.mark.browser


async def double_click(screen, name, told):
    """Slowly enough that the page is drawn anew between the clicks."""
    buttons = screen.page.get_by_role("button", name=name)
    await expect(buttons.first).to_be_visible()
    count = await buttons.count()
    await buttons.first.click()
    await screen.told(told)
    await expect(buttons).to_have_count(count - 1)
    await screen.page.mouse.down(click_count=2)
    await screen.page.mouse.up(click_count=2)


async def test_one_branch_is_deleted(screen, run):
    for name in ("one", "two"):
        await run("branch", "create", name)
    await run("branch", "switch", "main")
    await screen.go("branches")
    await expect(screen.page.get_by_role("button", name="Delete: two")).to_be_visible()
    await double_click(screen, "Delete: ", "Deleted the branch one")
    await screen.press("Switch: two")
    await screen.told("Switched to the branch two")


async def test_one_output_is_dropped(world, visit):
    chat = world.chat()
    for name in ("a.py", "b.py"):
        for version in ("old", "new"):
            await chat.read("Read it.", f"{version} {name}\n{SOURCE}", name)
    await world.settle()
    screen = await visit()
    await screen.go("savings")
    await double_click(screen, re.compile("^Drop(?! all| any)"), "Tidied 1 tool output")
    await screen.go("history")
    await expect(screen.page.locator(".entries li")).to_have_count(1)
    await chat.say("Go on.")
    assert ("old a.py" in world.sent.text) != ("old b.py" in world.sent.text)


async def test_switching_instructions_on_reports_no_failure(world, visit, run):
    chat = world.chat()
    await chat.say([text(RULES), text("Hello.")])
    await run("exclude", "m1.1", "--instructions")
    screen = await visit()
    await screen.go("instructions")
    await double_click(screen, "Switch on", "Restored")
    await chat.say("Go on.")
    assert "tabs" in world.sent.text
    await screen.told("Restored")
    await expect(screen.dialog).to_have_count(0)
