"""The page, in Chromium."""

import pytest

from tests.analysis import billed
from tests.analysis.test_trimming import long_loop
from tests.web.browser import chromium

pytestmark = pytest.mark.browser


@pytest.mark.parametrize(("width", "scheme"), [(340, "dark"), (1300, "light")])
async def test_the_page_loads_nothing_fits_and_draws_the_context(width, scheme, desk, analyze):
    log = long_loop(billed.ClaudeCode, desk, name="long/" * 30 + "{}.py")
    log.step(150_000, after=900)
    log.compact()
    log.step(8000, cached=5000)
    log.save()
    analyze("--html", "page.html")
    url, asked = (desk.project / "page.html").as_uri(), []

    async with chromium() as browser:
        page = await browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme)
        page.on("request", lambda request: asked.append(request.url))
        await page.goto(url)

        assert asked == [url]
        assert await page.evaluate("document.documentElement.scrollWidth") == width
        plot, miss, trimmed = [
            await page.locator(f".plot{inner}").bounding_box()
            for inner in ("", " .miss", " .trimmed")
        ]
        # The axis ends at 150,000, where the miss was.
        assert miss["y"] + miss["height"] / 2 == pytest.approx(plot["y"], abs=1)
        assert trimmed["y"] > plot["y"] + 10
        assert await page.locator(".plot .compaction").count() == 1
        assert await page.locator(".plot rect").count() == 72
