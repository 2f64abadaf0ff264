from tests.router.agent import trimmed_chat
from tests.router.stories import NO_CACHE, ON, facts_sent, long_chat, read_twice
from tests.tui.terminal import terminal


async def test_the_router_is_previewed_and_switched_and_the_clutter_dropped(world):
    world.configure(ON.replace("enabled = true\n", "") + NO_CACHE)
    chat = long_chat(world)
    await read_twice(chat)
    async with terminal(world) as tui:
        await tui.press("T")
        await tui.shows("The file is read again in m23")
        await tui.press(*"pie", "enter")
        await tui.shows("Matches the prompt · pie")
        assert "╮ pie ╰" in tui.words
        await tui.press("ctrl+t", "enter")
        await tui.shows("tidied 1 tool output")
        await tui.press("T", "ctrl+o", "enter")
        await tui.shows("switched the router on")
    await chat.say("Rhubarb pie?")
    assert "first version" not in world.sent.text
    assert facts_sent(world) == [0, 3]


async def test_trimming_is_listed_and_switched_off(world):
    agent = await trimmed_chat(world)
    async with terminal(world) as tui:
        await tui.press("T")
        await tui.shows("4 calls are trimmed")
        await tui.press("ctrl+r", "enter")
        await tui.shows("switched trimming off")
    await agent.chat.say("Go on.")
    assert agent.whole("cart") == ["cart"]
