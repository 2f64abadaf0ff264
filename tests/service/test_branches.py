import json

import pytest

from ctxedit.core import routes
from ctxedit.service import branches, commands
from ctxedit.service.commands import CreateBranch, DeleteBranch, Exclude, SwitchBranch
from ctxedit.service.editor import tools_and_skills
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.tools_and_skills import OverrideRequest
from ctxedit.service.results import Refusal
from tests.support.provider import Call
from tests.support.wires import TOOLS, WIRES
from tests.support.world import SYSTEM, World

SKILLS = (
    "<available_skills>\n"
    "  <skill>\n    <name>pdf</name>\n    <description>Read PDFs</description>\n  </skill>\n"
    "  <skill>\n    <name>maps</name>\n    <description>Draw maps</description>\n  </skill>\n"
    "</available_skills>"
)


async def do(world, *steps, **options):
    await world.settle()
    async with Editor.at(world.home) as editor:
        for step in steps:
            if isinstance(step, OverrideRequest):
                step = tools_and_skills.command(await editor.open(), step)
            await editor.apply("", step, **options)


async def heard(chat, *words):
    await chat.say("Go on")
    return [word for word in words or ("green", "Pixel") if word in chat.world.sent.text]


async def branch(chat, words, action, name=""):
    return await chat.use(words, "context_branch", action=action, name=name)


async def test_the_next_request_follows_the_active_branch(world, chat):
    await do(world, Exclude(("m1-m2",)), CreateBranch("no-cat"), Exclude(("m3-m4",)))
    assert await heard(chat) == []
    await do(world, SwitchBranch("main"))
    assert await heard(chat) == ["Pixel"]
    await do(world, SwitchBranch("original"))
    assert await heard(chat) == ["green", "Pixel"]
    assert world.sent.body["messages"] == chat.history[:-1]
    await do(world, commands.Undo(), commands.Undo())
    await world.restart_gateway()
    assert await heard(chat) == []


async def test_a_copy_and_its_base_go_their_own_ways(world, chat):
    await do(world, Exclude(("m1-m2",)), CreateBranch("copy", switch=False))
    async with Editor.at(world.home) as editor:
        exclusion = (await editor.open()).history()[-1].id
    await do(world, commands.Undo(exclusion), Exclude(("m3-m4",)))
    assert await heard(chat) == ["green"]
    await do(world, SwitchBranch("copy"))
    assert await heard(chat) == ["Pixel"]
    async with Editor.at(world.home) as editor:
        found = branches.diff((await editor.open()).view, "main", "copy")
    assert [(d.ref, d.after_state) for d in found] == [
        ("m1", "removed"),
        ("m2", "removed"),
        ("m3", "as written"),
        ("m4", "as written"),
    ]


async def test_a_one_request_change_ends_on_a_copy_too(world, chat):
    await do(world, Exclude(("m1-m2",)), once=True)
    await do(world, CreateBranch("copy"))
    assert await heard(chat) == ["Pixel"]
    await do(world, SwitchBranch("main"))
    assert await heard(chat) == ["green", "Pixel"]


async def test_what_cannot_be_done_is_refused_and_a_deleted_name_starts_afresh(world, chat):
    await do(world, CreateBranch("b"), Exclude(("m1-m2",)))
    for step, cause in [
        (CreateBranch("B"), "already"),
        (CreateBranch("a b"), "needs a name"),
        (SwitchBranch("c"), "main, original, b"),
        (DeleteBranch("b"), "active"),
        (DeleteBranch("original"), "always there"),
    ]:
        with pytest.raises(Refusal, match=cause):
            await do(world, step)
    await do(world, SwitchBranch("original"), DeleteBranch("b"))
    with pytest.raises(Refusal, match="never changed"):
        await do(world, Exclude(("m1",)))
    assert (await chat.clear())["reason"] == "protected"
    await do(world, CreateBranch("b"))
    assert await heard(chat) == ["green", "Pixel"]


async def test_an_undo_never_leaves_two_branches_with_one_name(world, chat, editor):
    await do(world, CreateBranch("b", switch=False), DeleteBranch("b"))
    deletion = commands.Undo((await editor.open()).view.log[-1].id)
    await do(world, CreateBranch("B", switch=False))
    with pytest.raises(Refusal, match="a newer one has that name"):
        await do(world, deletion)
    await do(world, DeleteBranch("B"), deletion)
    assert list((await editor.open()).view.branches.names.values()) == ["main", "original", "b"]


@pytest.mark.parametrize("name", ["b", "the-longest-name-that-a-branch-may-have1"])
async def test_a_branch_that_a_rewind_brings_back_leaves_its_name_to_a_newer_one(
    world, chat, editor, name
):
    await do(world, CreateBranch(name), Exclude(("m1-m2",)), SwitchBranch("main"))
    before = len(chat.history)
    await branch(chat, "Delete that branch", "delete", name)
    assert (await branch(chat, "Yes", "delete", name))["status"] == "applied"
    await do(world, CreateBranch(name, switch=False))
    del chat.history[before:]
    await chat.say("Something else")
    await world.settle()
    names = (await editor.open()).view.branches.names
    assert list(names.values()) == ["main", "original", f"{name}-old", name]
    await do(world, SwitchBranch(f"{name}-old"))
    assert await heard(chat) == ["Pixel"]
    await do(world, SwitchBranch(name))
    assert await heard(chat) == ["green", "Pixel"]


async def test_the_model_crosses_the_users_edits_only_on_their_word(world, chat):
    assert (await branch(chat, "Try something", "create", "trial"))["status"] == "applied"
    assert (await branch(chat, "Carry on", "switch", "main"))["status"] == "applied"
    await chat.clear()

    for name in ("original", "trial"):
        result = await branch(chat, "What is my favourite colour?", "switch", name)
        assert result["status"] == "needs_confirmation"
        assert "green" not in world.sent.text
    assert (await branch(chat, "Yes", "switch", "trial"))["status"] == "applied"
    assert "green" in world.sent.text

    assert (await branch(chat, "Carry on", "switch", "main"))["status"] == "needs_confirmation"
    await branch(chat, "Switch to the context branch main", "switch", "main")
    assert "green" not in world.sent.text
    listed = await branch(chat, "Which are there?", "list")
    differing = await branch(chat, "How do they differ?", "diff", "original")
    assert "main (active)" in listed["message"]
    assert "m1: removed -> as written" in differing["message"]
    assert "green" not in world.sent.text
    assert (await branch(chat, "Tidy up", "delete", "trial"))["status"] == "needs_confirmation"


async def test_a_search_made_on_another_branch_does_not_leak_back(world, chat):
    await do(world, Exclude(("m1-m2",)), SwitchBranch("original"))
    assert (await chat.use("Look it up", "search_context", query="moss"))["hits"]
    await do(world, SwitchBranch("main"))
    assert await heard(chat, "green", "moss") == []


async def test_a_rewind_lifts_a_switch_made_in_chat(world, chat):
    await chat.clear()
    earlier = chat.fork()
    await branch(chat, "Switch to the branch original", "switch", "original")
    assert await heard(chat) == ["green", "Pixel"]
    assert await heard(earlier) == []


async def test_a_switch_in_the_editor_does_not_reach_a_forked_session(world):
    chat = world.chat(session="one")
    await chat.say("My favourite colour is green.", "Noted: the colour of moss.")
    await chat.clear()
    fork = chat.fork()
    fork.headers = {"x-session-id": "two"}
    await fork.say("Another way")
    await chat.say("This way")
    await do(world, SwitchBranch("original"))
    assert await heard(chat) == ["green"]
    assert await heard(fork) == []


async def test_without_the_gateway_there_are_no_branches(world):
    result = await world.mcp.call_tool("context_branch", {"action": "list"})
    assert result.structured_content["reason"] == "needs_gateway"


@pytest.mark.parametrize("dialect", WIRES)
async def test_skills_and_tools_change_on_one_branch_and_requests_stay_valid(tmp_path, dialect):
    async with World.running(tmp_path, dialect) as world:
        chat = world.chat()
        body = chat.body
        chat.body = lambda: body(system=f"{SYSTEM}\n{SKILLS}\nNever push.")
        await chat.read("Load it", '<skill_content name="maps">Use Mercator.</skill_content>')
        await do(
            world,
            CreateBranch("lean"),
            OverrideRequest("tool", "read", "off"),
            OverrideRequest("skill", "pdf", "off"),
            OverrideRequest("skill", "maps", "write", "Draw <globes>", "Use Peters."),
            OverrideRequest(
                "skill", "haiku", "write", "", "---\ndescription: Poems\n---\nCount syllables."
            ),
        )
        old = ["Read PDFs", "Draw maps", "Mercator"]
        new = ["Draw &lt;globes&gt;", "Peters", "Poems\n\nCount syllables."]
        fixed = [SYSTEM, "Never push."]
        assert await heard(chat, *old, *new, *fixed) == new + fixed
        assert world.sent.tools == TOOLS[1:]

        await do(world, OverrideRequest("tool", TOOLS[1], "off"))
        await chat.say("And now?")
        assert world.sent.body.get("tool_choice") == {"type": "none"} or not world.sent.tools

        await do(world, SwitchBranch("main"))
        assert await heard(chat, *old, *new) == old
        assert world.sent.tools == TOOLS


async def test_a_tool_that_the_request_insists_on_stays(world):
    chat = world.chat(tool_choice={"type": "tool", "name": "read"})
    await chat.say("Hello")
    await do(
        world, OverrideRequest("tool", "read", "off"), OverrideRequest("tool", TOOLS[1], "off")
    )
    await chat.say("Go on")
    assert (world.sent.tools, world.sent.body["tool_choice"]["name"]) == (["read"], "read")


async def test_a_loaded_tool_goes_with_its_reference_and_signed_reasoning_stays_valid(world):
    schema = {"type": "object"}
    tools = [
        {"name": "search", "input_schema": schema},
        {"name": "read", "input_schema": schema, "cache_control": {"type": "ephemeral"}},
        {"name": "fetch", "input_schema": schema, "defer_loading": True},
    ]
    chat = world.chat(model="bound", tools=tools, thinking={"type": "adaptive"})
    await chat.say("Fetch it", calls=[Call("search", {})], thinking="First, search.")
    await chat.run_calls([{"type": "tool_reference", "tool_name": "fetch"}])
    await chat.send()
    await do(
        world,
        CreateBranch("b"),
        OverrideRequest("tool", "fetch", "off"),
        OverrideRequest("tool", "read", "off"),
    )
    await chat.say("Go on", "Fine", thinking="No tools now.")
    await chat.say("Go on")

    assert world.sent.body["tools"] == [tools[0] | {"cache_control": {"type": "ephemeral"}}]
    assert "No tools now." in world.sent.text
    assert "tool_reference" not in json.dumps(world.sent.body)
    await do(world, SwitchBranch("main"))
    assert await heard(chat, "First, search.", "No tools now.") == ["First, search."]


async def test_a_mistyped_tool_is_named(world, chat):
    with pytest.raises(Refusal, match="Did you mean read"):
        await do(world, OverrideRequest("tool", "raed", "off"))


async def test_the_routers_choice_counts_on_every_branch_but_the_original(world, chat):
    world.configure("[router]\nenabled = true\n")
    for step, count in [(CreateBranch("b"), 1), (SwitchBranch("original"), 0)]:
        await do(world, step)
        async with Editor.at(world.home) as editor:
            seen = (await editor.open()).view
        routed = seen.with_route(routes.Route(seen.path[2].id, ((0, 2),)))
        assert len(routed.left_out) == 2 * count
        assert ("green" in routed.projection().messages[0].blocks[0].text) != count


async def test_emptied_instructions_are_the_hosts_again_and_the_rest_is_kept(world, run, ask):
    chat = world.chat()
    body = chat.body
    chat.body = lambda: body(system=f"{SYSTEM}\n{SKILLS}")
    await chat.read("Load it", '<skill_content name="maps">Use Mercator.</skill_content>')
    words = ["Draw maps", "Globes", "Mercator", "Peters"]
    await run("branch", "skill", "maps", "--file", "-", input="Use Peters.")
    await run("branch", "skill", "maps", "--description", "Globes")
    assert await heard(chat, *words) == ["Globes", "Peters"]
    await run("branch", "skill", "maps", "--file", "-", input="")
    assert await heard(chat, *words) == ["Globes", "Mercator"]

    await do(world, OverrideRequest("skill", "pdf", "write", "Read PDFs", "Use OCR."))
    await do(world, OverrideRequest("skill", "pdf", "write", "Read PDFs", ""))
    states = {each["name"]: each["state"] for each in await ask("branch", "gear")}
    assert (states["maps"], states["pdf"]) == ("edited", "as written")


async def test_writing_an_added_skill_again_is_called_an_edit(chat, run):
    write = ["branch", "skill", "haiku", "--file", "-"]
    assert "added the skill" in (await run(*write, input="Count.")).output
    assert "edited the skill" in (await run(*write, input="Rhyme.")).output
    assert "not empty" in (await run(*write, input=" ", code=1)).output
    assert await heard(chat, "Count.", "Rhyme.") == ["Rhyme."]


async def test_a_diff_gives_a_summary_once_and_a_size_is_that_of_the_next_request(chat, run, ask):
    await run("exclude", "m1-m4", "--summary", "They like cats.")
    found = await ask("branch", "diff", "original", "main")
    assert [d["after"] for d in found] == ["They like cats.", "", "", ""]
    [main, _] = await ask("branch", "list")
    assert main["tokens"] == (await ask("status"))["usage"]["used"]
