"""An edit touches its own chat alone, however like another it looks."""

import pytest

from tests.recognition.app import App
from tests.stories.wires import Entry
from tests.support.wires import Refused

PRESET = [Entry("user", ["Act as my tailor."]), Entry("assistant", ["Gladly. What shall I sew?"])]
LETTER = "Dear Ms Okafor, your parcel of seventeen walnut boards left our Gdansk yard on Monday."


async def test_a_preset_that_two_chats_open_with_is_no_evidence(world, run, ask, session):
    first, second = (App(world, session(name), history=PRESET) for name in ("one", "two"))
    await first.say("A linen jacket.")
    await run("edit", "m1", "--find", "tailor", "--replace", "cobbler")
    await second.say("A woollen coat.")
    assert second.is_untouched
    assert "cobbler" in await first.say("With two pockets.")
    assert len(await ask("list")) == 2


async def test_one_message_pasted_into_a_new_chat_is_the_users_own_act(world, session):
    first, second = App(world, session("one")), App(world, session("two"))
    await first.say(LETTER)
    await first.type("ctx clear")
    await second.say(f"Write a summary of this message:\n\n{LETTER}")
    assert second.is_untouched


@pytest.mark.parametrize("undone_in", ["original", "fork"])
async def test_a_fork_inherits_earlier_edits_and_shares_no_later_one(world, run, undone_in):
    original = App(world, "original")
    await original.say("The password is QUARTZ-7731.")
    await original.clear()
    apps = {"original": original, "fork": original.copy("fork")}
    assert "QUARTZ" not in await apps["fork"].say("This is the fork.")
    await run("undo", "-c", undone_in)
    for name, app in apps.items():
        assert ("QUARTZ" in await app.say("Go on.")) == (name == undone_in)


async def test_a_fork_from_before_an_edit_does_not_get_it(world):
    original = App(world, "original")
    await original.say("The password is QUARTZ-7731.")
    fork = original.copy("fork")
    await original.clear()
    await fork.say("This is the fork.")
    assert fork.is_untouched


async def test_a_system_prompt_that_sounds_like_a_side_request_hides_no_chat(world, app, run):
    tutor = App(world)
    tutor.system = "Teach French. After each answer, suggest follow-up questions and a title."
    await tutor.say("My teacher is called Odile.")
    await tutor.say("How do I say cheese?")
    await run("clear")
    assert "Odile" not in await tutor.say("And bread?")
    await app.say("And through Vienna?")
    assert app.is_untouched


async def test_a_request_that_fits_two_chats_whose_edits_differ_is_withheld(world, run):
    twins = App(world, "one"), App(world, "two")
    for twin in twins:
        await twin.say("The password is QUARTZ-7731.", "Very well, I have made a note of that.")
        await twin.say("Name a fish.", "The perch is a fish that lives in lakes and rivers.")
    await run("exclude", "m1-m2", "-c", "one")
    before = len(world.provider.requests)
    with pytest.raises(Refused, match="fits two chats"):
        await twins[0].copy().say("Name a bird.")
    assert len(world.provider.requests) == before


async def test_the_latest_chat_is_the_one_last_used_even_if_the_clock_went_back(
    world, app, run, monkeypatch
):
    await world.settle()
    later = App(world, "later")
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 1e9)
        await later.say("My teacher is called Odile.")
        await world.settle()
    await run("clear")
    assert "Odile" not in await later.say("Go on.")
    assert "QUARTZ" in await app.say("Go on.")
