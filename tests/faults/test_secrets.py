"""Bugs and slips give a clear error, and no credential turns up anywhere."""

import json
import logging

import aiohttp
import pytest

from ctxedit import zstd
from ctxedit.store.database import FILE_NAME
from tests.faults import breaking
from tests.faults.breaking import assert_others_work, assert_projected, assert_withheld
from tests.support.wires import KEY, WIRES
from tests.support.world import World

HEADERS = ("Authorization", "Cookie", "x-api-key", "x-goog-api-key", "api-key", "cf-access-token")


def bug(*_, **__):
    raise ZeroDivisionError(f"while sending {KEY}")


@pytest.mark.parametrize("dialect", WIRES)
async def test_a_bug_gives_an_error_in_the_providers_shape(tmp_path, dialect, monkeypatch, caplog):
    monkeypatch.setattr("ctxedit.gateway.relay.Upstreams.send", bug)
    async with World.running(tmp_path, dialect) as world:
        await assert_withheld(world.chat(), r"^ctxedit: An internal error \(ZeroDivisionError\)")
    assert "in bug" in caplog.text
    assert KEY not in caplog.text


async def test_a_bug_in_recognising_chats_stops_only_the_edited_ones(world, chat, monkeypatch):
    await chat.clear()
    monkeypatch.setattr("ctxedit.service.repository.align", bug)
    await assert_withheld(chat, "nothing was sent.*internal error")
    await assert_others_work(world)


@pytest.mark.parametrize("place", ["dialects.stream.Events.feed", "store.conversations.save"])
async def test_a_bug_in_recording_does_not_break_the_chat(world, monkeypatch, caplog, place):
    monkeypatch.setattr(f"ctxedit.{place}", bug)
    await assert_others_work(world)
    assert (await world.chat().clear())["status"] == "retry"
    await world.settle()
    assert "ZeroDivisionError" in caplog.text
    assert KEY not in caplog.text


async def test_a_bug_in_a_tool_gives_a_result(world, chat, monkeypatch, caplog):
    monkeypatch.setattr("ctxedit.service.planning.clear.clear", bug)
    result = await chat.clear()
    assert (result["status"], result["reason"]) == ("rejected", "unavailable")
    assert KEY not in json.dumps(result) + caplog.text


async def test_a_broken_config_leaves_the_last_good_one_in_force(world, chat, run, caplog):
    await chat.clear()
    world.configure(f'mine = "https://me:{KEY}@llm.test"\n')
    await assert_projected(chat)
    await assert_others_work(world)
    assert caplog.text.count("keeps its last settings") == 1
    async with aiohttp.request("GET", f"{world.gateway}/mine/v1/models") as response:
        refusal = await response.text()
    code, said = await run("doctor")
    assert (code, "Fix the file" in said, "Fix the file" in refusal) == (1, True, True)
    assert KEY not in caplog.text + said + refusal

    world.configure(f'mine = "{world.provider.url}"\n')
    async with aiohttp.request("GET", f"{world.gateway}/mine/v1/models") as response:
        assert response.ok


async def test_no_credential_is_in_a_file_a_log_an_export_or_an_error(world, chat, run, caplog):
    caplog.set_level(logging.DEBUG)
    await chat.clear()
    body = chat.body([*chat.history, chat.wire.user("So?")])
    server = f"https://mcp.test/{KEY}/sse?key={KEY}"
    body["mcp_servers"] = [{"type": "url", "name": "x", "url": server, "authorization_token": KEY}]
    body["data_sources"] = [{"authentication": {"type": "api_key", "key": KEY}}]
    headers, outputs = dict.fromkeys(HEADERS, KEY), []

    async def post(upstream, **more):
        url = f"{world.gateway}/{upstream}/v1/messages?key={KEY}"
        async with aiohttp.request("POST", url, json=body, headers=headers | more) as response:
            outputs.append(await response.text())
        return response.status

    caplog.clear()
    assert await post("test") == 200
    assert {world.sent.headers[name] for name in HEADERS} == {KEY}
    await world.settle()
    for command in (["export"], ["export", "--json"], ["show"], ["doctor"]):
        code, said = await run(*command)
        assert code == 0, said
        outputs.append(said)
    store = world.home / FILE_NAME
    [packed] = breaking.execute(store, "SELECT received, sent FROM latest")
    stored = [*map(zstd.decompress, packed)]
    stored += [file.read_bytes() for file in world.home.rglob("*") if file.is_file()]
    breaking.remove(store)
    refused = [await post("nope"), await post("test", Origin="null"), await post("test")]
    assert refused == [404, 403, 503]

    assert not any(KEY.encode() in content for content in stored)
    assert not any(KEY in text for text in [*outputs, caplog.text])
