"""The real DeepSeek Harness with the plugin."""

import asyncio
import json
import os
import subprocess

import pytest
from playwright.async_api import expect

from ctxedit.service import commands
from ctxedit.store.database import FILE_NAME
from tests.faults import breaking
from tests.hosts.native import natively
from tests.setup.world import fake_program
from tests.support.hosts import HostError
from tests.support.hosts.dsh import Dsh
from tests.support.provider import Reply
from tests.support.world import CTXEDIT
from tests.web.browser import chromium

pytestmark = pytest.mark.hosts

SECRETS = "chartreuse", "under the mat", "like moss"
# dsh refuses a summary that is no shorter than what it stands for.
LONG = "And so on. " * 300


@pytest.fixture
def stage(tmp_path):
    with natively(Dsh, tmp_path) as stage:
        yield stage


def test_a_clear_holds_until_it_is_undone(stage):
    host, model = stage.host, stage.model
    host.write_instructions("Always be brief.")
    host.write_file("notes.txt", "The key is under the mat.")
    session, twin = host.session(), host.session()
    with host.serving():
        model.will(Reply(calls=[host.read("notes.txt")]), Reply("Noted: like moss."))
        session.say("My favourite colour is chartreuse.")
        twin.say("My favourite colour is chartreuse.")

        refusal = stage.use(session, "What is 2+2?", "clear_conversation", request="Clear it all")
        assert "does not ask to clear" in refusal
        assert all(secret in model.last.text for secret in SECRETS)
        rules = [turn.text for turn in model.last.turns if "sandbox" in turn.text.lower()]

        assert "Done (native)" in stage.clear(session)
        assert not any(secret in model.last.text for secret in SECRETS)
        assert rules
        for kept in ("tell me a joke", "Always be brief.", *rules):
            assert kept in model.last.text
        twin.say("Which colour?")
        assert "chartreuse" in model.last.text

        assert "Done (native)" in host.command(twin, "/clear")
        with stage.never_sending("chartreuse", "Which colour?"):
            twin.say("Fresh start")
        assert "undid" in host.command(twin, "/ctx undo")
        stage.edit(twin, commands.Reword("m1", "My favourite colour is teal."))
        twin.say("And now?")
        assert "teal" in model.last.text
        assert "Which colour?" in model.last.text
        assert "edited m1" in host.command(twin, "/ctx context")
        with pytest.raises(HostError, match="use /ctx, /ctx clear"):
            host.command(twin, "/ctx nonsense")

    with stage.without_python(), host.serving():
        before = len(stage.provider.requests)
        with pytest.raises(HostError, match=r"cannot start .* nothing was sent"):
            session.say("Is anyone there?")
        assert len(stage.provider.requests) == before
        assert host.session().say("A chat with no edits goes on")

    with host.serving():
        with stage.never_sending(*SECRETS):
            session.say("Another one")
            fork = session.fork()
            fork.say(f"One on a fork. {LONG}")
            fork.say("One more")
            host.compact(fork)
            assert "on a fork" in model.side_requests[-1].text
            fork.say("After the summary")
            assert "A short summary." in model.last.text
            assert "compacted" in host.command(fork, "/ctx undo")
        host.command(fork, "/clear")
        with stage.never_sending("A short summary."):
            fork.say("After the second clear")
        assert "Always be brief." in model.last.text

        assert "Done (native)" in stage.use(session, "Undo that clear", "undo")
        assert all(secret in model.last.text for secret in SECRETS)


@pytest.mark.parametrize("fault", ["lacks edits", "it is gone"])
def test_a_chat_whose_edits_are_lost_is_held_back_until_the_repair(stage, fault):
    host, store, backup = stage.host, stage.state / FILE_NAME, stage.state / "backup"
    with host.serving():
        session = host.session()
        session.say("My favourite colour is chartreuse.")
        breaking.execute(store, f"VACUUM INTO '{backup}'")
        host.command(session, "/clear")

        breaking.remove(store)
        if fault == "lacks edits":
            backup.rename(store)
        with stage.never_sending("chartreuse"):
            with pytest.raises(HostError, match=f"{fault}.*ctxedit repair.*nothing was sent"):
                session.say("What is it?")
            assert host.session().say("A chat with no edits goes on")

        assert "Gave up 1 edit" in stage.ctxedit("repair", "--yes")
        session.say("And now?")
        assert "chartreuse" in stage.model.last.text


def test_a_headless_run_beside_the_mcp_server_offers_each_tool_once_and_ends(stage):
    server = {"serverName": "ctxedit", "transport": "stdio", "command": CTXEDIT[0]}
    server |= {"args": [*CTXEDIT[1:], "mcp"], "env": {"CTXEDIT_HOME": str(stage.state)}}
    plugin = {"id": "mcp", "name": "@deepseek-ai/dsh-mcp-client", "config": server}
    stage.host.write_file("mcp.yml", json.dumps([{"insert": [plugin]}]))
    stage.model.will_call("search_context", {"query": "marzipan"})
    printed = stage.host.run("--profile", "headless", "--patch", "mcp.yml", "Find marzipan")
    assert "Answer 2." in printed
    assert "0 hit(s)" in stage.model.last.turns[-1].text
    assert [name for name in stage.model.last.tools if "clear_" in name] == ["clear_conversation"]


# The plugin alone, with a session that has the given way to its log. Prints what would be sent.
ONE_REQUEST = """
const [plugin, reader, id, command] = process.argv.slice(1);
const message = (id, kind, role, text) => ({ id, role, source: { kind }, content: [{ type: "text", text }] });
const messages = [message("1", "user", "user", "chartreuse"), message("2", "model", "assistant", "Noted.")];
const session = { id, header: { createdAt: 0 }, [reader]: () => messages };
Object.assign(session, { deriveEventMessage: (event) => event, deriveMessages: () => messages });
const hooks = {}, commands = {}, stream = function* (request) { yield request.messages; };
const ctx = { effect() {}, on: (name, hook) => (hooks[name] = hook), llm: { stream } };
ctx.inject = ([name], use) => name === "commands" && use(ctx);
ctx.commands = { register: ({ name, handler }) => (commands[name] = handler) };
Object.assign(ctx, { sessions: { get: () => session }, tools: { register() {} } });
await (await import(plugin)).apply(ctx);
await commands[command]?.({ agent: { session, whenIdle() {} } });
const request = { sessionId: id, messages };
for await (const sent of hooks["llm/stream"](request, () => stream(request))) console.log(JSON.stringify(sent));
"""  # noqa: E501


def test_a_later_dsh_is_read_and_an_unknown_one_stops_only_edited_chats(stage):
    def send(*args):
        plugin = stage.host.home / ".dsh/node_modules/ctxedit-dsh/index.js"
        command = ["node", "--input-type=module", "-e", ONE_REQUEST, plugin.as_uri(), *args]
        done = subprocess.run(command, env=stage.host.env, capture_output=True, encoding="utf-8")
        return done.stdout, done.stderr

    sent, _ = send("snapshotEvents", "edited", "clear")
    assert "the user cleared" in sent
    assert "chartreuse" not in sent

    sent, complaint = send("renamedAgain", "edited")
    assert not sent
    assert "Update ctxedit. This chat has edits, so nothing was sent" in complaint
    sent, complaint = send("renamedAgain", "another")
    assert "chartreuse" in sent
    assert "goes on without ctxedit" in complaint


def test_ctx_and_the_tab_open_the_editor_on_this_session(stage):
    host, opened = stage.host, stage.state / "opened"
    os.mkfifo(opened)
    fake_program(stage.state, "browser", f'printf %s "$1" > "{opened}"')
    host.env["BROWSER"] = str(stage.state / "browser")
    with host.serving():
        session = host.session()
        host.summary = "Colours"
        session.say("My favourite colour is chartreuse.")
        host.summary = "Cats"
        host.session().say("My cat is called Pixel.")

        shown = host.command(session, "/ctx")
        url = opened.read_text(encoding="utf-8")
        assert url not in shown

        asyncio.run(exclude_in_the_tab(host.url, url))
        with stage.never_sending("chartreuse"):
            session.say("Which colour?")


async def exclude_in_the_tab(dsh_url, editor_url):
    async with chromium() as browser:
        page = await browser.new_page(viewport={"width": 1400, "height": 850})
        await page.goto(editor_url)
        await expect(page.locator("#row-m1")).to_contain_text("chartreuse")

        await page.goto(dsh_url)
        await page.get_by_role("button", name="Continue").click()
        await page.get_by_text("Ungrouped").click()
        editor = page.frame_locator("iframe[title=ctxedit]")
        for title, text in (("Cats", "Pixel"), ("Colours", "chartreuse")):
            await page.get_by_role("treeitem", name=title).click()
            await page.get_by_role("tab", name="Context").click()
            # This wait includes the start of a process.
            await expect(editor.locator("#row-m1")).to_contain_text(text, timeout=90_000)
        await editor.get_by_role("treeitem", name="chartreuse").click()
        await editor.get_by_role("button", name="Exclude", exact=True).click()
        await expect(editor.locator(".toast")).to_contain_text("m1")
