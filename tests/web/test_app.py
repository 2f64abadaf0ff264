"""The MCP App, in a frame of the extension's own host bridge."""

import json

import pytest
from mcp.server.apps import APP_MIME_TYPE
from playwright.async_api import expect

from tests.support.world import ours
from tests.web.browser import SHOWS_APPS, host_app, violations


async def inspected(chat, client):
    await chat.say("What fills my context?", calls=[ours("inspect_context")])
    result = await client.call_tool("inspect_context", {})
    chat.history += chat.wire.results([(chat.waiting[0], json.dumps(result.structured_content))])
    await chat.send()
    return result


@pytest.fixture
async def show(world, browser):
    """Does what a host does: calls the tool, reads the view that it names, and shows that."""

    async def shown(chat, context, capabilities):
        async with world.connect(extensions=SHOWS_APPS) as client:
            [tool] = [t for t in (await client.list_tools()).tools if "ui" in (t.meta or {})]
            [view] = (await client.read_resource(tool.meta["ui"]["resourceUri"])).contents
            result = await (inspected(chat, client) if chat else client.call_tool(tool.name, {}))
        assert view.mime_type == APP_MIME_TYPE
        return page, await host_app(page, view.text, result, context, capabilities)

    async with await browser.new_context(locale="en-US") as context:
        page, faults = await context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda asked: faults.append(asked.url))
        yield shown
        assert faults + await page.evaluate("faults") == []


async def test_the_picture_goes_only_to_a_host_that_draws_it_and_never_to_the_model(world, worked):
    assert "ctxedit/picture" not in ((await inspected(worked, world.mcp)).meta or {})
    async with world.connect(extensions=SHOWS_APPS) as client:
        result = await inspected(worked, client)
    assert len(result.meta["ctxedit/picture"]["usage"]["grid"]) == 100
    assert result.structured_content.keys() == {"status", "message"}


@pytest.mark.browser
async def test_the_app_draws_the_context_and_follows_the_host(world, worked, show):
    world.configure("[windows]\nstrict = 4000\n")
    await worked.use("Exclude m1-m2", "exclude_range", start="m1", end="m2")
    page, app = await show(worked, {"theme": "light", "locale": "en-GB"}, {})
    await expect(app.locator("body")).to_contain_text("Excluded m1-m2")
    await expect(app.get_by_role("heading", level=1)).to_contain_text("of 4K")
    await expect(app.locator(".cells i")).to_have_count(100)
    await expect(app.get_by_role("button")).to_have_count(0)
    height = await app.evaluate("Math.ceil(document.body.getBoundingClientRect().height)")
    await expect(page.locator("iframe")).to_have_attribute("height", str(height))
    assert await violations(app) == []

    await page.evaluate("bridge.setHostContext({ theme: 'dark', locale: 'zh-CN' })")
    await expect(app.locator(".legend")).to_contain_text("工具结果")
    await expect(app.locator("body")).to_contain_text("排除了 m1-m2")
    await expect(app.locator("html")).to_have_css("color-scheme", "dark")
    assert await page.evaluate("bridge.teardownResource({})") == {}


@pytest.mark.browser
@pytest.mark.parametrize("locale", ["en", "zh"])
async def test_its_button_asks_in_the_chat_and_the_edit_holds(world, worked, show, locale):
    await worked.read("Read the log.", "A very long log. " * 200)
    page, app = await show(worked, {"locale": locale}, {"message": {"text": {}}})
    ask = app.get_by_role("button").first
    await ask.click()
    await expect(ask).to_have_text({"en": "Asked", "zh": "已请求"}[locale])
    [message] = await page.evaluate("said")
    assert "m13" in message["content"][0]["text"]
    await worked.use(message["content"][0]["text"], "exclude_range", start="m13")
    assert "very long log" not in world.sent.text


@pytest.mark.browser
async def test_with_no_gateway_it_shows_what_the_tool_said(show):
    _, app = await show(None, {}, {})
    await expect(app.locator("main")).to_contain_text("gateway")
