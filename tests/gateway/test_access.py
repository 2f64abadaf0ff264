"""Containers and pages: closed by default, and opened by a setting."""

import socket
import sys

import aiohttp
import pytest
from aiohttp import web

from ctxedit import loopback

PAGE = "http://tauri.localhost"
ALLOW = "Access-Control-Allow-Origin"
CHAT = "/test/v1/messages"
PREFLIGHT = {
    "Access-Control-Request-Method": "POST",
    "Access-Control-Request-Headers": "authorization,content-type",
    "Access-Control-Request-Private-Network": "true",
}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")


async def ask(url, headers=None, method="GET", body=None):
    async with aiohttp.request(method, url, headers=headers, json=body) as response:
        return response, await response.text()


@pytest.fixture
async def upstream(world):
    """Answers with the CORS header that the query asks for. Gives the methods that reached it."""
    methods = []

    async def answer(request):
        methods.append(request.method)
        allowed = {ALLOW: request.query["allow"]} if "allow" in request.query else {}
        return web.Response(text="theirs", headers={"Vary": "Accept"} | allowed)

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    world.configure(
        f'own = "http://127.0.0.1:{runner.addresses[0][1]}"\n'
        f'[gateway]\nallow_origins = ["{PAGE}"]\n'
    )
    yield methods
    await runner.cleanup()


@pytest.mark.parametrize(
    ("header", "sent", "setting", "named"),
    [
        ("Host", "Host.Docker.Internal:8477", "allow_hosts", "host.docker.internal"),
        ("Origin", PAGE, "allow_origins", PAGE),
        ("Origin", "https://tauri.localhost", "allow_origins", "https://tauri.localhost"),
    ],
)
async def test_a_refusal_names_the_setting_that_lifts_it(world, header, sent, setting, named):
    url = f"{world.gateway}/test/v1/models"
    response, text = await ask(url, {header: sent})
    assert response.status == 403
    assert setting in text
    assert named in text
    assert ALLOW not in response.headers

    world.configure(f'[gateway]\n{setting} = "{named}"\n')
    assert "must be written like" in (await ask(url, {header: sent}))[1]

    world.configure(f'[gateway]\n{setting} = ["{named}"]\n')
    assert (await ask(url, {header: sent}))[0].status == 200
    assert (await ask(url, {header: f"{named}.example"}))[0].status == 403


@pytest.mark.parametrize("origin", [PAGE, "tauri://localhost"])
async def test_an_accepted_page_can_read_all_that_the_gateway_answers(world, upstream, origin):
    chat = world.chat()
    typed = chat.body([chat.wire.user("ctx context")])
    answers = [
        await ask(world.gateway + CHAT, {"Origin": origin}, "POST", typed),
        await ask(f"{world.gateway}/nowhere", {"Origin": origin}),
        await ask(f"{world.gateway}/_ctxedit/health", {"Origin": origin}),
        await ask(world.gateway + CHAT, {"Origin": origin, "Host": "elsewhere"}),
    ]
    assert [response.status for response, _ in answers] == [200, 404, 200, 403]
    assert [response.headers.getall(ALLOW) for response, _ in answers] == [[origin]] * 4
    assert world.provider.requests == []


async def test_the_gateway_answers_the_preflight_of_a_listed_page_alone(world, upstream):
    url = f"{world.gateway}/own/v1/chat/completions"
    response, _ = await ask(url, PREFLIGHT | {"Origin": PAGE}, "OPTIONS")
    assert (response.status, response.headers[ALLOW], upstream) == (204, PAGE, [])
    assert response.headers["Access-Control-Allow-Methods"] == "POST"
    assert response.headers["Access-Control-Allow-Headers"] == "authorization,content-type"
    assert response.headers["Access-Control-Allow-Private-Network"] == "true"

    response, _ = await ask(url, PREFLIGHT | {"Origin": "https://other.example"}, "OPTIONS")
    assert (response.status, ALLOW in response.headers, upstream) == (403, False, [])

    response, text = await ask(url, PREFLIGHT | {"Origin": "app://."}, "OPTIONS")
    assert (text, ALLOW in response.headers, upstream) == ("theirs", False, ["OPTIONS"])


@pytest.mark.parametrize(
    ("origin", "query", "allowed", "varies"),
    [
        (PAGE, "", [PAGE], ["Accept", "Origin"]),
        (PAGE, "?allow=https://other.example", [PAGE], ["Accept", "Origin"]),
        (PAGE, "?allow=*", ["*"], ["Accept"]),
        (PAGE, f"?allow={PAGE}", [PAGE], ["Accept"]),
        ("app://.", "", [], ["Accept"]),
        ("", "", [], ["Accept"]),
    ],
)
async def test_a_relayed_response_gains_only_what_a_listed_page_needs(
    world, upstream, origin, query, allowed, varies
):
    response, _ = await ask(f"{world.gateway}/own/x{query}", {"Origin": origin} if origin else {})
    assert response.headers.getall(ALLOW, []) == allowed
    assert response.headers.getall("Vary") == varies


@linux_only
async def test_another_address_is_served_only_once_it_is_listed(world):
    def health(address):
        return ask(world.gateway.replace("127.0.0.1", address) + "/_ctxedit/health")

    with pytest.raises(aiohttp.ClientConnectorError):
        await health("127.0.0.2")
    world.configure('[gateway]\nlisten = ["127.0.0.2", "127.0.0.1"]\n')
    await world.restart_gateway()
    assert [(await health(a))[0].status for a in ("127.0.0.1", "127.0.0.2")] == [200, 200]
    with pytest.raises(aiohttp.ClientConnectorError):
        await health("127.0.0.3")


@linux_only
def test_a_listed_address_that_is_taken_does_not_stop_loopback(caplog):
    with socket.create_server(("127.0.0.2", 0)) as taken:
        [bound] = loopback.bind(taken.getsockname()[1], "", ["127.0.0.2"])
    with bound:
        assert bound.getsockname()[0] == "127.0.0.1"
    assert "listen under [gateway]" in caplog.text
