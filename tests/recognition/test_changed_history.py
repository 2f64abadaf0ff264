"""An edit follows its block, whatever the app does to its own history."""

from itertools import permutations

import pytest

from tests.recognition.app import App
from tests.stories.wires import DIALECTS, Entry

EXCLUDE = ("exclude", "m1-m2")
REWORD = ("edit", "--find", "QUARTZ-7731", "--replace", "withheld")
CHANGES = [("clear",), EXCLUDE, REWORD]


@pytest.mark.parametrize(("before", "after"), list(permutations(DIALECTS, 2)))
async def test_edits_survive_another_format_and_new_call_ids(world, run, ask, before, after):
    app = App(world, dialect=before)
    await app.read(
        "Open the ledgers.", "We owe OPAL-1 to the bank.", "Rent is TOPAZ-2.", "All paid."
    )
    await app.say("Which river runs through Rome?", "The Tiber runs through Rome.")
    [owed] = [block for block in (await ask("show"))["blocks"] if "OPAL" in block["text"]]
    await run("exclude", owed["ref"])
    await run("edit", "--find", "TOPAZ-2", "--replace", "withheld")
    app.dialect = after
    for number, call in enumerate(app.history[1].calls):
        call.id, call.signature = f"toolu_rewritten{number}abcdef", ""
    for _ in range(2):
        sent = await app.say("Go on.")
        assert "OPAL-1" not in sent
        assert "TOPAZ-2" not in sent
        assert "All paid" in sent


@pytest.mark.parametrize("change", CHANGES)
async def test_regenerating_lifts_no_edit_and_the_new_answer_is_sent(app, run, change):
    await run(*change)
    assert "QUARTZ" not in await app.regenerate("It is the Vistula, or Wisla in Polish.")
    sent = await app.say("Thanks.")
    assert "QUARTZ" not in sent
    assert "Wisla" in sent


@pytest.mark.parametrize("removal", [("clear",), ("exclude", "m5")])
async def test_a_removed_prompt_that_is_answered_again_keeps_its_rewording(app, run, removal):
    await run("edit", "m5", "--find", "Warsaw", "--replace", "Krakow")
    await run(*removal)
    sent = await app.regenerate()
    assert "Warsaw" not in sent
    assert "through Krakow?" in sent


async def test_an_edit_of_the_only_prompt_outlives_regenerating(world, run, session):
    app = App(world, session())
    await app.say("Why is the key QUARTZ-7731 refused?", "It has expired, so make a new one.")
    await run(*REWORD)
    assert "QUARTZ" not in await app.regenerate()
    assert "QUARTZ" not in await app.say("Thanks.")


@pytest.mark.parametrize("change", CHANGES)
async def test_an_edit_from_the_editor_outlives_a_retyped_last_prompt(app, run, change):
    await run(*change)
    del app.history[-2:]
    sent = await app.say("And which one through Krakow?")
    assert "QUARTZ" not in sent
    assert "Krakow" in sent


@pytest.mark.parametrize("index", [0, 2, 3, 4])
async def test_correcting_a_message_in_the_app_lifts_no_edit(app, run, ask, index):
    await run(*EXCLUDE)
    await app.say("And through Vienna?")
    app.history[index].texts[0] = app.history[index].text.replace(" ", " really ", 1)
    sent = await app.say("And through Prague?")
    assert "QUARTZ" not in sent
    assert ("really" in sent) == (index > 1)
    assert len(await ask("list")) == 1


async def test_a_reworded_answer_stays_so_when_the_app_continues_it(app, run):
    await run("edit", "m6", "--find", "Vistula", "--replace", "river")
    app.history[-1].texts[0] += " It ends in the Baltic."
    sent = await app.say("Thanks.")
    assert "Vistula" not in sent
    assert "Baltic" in sent


async def test_a_clear_holds_while_any_later_message_is_left(app):
    await app.clear()
    await app.say("Name a mountain in Chile.", "Ojos del Salado is the highest one in Chile.")
    await app.say("And one in Peru?")
    del app.history[6:9]
    assert "QUARTZ" not in await app.regenerate()


async def test_rewinding_past_the_message_that_asked_ends_the_clear(app):
    await app.clear()
    del app.history[6:]
    assert "QUARTZ" in await app.say("And through Vienna?")
    assert app.is_untouched


@pytest.mark.parametrize("turns", [1, 40])
async def test_turns_that_the_gateway_missed_lift_no_edit(app, run, turns):
    await run(*EXCLUDE)
    del app.history[2:4]
    await app.say("And through Vienna?")
    for number in range(turns):
        app.history += [Entry("user", [f"Add {number}."]), Entry("assistant", [f"Sum {number}."])]
    sent = await app.say("Back again.")
    assert "QUARTZ" not in sent
    assert f"Sum {turns - 1}." in sent


async def test_a_clear_holds_when_only_the_newest_prompt_is_decorated(world, run, ask, session):
    app = App(world, session())
    app.wrap = lambda words: f"{words}\n\n[Local time 09:{len(app.history):02}]"
    for words in ("The password is QUARTZ-7731.", "Name a fish.", "Name a bird."):
        await app.say(words)
    await run("clear")
    assert "QUARTZ" not in await app.say("Name a tree.")
    assert len(await ask("list")) == 1


async def test_a_removed_answer_goes_from_the_prompt_that_a_window_folds_it_into(app, run):
    await run(*EXCLUDE)
    _, answer, prompt, *rest = app.history
    app.history = [Entry("user", [f"> {answer.text}\n\n{prompt.text}"]), *rest]
    sent = await app.say("And through Vienna?")
    assert "QUARTZ" not in sent
    assert prompt.text in sent


async def test_a_window_follows_the_fork_with_its_long_reply_not_that_with_its_stock_words(
    world, run
):
    app = App(world)
    await app.say("Let us plan the trip.", "Gladly. Where would you like to go first?")
    fork = app.copy()
    await fork.say("By car?", "No, the train is quicker.")
    app.wrap = lambda words: f"(Current time: 12:19)\n\n{words}"
    for words, answer in [("go on", "OK."), ("more", "Sure."), ("next", "Fine.")]:
        await app.say(words, answer)
        fork.history += [Entry("user", [words]), Entry("assistant", [answer])]
    await app.say("The locker code is QUARTZ-7731.", "Noted, I shall remember the locker code.")
    await run("exclude", "m9")
    await fork.say("And the hotel?")
    del app.history[:2]
    assert "QUARTZ" not in await app.say("Thanks.")
