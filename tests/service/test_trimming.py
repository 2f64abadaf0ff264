import json
import re
import sqlite3
from contextlib import closing

import pytest

from ctxedit.dialects import DIALECTS
from ctxedit.router.trimming import Trimmer
from ctxedit.service import commands
from ctxedit.service.editor import savings
from tests.router.agent import NO_CACHE, TASK, TRIM, Agent, body, source, trimmed_chat
from tests.support.provider import Call, Reply
from tests.support.world import PREFIX

# Each runs a tool loop that is long enough to be trimmed.
pytestmark = pytest.mark.slow

FILES = ["cart", "price", "stock", "user"]


@pytest.mark.parametrize("world", DIALECTS, indirect=True)
async def test_old_outputs_give_way_to_stand_ins_inside_one_turn(world):
    agent = await trimmed_chat(world)
    assert agent.whole(*FILES) == []
    for words in (TASK, "cart.py", "264 lines (m3)", "Outline: cart_total", "CART_RATE"):
        assert words in "".join(turn.text for turn in world.sent.turns)


async def test_it_is_off_until_it_is_switched_on_in_the_chat_and_undo_ends_it(world):
    agent = await trimmed_chat(world, "")
    assert agent.whole(*FILES) == FILES
    [answer] = await agent.chat.say("ctx trim on")
    assert "switched trimming on" in json.dumps(answer)
    await agent.chat.say("Go on.")
    assert agent.whole(*FILES) == []
    await agent.chat.say("ctx undo")
    await agent.chat.say("Go on.")
    assert agent.whole(*FILES) == FILES


async def test_switching_it_off_in_the_config_sends_the_hosts_own_bytes(world):
    agent = await trimmed_chat(world)
    world.configure()
    await agent.chat.say("Go on.")
    assert world.sent.body["messages"] == agent.chat.history[:-1]


async def test_the_command_line_lists_each_call_with_its_reason(world, run, ask):
    agent = await trimmed_chat(world, "")
    assert "Trimming is off here" in (await run("trim")).output
    await run("trim", "--on")
    await agent.chat.say("Go on.")
    listed = await ask("trim")
    assert [(call["ref"], call["subject"]) for call in listed["calls"]][:2] == [
        ("m3", "cart.py"),
        ("m5", "price.py"),
    ]
    assert listed["saved_tokens"] > 12_000
    assert "Its file has not been used for a while" in (await run("trim")).output


async def test_a_warm_cache_is_broken_seldom_and_a_restart_changes_nothing(world):
    world.configure(TRIM)
    agent, breaks, before = Agent(world), 0, []
    for number in range(40):
        await agent.read(f"part{number}")
        await agent.potter(1)
        if number == 25:
            await world.settle()
            await world.restart_gateway()
    for seen in world.provider.requests:
        breaks += seen.body["messages"][: len(before)] != before
        before = seen.body["messages"]
    assert 2 <= breaks <= 12
    assert len(world.sent.raw) < len(json.dumps(agent.chat.history)) / 3


async def test_reading_again_appends_the_whole_text_and_keeps_the_cache(world):
    agent = await trimmed_chat(world)
    await agent.chat.say("Go on.")
    world.configure(TRIM)
    before = world.sent.body["messages"]
    result = await agent.chat.use("Look at the cart.", "search_context", read="m3")
    assert source("cart") in result["message"]
    assert world.sent.body["messages"][: len(before)] == before


async def test_what_was_read_again_goes_with_its_source_and_cannot_be_read_then(world, editor):
    agent = await trimmed_chat(world)
    await agent.chat.use("Look at the cart.", "search_context", read="m3")
    await world.settle()
    await editor.apply("", commands.Exclude(("m3",)))
    for ref in ("m3", "m2", "m21"):
        result = await agent.chat.use("Look again.", "search_context", read=ref)
        assert result["status"] == "rejected"
    assert "CART_RATE" not in world.sent.text


@pytest.mark.parametrize(
    "command",
    [
        commands.Exclude(("m3",)),
        commands.Reword("m3", "It is empty."),
        commands.ReplaceAll("CART_RATE", "[secret]"),
        commands.Clear(),
    ],
)
async def test_a_stand_in_brings_back_nothing_that_the_user_removes(world, editor, command):
    agent = await trimmed_chat(world)
    assert "CART_RATE" in world.sent.text
    await editor.apply("", command)
    await agent.chat.say("Go on.")
    assert "CART_RATE" not in world.sent.text


@pytest.mark.parametrize("command", [commands.Pin(("m3",)), commands.Restore(("m3",))])
async def test_a_pin_or_a_restore_overrides_it_for_good(world, editor, command):
    agent = await trimmed_chat(world)
    await editor.apply("", command)
    await agent.potter(6)
    assert agent.whole(*FILES) == ["cart"]


async def test_the_branch_original_sends_everything_and_its_previews_say_so(world, editor):
    agent = await trimmed_chat(world, TRIM + "[router]\nenabled = true\nbudget = 0\n")
    for words in ("Cats?", "Dogs?", "Rivers?", "Violins?"):
        await agent.chat.say(words)
    await world.settle()
    await editor.apply("", commands.SwitchBranch("original"))
    workspace = await editor.open()
    preview = savings.routed(editor, workspace, "Violins?")
    assert preview.sent_tokens == preview.full_tokens
    assert savings.trimmed(editor, workspace).calls == []
    await agent.chat.say("Violins?")
    assert world.sent.body["messages"] == agent.chat.history[:-1]


async def test_a_bulky_argument_is_left_out_with_no_note_that_a_model_could_copy(world):
    world.configure(TRIM + NO_CACHE)
    agent = Agent(world)
    await agent.step("write", {"path": "new.py", "content": source("new")}, "Wrote new.py")
    await agent.read("cart", "price", "stock")
    await agent.potter(6)
    [call] = world.sent.body["messages"][1]["content"]
    assert call["input"] == {"path": "new.py"}
    assert "this call's content" in world.sent.text
    await agent.step(PREFIX + "search_context", {"read": "m3"})
    await agent.finish()
    assert agent.whole("new") == ["new"]


@pytest.mark.parametrize(
    ("command", "text"),
    [
        (commands.Reword("m3", "It was saved."), "It was saved."),
        (commands.ExcludeOnly(("m3",), "tool_results"), "dropped this output"),
    ],
)
@pytest.mark.parametrize("ref", ["m2", "m3"])
async def test_arguments_stay_short_when_the_result_is_edited(world, editor, command, text, ref):
    world.configure(TRIM + NO_CACHE)
    agent = Agent(world)
    await agent.step("write", {"path": "new.py", "content": source("new")}, "Wrote new.py")
    await agent.read("cart", "price", "stock")
    await agent.potter(6)
    await agent.finish()
    await editor.apply("", command)
    await agent.chat.say("Go on.")
    assert text in world.sent.text
    assert agent.whole("new") == []
    await world.settle()
    assert savings.trimmed(editor, await editor.open()).calls[0].subject == "new.py"
    await editor.apply("", commands.Restore((ref,)))
    await agent.chat.say("Go on.")
    assert agent.whole("new") == ["new"]


@pytest.mark.parametrize(
    ("tool", "arguments", "opening"),
    [
        ("Skill", {"skill": "pdf"}, ""),
        ("read", {"path": "docs/AGENTS.md"}, ""),
        ("bash", {"command": "cd /a && cat AGENTS.md README.md"}, ""),
        (
            "read",
            {"path": "a.py"},
            "x" * 500 + "<system-reminder>Instructions from: /a/AGENTS.md\n",
        ),
        ("AskUserQuestion", {}, ""),
        ("bash", {}, "The user rejected permission to use this specific tool call with the "),
        ("bash", {"command": "rm x"}, "The user doesn't want to proceed. The user said:"),
        ("read", {"path": "a.py"}, "x" * 500 + "<system-reminder>The user sent a new message:"),
    ],
)
async def test_instructions_and_the_users_words_in_a_result_stay(world, tool, arguments, opening):
    world.configure(TRIM + NO_CACHE)
    agent = Agent(world)
    await agent.step(tool, arguments, opening + source("rules"))
    await agent.read("cart", "price", "stock")
    await agent.potter(6)
    assert agent.whole("rules", "cart") == ["rules"]


@pytest.mark.parametrize("text", ["[Old tool result content cleared]", source("other")])
async def test_a_result_that_the_host_has_changed_since_is_sent_as_the_host_has_it(world, text):
    agent = await trimmed_chat(world)
    agent.chat.history[2]["content"][0]["content"] = text
    await agent.chat.say("Go on.")
    assert world.sent.body["messages"][2] == agent.chat.history[2]


async def test_typed_commands_do_not_make_a_step_old(world):
    world.configure(TRIM + NO_CACHE)
    agent = Agent(world)
    await agent.read(*FILES)
    await agent.finish()
    for words in ("ctx context", "ctx help", "ctx help", "ctx help", "ctx help", "Go on."):
        await agent.chat.say(words)
    assert agent.whole("user") == ["user"]


async def test_on_an_error_it_sends_the_users_own_context(world, editor, monkeypatch):
    agent = await trimmed_chat(world)
    await editor.apply("", commands.Exclude(("m5",)))
    monkeypatch.setattr(Trimmer, "next_batch", lambda *_, **__: 1 / 0)
    await agent.chat.say("Go on.")
    assert agent.whole(*FILES) == ["cart", "stock", "user"]


async def test_a_purge_leaves_no_stand_in_in_the_store(world, run, editor):
    await trimmed_chat(world)
    with closing(sqlite3.connect(world.home / "store.sqlite3")) as store:
        assert store.execute("SELECT 1 FROM routes WHERE instr(body, 'CART_RATE')").fetchall()
    await run("purge", (await editor.open()).id, "--yes")
    assert not any(b"CART_RATE" in path.read_bytes() for path in world.home.glob("store.*"))


@pytest.mark.parametrize("static", [0, 1, 2, 3])
async def test_anthropics_cache_is_asked_to_keep_what_comes_before_a_batch(world, static):
    """The provider refuses a fifth marker, and one with a longer life after a shorter."""
    world.configure(TRIM)
    marker = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    system = [{"type": "text", "text": f"Rule {n}."} | marker for n in range(static)]
    agent = Agent(world, **({"system": system} if system else {}))
    plain = agent.chat.body

    def marked():
        body = json.loads(json.dumps(plain()))
        last = body["messages"][-1]
        if isinstance(last["content"], list):
            last["content"][-1] |= marker
        return body

    agent.chat.body = marked
    for number in range(30):
        await agent.read(f"part{number}")

    def unmarked(message):
        return json.dumps(message).replace(f", {json.dumps(marker)[1:-1]}", "")

    before, batches = [], 0
    for seen in world.provider.requests:
        now = list(map(unmarked, seen.body["messages"]))
        marks = [i for i, m in enumerate(seen.body["messages"]) if "cache_control" in json.dumps(m)]
        changed = [i for i, (old, new) in enumerate(zip(before, now, strict=False)) if old != new]
        if changed and static < 3 and changed[0] > 2:
            batches += 1
            assert changed[0] - 3 <= marks[0] < changed[0]
        assert seen.body.get("system") == (system or plain()["system"])
        before = now
    assert batches or static == 3
    assert agent.whole("part0") == []


async def test_a_marker_inside_a_result_counts_for_the_order_of_lifetimes(world):
    world.configure(TRIM)
    agent = Agent(world)
    plain = agent.chat.body

    def marked():
        body = json.loads(json.dumps(plain()))
        if len(messages := body["messages"]) > 4:
            [result], hour = messages[-3]["content"], {"type": "ephemeral", "ttl": "1h"}
            result["content"] = [{"type": "text", "text": result["content"], "cache_control": hour}]
            messages[-1]["content"][0]["cache_control"] = {"type": "ephemeral"}
        return body

    agent.chat.body = marked
    await agent.read(*(f"part{number}" for number in range(20)))
    assert re.findall(rb'"ephemeral"(?:, ?"ttl": ?"(1h)")?', world.sent.raw) == [b"1h", b"1h", b""]


@pytest.mark.parametrize("world", ["openai-responses"], indirect=True)
async def test_a_call_whose_form_the_provider_checks_keeps_its_arguments(world):
    world.configure(TRIM + NO_CACHE)
    agent = Agent(world)
    await agent.chat.say("Run it.")
    action = {
        "type": "exec",
        "command": ["sh", "-c", f"cat <<E\n{body('shell') * 9}\nE"],
        "env": {},
    }
    call = {"type": "local_shell_call", "id": "lsh_1", "call_id": "call_abcdefghi"}
    call |= {"action": action, "status": "completed"}
    output = {
        "type": "local_shell_call_output",
        "call_id": "call_abcdefghi",
        "output": source("out"),
    }
    agent.chat.history += [call, output]
    await agent.chat.send(Reply(calls=[Call("read", {"path": "x"})]))
    await agent.chat.run_calls("x")
    await agent.chat.send()
    await agent.read("cart", "price", "stock")
    await agent.potter(4)
    assert call in world.sent.body["input"]
    assert agent.whole("out") == []
