"""No editor says that the whole of a trimmed text is sent."""

import pytest
from playwright.async_api import expect

from tests.tui.terminal import next_request, terminal
from tests.web.test_searching import count


@pytest.fixture
async def trimmed(world):
    """m3 is the trimmed output."""
    world.configure("[trim]\nenabled = true\n[cache]\nminutes = 0\n")
    chat = world.chat()
    await chat.read("Read it.", "rhubarb\n" + "and a line that says very little\n" * 1800)
    for _ in range(4):
        await chat.say("Go on.")
    assert "rhubarb" not in world.sent.text
    await world.settle()
    return chat


@pytest.mark.browser
async def test_the_page_shows_the_stand_in_and_restores_the_text(trimmed, visit):
    screen = await visit()
    await screen.point("m3")
    await expect(screen.row("m3")).to_contain_text("Trimmed")
    await expect(screen.detail).to_contain_text("not been used for a while")
    await expect(screen.detail).not_to_contain_text("rhubarb")
    await screen.press("Original", screen.detail)
    await expect(screen.detail).to_contain_text("rhubarb")
    await expect(await count(screen, "rhubarb", "removed")).to_have_text("1 of 1")
    await expect(await count(screen, "rhubarb", "sent")).to_have_text("0 matches")
    await expect(await count(screen, "trimmed", "sent")).to_have_text("1 of 1")

    await screen.press("Edit", screen.detail)
    assert (await screen.dialog.get_by_role("textbox").input_value()).startswith("rhubarb")
    await screen.press("Cancel")
    await screen.press("Restore", screen.detail)
    await expect(screen.row("m3")).to_contain_text("rhubarb")
    assert "rhubarb" in await next_request(trimmed)


async def test_so_does_the_terminal_ui(world, trimmed):
    async with terminal(world) as tui:
        await tui.go("m3")
        assert "✂ trimmed" in tui.cursor
        assert "not been used for a while" in tui.words
        await tui.press("r", "enter")
    assert "rhubarb" in await next_request(trimmed)


async def test_the_command_line_and_the_model_tell_the_two_texts_apart(trimmed, run):
    stand_in, whole = (await run("show", "m3")).stdout.split("as it was written")
    assert ("result, trimmed" in stand_in, "rhubarb" in stand_in) == (True, False)
    assert "rhubarb" in whole
    assert (await run("search", "rhubarb", "--sent")).stdout == "No match.\n"
    assert (await run("search", "trimmed", "--sent")).stdout.startswith("m3")
    result = await trimmed.use("Look it up", "search_context", query="rhubarb")
    assert [(hit["ref"], hit["state"]) for hit in result["hits"]] == [("m3", "trimmed")]
