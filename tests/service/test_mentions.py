import pytest

from ctxedit.core import notes


@pytest.mark.parametrize("change", [("clear",), ("exclude", "m7")])
async def test_a_prompt_that_names_a_removed_file_says_to_read_it(world, chat, run, change):
    await chat.read("Look at it", "x = 1", path="src/other.py")
    await chat.say("Is @src/other.py short?")
    assert notes.READ_AGAIN not in world.sent.text

    await run(*change)
    for number in range(6):
        await chat.say(f"Write to me@other.py about @new.py, time {number}")
    assert world.sent.text.count(notes.READ_AGAIN) == (change[0] == "exclude")

    await chat.say("Now mend @src/other.py#L1.")
    noted = world.sent.body["messages"][-1]
    assert notes.READ_AGAIN in str(noted)
    await chat.say("Thanks")
    assert world.sent.body["messages"][-3] == noted
