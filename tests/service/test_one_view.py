"""Seeded random chats: what the view says will be sent is what the provider gets."""

import json
import random
import re
from collections import Counter
from contextlib import suppress

import aiohttp
import pytest

from ctxedit.core import edits
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects import DIALECTS, wire
from ctxedit.service import commands
from ctxedit.service.editor import export
from ctxedit.service.results import Refusal
from tests.dialects import chat
from tests.support.provider import Call, Reply
from tests.support.wires import KEY, WIRES

TOPICS = ["cats", "rivers", "engines", "violins", "glaciers"]
MARK = re.compile(r"mark\d+x")
# With no prompt cache to keep, the router's choice does not depend on the clock.
SETTINGS = "[router]\nbudget = 120\n[cache]\nminutes = 0\n"
PATHS = chat.PATHS | {"gemini": "/v1beta/models/m:generateContent"}
HEADERS = {"anthropic-version": "2023-06-01", "x-api-key": KEY, "content-type": "application/json"}
# Where a reply that is not streamed has the items that a host sends back.
ITEMS = {
    "anthropic": lambda reply: [{"role": "assistant", "content": reply["content"]}],
    "openai-chat": lambda reply: [reply["choices"][0]["message"]],
    "openai-responses": lambda reply: reply["output"],
    "gemini": lambda reply: [reply["candidates"][0]["content"]],
    "ollama": lambda reply: [reply["message"]],
}


class Host:
    """It sends back each reply as it came, in compact JSON."""

    def __init__(self, world, seed):
        self.world, self.wire = world, WIRES[world.dialect]
        self.session, self.dice = f"chat-{seed}", random.Random(seed)
        self.history, self.marks = [], 0

    def words(self):
        self.marks += 1
        return f"mark{self.marks}x is about {self.dice.choice(TOPICS)}, {'and so on ' * 12}."

    async def send(self, reply):
        self.world.provider.will(reply)
        body = self.wire.body("strict", "Be brief.", self.history) | {"stream": False}
        if self.world.dialect == "gemini":
            del body["stream"]
        url = f"{self.world.gateway}/test{PATHS[self.world.dialect]}"
        headers = HEADERS | {"x-session-id": self.session}
        async with aiohttp.request("POST", url, data=wire.dumps(body), headers=headers) as answer:
            items = ITEMS[self.world.dialect](json.loads(await answer.read()))
        self.history += items
        await self.world.settle()
        return self.wire.calls(items)

    async def ask(self, prompt):
        """Returns the calls that the model makes."""
        # How a host spells a prompt is up to it, so this one does as the view assumes.
        typed = Message(Role.USER, (Block(Kind.USER, prompt),))
        self.history.append(json.loads(DIALECTS[self.world.dialect].encode_changed(typed)))
        calls = [Call("read", {"path": f"{n}.txt"}) for n in range(self.dice.choice([0, 0, 1, 2]))]
        # Reasoning that is an item of its own is not stored until a request has held it.
        may_think = calls or self.world.dialect != "openai-responses"
        thinking = "Let me think." if self.dice.random() < 0.3 and may_think else None
        return await self.send(Reply(self.words(), calls, thinking))

    async def finish(self, calls):
        self.history += self.wire.results([(call, self.words()) for call in calls])
        await self.send(Reply(self.words()))

    def any_command(self, count):
        dice = self.dice
        first = dice.randint(1, count)
        refs = (f"m{first}-m{min(count, first + dice.randint(0, 2))}",)
        return dice.choice(
            [
                commands.Exclude(refs, dice.choice(["", "In short."])),
                commands.Reword(f"m{first}", self.words()),
                commands.Clear(dice.choice([0, 3, 6])),
                commands.Restore(refs),
                commands.Pin(refs),
                commands.Undo(),
                commands.Redo(),
                commands.CreateBranch(dice.choice("ab")),
                commands.SwitchBranch(dice.choice(["a", "b", "main", "original"])),
                commands.SetOverride(
                    edits.Override("tool", "mcp__ctxedit__clear_conversation", off=True)
                ),
                commands.SetRouting(dice.random() < 0.7),
            ]
        )


@pytest.mark.slow
@pytest.mark.parametrize("world", DIALECTS, indirect=True)
async def test_the_views_next_request_is_the_bytes_that_the_provider_gets(world, editor):
    world.configure(SETTINGS)
    seen = Counter()

    async def maybe_change(host, chance):
        while host.dice.random() < chance:
            command = host.any_command(len(await editor.open(host.session)))
            with suppress(Refusal):
                seen["queued"] += (await editor.apply(host.session, command)).queued

    for seed in range(4):
        host = Host(world, seed)
        if calls := await host.ask(host.words()):
            await host.finish(calls)
        await editor.apply(host.session, commands.SetRouting(seed % 2 == 0))
        for _ in range(14):
            await maybe_change(host, 0.4)
            workspace, prompt = await editor.open(host.session), host.words()
            foreseen = workspace.upcoming.asking(prompt, editor.config.current()).body
            assert_figures_agree(workspace)
            calls = await host.ask(prompt)
            assert world.sent.raw == foreseen
            view = (await editor.open(host.session)).view
            seen.update(routed=bool(view.left_out), edited=bool(view.state.targeted))
            seen.update(branched=view.branches.active != "main")
            if calls:
                await maybe_change(host, 0.6)
                await host.finish(calls)
    assert all(seen[what] for what in ("routed", "edited", "branched", "queued")), seen


def assert_figures_agree(workspace):
    """The blocks that are counted, listed as sent and exported are those of the next request."""
    sent = set(MARK.findall(workspace.upcoming.next.body.decode()))
    counted = (block.text for block in workspace.view.received())
    listed = (block.text for block in workspace.blocks() if block.is_sent)
    exported = (block.text for block in export.resolved_blocks(workspace))
    for texts in (counted, listed, exported):
        assert set(MARK.findall(" ".join(texts))) == sent
