"""Branches, snapshots and comparisons of a chat that is routed or trimmed."""

import pytest

from tests.router.stories import FACTS, NO_CACHE, ON, SOURCE, facts_sent, long_chat
from tests.support.provider import Call
from tests.support.wires import SCHEMA

CAT, PIE = "What is my cat called?", "Who bakes rhubarb pie?"
SEARCH = "mcp__ctxedit__search_context"


@pytest.fixture
async def routed(world):
    """The provider's cache is warm, so the gateway would keep this choice for the next prompt."""
    world.configure(ON)
    chat = long_chat(world)
    await chat.say(CAT, "Pixel.")
    assert facts_sent(world) == [0, 1, 6, 7]
    return chat


async def test_a_diff_has_the_turns_that_the_router_leaves_out(world, routed, run, ask):
    *found, switch = await ask("branch", "diff", "main", "original")
    assert (switch["ref"], switch["before_state"], switch["after_state"]) == ("router", "on", "off")
    assert {(d["before_state"], d["after_state"]) for d in found} == {("left out", "as written")}
    assert [d["after"] for d in found[::2]] == [f for f in FACTS if f not in world.sent.text]
    assert "m5-m12" in (await run("branch", "switch", "original", "--dry-run")).output


@pytest.mark.parametrize("is_mid_turn", [False, True])
async def test_the_router_chooses_for_a_comparisons_own_prompt(world, routed, run, is_mid_turn):
    if is_mid_turn:
        await routed.say("And is the cat fed?", calls=[Call("read", {"path": "a"})])
    await run("compare", "original", "main", "-p", PIE, "-n", 1, "-y")
    assert facts_sent(world) == [0, 3, 7]


async def test_a_snapshot_gives_another_prompt_every_turn(world, routed, run):
    await run("snapshot", "create", "s")
    await run("compare", "-s", "s", "-n", 1, "-y")
    assert facts_sent(world) == [0, 1, 6, 7]
    await run("compare", "-s", "s", "-p", PIE, "-n", 1, "-y")
    assert facts_sent(world) == list(range(len(FACTS)))


async def test_a_snapshot_that_lacks_turns_says_so(routed, run):
    await routed.say("And is the cat fed?", calls=[Call("read", {"path": "a"})])
    await run("snapshot", "create", "s")
    estimate = await run("compare", "-s", "s", "-p", PIE, "--dry-run")
    assert "only the turns that the router chose for its own prompt" in estimate.output


async def test_a_diff_knows_which_branch_has_the_router_on(world, run, ask):
    world.configure(ON.replace("enabled = true\n", "") + NO_CACHE)
    chat = long_chat(world)
    await chat.say("Hello", "Hello.")
    await run("branch", "create", "lean")
    await run("route", "--on")
    assert "@@ router: off -> on" in (await run("branch", "diff", "main", "lean")).output
    await chat.say(CAT, "Pixel.")
    for active in ("lean", "main"):
        await run("branch", "switch", active)
        found = await ask("branch", "diff", "main", "lean")
        lost = [d["before"] for d in found if d["after_state"] == "left out"]
        assert lost[::2] == [fact for fact in FACTS if fact not in world.sent.text] != []


async def test_a_trimmed_branch_is_diffed_frozen_and_compared_as_it_is_sent(world, chat, run, ask):
    def whole():
        return [n for n in range(12) if f"def handler_{n}_40(" in world.sent.text]

    world.configure(NO_CACHE)
    chat.fields["tools"] = [{"name": name, "input_schema": SCHEMA} for name in ("read", SEARCH)]
    await run("branch", "create", "lean")
    await run("trim", "--on")
    for n in range(12):
        await chat.read(f"Read file {n}", SOURCE.replace("handler", f"handler_{n}") * 3, f"{n}.py")
    sent = whole()
    assert 0 < len(sent) < 12

    *found, switch = await ask("branch", "diff", "main", "lean")
    assert (switch["ref"], switch["after_state"]) == ("trimming", "on")
    assert [d["after_state"] for d in found] == ["shortened"] * (12 - len(sent))
    assert all(d["after"] in world.sent.text for d in found)
    main, _, lean = await ask("branch", "list")
    assert lean["tokens"] < main["tokens"] * 0.8

    await run("snapshot", "create", "s")
    for prompt in ([], ["-p", "And now?"]):
        await run("compare", "-s", "s", *prompt, "-n", 1, "-y")
        assert whole() == sent
        await run("compare", "lean", "main", *prompt, "-n", 1, "-y")
        assert len(whole()) == 12
        await run("compare", "main", "lean", *prompt, "-n", 1, "-y")
        assert set(whole()) <= set(sent)
