"""Removed text is found when a host quotes little of it, or lays it out in a way of its own."""

import pytest

from ctxedit.core.passages import Kept, Passage, Passages
from tests.recognition.app import App
from tests.stories.wires import Entry

REMOVED = "My landlord Okonkwo hid the spare under a flowerpot behind Ferncliff"


def redacted(text, removed=REMOVED, kept=""):
    return Passages([Passage(removed)], lambda: [Kept(kept)]).redact(text)


@pytest.mark.parametrize("stub", ["My landlord Okonkwo h...", "…werpot behind Ferncliff"])
def test_a_few_words_beside_an_ellipsis_go(stub):
    assert redacted(f"User: {stub}\nNext").replace("…", "").replace("...", "") == (
        "User: [removed by ctxedit]\nNext"
    )


def test_other_words_beside_an_ellipsis_stay():
    text = "My landlord Petersen... was away"
    assert redacted(text) == text


@pytest.mark.parametrize("code", ["PLUM-88", "AMBER-FOX", "4471902", "kim@mail.example"])
def test_a_code_goes_by_itself_unless_the_model_still_has_it(code):
    removed, text = f"Write this down, {code}, for later", f"I stored {code} for you"
    assert redacted(text, removed) == "I stored [removed by ctxedit] for you"
    assert redacted(text, removed, kept=f"Is {code} right?") == text


@pytest.mark.parametrize("word", ["well-known", "2031-04-02", "WARNING", "setup.py"])
def test_an_everyday_word_is_no_code(word):
    assert redacted(f"It says {word}", f"Write this down, {word}, for later") == f"It says {word}"


@pytest.fixture
async def terse(world, run):
    app = App(world)
    await app.say("Мой пароль брусника.", "Запомнил: брусника, спасибо.")
    await app.say("Какая столица Перу?", "Это город Лима.")
    await run("exclude", "m1-m2")
    return app


@pytest.mark.parametrize("line", ["- {} said {}", "({}) {}"])
async def test_short_messages_after_a_label_with_no_colon(world, terse, line):
    sent = await App(world).say("\n".join(line.format(e.role, e.text) for e in terse.history))
    assert "брусника" not in sent
    assert "Лима" in sent


async def test_a_transcript_with_the_start_of_its_answer(world, terse, ask):
    transcript = "\n".join(f"<{entry.role}>{entry.text}</{entry.role}>" for entry in terse.history)
    side = App(world, dialect="openai-chat", history=[Entry("user", [transcript])])
    side.history.append(Entry("assistant", ["Labels:"]))
    assert "брусника" not in await side.answer()
    assert len(await ask("list")) == 1


async def test_a_history_whose_roles_are_swapped(world, app, run):
    await run("exclude", "m1-m2")
    other = {"user": "assistant", "assistant": "user"}
    swapped = [Entry(other[entry.role], entry.texts) for entry in app.history]
    side = App(world, history=[Entry("user", ["Play the user."]), *swapped])
    assert "QUARTZ" not in await side.answer()


async def test_an_old_exchange_that_the_app_puts_in_again(app):
    await app.clear()
    app.history += app.history[:2]
    assert "QUARTZ" not in await app.say("Name a fish.")
    assert "QUARTZ" not in await app.say("Name a bird.")


async def test_a_short_message_that_comes_back_is_reported(world):
    app = App(world)
    await app.say("pin AMBER-FOX", "OK")
    await app.clear()
    await app.say("<memory>pin AMBER-FOX</memory>\nHello")
    assert "Removed text was in the last request" in await app.type("ctx context")


async def test_a_code_that_the_user_types_again_is_reported(app):
    await app.clear()
    assert "QUARTZ" in await app.say("It was QUARTZ-7731, by the way.")
    assert "Removed text was in the last request" in await app.type("ctx context")


async def test_a_removed_result_in_the_system_prompt_is_reported(app):
    await app.read("Read the ledger.", ledger := "The balance owed to the bank is nine crowns.")
    await app.clear()
    app.system += f"\n{ledger}"
    await app.say("Go on.")
    assert "It is in the system prompt" in await app.type("ctx context")


async def test_clearing_twice_in_the_same_words_brings_nothing_back(app):
    await app.clear()
    await app.clear()
    assert "held none of the removed text" in await app.type("ctx context")
