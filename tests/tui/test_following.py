"""What happens outside the terminal UI shows in it."""

import anyio
import pytest

from tests.tui.terminal import next_request, terminal


async def test_a_change_of_the_config_shows_and_a_mistake_in_it_stops_nothing(world, chat):
    world.configure("[windows] strict = 60000\n")
    async with terminal(world) as tui:
        await tui.shows("Cannot use")
        await tui.shows("window unknown")
        await tui.go("m1")
        await tui.press("x", "enter")
        assert "colour is green" not in await next_request(chat)
        await tui.shows("2 new")
        world.configure("[windows]\nstrict = 60000\n")
        await tui.shows("of 60K")
        assert "Cannot use" not in tui.words


@pytest.mark.parametrize(
    "key", ["6", "enter", "e", "x"], ids=["request", "read", "edit", "preview"]
)
async def test_a_purge_takes_what_is_open_off_the_screen(world, chat, run, ask, key):
    async with terminal(world, size=(100, 200)) as tui:
        await tui.go("m3")
        await tui.press(key)
        await tui.shows("called Pixel")
        await run("purge", (await ask("list"))[0]["id"], "--yes")
        with anyio.move_on_after(20):
            while "called Pixel" in tui.words:
                await tui.pilot.pause()
        assert "called Pixel" not in tui.words


async def test_the_history_shows_what_each_change_was_made_to(world, chat, run):
    async with terminal(world) as tui:
        await tui.press("7")
        await run("exclude", "m3")
        await tui.shows("m3 User My cat is called Pixel.")
    listed = (await run("show", "--history")).stdout
    assert "[m3 user]" in listed
    assert "Pixel" not in listed


async def test_no_list_of_conversations_ends_unannounced(world, run):
    for number in range(201):
        await world.chat(session=f"s{number}").say(f"Question {number}.")
    assert "--limit" in (await run("list")).stderr
    assert not (await run("list", "--limit", 201)).stderr
    async with terminal(world) as tui:
        await tui.press("o", "end")
        await tui.shows("Question 0.")


async def test_a_command_warns_of_a_broken_config_and_still_works(world, chat, run):
    world.configure("[windows] strict = 60000\n")
    assert "line 6" in (await run("exclude", "m1")).stderr
    assert "colour is green" not in await next_request(chat)
    count = len(world.provider.requests)
    assert "line 6" in (await run("compare", "main", "original", "--yes", code=1)).stderr
    assert len(world.provider.requests) == count
