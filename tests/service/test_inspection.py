import json
from collections import Counter

import msgspec
import pytest

from ctxedit.core.edits import Override
from ctxedit.dialects import route
from ctxedit.service import commands
from ctxedit.service.editor.inspection import inspect, last_request, next_request
from ctxedit.service.upcoming import PLACEHOLDER
from ctxedit.store import requests
from tests.support.provider import Call
from tests.support.wires import WIRES
from tests.support.world import SYSTEM

LOG = "The build failed at step twelve. " * 200
every_dialect = pytest.mark.parametrize("world", WIRES, indirect=True)


@pytest.fixture
def look(world, editor):
    async def look(how=inspect):
        await world.settle()
        workspace = await editor.open()
        return await inspect(editor, workspace) if how is inspect else how(workspace)

    return look


@pytest.fixture
def do(world, editor):
    async def do(action):
        await world.settle()
        await editor.apply("", action)

    return do


def sizes(inspection):
    return {share.category: share.tokens for share in inspection.usage.shares}


@every_dialect
async def test_the_total_is_the_providers_until_an_edit_changes_it(chat, look, do):
    chat.stream = False  # Not every dialect counts a stream unasked.
    await chat.read("Read the log", LOG)
    before = await look()
    [row, *_] = before.requests
    assert (before.usage.estimated, before.saved_tokens) == (False, 0)
    assert before.usage.used == row.sent_tokens + row.output_tokens == sum(sizes(before).values())
    assert max(sizes(before), key=sizes(before).get) == "results"

    await do(commands.Exclude((before.tools.outputs[0].ref,)))
    after = await look()
    assert after.usage.estimated
    assert after.usage.used < before.usage.used / 4
    assert (sizes(after)["results"], after.tools.outputs) == (0, [])
    assert after.saved_tokens > 1000

    await chat.say("Go on")
    rows = (await look()).requests
    assert [row.saved_tokens > 1000 for row in rows[:2]] == [True, False]


@pytest.mark.parametrize(
    "action",
    [commands.Exclude(("m7",)), commands.SetOverride(Override("tool", "read", off=True))],
    ids=["a block", "a tool"],
)
async def test_the_saving_is_what_the_total_falls_by(world, chat, editor, look, do, action):
    await chat.read("Read the log", LOG)
    await world.settle()
    workspace = await editor.open()
    doubled = msgspec.structs.replace(workspace.last, input_tokens=2 * workspace.last.input_tokens)
    async with editor.database.transaction() as writer:
        await requests.amend(writer, workspace.id, doubled)
    before = await look()
    await do(action)
    after = await look()
    assert after.saved_tokens == pytest.approx(before.usage.used - after.usage.used, abs=2)
    assert after.saved_tokens > 10


async def test_reasoning_that_the_provider_hides_is_not_context(world, chat, editor, look):
    before = await look()
    workspace = await editor.open()
    thoughtful = msgspec.structs.replace(workspace.last, output_tokens=20_000)
    async with editor.database.transaction() as writer:
        await requests.amend(writer, workspace.id, thoughtful)
    after = await look()
    assert after.usage.used == pytest.approx(before.usage.used, abs=20)
    assert (after.usage.estimated, after.requests[0].output_tokens) == (True, 20_000)


@every_dialect
async def test_the_preview_is_what_the_provider_then_receives(world, chat, look, do):
    await chat.read("Read the log", LOG)
    await do(commands.Exclude(("m1-m2",)))
    await do(commands.Reword("m3", "My cat is called Dot."))
    assert (await look(last_request)).text == world.sent.raw.decode()
    preview = await look(next_request)
    assert "green" not in preview.text
    assert "Pixel" not in preview.text

    await chat.say(PLACEHOLDER)
    body, key = json.loads(preview.indented()), route(preview.path)[0].key
    dialect = route(preview.path)[0]

    def said(items):
        messages = [dialect.message(json.dumps(item).encode()) for item in items]
        return [(message.role, [block.text for block in message.blocks]) for message in messages]

    assert said(body[key]) == said(world.sent.body[key])
    last = await look(last_request)
    assert (last.text, last.projected) == (world.sent.raw.decode(), True)


async def test_inspecting_changes_nothing(world, chat, editor, look):
    await world.settle()
    await editor.apply("", commands.Exclude(("m1",)), once=True)
    first = msgspec.json.encode(await look())
    await look(next_request)
    assert msgspec.json.encode(await look()) == first
    await chat.say("Go on")
    assert "green" not in world.sent.text


async def test_an_unknown_window_is_unknown_until_it_is_configured(world, chat, look):
    usage = (await look()).usage
    assert (usage.window, usage.percent, len(usage.grid)) == (None, None, 100)
    assert "free" not in usage.grid

    world.configure('[windows]\n"s" = 5\n"stri" = 100000\n')
    inspection = await look()
    usage = inspection.usage
    assert usage.window == 100_000 == sum(sizes(inspection).values())
    assert sizes(inspection)["reserved"] == world.sent.body["max_tokens"]
    drawn = {share.category: share.cells for share in usage.shares if share.tokens}
    assert Counter(usage.grid) == drawn
    assert len(usage.grid) == 100


async def test_a_window_that_the_provider_has_exceeded_is_not_believed(world, chat, look):
    world.configure("[windows]\nstrict = 5\n")
    assert (await look()).usage.window is None


@pytest.mark.parametrize(
    ("model", "window"), [("anthropic/claude-haiku-4-5-20251001", 200_000), ("gpt-4o-next", None)]
)
async def test_built_in_windows_go_by_exact_name(world, look, model, window):
    await world.chat(model=model).say("Hello")
    assert (await look()).usage.window == window


@every_dialect
async def test_the_system_prompt_and_tools_are_listed(world, chat, look):
    inspection = await look()
    assert [part.text for part in inspection.system] == [SYSTEM]
    assert [tool.name for tool in inspection.tools.loaded] == world.sent.tools
    assert all(sizes(inspection)[kind] for kind in ("system", "tools", "user", "answers"))


async def test_skills_commands_and_permissions_are_kept_apart(world, look):
    def text(*texts):
        return {"role": "user", "content": [{"type": "text", "text": text} for text in texts]}

    rules = {"permission_mode": "auto", "rules": {"deny": ["Bash(rm:*)"]}, "home_dir": "/home"}
    chat = world.chat(extra_body={"safeguards": [{"type": "review", "classifier_context": rules}]})
    chat.history.append(
        text(
            "<system-reminder>\nContents of /app/CLAUDE.md:\n\n# Approval\nAsk before a push.\n"
            "# Style\nUse tabs.\n</system-reminder>",
            "<system-reminder>\nThe following skills are available for use:\n\n- pdf: Read PDFs\n"
            "- ui:charts: Draw charts\n</system-reminder>",
            "<system-reminder>\nThe following deferred tools are now available:\nWebFetch\n"
            "</system-reminder>",
            "<command-name>/cost</command-name>",
            "<local-command-stdout>Two cents</local-command-stdout>",
            "Base directory for this skill: /skills/pdf\n\nOpen the file first.",
            "Read the report",
        )
    )
    await chat.send()
    await chat.say("Go on", calls=[Call("read", {"path": "report.pdf"})])
    await chat.run_calls()
    await chat.send()
    found = await look()

    def names(shelf):
        return [[item.name for item in items] for items in msgspec.structs.astuple(shelf)]

    assert names(found.skills) == [["pdf", "ui:charts"], ["pdf"], []]
    assert names(found.commands) == [[], ["/cost"], ["/cost"]]
    assert names(found.tools) == [["WebFetch"], world.sent.tools, ["read"]]
    assert sizes(found)["skills"] > 0
    assert (found.resources[0].title, found.resources[0].ref) == ("/app/CLAUDE.md", "m1.1")
    approval, review = found.permissions
    assert approval.text == "# Approval\nAsk before a push."
    assert json.loads(review.text) == {"permission_mode": "auto", "rules": rules["rules"]}


async def test_a_hosts_summary_is_shown_beside_what_it_replaces(world, look):
    summary = "This session is being continued from a previous conversation. They like moss."
    chat = world.chat(session="one")
    await chat.say("My favourite colour is green.", "Noted: it is the colour of moss.")
    await chat.say("My cat is called Pixel.", "A fine name for a tabby.")
    assert (await look()).compaction is None
    chat.history[:3] = [chat.wire.user(summary)]
    await chat.say("Go on")
    found = await look()
    assert [part.text for part in found.compaction.summary] == [summary]
    assert found.compaction.replaces == "m1-m3"
    assert "Pixel" not in (await look(next_request)).text


async def test_with_no_request_kept_the_messages_are_still_measured(world, chat, editor, look, do):
    await do(commands.Exclude(("m1-m2",)))
    async with editor.database.transaction() as writer:
        await writer.execute("DELETE FROM latest")
    found = await look()
    assert (found.has_request, found.system, found.usage.estimated) == (False, [], True)
    assert sizes(found)["user"] > 0
    assert found.saved_tokens > 0
    assert (await look(last_request), await look(next_request)) == (None, None)
