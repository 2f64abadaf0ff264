from tests.tui.terminal import next_request, terminal


async def test_matches_are_counted_highlighted_and_stepped_through(world, chat):
    async with terminal(world) as tui:
        await tui.press("home", "left", "end", "slash")
        await tui.paste("colour")
        await tui.press("enter")
        assert "1 of 2" in tui.words
        assert "m1" in tui.cursor
        marked = tui.app.console.get_style("match").bgcolor
        assert {s.text for row in tui.strips for s in row if s.style.bgcolor == marked} == {
            "colour"
        }

        await tui.press("n")
        assert "2 of 2" in tui.words
        await tui.press("n", "N", "x", "enter", "escape")
        assert "of 2" not in tui.words
    assert "moss" not in await next_request(chat)


async def test_a_match_far_down_a_block_is_brought_into_sight(world, chat):
    await chat.read("Read my notes.", "filler\n" * 200 + "the needle\nis on this line")
    async with terminal(world) as tui:
        await tui.press("s")
        await tui.paste("needle")
        await tui.press("enter")
        assert "is on this line" in [line.strip(" ▐") for line in tui.screen.splitlines()]


async def test_a_search_reaches_other_conversations(world, chat):
    await world.chat().say("Plan a trip to Oslo.", "Go in June.")
    async with terminal(world) as tui:
        await tui.press("s")
        await tui.paste("tabby")
        await tui.shows("No match")
        await tui.press("tab", "enter")
        await tui.shows("Matches in all conversations: 1 of 1")
        await tui.press("enter")
        await tui.shows("My cat is called Pixel")
        assert "tabby" in tui.cursor
        await tui.press("x", "enter")
    assert "tabby" not in await next_request(chat)


async def test_a_replaced_word_is_not_found_in_what_is_sent(world, chat, run):
    await run("edit", "--find", "green", "--replace", "teal")
    async with terminal(world) as tui:
        await tui.press("s")
        await tui.paste("green")
        await tui.shows("1 of 1")
        await tui.press("tab", "tab")
        await tui.shows("Sent · No match")
