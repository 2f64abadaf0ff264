"""Chromium, and the few words that a test needs to work the page."""

import contextlib
import shutil
from pathlib import Path

from mcp.client.extension import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from playwright.async_api import async_playwright, expect

NPM = Path(__file__).parents[2] / ".hosts" / "web"
SHOWS_APPS = [advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")

# Only a failing test ever waits this long.
expect.set_options(timeout=20_000)


@contextlib.asynccontextmanager
async def chromium(*flags):
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    assert path, "Chromium is not on PATH. Install it, for example with `apt install chromium`."
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=path, args=flags) as browser,
    ):
        yield browser


def installed(name):
    path = NPM / name
    assert path.exists(), f"{path} is missing. Run tests/web/npm/install.sh."
    return path.read_text(encoding="utf-8")


async def host_app(page, html, result, context, capabilities):
    """Shows an MCP App through the extension's own bridge. Returns its frame."""
    await page.add_script_tag(content=installed("host.bundle.js"))
    wire = result.model_dump(mode="json", by_alias=True, exclude_none=True)
    given = {"html": html, "result": wire, "context": context, "capabilities": capabilities}
    await page.evaluate("given => host(given)", given)
    return page.frames[1]


class Screen:
    def __init__(self, page):
        self.page = page
        self.keys = page.keyboard
        self.dialog = page.get_by_role("dialog")
        self.bar = page.locator(".selection")
        self.detail = page.locator(".detail")
        self.toast = page.locator(".toast")

    def row(self, key):
        """A block by its reference, or a turn as `t2`."""
        return self.page.locator(f'[id="row-{key}"]')

    async def point(self, key, **options):
        await self.row(key).locator(".size").first.click(**options)

    async def tick(self, *keys):
        for key in keys:
            await self.row(key).locator(".tick").click()

    async def press(self, name, within=None):
        await (within or self.page).get_by_role("button", name=name, exact=True).click()

    async def choose(self, menu, item):
        await self.press(menu)
        await self.page.get_by_role("menu").get_by_text(item, exact=True).click()

    async def go(self, section):
        """As late as a person would: after the poll that tells the page of a change elsewhere."""
        await self.page.evaluate(
            "import(new URL('js/store.js', location)).then((s) => s.refresh())"
        )
        await self.page.locator(f'.tabs [data-key="{section}"]').click()

    async def told(self, text):
        await expect(self.toast).to_contain_text(text)


async def violations(frame):
    """What axe-core finds serious or critical."""
    await frame.evaluate(installed("node_modules/axe-core/axe.min.js") + "; 0")
    found = await frame.evaluate("axe.run({ resultTypes: ['violations'], preload: false })")
    return [
        f"{violation['id']}: {node['html']} {node['failureSummary']}"
        for violation in found["violations"]
        for node in violation["nodes"]
        if violation["impact"] in ("serious", "critical")
    ]
