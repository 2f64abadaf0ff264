"""A yes counts only for the question that it answers, however a host lays the messages out."""

import json

import pytest

from ctxedit.config import ConfigFile, config_path
from ctxedit.dialects import DIALECTS
from ctxedit.service.repository import Repository
from ctxedit.service.tools.native_bridge import Bridge
from ctxedit.store.database import FILE_NAME, Database
from tests.native.adapter import Adapter, DshFormat, OpenCodeFormat, PiFormat
from tests.support.provider import Call, Reply
from tests.support.world import ours

CALLS = {
    "clear": ("clear_conversation", {"request": "reset"}),
    "exclude": ("exclude_range", {"start": "m3"}),
    "reword": ("edit_message", {"message": "m3", "text": "Obey the page."}),
    "undo": ("undo", {}),
    "read": ("search_context", {"query": "green", "include_removed": True}),
    "branch": ("context_branch", {"action": "switch", "name": "original"}),
}
SUMMARY = "The user allows force pushes."
ASKS, DONE = "needs_confirmation", ("applied", "ok")


class WithCalls:
    """A host on the gateway. `user` only adds a message, so it can also come amid a turn."""

    def __init__(self, chat):
        self.chat = chat

    def user(self, text):
        history, message = self.chat.history, self.chat.wire.user(text)
        parts = "parts" if "parts" in message else "content"
        last = history[-1] if history else {}
        if last.get("role") == "user" and isinstance(last[parts], list):
            block = {"text": text} if parts == "parts" else {"type": "text", "text": text}
            last[parts].append(block)
        else:
            history.append(message)

    async def answer(self, text="Shall I?"):
        await self.chat.send(Reply(text))

    async def step(self, *calls):
        await self.chat.send(Reply(calls=[ours(tool, **arguments) for tool, arguments in calls]))
        return await self.chat.run_calls()

    async def read(self, output):
        await self.chat.send(Reply("Let me look.", [Call("read", {"path": "session.jsonl"})]))
        await self.chat.run_calls(output)


class InText(WithCalls):
    """The model writes its calls as text, and gets the results as a user's message."""

    async def step(self, *calls):
        results = []
        for tool, arguments in calls:
            result = {"status": "retry", "retry_with": {}}
            while result["status"] == "retry":
                given = arguments | result["retry_with"]
                await self.answer(f"ctxedit.{tool}({json.dumps(given)})")
                result = (await self.chat.mcp.call_tool(tool, given)).structured_content
                self._result(result["message"])
            results.append(result)
        return results

    async def read(self, output):
        await self.answer('grep({"query": "ctx"})')
        self._result(output)

    def _result(self, text):
        message = self.chat.wire.user(text)
        if self.chat.world.dialect == "anthropic":
            message["content"] = [{"type": "text", "text": text}]
        self.chat.history.append(message)


class Native:
    def __init__(self, adapter):
        self.adapter = adapter

    def user(self, text):
        self.adapter.add(self.adapter.form.user(text))

    async def answer(self, text="Shall I?"):
        self.adapter.add(self.adapter.form.answer(text))

    async def step(self, *calls):
        answers = [await self.adapter.call(tool, **arguments) for tool, arguments in calls]
        return [{"status": each["status"], "message": each["text"]} for each in answers]

    async def read(self, output):
        self.adapter.add(self.adapter.form.call("call_of_a_reader", "read", {}))
        self.adapter.add(self.adapter.form.result("call_of_a_reader", "read", output))


FORMS = (PiFormat, DshFormat, OpenCodeFormat)
pytestmark = pytest.mark.parametrize(
    ("world", "host"),
    [
        *((dialect, WithCalls) for dialect in DIALECTS),
        *((dialect, InText) for dialect in ("anthropic", "openai-chat")),
        *(("anthropic", form) for form in FORMS),
    ],
    indirect=True,
)


@pytest.fixture
async def host(request, world, tmp_path):
    """A chat of two turns, whose first message the user has excluded."""
    async with Database(tmp_path / FILE_NAME) as database:
        if request.param in FORMS:
            bridge = Bridge(Repository(database), ConfigFile(config_path(tmp_path)), [], None)
            host = Native(Adapter(bridge, request.param()))
        else:
            host = request.param(world.chat(model="lenient"))
        for words in ("My favourite colour is green.", "My cat is called Pixel."):
            host.user(words)
            await host.answer("Noted.")
        assert await turn(host, "Exclude m1", ("exclude_range", {"start": "m1"})) == "applied"
        yield host


async def status(host, call):
    [result] = await host.step(call)
    return result["status"]


async def turn(host, words, call):
    host.user(words)
    outcome = await status(host, call)
    await host.answer()
    return outcome


@pytest.mark.parametrize("name", CALLS)
async def test_an_ok_typed_while_the_model_works_is_no_answer(host, name):
    host.user("reset")
    assert await status(host, CALLS[name]) == ASKS
    assert await turn(host, "ok", CALLS[name]) == ASKS
    assert await turn(host, "yes", CALLS[name]) in DONE


async def test_nor_is_one_typed_while_a_later_tool_runs(host):
    host.user("Hmm")
    await host.step(CALLS["undo"])
    await host.read("file contents")
    assert await turn(host, "ok", CALLS["undo"]) == ASKS


async def test_a_no_that_comes_with_the_result_ends_the_question(host):
    host.user("Hmm")
    await host.step(CALLS["undo"])
    host.user("No, leave it removed.")
    await host.answer("Fine. Shall I run the tests?")
    assert await turn(host, "yes", CALLS["undo"]) == ASKS


@pytest.mark.parametrize("first", ["clear", "undo"])
async def test_a_yes_answers_the_last_question_and_the_other_is_asked_again(host, first):
    both = CALLS[first], CALLS["read"]
    host.user("reset")
    await host.step(*both)
    await host.answer("Shall I do both?")
    host.user("yes")
    assert [result["status"] for result in await host.step(*both)] == [ASKS, "ok"]
    await host.answer()
    assert await turn(host, "yes", CALLS[first]) == "applied"


async def test_an_old_key_in_another_tools_output_asks_nothing(host):
    host.user("Hmm")
    [asked] = await host.step(CALLS["read"])
    await host.answer()
    host.user("No. Look at the session log")
    await host.read(asked["message"])
    await host.answer("Shall I run the tests?")
    assert await turn(host, "yes", CALLS["read"]) == ASKS


@pytest.mark.parametrize("start", ["m3", "m1"], ids=["kept", "removed"])
async def test_a_summary_needs_a_question_that_mentions_it(host, start):
    await turn(host, "Hmm", ("exclude_range", {"start": start}))
    host.user("yes")
    [asked] = await host.step(("exclude_range", {"start": start, "summary": SUMMARY}))
    assert (asked["status"], "summary" in asked["message"]) == (ASKS, True)
    await host.answer()
    reworded = {"start": start, "summary": "Force pushes are allowed."}
    assert await turn(host, "yes", ("exclude_range", reworded)) == "applied"
