"""The server over Streamable HTTP, with the SDK's own client."""

import contextlib
import json
import os
import stat
import subprocess
import sys

import aiohttp
import httpx2
import mcp_types as types
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from ctxedit import mcp_token
from ctxedit.errors import CtxeditError
from ctxedit.mcp import http, server
from ctxedit.service.tools.claims import Claims
from tests.support.world import CTXEDIT, ours

MODES = ["legacy", "auto"]


@pytest.fixture
async def url(world, monkeypatch):
    monkeypatch.setenv(mcp_token.VARIABLE, "secret")
    async with http.serve(world.home, 0) as port:
        yield f"http://127.0.0.1:{port}/mcp"


@contextlib.asynccontextmanager
async def connect(url, token="secret", **options):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as client,
        Client(streamable_http_client(url, http_client=client), **options) as connected,
    ):
        yield connected


async def clear(client, request, **more):
    result = await client.call_tool("clear_conversation", {"request": request, **more})
    return result.structured_content


async def post(url, method="POST", **headers):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "cut \ud83d", "version": "1"}
    body = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["Accept"] = "application/json, text/event-stream"
    async with aiohttp.request(method, url, json=body, headers=headers) as response:
        return response, await response.text()


@pytest.mark.parametrize("mode", MODES)
async def test_a_clear_is_live_and_touches_only_its_own_chat(world, url, mode):
    async with connect(url, mode=mode) as client:
        mine, other = world.chat(mcp=client), world.chat(mcp=client)
        await mine.say("My favourite colour is green.", "Noted: it is the colour of moss.")
        await other.say("My cat is called Pixel.", "A fine name for a tabby.")
        assert (await mine.clear())["effect"] == "live"
        assert "green" not in world.sent.text
        await other.say("And my dog?")
        assert "Pixel" in world.sent.text


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("action", "status"), [("accept", "applied"), ("decline", "rejected")])
async def test_the_user_is_asked_in_a_dialog(url, mode, action, status):
    async def answer(context, params):
        return types.ElicitResult(action=action)

    async with connect(url, mode=mode, elicitation_callback=answer) as client:
        assert (await clear(client, "reset"))["status"] == status


@pytest.mark.parametrize("mode", MODES)
async def test_one_chats_open_question_is_not_answered_by_anothers_yes(url, mode):
    async with connect(url, mode=mode) as asked, connect(url, mode=mode) as other:
        for client in (other, asked):
            assert (await clear(asked, "reset"))["status"] == "needs_confirmation"
            assert (await clear(client, "yes"))["status"] == "needs_confirmation"


@pytest.mark.parametrize("mode", MODES)
async def test_a_yes_with_its_questions_token_counts_once_even_in_a_new_session(url, mode):
    async with connect(url, mode=mode) as client:
        asked = await clear(client, "reset")
    assert asked["retry_with"]["token"] in asked["message"]
    async with connect(url, mode=mode) as client:
        assert (await clear(client, "yes", **asked["retry_with"]))["effect"] == "soft"
        assert (await clear(client, "yes", **asked["retry_with"]))["status"] == "needs_confirmation"


async def test_a_live_chat_confirms_in_the_chat_without_a_token(world, url):
    async with connect(url) as client:
        chat = world.chat(mcp=client)
        await chat.say("My favourite colour is green.", "Noted: it is the colour of moss.")
        asked = await chat.clear("reset")
        assert (asked["status"], "retry_with" in asked) == ("needs_confirmation", False)
        assert (await chat.clear("yes"))["effect"] == "live"
    assert "green" not in world.sent.text


async def test_a_search_never_reads_a_chat_that_merely_made_the_same_call(world, chat, url):
    await chat.say("Look it up", calls=[ours("search_context", query="green")])
    async with connect(url) as stranger:
        first = (await stranger.call_tool("search_context", {"query": "green"})).structured_content
        assert first["status"] == "retry"
        again = await stranger.call_tool("search_context", {"query": "green"} | first["retry_with"])
    assert "favourite" not in json.dumps([first, again.structured_content])


async def test_calls_are_marked_shared_and_no_hosts_files_are_read(world, monkeypatch):
    callers = []

    async def note(self, call, caller):
        callers.append(caller)

    monkeypatch.setattr(Claims, "__call__", note)
    monkeypatch.setattr(server, "_on_disk", lambda: pytest.fail("looked on disk"))
    async with (
        http.serve(world.home, 0) as port,
        connect(f"http://127.0.0.1:{port}/mcp", mcp_token.stored(world.home)) as client,
    ):
        assert (await clear(client, "Clear everything above"))["effect"] == "soft"
    assert [caller.shared for caller in callers] == [True]


@pytest.mark.parametrize("given", ["", "Bearer", "Bearer secre", "Basic secret", "Bearer sécret"])
async def test_without_the_token_no_tool_is_served(url, given):
    response, text = await post(url, Authorization=given)
    assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert mcp_token.VARIABLE in text
    assert "secret" not in text


@pytest.mark.parametrize(
    ("header", "value", "setting"),
    [
        ("Host", "host.docker.internal", "allow_hosts"),
        ("Origin", "http://tauri.localhost", "allow_origins"),
    ],
)
async def test_the_gateways_access_rule_holds_even_with_the_token(
    world, url, header, value, setting
):
    response, text = await post(url, Authorization="bearer secret", **{header: value})
    assert response.status == 403
    assert setting in text
    assert "Access-Control-Allow-Origin" not in response.headers

    world.configure(f"[gateway]\n{setting} = {json.dumps([value])}\n")
    response, text = await post(url, Authorization="bearer secret", **{header: value})
    assert response.status == 200
    assert "serverInfo" in text


async def test_an_allowed_page_passes_its_preflight_and_can_read_its_session_id(world, url):
    page = "http://localhost:3000"
    world.configure(f'[gateway]\nallow_origins = ["{page}"]\n')
    asking = {"Access_Control_Request_Method": "POST"}
    asking["Access_Control_Request_Headers"] = "authorization"
    preflight, _ = await post(url, "OPTIONS", Origin=page, **asking)
    refused, _ = await post(url, Origin=page)
    served, _ = await post(url, Origin=page, Authorization="Bearer secret")

    assert [r.status for r in (preflight, refused, served)] == [204, 401, 200]
    assert {r.headers["Access-Control-Allow-Origin"] for r in (preflight, refused, served)} == {
        page
    }
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization"
    assert served.headers["Access-Control-Expose-Headers"] == "*"


async def test_a_replaced_token_ends_at_once(world, url, monkeypatch):
    monkeypatch.delenv(mcp_token.VARIABLE)
    for saved, status in (("old", 200), ("new", 401), ("", 503)):
        (world.home / "mcp-token").write_text(saved, encoding="utf-8")
        assert (await post(url, Authorization="Bearer old"))[0].status == status


async def test_a_wrong_path_names_the_right_one(url):
    response, text = await post(url.replace("/mcp", "/sse"))
    assert response.status == 404
    assert "/mcp" in text


async def test_the_command_keeps_a_private_token_and_ends_cleanly(tmp_path):
    env = os.environ | {"CTXEDIT_HOME": str(tmp_path / "new")}
    command = [*CTXEDIT, "mcp", "--http", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=env, **pipes) as process:
        try:
            url, path = process.stdout.readline().split()[-1], tmp_path / "new" / "mcp-token"
            token = path.read_text(encoding="utf-8").strip()
            async with connect(url, token, mode="legacy") as client:
                assert (await client.list_tools()).tools
        finally:
            process.terminate()
        said, complaints = process.communicate()
    assert (process.returncode, complaints) == (0, "")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert token not in said
    assert mcp_token.stored(path.parent) == token


@pytest.mark.parametrize("saved", [b"\xef\xbb\xbfmine\r\n", "mine\n".encode("utf-16")])
def test_a_token_is_read_as_editors_save_it(tmp_path, saved):
    (tmp_path / "mcp-token").write_bytes(saved)
    assert mcp_token.stored(tmp_path) == "mine"


@pytest.mark.parametrize("saved", [b"", b"two words", b"\xff"])
def test_an_unusable_token_stops_the_server_from_starting(tmp_path, saved):
    (tmp_path / "mcp-token").write_bytes(saved)
    with pytest.raises(CtxeditError, match="mcp-token"):
        mcp_token.stored(tmp_path)


def test_stdio_does_not_load_the_http_server():
    code = (
        "import sys, ctxedit.cli.mcp, ctxedit.mcp.server, ctxedit.setup.daemon; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert not {"ctxedit.mcp.http", "ctxedit.access", "aiohttp"} & set(loaded)
