from ctxedit.service import commands
from ctxedit.web import outline


async def test_each_summary_is_shown_once_even_if_two_read_the_same(world, chat, editor):
    await world.settle()
    await editor.apply("", commands.Exclude(("m1", "m4"), "Small talk."))
    await editor.apply("", commands.Exclude(("m2",), "Small talk."))
    lines = outline.lines((await editor.open()).blocks())
    assert [line.ref for line in lines if line.summary] == ["m1", "m2"]
