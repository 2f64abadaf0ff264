import json
import threading

import anyio

from ctxedit.service import commands
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from tests.support.provider import Reply
from tests.support.world import SYSTEM
from tests.tui.terminal import next_request, terminal


def talk(chat, turns):
    for number in range(turns):
        answer = {"role": "assistant", "content": f"Answer {number}."}
        chat.history += [chat.wire.user(f"Question {number}?"), answer]


async def test_the_sections_show_what_is_sent_and_change_nothing(world, chat):
    async with terminal(world) as tui:
        await tui.shows("window unknown")
        await tui.press("home", "down", "x", "enter", "2")
        assert 'under [windows] in config.toml: "strict" = 200000' in tui.words
        world.configure("[windows]\nstrict = 2000\n")
        await tui.press("2")
        assert "of 2,000 tokens" in tui.words
        assert sum(map(tui.screen.count, "■□▨")) == 100 + 10
        await tui.press("end")
        assert "Cache reads" in tui.words
        await tui.press("3")
        assert SYSTEM in tui.words
        await tui.press("4")
        assert "Loaded" in tui.words
        await tui.press("5")
        assert tui.words.count("is green.") == 2  # The title, and the raw side.
        assert tui.words.count("called Pixel.") == 2
        assert tui.words.count("is not sent") == tui.words.count("m1 is not sent") == 1
        await tui.press("v", "v")
        assert tui.words.count("is green.") == 1
        await tui.press("6")
        assert '"My favourite colour is green."' in await everything(tui)
        await tui.press("v")
        assert '"My favourite colour is green."' not in await everything(tui)
        assert len(tui.app.manager.desk.workspace.history()) == 1


async def everything(tui):
    pages = [tui.screen]
    while len(pages) < 2 or pages[-1] != pages[-2]:
        await tui.press("pagedown")
        pages.append(tui.screen)
    return "\n".join(pages)


async def test_the_history_says_who_made_each_change_and_undoes_any_one(world, chat):
    await chat.use("Exclude my first message", "exclude_range", start="m1")
    async with terminal(world) as tui:
        await tui.go("m3")
        await tui.press("x", "enter", "7")
        assert "you · editor excluded m3" in tui.words
        assert "chat excluded m1" in tui.words
        await tui.press("down", "enter", "enter")
        assert "undone" in tui.words
    sent = await next_request(chat)
    assert ("green" in sent, "Pixel" in sent) == (True, False)


async def test_the_view_stays_still_while_a_reply_streams(world, chat):
    talk(chat, 20)
    await chat.say("And now?", "Now this.")
    async with terminal(world) as tui:
        await tui.press("pageup", "pageup", "down")

        def body():
            return [line[:-1] for line in tui.screen.splitlines()[2:]]

        before, gate = body(), threading.Event()
        chat.history.append(chat.wire.user("One more."))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(chat.send, Reply("A slow answer.", gate=gate))
            try:
                await tui.shows("turn in progress")
                assert body() == before
            finally:
                gate.set()
        await tui.shows("2 new")
        assert body() == before
        await tui.press("end")
        assert "A slow answer." in tui.cursor
        assert "2 new" not in tui.words


async def test_a_change_made_elsewhere_shows_by_itself(world, chat):
    async with terminal(world) as tui, Editor.at(world.home) as elsewhere:
        await elsewhere.apply("", commands.Exclude(("m4",)))
        await tui.shows("The model does not receive this.")


async def test_a_selection_does_not_outlive_its_branch(world, chat):
    async with terminal(world) as tui:
        await tui.press("space")
        await chat.fork(2).say("My dog is called Rex.", "A good dog.")
        await tui.shows("A good dog.")
        assert "Blocks selected" not in tui.words


async def test_only_the_messages_on_screen_are_read(world, chat, monkeypatch):
    talk(chat, 500)
    await chat.say("And now?", "Now this.")
    read, blocks = [], Workspace.blocks
    monkeypatch.setattr(Workspace, "blocks", lambda *a: read.extend(found := blocks(*a)) or found)
    async with terminal(world) as tui:
        await tui.press("home", "pagedown", "5", "end")
        assert "Now this." in tui.words
    assert len(read) < 100


async def test_it_waits_for_the_first_conversation_and_opens_others(world):
    async with terminal(world) as tui:
        assert "There is no conversation yet." in tui.words
        await world.chat().say("Plan a trip to Oslo.", "Go in June.")
        await tui.shows("Go in June.")
        await world.chat().say("Name a prime.", "Thirteen.")
        await world.settle()
        await tui.press("o", "home", "enter")
        await tui.shows("Thirteen.")
        assert "Oslo" not in tui.screen


async def test_an_export_is_a_new_file(world, chat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with terminal(world) as tui:
        await tui.press("w", "enter", "x", "enter", "w", "enter")
        await tui.shows("resolved-2.json")
    second, first = (json.loads(path.read_bytes()) for path in sorted(tmp_path.glob("*.json")))
    assert "tabby" in str(first["blocks"])
    assert "tabby" not in str(second["blocks"])


async def test_help_language_colours_and_quitting(world, chat):
    async with terminal(world) as tui:
        await tui.press("question_mark")
        assert "Edit full conversation in $EDITOR" in tui.words
        dark = tui.style_of("Exclude the block").bgcolor
        await tui.press("escape", "L", "t", "x", "enter")
        assert "排除了 m4" in tui.words
        assert tui.style_of("用户").bgcolor != dark
        await tui.press("q")
    assert tui.app.return_code == 0


async def test_a_long_list_stays_inside_its_frame(world):
    for number in range(30):
        await world.chat().say(f"Chat {number}", f"Answer {number}")
    async with terminal(world) as tui:
        await tui.press("o", "end")
        assert "Chat 0" in tui.words
        assert tui.screen.splitlines()[-1].startswith("╰")


async def test_the_overview_says_whether_removed_text_stayed_out_and_leads_to_it(world, chat):
    secret = "The door code is 4471, and the spare key is under the blue pot."
    await chat.read("Read my notes", secret)
    async with terminal(world) as tui:
        await tui.go("m7")
        await tui.press("x", "enter", "2")
        await tui.shows("No request has been sent since the last change.")
        await next_request(chat)
        await tui.shows("The last request held none of the removed text.")
        await tui.press("enter")
        assert tui.app.manager.section == "overview"

        await chat.read("Read them again", secret)
        await tui.shows("It is in m13 (a tool's result, such as a file read again)")
        await tui.press("end")
        assert (tui.words.count("came back"), tui.words.count("stayed out")) == (1, 2)
        await tui.press("home", "L")
        assert "上一个请求含有已移除的文字" in tui.words
        await tui.press("enter")
        assert "m13" in tui.cursor
