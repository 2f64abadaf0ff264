"""Figures agree with the provider's counts, and with each other."""

import json
import re
import threading

import anyio
import msgspec
import pytest

from ctxedit.core.edits import Override
from ctxedit.service import commands
from ctxedit.service.editor.export import export
from ctxedit.service.editor.inspection import inspect
from ctxedit.store import requests
from tests.support.meter import JSON, Meter
from tests.support.provider import Call, Raw, Reply
from tests.support.wires import WIRES, Refused
from tests.support.world import ours

every_dialect = pytest.mark.parametrize("world", WIRES, indirect=True)
SKILLS = "<available_skills>\n{}</available_skills>".format(
    "".join(
        f"<skill><name>{name}</name><description>About {name}.</description></skill>\n"
        for name in ("pdf", "charts")
    )
)
# As the pinned versions of the hosts send them.
PI = (
    "You are an expert.\n<project_context>\nProject-specific instructions and guidelines:\n\n"
    '<project_instructions path="/me/AGENTS.md">\nBe brief.\n\n</project_instructions>\n\n'
    '<project_instructions path="/app/AGENTS.md">\n# Rules\n\nUse tabs.\n\n</project_instructions>'
    "\n</project_context>\n\n<cwd>\n/app\n</cwd>"
)
OPENCODE = (
    "You are opencode.\n<env>\n  Platform: linux\n</env>\nInstructions from: /me/AGENTS.md\n"
    "Be brief.\n\nInstructions from: /app/AGENTS.md\n# Rules\n\nUse tabs.\n\n"
)
GEMINI_CLI = "You are Gemini CLI.\n<loaded_context>\n{}</loaded_context>".format(
    "".join(
        f"--- Context from: {path} ---\n{text}\n--- End of Context from: {path} ---\n"
        for path, text in (
            ("/me/AGENTS.md", "Be brief."),
            ("/app/AGENTS.md", "# Rules\n\nUse tabs."),
        )
    )
)


def words(count, word="step"):
    return f"{word} " * count


@pytest.fixture
def look(world, editor):
    async def look():
        await world.settle()
        return await inspect(editor, await editor.open())

    return look


@pytest.fixture
def do(world, editor):
    async def do(action):
        await world.settle()
        return await editor.apply("", action)

    return do


@pytest.fixture
def metered(world):
    def metered(model="strict", **options):
        world.provider.model = meter = Meter(**options)
        return world.chat(model=model, stream=False), meter

    return metered


async def test_the_providers_count_outlasts_a_refusal(world, metered, look):
    world.configure("[windows]\nstrict = 20000\n")
    chat, meter = metered(rate=1.4, window=20_000)
    await chat.say(words(13_800))
    assert 96 < (await look()).usage.percent < 100

    with pytest.raises(Refused, match="too long"):
        await chat.say(words(1000, "more"))
    found = await look()
    refused = meter.count([world.sent.body[key] for key in ("tools", "system", "messages")])
    assert found.usage.percent > 100
    assert found.usage.estimated
    assert [found.usage.used, found.requests[0].sent_tokens] == pytest.approx(
        [refused] * 2, rel=0.02
    )


async def test_the_providers_count_outlasts_a_running_request(world, metered, look):
    chat, _ = metered(rate=1.4)
    await chat.say(words(10_000))
    before, gate = (await look()).usage, threading.Event()
    world.provider.will(Reply("Late.", gate=gate))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(chat.say, "Go on")
        try:
            while len(world.provider.requests) < 2:
                await anyio.sleep(0.01)
            during = await look()
        finally:
            gate.set()
    assert (during.requests[0].status, during.usage.estimated) == (None, True)
    assert before.used < during.usage.used < before.used + 20


async def test_a_short_request_does_not_inflate_the_long_one_after_it(world, look):
    chat = world.chat(stream=False, tools=[])
    world.provider.model = Meter(rate=20)
    await chat.say("Hi")
    world.provider.will(Raw(400, JSON, ['{"type": "error", "error": {"message": "no"}}']))
    with pytest.raises(Refused, match="no"):
        await chat.say(words(10_000))
    assert (await look()).usage.used == pytest.approx(10_000, rel=0.1)


async def test_a_row_from_an_earlier_release_still_gives_its_count(editor, metered, look):
    chat, _ = metered(rate=1.4)
    await chat.say(words(10_000))
    before, workspace = await look(), await editor.open()
    older = msgspec.structs.replace(workspace.last, host_total=0, sent_total=0)
    async with editor.database.transaction() as writer:
        await requests.amend(writer, workspace.id, older)
    assert (await look()).usage == before.usage


async def test_past_rows_stay_as_they_were(editor, metered, look, do):
    chat, meter = metered(rate=1.4)
    await chat.read("Read the log", words(5000))
    await do(commands.Exclude(("m3",)))
    await chat.say(words(3000, "more"))
    rows, history = (await look()).requests, (await editor.open()).history()
    assert rows[0].saved_tokens > 5000

    meter.rate = 3
    await chat.say("Go on")
    assert (await look()).requests[1:] == rows
    assert (await editor.open()).history() == history


async def test_no_part_is_larger_than_its_request(editor, metered, look):
    chat, meter = metered(rate=0.5)
    await chat.read("Read the log", words(5000))
    found, workspace = await look(), await editor.open()
    [result] = found.tools.outputs
    assert 2400 < result.tokens == workspace.block("m3").tokens < found.usage.used

    meter.calls = [ours("inspect_context")]
    await chat.say("How full is it?")
    [report] = await chat.run_calls()
    largest = re.search(r"Largest: m3 .*? ([\d,]+);", report["message"])
    assert int(largest[1].replace(",", "")) == pytest.approx(result.tokens, rel=0.02)


@pytest.mark.parametrize("rate", [0.5, 1.4])
@pytest.mark.parametrize(
    "action",
    [
        commands.Exclude(("m3",)),
        commands.Reword("m3", "It failed."),
        commands.Clear(1),
        commands.SetOverride(Override("tool", "wordy", off=True)),
    ],
    ids=["exclude", "reword", "clear", "a tool"],
)
async def test_one_change_has_one_saving(world, editor, metered, look, do, action, rate):
    chat, meter = metered(rate=rate)
    wordy = {"name": "wordy", "description": words(5000, "use"), "input_schema": {"type": "object"}}
    chat.fields["tools"] = [*chat.body()["tools"], wordy]
    await chat.read("Read the log", words(5000))
    await chat.say(words(5000, "more"))
    before = await look()
    preview = (await editor.open()).preview(action)
    done, after = await do(action), await look()
    [entry] = (await editor.open()).history()
    assert preview.saved_tokens == done.saved_tokens == entry.saved_tokens == after.saved_tokens
    assert before.usage.used - after.usage.used == pytest.approx(entry.saved_tokens, abs=1)

    await chat.say("Go on")
    fall = meter.usages[-2]["input_tokens"] - meter.usages[-1]["input_tokens"]
    assert (await look()).requests[0].saved_tokens == pytest.approx(entry.saved_tokens, rel=0.03)
    assert entry.saved_tokens == pytest.approx(fall, rel=0.05)


async def test_a_saving_holds_when_the_requests_after_it_are_short(editor, metered, look, do):
    chat, _ = metered(rate=1.4)
    await chat.say(words(50_000))
    await chat.say("Go on")
    done = await do(commands.Clear(1))
    await chat.say(words(1500, "more"))
    found = await look()
    savings = [found.saved_tokens, found.requests[0].saved_tokens]
    assert savings == pytest.approx([done.saved_tokens] * 2, rel=0.03)


async def test_a_change_from_the_chat_and_its_undo_are_in_the_providers_tokens(
    editor, metered, look
):
    chat, _ = metered(rate=2)
    await chat.read("Read the log", words(5000))
    await chat.say(words(5000, "more"))
    await look()
    await chat.say("ctx clear 1")
    saved = (await look()).saved_tokens
    await chat.say("ctx undo")
    undo, clear = (await editor.open()).history()
    assert clear.saved_tokens == -undo.saved_tokens == pytest.approx(saved, rel=0.01)
    assert saved > 9000


@pytest.mark.parametrize("world", ["gemini"], indirect=True)
async def test_geminis_thoughts_are_not_context(world, look):
    content = {"role": "model", "parts": [{"text": "Forty-two."}]}
    counts = {"promptTokenCount": 60, "candidatesTokenCount": 4, "thoughtsTokenCount": 20_000}
    reply = {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": counts}
    world.provider.will(Raw(200, JSON, [json.dumps(reply)]))
    await world.chat(stream=False).say("What is the answer?")
    found = await look()
    assert (found.usage.estimated, found.requests[0].output_tokens) == (True, 20_004)
    assert 60 <= found.usage.used < 70


@pytest.mark.parametrize("caches", [True, False], ids=["cache", "no cache"])
@pytest.mark.parametrize("steps", [1, pytest.param(60, marks=pytest.mark.slow)])
async def test_money_saved_is_the_difference_of_two_bills(world, metered, look, do, steps, caches):
    bills = []
    for is_edited in (False, True):
        chat, meter = metered("claude-opus-5-6", rate=1.2, caches=caches)
        chat.headers["x-session-id"] = f"edited-{is_edited}"
        await chat.say(words(8000, f"log{'s' * is_edited}"))
        await chat.say(words(20_000))
        if is_edited:
            await do(commands.Exclude(("m1",)))
        for step in range(steps):
            if step == 30:
                meter.expire()
            await chat.say("Go on")
        bills.append(meter.bill(4, 5, 0.2, 20))
    bill = (await look()).bill
    assert (bill.currency, bill.requests) == ("USD", steps + 2)
    assert bill.cost == pytest.approx(bills[1])
    assert bill.saved == pytest.approx(bills[0] - bills[1], rel=0.1)
    # One request does not pay for the cache that the change broke.
    assert (bill.saved < 0) == (caches and steps == 1) == ("more than" in bill.sentences[1])


async def test_a_configured_price_has_no_sign_and_is_not_added_to_dollars(world, metered, look):
    chat, _ = metered("claude-opus-5-6")
    await chat.say(words(10_000))
    assert (await look()).bill.sentences == ["At list prices, this request cost about $0.0401."]

    chat.model = "strict"
    await chat.say("Go on")
    assert (await look()).bill is None
    world.configure("[prices]\nstrict = { input = 100, output = 100 }\n")
    assert (await look()).bill.sentences == ["At your prices, this request cost about 1.00."]


async def test_the_long_context_header_widens_the_window(world, look):
    chat = world.chat(model="claude-haiku-4-5")
    await chat.say("Hello")
    assert (await look()).usage.window == 200_000
    chat.headers["anthropic-beta"] = "context-1m-2025-08-07"
    await chat.say("Again")
    assert (await look()).usage.window == 1_000_000


@every_dialect
async def test_exports_and_lists_follow_a_branchs_skills_and_tools(world, editor, look, do):
    chat = world.chat()
    body = chat.body
    chat.body = lambda: body(system=SKILLS)
    await chat.read("Open the report", '<skill_content name="pdf">\nUse qpdf.\n</skill_content>')
    await do(commands.SetOverride(Override("skill", "pdf", off=True)))
    await do(commands.SetOverride(Override("skill", "tone", text=words(500, "rhyme"), added=True)))
    await do(commands.SetOverride(Override("tool", "read", off=True)))
    found, workspace = await look(), await editor.open()
    await chat.say("Go on")

    marks = ("qpdf", "About pdf", "About charts", "rhyme")
    held = [mark for mark in marks if mark in world.sent.text]
    assert held == ["About charts", "rhyme"]
    for format in ("json", "markdown"):
        text = export(workspace, found, format, resolved=True)
        assert [mark for mark in marks if mark in text] == held
        assert all(mark in export(workspace, found, format, resolved=False) for mark in marks)
    resolved, raw = (json.loads(export(workspace, found, "json", way)) for way in (True, False))
    assert resolved["tools"] == world.sent.tools
    assert set(raw["tools"]) - set(resolved["tools"]) == {"read"}
    assert {"kind": "tool", "name": "read", "state": "off"} in raw["overrides"]
    assert [block["status"] for block in raw["blocks"] if "qpdf" in block["text"]] == ["overridden"]
    assert [block["ref"] for block in resolved["blocks"] if "rhyme" in block["text"]] == [""]

    [added] = found.skills.loaded
    shares = {share.category: share.tokens for share in found.usage.shares}
    assert added.name == "tone"
    assert shares["skills"] >= added.tokens > shares["user"]


async def test_a_raw_export_calls_included_only_the_reasoning_that_is_sent(world, editor, look, do):
    chat = world.chat()
    await chat.say("One", "First.", thinking="thought one")
    await chat.say("Two", "Second.", thinking="thought two")
    await do(commands.Reword("m3", "Three"))
    raw = json.loads(export(await editor.open(), await look(), "json", resolved=False))
    await chat.say("Go on")
    states = {b["text"]: b["status"] for b in raw["blocks"] if b["kind"] == "reasoning"}
    assert states == {"thought one": "included", "thought two": "dropped"}
    assert [text for text in states if text in world.sent.text] == ["thought one"]


@pytest.mark.parametrize("world", ["anthropic", "openai-chat"], indirect=True)
@pytest.mark.parametrize(
    "system",
    [PI, OPENCODE, OPENCODE + "<mcp_instructions>\nCall me.\n</mcp_instructions>", GEMINI_CLI],
    ids=["Pi", "OpenCode", "OpenCode with MCP", "Gemini CLI"],
)
async def test_instruction_files_in_a_system_prompt_are_listed(world, look, system):
    chat = world.chat()
    await chat.post(chat.body([chat.wire.user("Hello")], system))
    found = await look()
    assert [(part.title, part.text) for part in found.instructions] == [
        ("/me/AGENTS.md", "Be brief."),
        ("/app/AGENTS.md", "# Rules\n\nUse tabs."),
    ]
    assert {share.category: share.tokens for share in found.usage.shares}["instructions"] > 0


@pytest.mark.slow
async def test_the_figures_follow_trimming(world, editor, metered, look):
    meters = []
    for setting in ("false", "true"):
        world.configure(f"[trim]\nenabled = {setting}\n")
        chat, meter = metered("claude-opus-5-6", rate=1.2, caches=True)
        chat.headers["x-session-id"] = f"trim-{setting}"
        chat.history.append(chat.wire.user(f"Read the logs, {setting}."))
        for step in range(45):
            meter.calls = [Call("read", {"path": f"{setting}{step}.log"})]
            await chat.send()
            await chat.run_calls(f"Log {step}.\n" + f"{words(20)}\n" * 150)
        await chat.send()
        meters.append(meter)
    found, (plain, trimmed) = await look(), meters
    fall = sum(plain.usages[-1].values()) - sum(trimmed.usages[-1].values())
    assert fall > 10_000
    assert [found.saved_tokens, found.requests[0].saved_tokens] == pytest.approx(
        [fall] * 2, rel=0.03
    )
    assert (found.usage.used, found.usage.estimated) == (sum(trimmed.usages[-1].values()), False)
    assert sum(item.tokens for item in found.tools.outputs) < found.usage.used
    rates = 4, 5, 0.2, 20
    assert found.bill.cost == pytest.approx(trimmed.bill(*rates))
    net = plain.bill(*rates) - trimmed.bill(*rates)
    assert found.bill.saved == pytest.approx(net, rel=0.1)

    blocks = json.loads(export(await editor.open(), found, "json", resolved=True))["blocks"]
    assert all(b["text"] in world.sent.text for b in blocks if b["kind"] == "result")
