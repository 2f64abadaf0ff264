import json
from pathlib import Path

import aiohttp
import pytest
from msgspec import structs

from ctxedit.compare import design, running
from ctxedit.service import commands
from ctxedit.service.editor import sharing, snapshots
from ctxedit.service.editor.opening import Editor
from ctxedit.service.results import Refusal
from tests.support.provider import Call, Reply
from tests.support.wires import KEY, WIRES
from tests.support.world import World, configure


@pytest.mark.parametrize("dialect", WIRES)
async def test_a_snapshot_replays_byte_for_byte_in_another_store(tmp_path, dialect, monkeypatch):
    async with World.running(tmp_path / "here", dialect) as world, Editor.at(world.home) as here:
        chat = world.chat()
        chat.headers["anthropic-beta"] = "oauth-2025-04-20,effort"
        await chat.say("My favourite colour is green.")
        await chat.read("Read the 笔记", "retrieved text")
        await world.settle()
        await here.apply("", commands.Exclude(("m1-m2",)))
        await chat.say("What now?")
        sent = world.sent
        await world.settle()
        await snapshots.save(here, snapshots.freeze(here, await here.open()), "s")
        await here.apply("", commands.Undo())
        file = sharing.write(await snapshots.load(here, "s")).decode()
        assert KEY not in file
        assert "green" not in file

        configure(tmp_path / "there", world.provider.url)
        monkeypatch.setenv("TEST_API_KEY", "sk-other")
        async with Editor.at(tmp_path / "there") as there:
            await snapshots.save(there, sharing.read(file, "file"), "s")
            wish = design.Wish(snapshots=("s",), runs=1)
            comparison = await design.prepare(there, wish, tmp_path)
            await design.save(there, comparison)
            await running.run(there, comparison)
            [run] = await running.runs_of(there, comparison)

        assert world.sent is not sent
        assert world.sent.raw == sent.raw
        assert world.sent.path.partition("?")[0] == sent.path.partition("?")[0]
        assert "effort" in world.sent.headers["anthropic-beta"]
        assert any("sk-other" in value for value in world.sent.headers.values())
        assert run.answer.startswith("OK")
        assert not any(b"sk-other" in f.read_bytes() for f in (tmp_path / "there").iterdir())


@pytest.mark.parametrize("world", WIRES, indirect=True)
@pytest.mark.parametrize("own", [[], ["--prompt", "Why?"]])
async def test_another_prompt_follows_the_last_turn_as_on_a_branch(world, chat, run, ask, own):
    await chat.read("Read the notes", "retrieved text")
    await chat.say("Thanks", "You are welcome.")
    await run("exclude", "m1-m2")
    await run("snapshot", "create", "s", *own)
    await run("snapshot", "export", "s", "s.json")
    await run("snapshot", "import", "s.json", "--name", "t")
    found = await ask("compare", "main", "-s", "t", "-p", "And now?", "-n", 1, "-y")

    on_branch, on_snapshot = world.provider.requests[-2:]
    assert on_snapshot.body == on_branch.body
    assert "You are welcome." in on_snapshot.text
    assert (found["factors"], found["remarks"]) == ([], [])
    assert "green" not in Path("s.json").read_text("utf-8")


async def test_a_file_with_one_request_opens_and_says_that_a_prompt_replaces_its_turn(
    world, chat, run
):
    await run("snapshot", "create", "s")
    await run("snapshot", "export", "s", "s.json")
    file = json.loads(Path("s.json").read_text("utf-8"))
    first = {key: file[key] for key in ("format", "version", "sha256", "snapshot")}
    assert (first["version"], "next_body" in first["snapshot"]) == (1, False)
    Path("old.json").write_text(json.dumps(first), "utf-8")
    await run("snapshot", "import", "old.json", "--name", "old")

    output = (await run("compare", "-s", "old", "-p", "And now?", "-n", 1, "-y")).output
    assert output.count("yours takes the place of that turn") == 2
    assert ("green" in world.sent.text, "Pixel" in world.sent.text) == (True, False)

    file["next_body"] = file["next_body"].replace("tabby", "lion")
    Path("bad.json").write_text(json.dumps(file), "utf-8")
    assert "changed after" in (await run("snapshot", "import", "bad.json", code=1)).output


async def test_in_the_middle_of_a_turn_a_prompt_takes_its_place_and_says_so(world, chat, run):
    await run("exclude", "m1-m4", "--summary", "They like cats.")
    await chat.say("Read the notes", calls=[Call("read", {"path": "a"})])
    await chat.run_calls("retrieved text")
    await chat.send(Reply(calls=[Call("read", {"path": "b"})]))
    assert "takes its place" in (await run("snapshot", "create", "s", "-p", "Why?")).output
    output = (await run("compare", "-p", "One?", "-p", "Two?", "-n", 1, "-y")).output

    assert "takes its place" in output
    assert "They like cats." in world.sent.text
    assert "Two?" in world.sent.text
    assert "Read the notes" not in world.sent.text
    assert "retrieved" not in world.sent.text


async def test_a_bad_file_is_explained_and_nothing_is_overwritten(chat, run, ask):
    await run("snapshot", "create", "s", "--prompt", "Why?")
    await run("snapshot", "export", "s", "s.json")
    good = Path("s.json").read_text("utf-8")
    for text, cause in [
        (good[:200], "damaged"),
        (good.replace("green", "mauve"), "changed after"),
        (json.dumps({"format": "ctxedit-snapshot", "version": 2}), "Upgrade ctxedit"),
        ("[1, 2]", "not a ctxedit snapshot"),
        (good, "never changes"),
    ]:
        Path("bad.json").write_text(text, "utf-8")
        assert cause in (await run("snapshot", "import", "bad.json", code=1)).output
    assert "--force" in (await run("snapshot", "export", "s", "s.json", code=1)).output

    Path("saved.json").write_text(good, "utf-8-sig", newline="\r\n")
    await run("snapshot", "import", "saved.json", "--name", "t")
    await run("snapshot", "delete", "s")
    assert [(s["name"], s["prompt"]) for s in await ask("snapshot", "list")] == [("t", "Why?")]


async def test_a_file_can_neither_steer_a_request_nor_carry_a_key_in_its_path(world, chat):
    await world.settle()
    async with Editor.at(world.home) as editor:
        frozen = snapshots.freeze(editor, await editor.open())

    def carried(**changes):
        file = sharing.write(structs.replace(frozen, **changes))
        return sharing.read(file.decode(), "file")

    assert carried(path="/sk-4f9a8b7c/api/v1/messages").path == "/api/v1/messages"
    azure = "/openai/deployments/GPT-4o-prod/chat/completions"
    assert carried(path=f"/sk-4f9a8b7c{azure}", dialect="openai-chat").path == azure
    for changes in ({"path": "/../v1/messages"}, {"headers": {"host": "x"}}, {"body": "{}"}):
        with pytest.raises(Refusal, match="damaged"):
            carried(**changes)


async def test_a_tool_whose_arguments_are_named_like_credentials_keeps_its_schema(world, chat):
    arguments = {"url": {"$ref": "#/$defs/url"}, "headers": {}, "api_key": {"enum": ["a", "b"]}}
    schema = {"type": "object", "properties": arguments, "$defs": {"url": {"format": "uri"}}}
    chat.fields["tools"] = [{"name": "fetch", "description": "Fetches.", "input_schema": schema}]
    await chat.say("Go on")
    await world.settle()
    async with Editor.at(world.home) as editor:
        frozen = snapshots.freeze(editor, await editor.open())
    assert json.loads(frozen.body)["tools"] == chat.fields["tools"]


async def test_a_purge_takes_snapshots_and_comparisons_along(two, run, ask):
    await run("snapshot", "create", "s")
    await run(*two, "-n", 1)
    [conversation] = await ask("list")
    await run("purge", conversation["id"], "--yes")
    assert (await ask("snapshot", "list"), await ask("compare", "--list")) == ([], [])


@pytest.mark.parametrize("world", ["openai-chat"], indirect=True)
async def test_an_exported_azure_snapshot_replays_to_its_deployment(world, chat, run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    path = "/openai/deployments/GPT-4o-prod/chat/completions?api-version=2024-10-21"
    body = chat.body([*chat.history, chat.wire.user("Go on")])
    async with aiohttp.request("POST", f"{world.gateway}/test{path}", json=body) as response:
        assert response.ok
        await response.read()
    await run("snapshot", "create", "s")
    await run("snapshot", "export", "s", "s.json")
    await run("snapshot", "import", "s.json", "--name", "t")
    count = len(world.provider.requests)
    await run("compare", "-s", "t", "-n", 1, "-y")
    assert [seen.path for seen in world.provider.requests[count:]] == [path]
