import pytest

from tests.router.stories import ON, long_chat
from tests.tui.terminal import next_request, terminal


@pytest.mark.parametrize(("language", "removed"), [("en", "Removed"), ("zh", "已移除")])
async def test_a_branch_is_made_compared_left_and_deleted(world, chat, language, removed):
    async with terminal(world, language=language) as tui:
        await tui.press("b", "n")
        await tui.paste("lean")
        await tui.press("enter")
        await tui.go("m1")
        await tui.press("x", "enter")
        await tui.press("b", "g", "down", "enter")
        assert "lean" in tui.screen.splitlines()[0]
        assert "green" not in await next_request(chat)
        assert "read" not in world.sent.tools

        await tui.press("b", "up", "d")
        assert f"m1 {removed} →" in tui.words
        assert "My favourite colour is green." in tui.words
        await tui.press("escape", "up", "enter", "enter")
        assert "green" in await next_request(chat)
        await tui.press("b", "down", "down", "x", "enter", "b")
        assert "lean" not in "".join(tui.screen.splitlines()[:-3])


async def test_a_diff_has_what_the_router_leaves_out(world):
    world.configure(ON)
    await long_chat(world).say("What is my cat called?", "Pixel.")
    async with terminal(world) as tui:
        await tui.press("b", "down", "d")
        assert "m5 Left out by the router → As written" in tui.words
