"""Saving the whole conversation after it has changed elsewhere."""

import re

import pytest

from ctxedit.service import commands
from ctxedit.service.results import Refusal
from tests.service.test_editor import heard


@pytest.fixture
async def typed(chat, view):
    return (await view()).document().replace("Pixel", "Dot")


@pytest.mark.parametrize(
    ("elsewhere", "left"),
    [
        (commands.Exclude(("m1-m2",)), ["Dot"]),
        (commands.Exclude(("m1-m2",), "Some teal talk."), ["teal", "Dot"]),
        (commands.Reword("m1", "teal", find="green"), ["teal", "Dot"]),
        (commands.Reword("m3", "Dot", find="Pixel"), ["green", "Dot"]),
        (commands.Clear(keep_turns=1), ["Dot"]),
    ],
)
async def test_a_change_made_elsewhere_holds(world, chat, do, typed, elsewhere, left):
    await do(elsewhere)
    await chat.say("Meanwhile")
    await do(commands.Rewrite(typed))
    assert await heard(world, chat, "green", "teal", "Pixel", "Dot") == left


async def test_a_block_restored_elsewhere_stays(world, chat, do, view):
    await do(commands.Exclude(("m1-m2",)))
    typed = (await view()).document().replace("Pixel", "Dot")
    await do(commands.Undo())
    await do(commands.Rewrite(typed))
    assert await heard(world, chat, "green", "Pixel", "Dot") == ["green", "Dot"]


async def test_a_block_removed_elsewhere_is_not_sent_again(world, chat, do, typed):
    await do(commands.Exclude(("m3",)))
    done = await do(commands.Rewrite(typed.replace("green", "teal")))
    assert "m3 has been removed elsewhere" in done.message
    assert await heard(world, chat, "teal", "My cat") == ["teal"]


async def test_two_edits_of_one_block_are_settled_by_the_user(world, chat, do, typed):
    await do(commands.Reword("m3", "pet", find="cat"))
    with pytest.raises(Refusal, match="`@@@ m3 user !`"):
        await do(commands.Rewrite(typed))
    assert await heard(world, chat, "pet", "Dot") == ["pet"]
    await do(commands.Rewrite(typed.replace("@@@ m3 user", "@@@ m3 user !")))
    assert await heard(world, chat, "pet", "Dot") == ["Dot"]


async def test_a_rewind_does_not_move_a_text_to_another_message(world, chat, do, typed):
    rewound = chat.fork(2)
    await rewound.say("My dog is called Rex.", "A fine name for a terrier.")
    await do(commands.Rewrite(typed.replace("green", "teal")))
    assert await heard(world, rewound, "teal", "Rex", "Dot", "tabby") == ["teal", "Rex"]


async def test_a_document_without_a_version_is_still_saved(world, chat, do, typed):
    await do(commands.Rewrite(re.sub("# Version .*", "", typed)))
    assert await heard(world, chat, "Pixel", "Dot") == ["Dot"]
