import pytest
from playwright.async_api import expect

from tests.router.agent import trimmed_chat
from tests.router.stories import NO_CACHE, ON, facts_sent, long_chat, read_twice
from tests.web.browser import violations

pytestmark = pytest.mark.browser


async def test_the_router_is_previewed_and_switched_and_the_clutter_dropped(world, visit):
    world.configure(ON.replace("enabled = true\n", "") + NO_CACHE)
    chat = long_chat(world)
    await read_twice(chat)
    await world.settle()
    screen = await visit()
    await screen.go("savings")
    await expect(screen.page.get_by_text("The file is read again in m23")).to_be_visible()
    await screen.page.locator('[data-key="prompt"]').fill("rhubarb pie")
    await screen.keys.press("Enter")
    await expect(screen.page.get_by_text("Matches the prompt · rhubarb, pie")).to_be_visible()
    assert await violations(screen.page) == []
    await screen.press("Drop all")
    await screen.told("Tidied 1 tool output")
    await screen.press("Switch the router on")
    await screen.told("Switched the router on")
    await chat.say("Rhubarb pie?")
    assert "first version" not in world.sent.text
    assert facts_sent(world) == [0, 3]
    await screen.go("conversation")
    await expect(screen.row("m15")).to_contain_text("Left out")


async def test_trimming_is_switched_on_and_one_call_is_sent_whole(world, visit):
    agent = await trimmed_chat(world, "")
    screen = await visit()
    await screen.go("savings")
    await screen.press("Switch trimming on")
    await screen.told("Switched trimming on")
    await expect(screen.page.get_by_text("Nothing is trimmed yet")).to_be_visible()
    await agent.chat.say("Go on.")
    await expect(screen.page.get_by_text("4 calls are trimmed")).to_be_visible()
    assert await violations(screen.page) == []
    await screen.page.locator('[data-key="whole-m5"]').click()
    await expect(screen.page.get_by_text("3 calls are trimmed")).to_be_visible()
    await agent.chat.say("Go on.")
    assert agent.whole("cart", "price", "stock") == ["price"]
