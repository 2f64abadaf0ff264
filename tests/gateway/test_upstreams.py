"""A company's network, all of it on loopback: a proxy, a private CA and a subscription login."""

import asyncio
import base64
import json
import os
import socket
import ssl
import urllib.request

import aiohttp
import pytest
import trustme

from tests.support.provider import Raw
from tests.support.sockets import listening, read_message

NAME = "llm.test"
PASSWORD = "pass/word"
LOGIN = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
TOKEN = {"Authorization": "Bearer oauth-token"}
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}"


class Network:
    def __init__(self, world, monkeypatch):
        self.world, self.monkeypatch = world, monkeypatch
        self.at_proxy, self.at_upstream = [], []

    async def upstream(self, reader, writer):
        self.at_upstream.append((await read_message(reader))[0])
        writer.write(OK)

    async def proxy(self, reader, writer):
        head, _ = await read_message(reader)
        self.at_proxy.append(head)
        if LOGIN not in head:
            writer.write(b"HTTP/1.1 407 Login Required\r\nContent-Length: 0\r\n\r\n")
        elif head.startswith("CONNECT"):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))
        else:
            writer.write(OK)

    async def ask(self, url=None, **variables):
        """Through a gateway that has started with these variables. The status and the text."""
        for name, value in variables.items():
            self.monkeypatch.setenv(name, str(value))
        upstream = url or f"https://{NAME}:{self.port}"
        self.world.configure(f'work = "{upstream}"\n')
        await self.world.restart_gateway()
        url, body = f"{self.world.gateway}/work/v1/messages", {"messages": []}
        async with aiohttp.request("POST", url, json=body, headers=TOKEN) as response:
            return response.status, await response.text()


async def pipe(reader, writer):
    try:
        while data := await reader.read(2**16):
            writer.write(data)
    finally:
        writer.close()


@pytest.fixture
async def network(world, monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "cert_file", "ca_bundle", "ca_certs")):
            monkeypatch.delenv(name)
    # Every name is this machine's, so no mistake can lead outside it.
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve("127.0.0.1", *a, **k))

    network, authority = Network(world, monkeypatch), trustme.CA()
    network.ca = tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(network.ca)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(NAME).configure_cert(context)
    async with (
        listening(network.upstream, ssl=context) as network.port,
        listening(network.proxy) as proxy_port,
    ):
        network.proxy_url = f"http://me:pass%2Fword@127.0.0.1:{proxy_port}"
        yield network


@pytest.mark.parametrize(
    "variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"]
)
async def test_a_private_authority_is_trusted_where_the_user_names_it(network, variable):
    assert await network.ask(**{variable: network.ca}) == (200, "{}")


async def test_an_untrusted_or_misnamed_certificate_gets_no_request(network):
    untrusted = await network.ask()
    misnamed = await network.ask(f"https://other.test:{network.port}", SSL_CERT_FILE=network.ca)
    for status, text in (untrusted, misnamed):
        assert (status, "SSL_CERT_FILE" in text) == (502, True)
    assert network.at_upstream == []


async def test_a_stale_certificate_variable_is_only_a_warning(network, caplog):
    answer = await network.ask(SSL_CERT_FILE=network.ca, NODE_EXTRA_CA_CERTS=f"{network.ca}.old")
    assert answer == (200, "{}")
    assert "Ignoring NODE_EXTRA_CA_CERTS" in caplog.text


@pytest.mark.parametrize(("variable", "scheme"), [("HTTPS_PROXY", "http://"), ("all_proxy", "")])
async def test_the_proxy_and_the_upstream_each_get_only_their_own_login(network, variable, scheme):
    proxy = scheme + network.proxy_url.removeprefix("http://")
    assert await network.ask(SSL_CERT_FILE=network.ca, **{variable: proxy}) == (200, "{}")
    [tunnel], [request] = network.at_proxy, network.at_upstream
    assert tunnel.startswith(f"CONNECT {NAME}:{network.port} ")
    assert ("oauth-token" in tunnel, "oauth-token" in request) == (False, True)
    assert LOGIN not in request


async def test_a_change_of_the_systems_proxy_holds_from_the_next_request(network, monkeypatch):
    system = {}
    monkeypatch.setattr(urllib.request, "getproxies", lambda: system)
    await network.ask(SSL_CERT_FILE=network.ca)

    async def tunnels_after_a_request():
        async with aiohttp.request("GET", f"{network.world.gateway}/work/v1/models") as response:
            assert response.status == 200
        return len(network.at_proxy)

    assert await tunnels_after_a_request() == 0
    system["https"] = network.proxy_url
    assert await tunnels_after_a_request() == 1
    system.clear()
    assert await tunnels_after_a_request() == 1


async def test_plain_http_goes_to_the_proxy_whole(network):
    assert await network.ask(f"http://{NAME}", HTTP_PROXY=network.proxy_url) == (200, "{}")
    assert network.at_proxy[0].startswith(f"POST http://{NAME}/v1/messages ")
    assert "Authorization: Bearer oauth-token" in network.at_proxy[0]


@pytest.mark.parametrize("exempt", ["x, .test", NAME + ":{port}", "*"])
async def test_an_exempt_upstream_is_reached_directly(network, exempt):
    variables = {"HTTPS_PROXY": network.proxy_url, "NO_PROXY": exempt.format(port=network.port)}
    assert await network.ask(SSL_CERT_FILE=network.ca, **variables) == (200, "{}")
    assert network.at_proxy == []


async def test_a_model_on_this_machine_is_never_sent_to_the_proxy(network, world):
    await network.ask(world.provider.url, HTTP_PROXY=network.proxy_url)
    world.provider.requests.pop()
    assert network.at_proxy == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("me:", "you:", "the proxy answered 407"), ("http:", "socks5:", "SOCKS is not supported")],
)
async def test_a_proxy_that_fails_is_named_without_its_password(network, caplog, old, new, cause):
    _, text = await network.ask(HTTPS_PROXY=network.proxy_url.replace(old, new))
    assert cause in json.loads(text)["error"]["message"]
    assert "word" not in text + caplog.text


async def test_a_subscription_login_passes_through_and_may_be_renewed_mid_chat(world, chat):
    await chat.clear()
    url, body = f"{world.gateway}/test/v1/messages", chat.body([*chat.history, chat.wire.user("?")])
    challenge = {"WWW-Authenticate": 'Bearer error="invalid_token"', "Set-Cookie": "edge=1"}
    world.provider.will(Raw(401, challenge, [b"{}"]))
    answers = []
    for token in ("expired", "renewed"):
        login = {
            "Authorization": f"Bearer {token}",
            "anthropic-beta": "oauth-2025-04-20",
            "chatgpt-account-id": "account",
        }
        async with aiohttp.request("POST", url, json=body, headers=login) as response:
            answers.append((response.status, response.headers.get("WWW-Authenticate")))
        assert {name: world.sent.headers[name] for name in login} == login
        assert "Cookie" not in world.sent.headers
        assert "green" not in world.sent.text
    assert answers == [(401, challenge["WWW-Authenticate"]), (200, None)]
