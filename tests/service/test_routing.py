import asyncio

import pytest

from ctxedit import config
from ctxedit.core import notes
from ctxedit.errors import CtxeditError
from ctxedit.router.choice import Chooser
from ctxedit.service import commands, routing
from ctxedit.service.editor import inspection
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.views import Status
from tests.router.stories import FACTS, NO_CACHE, ON, facts_sent, long_chat
from tests.support.provider import Call

CAT, PIE = "What is my cat called?", "Who bakes rhubarb pie?"
ALL = list(range(len(FACTS)))


async def apply(world, action):
    await world.settle()
    async with Editor.at(world.home) as editor:
        await editor.apply("", action)


@pytest.fixture
async def routed(world):
    world.configure(ON)
    chat = long_chat(world)
    await chat.say(CAT, "Pixel.")
    return chat


async def test_it_is_off_until_it_is_switched_on_and_the_switch_outranks_the_config(world):
    world.configure(ON.replace("enabled = true\n", "") + NO_CACHE)
    chat = long_chat(world)
    await chat.say(CAT)
    assert facts_sent(world) == ALL
    await apply(world, commands.SetRouting(True))
    await chat.say(PIE)
    assert facts_sent(world) == [0, 3, 7]
    world.configure(ON + NO_CACHE)
    await apply(world, commands.SetRouting(False))
    await chat.say(PIE)
    assert facts_sent(world) == ALL


async def test_a_prompt_gets_its_match_the_first_turn_and_the_recent_ones(world, routed):
    assert facts_sent(world) == [0, 1, 6, 7]
    assert world.sent.text.count(notes.LEFT_OUT) == 1
    await world.settle()
    async with Editor.at(world.home) as editor:
        workspace = await editor.open()
        assert (workspace.history(), workspace.can_undo) == ([], False)
        assert workspace.block("m5").status is Status.LEFT_OUT
        upcoming = inspection.next_request(workspace)
        assert FACTS[2] not in upcoming.text
        assert upcoming.projected


async def test_the_choice_holds_through_a_tool_loop_even_with_no_cache(world):
    world.configure(ON + NO_CACHE)
    chat = long_chat(world)
    await chat.say(CAT, calls=[Call("read", {"path": "pie"})])
    before = world.sent.body["messages"]
    await chat.run_calls(PIE)
    await chat.send()
    assert world.sent.body["messages"][: len(before)] == before


async def test_a_warm_cache_is_kept_across_prompts_and_a_restart(world, routed):
    before = world.sent.body["messages"]
    await world.settle()
    await world.restart_gateway()
    await routed.say(PIE)
    assert world.sent.body["messages"][: len(before)] == before


async def test_a_model_that_cannot_search_never_goes_without_the_best_match(world):
    world.configure(ON)
    chat = long_chat(world, can_search=False)
    await chat.say(CAT)
    await chat.say(PIE)
    assert FACTS[3] in world.sent.text


async def test_the_model_finds_and_restores_what_was_left_out_on_its_own(world, routed):
    found = await routed.use("And the cat?", "search_context", query="rhubarb")
    assert [(hit["ref"], hit["state"]) for hit in found["hits"]] == [
        ("m7", "left out by the router")
    ]
    assert FACTS[3] in world.sent.text
    restored = await routed.use("And the cat?", "restore_range", start="m9")
    assert restored["status"] == "applied"
    assert FACTS[4] in world.sent.text
    assert FACTS[5] not in world.sent.text


async def test_a_pin_overrides_the_choice_and_what_the_user_removed_stays_out(world, routed):
    await apply(world, commands.Pin(("m11",)))
    await apply(world, commands.Exclude(("m7",)))
    await routed.say("Go ahead.")
    assert facts_sent(world) == [0, 1, 5, 6, 7]
    await routed.say("Recap everything we said.")
    assert facts_sent(world) == [0, 1, 2, 4, 5, 6, 7]


async def test_an_error_sends_everything_but_what_the_user_removed(world, routed, monkeypatch):
    await apply(world, commands.Exclude(("m7",)))
    monkeypatch.setattr(Chooser, "choose", lambda *_: 1 / 0)
    await routed.say(CAT)
    assert facts_sent(world) == [0, 1, 2, 4, 5, 6, 7]


@pytest.mark.parametrize(
    "text", ["[router]\nbudget = -1", "[router]\nenabled = 1", "[cache]\npercent = 0"]
)
def test_a_bad_setting_is_named(tmp_path, text):
    (tmp_path / "config.toml").write_text(text, encoding="utf-8")
    with pytest.raises(CtxeditError, match=text.split()[1]):
        config.load(tmp_path / "config.toml")


async def test_other_chats_go_on_while_a_long_one_is_indexed(world, monkeypatch):
    world.configure(ON + NO_CACHE)
    monkeypatch.setattr(routing, "_AT_ONCE", 1)
    add, ticks, seen = Chooser.add, [0], set()

    def counted(*arguments):
        seen.add(ticks[0])
        asyncio.get_running_loop().call_soon(lambda: ticks.__setitem__(0, ticks[0] + 1))
        return add(*arguments)

    monkeypatch.setattr(Chooser, "add", counted)
    await long_chat(world).say(CAT)
    assert len(seen) == len(FACTS)
    assert facts_sent(world) == [0, 1, 6, 7]


@pytest.mark.parametrize(("is_shed", "most_passes"), [(False, 2), (True, len(FACTS) + 1)])
async def test_indexing_ahead_goes_through_the_chat_again_only_if_its_index_was_taken(
    world, monkeypatch, is_shed, most_passes
):
    world.configure(ON + NO_CACHE)
    monkeypatch.setattr(routing, "_AT_ONCE", 1)
    unread, passes = routing.Router._unread, []

    def counted(router, *arguments):
        passes.append(router)
        if is_shed:
            asyncio.get_running_loop().call_soon(router.forget_index)
        return unread(router, *arguments)

    monkeypatch.setattr(routing.Router, "_unread", counted)
    await long_chat(world).say(CAT)
    assert len(passes) <= most_passes
    assert facts_sent(world) == [0, 1, 6, 7]
