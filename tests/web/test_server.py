import json
import os
import re
import socket
import subprocess

import aiohttp
import pytest
from yarl import URL

from ctxedit import web
from ctxedit.errors import CtxeditError
from tests.support.world import CTXEDIT

EXCLUDE = {"action": {"action": "exclude", "refs": ["m1"]}}


async def ask(url, method="GET", **options):
    async with aiohttp.request(method, url, **options) as response:
        return response, await response.text()


async def api_of(url):
    _, text = await ask(f"{url}api/conversations")
    return f"{url}api/conversations/{json.loads(text)['conversations'][0]['id']}"


async def test_without_the_token_nothing_is_served(chat, url):
    token, api = URL(url).parts[1], await api_of(url)
    for address in (url, f"{url}js/main.js", f"{api}/outline"):
        assert (await ask(address))[0].status == 200
        for wrong in ("", f"{token[:-1]}/", f"{token}x/", "é/"):
            response, text = await ask(address.replace(f"{token}/", wrong))
            assert response.status == 403
            assert "ctxedit ui" in text
            assert token not in text


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "example.com"},
    ],
)
async def test_a_foreign_page_gets_nothing_even_with_the_token(world, chat, url, headers):
    api = await api_of(url)
    read, text = await ask(f"{api}/outline", headers=headers)
    written, _ = await ask(f"{api}/changes", "POST", json=EXCLUDE, headers=headers)
    assert (read.status, written.status) == (403, 403)
    assert "green" not in text
    await chat.say("Go on.")
    assert "green" in world.sent.text


async def test_the_page_may_load_only_its_own_files_and_may_not_be_framed(url):
    policy = (await ask(url))[0].headers["Content-Security-Policy"]
    assert set(re.findall(r"'[^']+'", policy)) == {"'none'", "'self'", "'script'"}
    assert policy.endswith("frame-ancestors 'none'")


async def test_only_an_origin_on_this_machine_may_frame_it(tmp_path):
    async with web.serve(tmp_path, port=0, embed_in=["http://localhost:3000/chat"]) as url:
        policy = (await ask(url))[0].headers["Content-Security-Policy"]
    assert policy.endswith("frame-ancestors http://localhost:3000")
    for origin in ("https://example.com", "*", "localhost:3000", "http://localhost:1; x"):
        with pytest.raises(CtxeditError, match="not an origin on this machine"):
            await web.serve(tmp_path, port=0, embed_in=[origin]).__aenter__()


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"{", "invalid_arguments"),
        (b"\xff", "invalid_arguments"),
        (b'{"action": {"action": "burn"}}', "invalid_arguments"),
        (b'{"action": {"action": "exclude", "refs": ["m99"]}}', "unknown_reference"),
        (b'{"action": {"action": "exclude", "refs": ["m1"]}, "version": "7-7"}', "stale"),
    ],
)
async def test_a_bad_change_is_refused_with_a_reason(chat, url, body, reason):
    response, text = await ask(f"{await api_of(url)}/changes", "POST", data=body)
    assert response.status in (400, 409)
    assert json.loads(text)["reason"] == reason


async def test_a_taken_port_is_an_error_only_if_it_was_asked_for(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(CtxeditError, match=r"in use.*--port"):
            await web.serve(tmp_path, port=port).__aenter__()
        monkeypatch.setattr("ctxedit.web.server.USUAL_PORTS", (port,))
        async with web.serve(tmp_path) as url:
            second = (await ask(url))[0].url.port
        assert second != port
        monkeypatch.setattr("ctxedit.web.server.USUAL_PORTS", (port, second))
        async with web.serve(tmp_path) as url:
            assert (await ask(url))[0].url.port == second


async def test_an_unknown_conversation_is_named(tmp_path):
    with pytest.raises(CtxeditError, match="no conversation 'nope'"):
        await web.serve(tmp_path, port=0, conversation="nope").__aenter__()


async def test_the_command_prints_one_line_and_keeps_serving(world):
    await world.chat(session="today").say("Hello there.")
    await world.restart_gateway()
    command = [*CTXEDIT, "ui", "--json", "--port", "0", "--conversation", "today"]
    env = os.environ | {"CTXEDIT_HOME": str(world.home)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            base, _, id = json.loads(process.stdout.readline())["url"].partition("#/")
            assert "Hello there." in (await ask(f"{base}api/conversations/{id}"))[1]
        finally:
            process.terminate()
        assert process.stdout.read() == ""
