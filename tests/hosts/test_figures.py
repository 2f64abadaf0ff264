"""What the editor says of a real host's request."""

import json

import anyio
import pytest

from ctxedit.service.editor.inspection import inspect
from ctxedit.service.editor.opening import Editor
from tests.hosts.stage import staged
from tests.support.hosts import ClaudeCode, OpenCode, Pi

pytestmark = pytest.mark.hosts


async def inspected(home):
    """Once the gateway has written the request down."""
    with anyio.fail_after(30):
        async with Editor.at(home) as editor:
            while not (await editor.conversations() and (await editor.open()).upcoming):
                await anyio.sleep(0.1)
            return await inspect(editor, await editor.open())


@pytest.mark.parametrize(
    ("model", "window"),
    [(None, 1_000_000), ("claude-sonnet-4-5", 200_000), ("claude-sonnet-4-5[1m]", 1_000_000)],
)
def test_claude_codes_window_and_price_are_known(tmp_path, model, window):
    with staged(ClaudeCode, tmp_path) as stage:
        stage.host.env |= {"ANTHROPIC_MODEL": model} if model else {}
        result = json.loads(stage.host.run("--print", "--output-format", "json", stdin="Hello"))
        found = anyio.run(inspected, tmp_path / "state")
    [own] = result["modelUsage"].values()
    assert found.usage.window == window == own["contextWindow"]
    assert found.bill.cost == pytest.approx(own["costUSD"])


@pytest.mark.parametrize("kind", [OpenCode, Pi])
def test_agents_md_in_the_system_prompt_is_listed(tmp_path, kind):
    with staged(kind, tmp_path) as stage:
        stage.host.write_instructions("# Rules\n\nUse tabs.\n")
        stage.host.session().say("Hello")
        found = anyio.run(inspected, tmp_path / "state")
    listed = [(part.title, part.text) for part in found.instructions]
    assert listed == [(str(stage.host.project / "AGENTS.md"), "# Rules\n\nUse tabs.")]
