import pytest

from ctxedit.core.edits import Override
from ctxedit.service import commands
from tests.support.meter import Meter
from tests.support.wires import Refused
from tests.tui.terminal import terminal

LARGE = (120, 70)


async def test_the_overview_keeps_the_count_after_a_refusal_and_gives_the_cost(world):
    world.configure("[windows]\nstrict = 20000\n[prices]\nstrict = { input = 100, output = 0 }\n")
    world.provider.model = Meter(rate=1.4, window=20_000)
    chat = world.chat(stream=False)
    await chat.say("step " * 13_800)
    with pytest.raises(Refused):
        await chat.say("more " * 1000)
    async with terminal(world, size=LARGE) as tui:
        await tui.shows("(104%)")
        await tui.press("2")
        await tui.shows("At your prices, this request cost about 1.93.")


async def test_a_file_in_the_system_prompt_and_an_added_skill_are_listed(world, editor):
    chat = world.chat()
    system = "Be good.\nInstructions from: /app/AGENTS.md\nUse tabs.\n"
    await chat.post(chat.body([chat.wire.user("Hello")], system))
    await world.settle()
    await editor.apply(
        "", commands.SetOverride(Override("skill", "tone", text="Rhyme.", added=True))
    )
    async with terminal(world, size=LARGE) as tui:
        await tui.press("3")
        await tui.shows("◆ /app/AGENTS.md")
        await tui.press("4")
        await tui.shows("Rhyme.")
