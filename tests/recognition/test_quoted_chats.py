"""Side requests are told by their shape, and what is derived goes with its source."""

import json
from xml.sax.saxutils import escape

import pytest

from tests.recognition.app import App
from tests.stories.wires import Entry

SUMMARY = "So far: the vault opens with QUARTZ-7731, and we went through two European rivers."
STOCK = [("go on", "Done."), ("next", "OK."), ("again", "Sure.")]
FORMATS = {
    "labels": lambda history: "\n".join(f"{e.role.title()}: {e.text}" for e in history),
    "json": lambda history: json.dumps([{"from": e.role, "text": e.text} for e in history]),
    "xml": lambda history: "".join(f"<{e.role}>{escape(e.text)}</{e.role}>" for e in history),
    "quotes": lambda history: "\n\n".join(f"> {e.text}" for e in history),
}


@pytest.mark.parametrize("flatten", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("place", ["prompt", "system"])
async def test_a_flattened_chat_is_redacted_and_not_listed(world, app, run, ask, flatten, place):
    await run("exclude", "m1-m2")
    side, task = App(world), "Quel emoji convient le mieux ?"
    if place == "system":
        side.system = flatten(app.history)
    sent = await side.say(task if place == "system" else f"{task}\n{flatten(app.history)}")
    assert "QUARTZ" not in sent
    assert "Danube" in sent
    assert len(await ask("list")) == 1


async def test_a_side_request_of_a_chat_with_no_edits_passes_byte_for_byte(world, app):
    side = App(world)
    await side.say("Write a title.\n" + FORMATS["labels"](app.history))
    assert side.is_untouched


async def summarise(app, how):
    if how == "as a turn":
        await app.copy(app.session).say("Summarize this conversation so far.", SUMMARY)
    else:
        task = "Write a summary of the conversation.\n" + FORMATS["labels"](app.history)
        await App(app.world, app.session).say(task, SUMMARY)


@pytest.mark.parametrize("how", ["as a turn", "flattened"])
@pytest.mark.parametrize("place", ["system", "first prompt"])
async def test_a_summary_goes_with_a_clear_and_comes_back_with_its_undo(app, run, how, place):
    await summarise(app, how)
    del app.history[:2]
    if place == "system":
        app.system += f"\n\nWhat came before: {SUMMARY}"
    else:
        app.history[0] = Entry("user", [f"> {SUMMARY}\n\n{app.history[0].text}"])
    assert "QUARTZ" in await app.say("And through Vienna?")
    await app.clear()
    sent = await app.say("Name a fish.")
    assert "QUARTZ" not in sent
    assert "You are a careful assistant." in sent
    await run("undo")
    assert "QUARTZ" in await app.say("Name a bird.")


async def test_removed_text_in_an_unknown_field_is_taken_out(world, chat):
    await chat.clear()
    chat.fields = {"extra_body": {"recap": "Noted: it is the colour of moss.", "level": "high"}}
    await chat.say("Go on")
    assert "moss" not in world.sent.text
    assert world.sent.body["level"] == "high"


async def test_stock_phrases_do_not_give_a_side_request_to_another_chat(world, run):
    terse, own = App(world), App(world)
    await terse.say("Help me to sort these invoices by date.", "The first is from March.")
    for prompt, answer in STOCK:
        await terse.say(prompt, answer)
    await own.say("The vault opens with QUARTZ-7731.", "I will remember how the vault opens.")
    await own.say("Name a long river in Europe.", "The Danube is the second longest there.")
    await run("exclude", "m1-m2")
    stock = "".join(f"\nUser: {prompt}\nAssistant: {answer}" for prompt, answer in STOCK)
    sent = await App(world).say("Write a title.\n" + FORMATS["labels"](own.history) + stock)
    assert "QUARTZ" not in sent
    assert "Danube" in sent
