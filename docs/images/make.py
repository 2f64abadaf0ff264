"""Takes the screenshots: `python -m docs.images.make [FOLDER]`."""

import asyncio
import re
import sys
import tempfile
from pathlib import Path

from playwright.async_api import expect

from ctxedit import web
from ctxedit.mcp import app
from ctxedit.service import commands
from ctxedit.service.editor.opening import Editor
from docs.images import story
from tests.support.world import World, ours
from tests.tui.terminal import terminal
from tests.web.browser import SHOWS_APPS, Screen, chromium, host_app

# A sandboxed frame has a process of its own, which ignores the page's scale.
SHARP = "--force-device-scale-factor=2"
SIZE = {"width": 1440, "height": 900}


async def stage(world):
    """The story, with a change of each kind in it."""
    agent = await story.tell(world)
    summary = "Staging, last 7 days: 1 coupon in 5 was refused on its last evening, west of UTC."
    wording = "Fix it. Use the shop's own time zone, and keep the public API as it is."
    await agent.turn(
        "Exclude the CI log from your context, we're done with it.",
        (ours("exclude_range", start="m3"), None),
        then="Done. The CI log is no longer sent to me.",
    )
    async with Editor.at(world.home) as editor:
        await editor.apply("main", commands.Exclude(("m8-m9",), summary))
        await editor.apply("main", commands.Reword("m11", wording))
        await editor.apply("main", commands.Pin(("m6",)))
    await story.carry_on(agent)
    return agent


async def main(folder):
    with tempfile.TemporaryDirectory() as home:
        async with World.running(Path(home)) as world, chromium(SHARP) as browser:
            agent = await stage(world)
            async with web.serve(world.home, port=0) as url:
                await shoot(browser, url, folder)
            await shoot_terminal(world, browser, folder)
            await shoot_app(world, agent, browser, folder)


async def shoot(browser, url, folder):
    async def opened(scheme, locale="en-US"):
        options = {"color_scheme": scheme, "locale": locale, "reduced_motion": "reduce"}
        page = await browser.new_page(viewport=SIZE, device_scale_factor=2, **options)
        await page.goto(url)
        await expect(page.locator(".gauge strong")).to_be_visible()
        return Screen(page)

    async def save(screen, name, ready):
        await expect(screen.page.locator(ready).first).to_be_visible()
        await expect(screen.page.locator("[aria-busy=true]")).to_have_count(0)
        await screen.page.mouse.move(0, 0)
        await screen.page.screenshot(path=folder / f"{name}.png")

    for name, scheme in (("editor", "light"), ("editor-dark", "dark")):
        screen = await opened(scheme)
        await screen.page.get_by_role("tree").evaluate("tree => tree.scrollTo(0, 600)")
        await screen.tick("m17")
        await screen.point("m11")
        await screen.page.get_by_role("tree").evaluate("tree => tree.scrollTo(0, 347)")
        await save(screen, name, ".diff")
        await screen.go("overview")
        await save(screen, name.replace("editor", "overview"), ".cells")
    screen = await opened("light")
    await screen.go("requests")
    await save(screen, "requests", ".request-line")
    screen = await opened("dark", "zh-CN")
    await screen.press("并排对比")
    await screen.page.get_by_role("tree").evaluate("tree => tree.scrollTo(0, 0)")
    await screen.point("m9")
    await save(screen, "compare-zh", ".stand-in")


async def shoot_terminal(world, browser, folder):
    page = await browser.new_page(viewport={"width": 1540, "height": 900}, device_scale_factor=1)

    async def save(tui, name):
        # The picture names a font on the web.
        picture = re.sub(r"@font-face {.*?}", "", tui.app.export_screenshot(), flags=re.DOTALL)
        await page.set_content(picture.replace("Fira Code", "DejaVu Sans Mono"))
        await page.locator("svg").screenshot(path=folder / f"{name}.png", omit_background=True)

    async with Editor.at(world.home) as editor:
        await editor.hide("main", ["m14-m16"])
    async with terminal(world, "main", size=(124, 28)) as tui:
        await tui.shows("saved")
        await tui.press("g")
        await tui.go("m11")
        await save(tui, "tui")
        await tui.go("m13")
        await tui.press("x")
        await save(tui, "tui-preview")


async def shoot_app(world, agent, browser, folder):
    await agent.say("What fills my context?", calls=[ours("inspect_context")])
    async with world.connect(extensions=SHOWS_APPS) as client:
        result = await client.call_tool("inspect_context", {})
        [view] = (await client.read_resource(app.URI)).contents
    page = await browser.new_page(device_scale_factor=2)
    frame = await host_app(page, view.text, result, {"theme": "light"}, {"message": {"text": {}}})
    await expect(frame.locator(".cells")).to_be_visible()
    height = await frame.evaluate("Math.ceil(document.body.getBoundingClientRect().height)")
    await expect(page.locator("iframe")).to_have_attribute("height", str(height))
    await page.locator("iframe").screenshot(path=folder / "app.png")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent))
