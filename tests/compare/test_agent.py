import shlex
import sys
from contextlib import AsyncExitStack

import aiohttp
import pytest

from ctxedit.compare.client import Endpoint
from ctxedit.compare.context_injection import ContextInjector
from ctxedit.service.editor import snapshots
from ctxedit.service.editor.opening import Editor
from ctxedit.upstreams import Upstreams
from tests.compare import project
from tests.dialects.test_third_party import ROUTES
from tests.support.provider import Call, Reply
from tests.support.world import World

# Asks the model once, and runs its answer as Python.
AGENT = """
import json, os, sys, urllib.request
body = {"model": "other", "max_tokens": 9, "messages": [{"role": "user", "content": input()}]}
headers = {"content-type": "application/json", "anthropic-version": "2023-06-01"}
request = urllib.request.Request(sys.argv[1] + "/v1/messages", json.dumps(body).encode(), headers)
exec(json.load(urllib.request.urlopen(request))["content"][0]["text"])
"""


async def test_each_run_works_in_a_worktree_with_its_arms_context(
    world, chat, two, run, ask, tmp_path, monkeypatch
):
    project.start(folder := tmp_path / "project")
    await chat.say(f"The file is {folder}/api.py, not {folder}-old/api.py")
    before = project.state(folder)
    monkeypatch.chdir(folder)

    def model(seen):
        assert f"{folder}-old" in seen.text
        remembered = seen.text.partition("The file is ")[2].partition(",")[0]
        version = 2 if "blue" in seen.text else 3
        return Reply(f"open({remembered!r}, 'w').write('VERSION = {version}'); print('Done')")

    world.provider.model = model
    agent = shlex.join([sys.executable, "-c", AGENT, "{base_url}"])
    check = "test -f draft.txt && grep 2 api.py"
    found = await ask(*two, "-p", "Bump it", "-n", 1, "--agent", agent, "--check", check)
    [main], [blue] = (arm["runs"] for arm in found["arms"])

    assert (main["passed"], blue["passed"], blue["answer"]) == (False, True, "Done")
    assert "-VERSION = 1\n+VERSION = 2" in blue["code_diff"]
    assert "draft" not in blue["code_diff"]
    assert blue["input_tokens"] > 0
    assert world.sent.body["model"] == "strict"

    deaf = await run(*two, "--agent", "git --version", code=1)
    assert "never asked the model through ctxedit" in deaf.output
    assert project.state(folder) == before


@pytest.mark.parametrize(("dialect", "model"), [*ROUTES, ("anthropic", "strict")])
async def test_a_graft_keeps_the_reasoning_that_its_provider_wants_back(tmp_path, dialect, model):
    async with World.running(tmp_path, dialect) as world, Editor.at(tmp_path) as editor:
        chat = world.chat(model=model)
        await chat.say("Count.", calls=[Call("read", {})], thinking="The shed first.")
        await chat.run_calls()
        await chat.send()
        await world.settle()
        arm = snapshots.freeze(editor, await editor.open(), prompt="And now?")
        upstreams = Upstreams()
        route = Endpoint("test", world.provider.url)
        async with (
            AsyncExitStack() as stack,
            ContextInjector(upstreams, route, arm).serving() as url,
        ):
            stack.push_async_callback(upstreams.close)
            body = chat.body([chat.wire.user("And now?")])
            await chat.wire.send(url.removesuffix("/v1"), body, {}, stream=True)
        assert "Count." in world.sent.text
        assert (b"The shed first." in world.sent.raw) == (model != "strict")


async def test_an_agent_is_told_why_its_request_cannot_be_sent(world, chat, editor, monkeypatch):
    await world.settle()
    arm = snapshots.freeze(editor, await editor.open(), prompt="And now?")
    # The stand-in provider is on loopback, for which no proxy is used.
    monkeypatch.setattr("ctxedit.upstreams.is_loopback", lambda _: False)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", world.provider.url.replace("http", "socks5"))
    upstreams = Upstreams()
    injector = ContextInjector(upstreams, Endpoint("test", world.provider.url), arm)
    try:
        async with injector.serving() as url, aiohttp.request("GET", f"{url}/models") as response:
            status, said = response.status, await response.text()
    finally:
        await upstreams.close()
    assert (status, "SOCKS is not supported" in said) == (502, True), said
