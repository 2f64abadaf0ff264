from ctxedit.service import commands
from ctxedit.service.editor.opening import Editor
from tests.tui.terminal import next_request, terminal


async def test_an_edit_on_a_stale_view_is_refused_and_keeps_the_text(world, chat):
    async with terminal(world) as tui, Editor.at(world.home) as elsewhere:
        await tui.press("e")
        await tui.paste("Typed with care. ")
        await elsewhere.apply("", commands.Reword("m4", "Changed on the web."))
        await tui.press("ctrl+s")
        assert "Not saved: the conversation has changed" in tui.words
        assert "- Changed on the web. + Typed with care." in tui.words
        assert "Typed with care." not in await next_request(chat)

        await tui.press("ctrl+s")
    assert "Typed with care. A fine name" in await next_request(chat)


async def test_one_stray_escape_does_not_lose_the_text(world, chat):
    async with terminal(world) as tui:
        await tui.press("e")
        await tui.paste("Second thoughts. ")
        await tui.press("escape")
        assert "Second thoughts." in tui.words
        await tui.press("escape")
        assert "Second thoughts." not in tui.words
    assert "Second thoughts." not in await next_request(chat)


async def test_only_a_change_that_can_lapse_offers_to(world, chat):
    async with terminal(world) as tui:
        await tui.press("x")
        assert "Next request only" in tui.words
        await tui.press("enter", "7", "enter")
        assert "Undo: excluded m4" in tui.words
        assert "Next request only" not in tui.words
