"""CORS as Chromium judges it, for a chat app that is a web page."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from ctxedit import mcp_token
from ctxedit.mcp import http
from tests.web.browser import chromium

pytestmark = pytest.mark.browser

POST = """async ([url, body, token]) => {
  const headers = {
    "Content-Type": "application/json",
    Accept: "application/json, text/event-stream",
    Authorization: `Bearer ${token}`,
  };
  try {
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
    await response.text();
    return [response.status, response.headers.has("mcp-session-id")];
  } catch {
    return "blocked";
  }
}"""
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "page", "version": "1"},
}


async def blank(request):
    return web.Response(text="<!doctype html>", content_type="text/html")


@pytest.mark.parametrize("world", ["openai-chat"], indirect=True)
async def test_a_page_is_blocked_until_its_origin_is_listed(world):
    app, chat = web.Application(), world.chat()
    app.router.add_get("/", blank)
    async with TestServer(app) as site, http.serve(world.home, 0) as port, chromium() as browser:
        page, origin = await browser.new_page(), f"http://127.0.0.1:{site.port}"
        await page.goto(origin)
        route, token = f"{world.gateway}/test/v1/chat/completions", mcp_token.current(world.home)
        initialize = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
        requests = [
            [route, chat.body([chat.wire.user("Hello")]), "key"],
            [route, chat.body([chat.wire.user("ctx context")]), "key"],
            [f"{world.gateway}/nowhere", {}, "key"],
            [f"http://127.0.0.1:{port}/mcp", initialize, token],
        ]
        assert [await page.evaluate(POST, request) for request in requests] == ["blocked"] * 4
        assert world.provider.requests == []

        world.configure(f'[gateway]\nallow_origins = ["{origin}"]\n')
        answers = [await page.evaluate(POST, request) for request in requests]
    assert answers == [[200, False], [200, False], [404, False], [200, True]]
    assert [seen.method for seen in world.provider.requests] == ["POST"]
