"""Hosts ask for titles and summaries on routes that take one prompt, too."""

import json

import aiohttp
import pytest

pytestmark = pytest.mark.parametrize("path", ["/v1/completions", "/api/generate"])


async def complete(world, path, body):
    async with aiohttp.request("POST", f"{world.gateway}/test{path}", data=body):
        return world.provider.requests[-1].raw


async def test_a_quoted_chat_is_redacted(world, app, run, path):
    await run("exclude", "m1-m2")
    prompt = "Name this.\n" + "\n".join(entry.text for entry in app.history)
    sent = json.loads(await complete(world, path, json.dumps({"model": "m", "prompt": prompt})))
    assert "QUARTZ" not in sent["prompt"]
    assert "Danube" in sent["prompt"]
    assert sent["model"] == "m"


@pytest.mark.parametrize("body", [b'{"prompt":  "Is QUARTZ-7731 a rock?"}', b"[1]", b"{no"])
async def test_any_other_passes_byte_for_byte(world, app, run, path, body):
    await run("exclude", "m1-m2")
    assert await complete(world, path, body) == body
