"""What becomes of a trimmed call's arguments when its result is edited."""

import pytest

from ctxedit.service import commands
from tests.router.agent import NO_CACHE, TRIM, Agent, source


@pytest.mark.parametrize(
    ("command", "text"),
    [
        (commands.Reword("m3", "It was saved."), "It was saved."),
        (commands.ExcludeOnly(("m3",), "tool_results"), "dropped this output"),
    ],
)
@pytest.mark.parametrize("ref", ["m2", "m3"])
async def test_they_stay_short_until_either_is_restored(world, editor, command, text, ref):
    world.configure(TRIM + NO_CACHE)
    agent = Agent(world)
    await agent.step("write", {"path": "new.py", "content": source("new")}, "Wrote new.py")
    await agent.read("cart", "price", "stock")
    await agent.potter(6)
    await agent.finish()
    await editor.apply("", command)
    await agent.chat.say("Go on.")
    assert text in world.sent.text
    assert agent.whole("new") == []
    await editor.apply("", commands.Restore((ref,)))
    await agent.chat.say("Go on.")
    assert agent.whole("new") == ["new"]
