"""Seeded random commands: one command gives one result from every front end."""

import random
import re
from collections import Counter

import mcp_types as types
import pytest

from ctxedit.service import commands
from ctxedit.service.results import Answer, Refusal
from ctxedit.service.tools.native_bridge import Bridge
from tests.native.adapter import Adapter, PiFormat

MARK = re.compile(r"mark\d+x")
TURNS = 6
CLEAR = "Clear everything above"


class ByTool:
    """The model makes the call, and the user agrees if asked."""

    def __init__(self, world, editor, mcp, name):
        self.world, self.editor, self.name = world, editor, name
        self.chat = world.chat(session=name, mcp=mcp)

    async def say(self, text, answer="Fine."):
        await self.chat.say(text, answer)
        return "\n".join(turn.text for turn in self.world.sent.turns)

    async def run(self, command, tool, arguments):
        return (await self.chat.use(_words(tool), tool, **arguments))["status"] == "applied"


class ByEditor(ByTool):
    async def run(self, command, tool, arguments):
        await self.world.settle()
        try:
            await self.editor.apply(self.name, command)
        except Refusal:
            return False
        return True


class ByTyping(ByEditor):
    """Only a clear and an undo can be typed."""

    async def run(self, command, tool, arguments):
        if not isinstance(command, commands.Clear | commands.Undo):
            return await super().run(command, tool, arguments)
        items = await self.chat.say(f"ctx {type(command).__name__}")
        return "Done (live)" in str(items)


class ByAdapter:
    def __init__(self, world, editor, mcp, name):
        self.chat = Adapter(Bridge(editor.repository, editor.config, [], None), PiFormat())
        self.say = self.chat.say

    async def run(self, command, tool, arguments):
        chat, id = self.chat, f"call_{len(self.chat.history):012}"
        chat.add(chat.form.user(_words(tool)))
        chat.add(chat.form.call(id, tool, arguments))
        call = {"tool": tool, "arguments": arguments, "call_id": id, "can_ask": True}
        answer = await chat.ask("call", **call)
        if question := answer.get("question"):
            answer = await chat.ask("call", **call, answer=vars(Answer(question["key"], True)))
        chat.add(chat.form.result(id, tool, answer["text"]))
        chat.add(chat.form.answer("Done."))
        return answer["status"] == "applied"


def _words(tool):
    return CLEAR if tool == "clear_conversation" else "Do as we agreed"


def any_command(dice, pinned):
    """A command, with the tool call that means it."""
    first = dice.randint(1, 2 * TURNS)
    last = min(2 * TURNS, first + dice.randint(0, 2))
    refs, ends = (f"m{first}-m{last}",), {"start": f"m{first}", "end": f"m{last}"}
    text = f"Now it says mark{dice.randint(100, 999)}x."
    choices = [
        (commands.Clear(), "clear_conversation", {"request": CLEAR}),
        (commands.Undo(), "undo", {}),
        (commands.Restore(refs), "restore_range", ends),
        (
            commands.Reword(f"m{first}", text),
            "edit_message",
            {"message": f"m{first}", "text": text},
        ),
        (commands.Pin(refs), "pin_range", ends),
    ]
    # Whether an exclude takes pinned blocks is a matter of policy.
    if pinned.isdisjoint(range(first, last + 1)):
        choices += [(commands.Exclude(refs), "exclude_range", ends)] * 2
    choice = dice.choice(choices)
    pinned.update(range(first, last + 1) if choice[1] == "pin_range" else ())
    return choice


async def agree(*_):
    return types.ElicitResult(action="accept")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
async def test_one_command_gives_one_result_from_every_front_end(world, editor, seed):
    dice, pinned, results = random.Random(seed), set(), Counter()
    async with world.connect(elicitation_callback=agree) as mcp:
        kinds = (ByTool, ByEditor, ByTyping, ByAdapter)
        ends = [kind(world, editor, mcp, kind.__name__) for kind in kinds]
        for end in ends:
            for turn in range(TURNS):
                name = type(end).__name__
                await end.say(f"{name} asks of mark{2 * turn}x.", f"{name}: mark{2 * turn + 1}x.")
        for _ in range(8):
            asked, outcomes = any_command(dice, pinned), {}
            for end in ends:
                is_applied = await end.run(*asked)
                sent = await end.say("Go on.", "Fine.")
                outcomes[type(end).__name__] = is_applied, _outside_calls(sent)
            assert len(set(outcomes.values())) == 1, (asked[0], outcomes)
            results.update(outcomes.values())
    assert len(results) > 2


def _outside_calls(sent):
    """The marks that were sent. An earlier call's arguments may repeat one."""
    lines = (line for line in sent.splitlines() if not line.startswith("{"))
    return frozenset(mark for line in lines for mark in MARK.findall(line))


async def test_by_policy_only_the_editor_excludes_a_pinned_block(world, chat, editor):
    await world.settle()
    await editor.apply("", commands.Pin(("m2",)))
    assert (await chat.use("Tidy up", "exclude_range", start="m2"))["reason"] == "protected"
    await world.settle()
    await editor.apply("", commands.Exclude(("m2",)))
    await chat.say("Go on")
    assert "moss" not in world.sent.text
