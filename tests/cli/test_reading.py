import json
import re

import pytest

from ctxedit import terminal

HOSTILE = "beware \x1b]0;title\x07\x1b[2J \x9b31m \x7f \u202eevil \r 猫"


async def test_an_empty_store_says_what_to_do(run, ask):
    assert "ctxedit doctor" in (await run("list")).stdout
    assert await ask("list") == []
    assert "no conversation yet" in (await run("show", code=1)).stderr


async def test_conversations_are_listed_and_chosen_by_the_start_of_an_id(world, chat, ask):
    await world.chat().say("I live in Oslo.", "Is it green there?")
    newer, older = await ask("list")
    assert (newer["title"], older["messages"]) == ("I live in Oslo.", 4)
    [block] = await ask("show", "m3", "-c", older["id"][:7])
    assert block["text"] == "My cat is called Pixel."
    hits = await ask("search", "green", "--all")
    assert [(hit["conversation"], hit["ref"]) for hit in hits] == [
        (newer["id"], "m2"),
        (older["id"], "m1"),
    ]
    assert await ask("search", "green", "--kind", "user") == []


async def test_show_gives_the_usage_and_each_blocks_state(world, chat, run):
    world.configure("[windows]\nstrict = 8000\n")
    await chat.read("Read the log", "The build failed. " * 100)
    await run("exclude", "m7")
    await run("clear", "--keep", 2)
    output = (await run("show")).stdout
    rows = [line.split()[:3] for line in output.splitlines() if line.startswith("m")]
    assert rows[1:3] == [["m2", "answer", "cleared"], ["m3", "user", "included"]]
    assert all(part in output for part in ("About", "of 8,000", "System prompt", "Edits save"))


async def test_the_last_request_is_exact_and_the_next_has_the_edits(world, chat, run):
    await run("exclude", "m1-m2")
    assert (await run("show", "--request", "last", "--json")).stdout_bytes == world.sent.raw + b"\n"
    upcoming = (await run("show", "--request", "next")).stdout
    assert ("green" in upcoming, "tabby" in upcoming) == (False, True)


async def test_an_export_is_exact_and_replaces_no_file_unasked(chat, run, tmp_path):
    await chat.say(HOSTILE)
    await run("exclude", "m1")
    path = tmp_path / "chat.md"
    await run("export", "--resolved", "-o", path)
    assert HOSTILE.encode() in path.read_bytes()
    assert "--force" in (await run("export", "-o", path, code=1)).stderr
    assert b"green" not in path.read_bytes()
    await run("export", "-o", path, "--force")
    assert b"green" in path.read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        "list",
        "show",
        "show m1",
        "show --request last",
        "show --request next",
        "search beware",
        "export",
        "edit m1 --text Hello --dry-run",
    ],
)
async def test_no_text_reaches_the_terminal_as_an_escape(world, run, command):
    await world.chat().say(HOSTILE)
    for_people, for_scripts = [(await run(*command.split(), *flag)) for flag in ([], ["--json"])]
    for result in (for_people, for_scripts):
        assert "beware" in result.stdout
        assert not terminal.UNSAFE.search(result.stdout_bytes.decode().replace("\r\n", "\n"))
    assert json.dumps("\x1b[2J \x9b31m")[1:-1] in json.dumps(json.loads(for_scripts.stdout))


async def test_a_terminal_that_lacks_a_character_gets_its_number(world, run):
    await world.chat().say(HOSTILE)
    assert "\\u732b" in (await run("show", "m1", charset="cp1252")).stdout


async def test_the_list_of_commands_cuts_no_sentence_short(run):
    assert "..." not in (await run("--help")).stdout.partition("Commands:")[2]


async def test_search_calls_a_cleared_block_what_show_does(chat, run):
    await run("clear")
    assert (await run("search", "green")).stdout.split()[:3] == ["m1", "user", "cleared"]


async def test_show_says_whether_the_removed_text_stayed_out(chat, run, ask):
    secret = "The door code is 4471, and the spare key is under the blue pot."
    await chat.read("Read my notes", secret)
    assert (await ask("show"))["proof"] is None
    await run("exclude", "m7")
    assert "No request has been sent since" in (await run("show")).stdout
    await chat.say("One")
    await chat.say("Two")
    assert "The last 2 requests held none of the removed text." in (await run("show")).stdout

    await chat.read("Read them again", secret)
    assert "It is in m15 (a tool's result" in (await run("show")).stdout
    shown, found = await ask("show"), [{"road": "tool_result", "ref": "m15"}]
    assert shown["proof"]["came_back"] == found
    assert [row["came_back"] for row in shown["requests"][:5]] == [found, [], [], [], None]


async def test_show_gives_the_cost_and_marks_reasoning_that_is_not_sent(world, run):
    world.configure("[prices]\nstrict = { input = 1000, output = 1000 }\n")
    chat = world.chat()
    await chat.say("One", "First.", thinking="thought one")
    await run("edit", "m1", "--text", "Two")
    shown = (await run("show")).stdout
    assert "At your prices, this request cost about" in shown
    assert re.search(r"reasoning +dropped .* thought one", shown)
    assert 'under [windows] in config.toml:\n"strict" = 200000' in shown
    await chat.say("Go on")
    assert "thought one" not in world.sent.text
